// Tells words from random text, and common words from rare ones, with a small model of how code and prose are spelled.
import { TRIGRAMS, VOCABULARY } from "./model.js";

export const wordSet = (words: string): ReadonlySet<string> => new Set(words.trim().split(/\s+/));

/** The words of an identifier or a phrase, in lower case; digits and punctuation are dropped. */
export function wordsOf(text: string): string[] {
  return (text.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? []).map((word) => word.toLowerCase());
}

const COMMON = wordSet(VOCABULARY);

export const isCommonWord = (word: string): boolean => word.length < 3 || COMMON.has(word);

const [NUMBER, BREAK, SYMBOLS] = [26, 27, 28];
const WORD_START = BREAK * SYMBOLS + BREAK;
const HALF_BITS = Buffer.from(TRIGRAMS, "latin1");
const bitsAfter = (pair: number, symbol: number): number => ((HALF_BITS[pair * SYMBOLS + symbol] as number) - 97) / 2;

/** The classes of characters, as flags. */
const [LOWER, UPPER, DIGIT, JOINER, OTHER, PAST_HEX] = [1, 2, 4, 8, 16, 32];
const CLASSES = new Uint8Array(128).map((_, code) => {
  const kind = [/[a-z]/, /[A-Z]/, /\d/, /[ _./:-]/, /./s].findIndex((it) => it.test(String.fromCharCode(code)));
  return (1 << kind) | (/[g-z]/i.test(String.fromCharCode(code)) ? PAST_HEX : 0);
});

/** What a character costs in random text that is drawn from these classes. */
function bitsAtRandom(classes: number): number {
  const letters = (classes & PAST_HEX ? 26 : 6) * (Number((classes & LOWER) > 0) + Number((classes & UPPER) > 0));
  return Math.log2(letters + (classes & DIGIT ? 10 : 0) + (classes & OTHER ? 16 : 2));
}

/** A longer text is judged by its start. */
const MEASURED = 128;

/**
 * How much likelier a text is as random characters than as words, in bits. Each character of an identifier takes about
 * two away, and each of a token adds about two, so a long text is far from zero and a short one is in doubt.
 */
export function randomness(text: string, start = 0, end = text.length): number {
  const last = Math.min(end, start + MEASURED);
  let bits = 0;
  let pair = WORD_START;
  let classes = 0;
  let before = 0;
  for (let at = start; at < last; at++) {
    const code = text.charCodeAt(at);
    const kind = code < 128 ? (CLASSES[code] as number) : JOINER;
    const symbol = kind & DIGIT ? NUMBER : kind & (LOWER | UPPER) ? (code | 32) - 97 : BREAK;
    // A capital after a small letter starts a word, and a small letter seldom follows two capitals.
    if (kind & UPPER && before & LOWER) {
      bits += bitsAfter(pair, BREAK) + 1;
      pair = WORD_START;
    } else if (kind & LOWER && before & UPPER && pair < BREAK * SYMBOLS) bits += 3;
    if (kind & DIGIT) bits += before & DIGIT ? 3.5 : bitsAfter(pair, NUMBER) + 3;
    else if (symbol === BREAK) bits += (pair === WORD_START ? 2 : bitsAfter(pair, BREAK)) + (kind & OTHER ? 6 : 2);
    else bits += bitsAfter(pair, symbol);
    if (!(kind & before & DIGIT)) pair = symbol === BREAK ? WORD_START : (pair % SYMBOLS) * SYMBOLS + symbol;
    classes |= kind;
    before = kind;
  }
  return bits - (last - start) * bitsAtRandom(classes);
}

const HEX = /^(?:0x)?(?=[\d-]*[a-f])(?=[a-f-]*\d)[\da-f]{8}[\da-f-]{8,}$|^\d{20,}$/i;
/** About one identifier in a hundred is above this, and one token of twelve characters in a hundred is below. */
const RANDOM_BITS = 4;

/** Hex has so few letters that the model is often in doubt, but nobody spells words with it. */
export const isRandom = (text: string): boolean => randomness(text) >= RANDOM_BITS || HEX.test(text);

/** Between the two lies doubt: a short token may be slightly more like words than not. */
export const isWords = (text: string): boolean => randomness(text) <= -2 * RANDOM_BITS;

/** Values that software ships with, and that guides tell people to type. */
const STOCK = wordSet(`
  admin administrator root toor guest user username demo test testing tester dev development local localhost default
  password passwd pass pwd secret token key apikey changeme changeit postgres postgresql mysql mariadb mongo mongodb redis
  rabbitmq elastic minio minioadmin oracle tiger sa app docker vagrant ubuntu raspberry grafana keycloak airflow neo4j
  wordpress laravel android foo bar baz foobar abc xyz qwerty letmein welcome p@ssw0rd passw0rd p@ssword p4ssw0rd`);

export const isStock = (value: string): boolean => STOCK.has(value.toLowerCase());

/** Sizes and the numbers of standards, which make a word a term: `Base64`, `Curve25519`. */
export const isTechnicalNumber = (digits: string): boolean =>
  /^(?:16|32|64|128|192|256|384|512|1024|2048|4096|25519|1305|509)$/.test(digits);

/** Three words or more that code does not use much. With spaces, only a sentence or a label has capitals. */
export function isPassphrase(value: string): boolean {
  if (!/^[A-Za-z\d_.-]+$|^[a-z\d ]+$/.test(value) || !/[a-z]/.test(value)) return false;
  const words = wordsOf(value);
  // Identifiers are joined with underscores and capitals, so those need more rare words.
  const share = /_|[a-z][A-Z]/.test(value) ? 0.65 : 0.5;
  // Identifiers also have abbreviations, which nobody could say.
  if (value.includes("_") && words.some((word) => !/[aeiouy]/.test(word) || randomness(word) > 4)) return false;
  return words.length >= 3 && words.filter((word) => !isCommonWord(word)).length >= words.length * share;
}
