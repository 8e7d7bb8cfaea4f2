// Tells words from random text without a dictionary, and lists the words that are never a secret.

export const wordSet = (words: string): ReadonlySet<string> => new Set(words.trim().split(/\s+/));

/** For each letter from a to z, the letters that often follow it in English and in code. */
const FOLLOWERS =
  `bcdfgiklmnprstuvwy aeijlorstuy acehiklorstuy abdeilnorsuy abcdefgijlmnopqrstuvwxy aefilorstuy aeghilnorsu
  aeimortu abcdefglmnoprstvxz aeou aeins abdeilostuvy abeimopsu acdefghiklmnoprstuvy abcdfgiklmnoprstuvwxy aehiloprstu u
  abcdefgiklmnorstuvwy acefhiklmnopstuwy acdefhilmoprstuwy abcdefgilmnprst aeio aehinors ceipt eilmnops ae`.split(
    /\s+/,
  );

/** Values that software ships with, and that guides tell people to type. */
const STOCK = wordSet(`
  admin administrator root toor guest user username demo test testing tester dev development local localhost default
  password passwd pass pwd secret token key apikey changeme changeit postgres postgresql mysql mariadb mongo mongodb redis
  rabbitmq elastic minio minioadmin oracle tiger sa app docker vagrant ubuntu raspberry grafana keycloak airflow neo4j
  wordpress laravel android foo bar baz foobar abc xyz qwerty letmein welcome p@ssw0rd passw0rd p@ssword p4ssw0rd`);

/** What stands in a secret's place in settings and in code: constants, types and modes. */
export const KEYWORDS = wordSet(`
  true false yes no on off none null nil undefined nan void empty blank unset unknown auto always never required optional
  enabled disabled enable disable ask prompt allow deny include omit inherit hidden masked redacted filtered sensitive
  protected private public internal external encrypted hashed plain plaintext cleartext basic bearer digest oauth ntlm
  string str text char varchar bytes byte buffer int integer number long bool boolean object any mixed array list dict map
  function lambda self this new await async yield return typeof value values input output data name type field env
  environment file stdin vault keyring keychain generate generated random invalid incorrect wrong correct valid missing
  expired revoked failed error ok present set provided configured stored saved changed updated reset same other todo tbd
  read write readonly expected nullable confirmed md5 sha1 sha256 sha512 bcrypt argon2 argon2id scrypt pbkdf2 base64 base64url utf8 utf-8 latin1
  hs256 rs256 es256 oauth2 ed25519 x509 pkcs8 pkcs12 aes128 aes256 email login credentials sufficient requisite`);

/** A phrase with one of these is a sentence or a label, and not a passphrase. */
export const GRAMMAR = wordSet(`
  a an the is are was were be been has have had do does not no of to for in on at by with from and or if it this that your
  you my our their must should can cannot will may please too enter here de la le du des el su tu der die das ein di da`);

const LETTERS = "abcdefghijklmnopqrstuvwxyz";
/** An entry of the table counts its pair in the high bits, and has the pair's oddness, in fifths, in the low ones. */
const PAIR = 1 << 12;
const ODD = 5;
/** A capital after a small letter is how names join words, but random text does it more. */
const HUMP = 3;
/** Oddness is measured on this much of a text, which keeps the two sums apart. */
const MEASURED = 512;

const PAIRS = new Uint16Array(128 * 128);
for (const [index, first] of [...LETTERS].entries()) {
  const [lower, upper] = [first.charCodeAt(0), first.charCodeAt(0) - 32];
  for (let second = 97; second <= 122; second++) {
    const entry = FOLLOWERS[index]?.includes(String.fromCharCode(second)) ? PAIR : PAIR + ODD;
    PAIRS[(lower << 7) | second] = PAIRS[(upper << 7) | second] = PAIRS[(upper << 7) | (second - 32)] = entry;
    PAIRS[(lower << 7) | (second - 32)] = PAIR + HUMP;
  }
  for (let digit = 48; digit <= 57; digit++) {
    for (const letter of [lower, upper]) PAIRS[(letter << 7) | digit] = PAIRS[(digit << 7) | letter] = PAIR + ODD;
  }
}

/** The share of neighbouring characters that are unusual in words: about 0.1 for identifiers, 0.6 for random text. */
export function oddness(text: string, start = 0, end = text.length): number {
  let sum = 0;
  let pair = 0;
  for (let at = start, last = Math.min(end, start + MEASURED); at < last; at++) {
    const code = text.charCodeAt(at);
    pair = ((pair & 127) << 7) | (code < 128 ? code : 0);
    sum += PAIRS[pair] as number;
  }
  return sum === 0 ? 0 : (sum % PAIR) / ODD / Math.floor(sum / PAIR);
}

/** Random text of 20 characters falls below this about once in 200 times, and longer text hardly ever. */
export const RANDOM = 0.36;

export const isRandom = (text: string): boolean => oddness(text) >= RANDOM;

export const isStock = (value: string): boolean => STOCK.has(value.toLowerCase());

/** Sizes and the numbers of standards, which make a word a term: `Base64`, `Curve25519`. */
const TECHNICAL_NUMBER = /^(?:16|32|64|128|192|256|384|512|1024|2048|4096|25519|1305|509)$/;

/** Products and things that are numbered: `Windows11`, `field12`. */
const NUMBERED =
  /^(?:windows|python|ubuntu|debian|android|django|oracle|mysql|postgres|bcrypt|scrypt|office|studio)|(?:server|version|issue|error|client|user|field|input|form|page|test|host|node|line|step|case|build|port|item|option|value|type)$/i;
const LOOK_ALIKES: Record<string, string> = { 0: "o", 1: "i", 3: "e", 4: "a", 5: "s", "@": "a", $: "s" };

/** `walrus42`, `BlueHeron2031!`, `S3cure_horse7`: how most people make up a password. */
export function isMadeUp(value: string): boolean {
  const [, spelled = "", number = ""] = /^([A-Za-z][\w@$]{3,30}?)[!@#$*_]?(\d{1,6})[!@#$%^&*]{0,3}$/.exec(value) ?? [];
  const word = spelled.replace(/[01345@$]/g, (mark) => LOOK_ALIKES[mark] as string);
  if (
    !/^[A-Za-z][a-z]{2,28}(?:[A-Z][a-z]{2,14}){0,2}$|^[A-Z][a-z]{2,14}_[A-Za-z][a-z]{2,14}$/.test(word) ||
    word.length < 5
  )
    return false;
  if (/^[\da-f]+$/.test(value)) return false;
  if (number.length < 2 && word === spelled && !/[_\W]/.test(value)) return false;
  return !TECHNICAL_NUMBER.test(number) && !NUMBERED.test(word) && oddness(word) <= 0.3;
}

/** Small letters that are more likely a password than a word about one, such as `mandatory` or `forgotten`. */
export const isPlainPassword = (value: string): boolean =>
  /^[a-z]{8,}$/.test(value) &&
  !/(?:ion|ory|ary|ing|ed|en|[ai]ble|ive|ly|al|[ae]nt|ness|less|ure|ate|ic|ous|ace|ity)s?$/.test(value);

/** The words of an identifier or a phrase, in lower case; digits and punctuation are dropped. */
export function wordsOf(text: string): string[] {
  return (text.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? []).map((word) => word.toLowerCase());
}

/** Whether ordinary text is likely to hold `value` without meaning a secret. */
export function isCommon(value: string): boolean {
  if (value.length > 24) return /^(.)\1*$/.test(value);
  const lower = value.toLowerCase();
  const stem = lower.replace(/[_-]?(?:1|12|123\d{0,6})?!?$/, "");
  if (STOCK.has(stem) || KEYWORDS.has(lower) || /^(.)\1*$|^[\d.]{1,5}$/.test(value)) return true;
  if ("01234567890 abcdefghijklmnop qwertyuiop".includes(lower)) return true;
  if (/^(?:[A-Z]?[a-z]{1,11}|[A-Z]{1,12})$/.test(value)) return oddness(value) <= 0.25;
  return /^[A-Za-z_. -]+$/.test(value) && wordsOf(value).every((word) => STOCK.has(word) || KEYWORDS.has(word));
}
