// Whether a value that stands where a secret would is one, and not a reference, a template, a label or an example.
import type { Sense } from "./names.js";
import { GRAMMAR, isRandom, isStock, KEYWORDS, oddness, wordsOf } from "./words.js";

/**
 * How sure the syntax is. `certain`: a place that holds nothing else, such as a URL's password. `literal`: quoted or
 * otherwise not code, but it may be a label. `bare`: unquoted, so it may be a variable or a type. `loose`: it only
 * stands next to the name, as in a sentence or a list.
 */
export type Footing = "certain" | "literal" | "bare" | "loose";

/** A value is judged by this much of its start. */
export const JUDGED_LENGTH = 200;

const any = (flags: string, ...patterns: RegExp[]): RegExp =>
  new RegExp(patterns.map((it) => it.source).join("|"), flags);

const TEMPLATE = any(
  "",
  /\$\{[\w{ #!@:.]|\{\{[\w .$-].*\}\}|\{%|<%|#\{\w|%[({]\w+[)}]|\\\(\w+\)/,
  /^\$\(|^\{\{|^\$\d$|^\$[{[]|^<.*>$|^\{[\w.:[\]"'() !-]*\}$|^\[[\w .:*-]*\]$|^\([\w ]*\)$/,
  /^(?:%[\w.]+%|@[\w.]+@|__\w+__|\W*%[-\d.]*[sdvqrx]\b.*|\$env:\w+)$/,
);
const REFERENCE = any(
  "",
  /^[a-z][a-z\d+.-]*:\/\/|^(?:arn|urn|vault|ssm|env|file|secret|secrets|keyring|classpath|ref\+\w+|exec|cmd):/,
  /^(?:ENC[[(]|\{cipher\}|\$ANSIBLE_VAULT|@Microsoft\.KeyVault|projects\/[\w-]+\/|-----|AQICAH|ssh-(?:rsa|ed25519))/,
  /^(?:\.{1,2}|~|\$\w+|%\w+%)[/\\]|^[A-Za-z]:[/\\]|^[\w.+-]+@[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,}$/,
  /\.(?:pem|key|crt|pub|json|ya?ml|txt|env|p12|p8|pfx|jks|gpg|asc|[jt]sx?|py|go|rb|php|html|md|conf|sh|png|svg)$/,
);
const HASH =
  /^\$(?:2[abxy]?|argon2\w*|scrypt|pbkdf2[\w-]*|apr1|[156yP])\$|^(?:pbkdf2|scrypt|argon2)[\w:-]*[$:]|^\{(?:S?SHA\d*|MD5|CRYPT|bcrypt)\}|^(?:sha\d+[:-]|SCRAM-SHA-\d+\$)/;
const MEASURE =
  /^v?\d+(?:\.\d+)+(?:[-+][\w.]+)?$|^[\^~<>=]+ ?v?\d+(?:\.[\dx*]+)*(?:[-,<|].*)?$|^\d+(?:ms|[smhd]|px|r?em|%)$|^\d{4}-\d\d-\d\d|^#[\da-f]{3,8}$/i;
/** Long enough that random text does not hold them by chance. */
const EXAMPLE = any(
  "i",
  /example|placeholder|redacted|change[_-]?(?:me|this)|replace[_-]?(?:me|this|with)|x{6}|\*{3}|\.{3}|…|•{3}/,
  /(?:^|[\W_])(?:your|insert|paste|enter|dummy|fake|sample|mock|not[_-]a[_-]real|x{4,})[_ -]|[_ -](?:here|x{4,})$/,
  /^your[a-z]*(?:key|token|secret|pass)|0{12}|abcdefgh|1234567890|123456789[a-z]|abc123(?:def|xyz)/,
);
const SECRET_WORD = /pass(?!e)|pwd|secret|token|key(?!b)|auth(?!or\b)|cred|contrase|senha|kennwort|wachtwoord/i;
/** `mypassword`, `DB_PASSWORD`, `some-long-secret`: a guide's stand-in. */
const NAMES_ITSELF =
  /^(?:[a-z]+[_.-])*(?:my|the|db|user|root|admin|test|some|new|old|api|access){0,2}(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key)$|^x-oauth-basic$/i;
const IDENTIFIER = /^[@$*&:]{0,2}[A-Za-z_][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*[!?]?$/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

export const isExample = (value: string): boolean => EXAMPLE.test(value) || /^(.)\1*$/.test(value);

/** The shapes that ids and checksums have. */
export const isIdShaped = (value: string): boolean =>
  UUID.test(value) || /(?:^|[-:_])(?:[\da-f]{40}|[\da-f]{64})$|^[0-7][\dA-HJKMNP-TV-Z]{25}$|^[\da-f]{24}$/.test(value);

export function isSecret(whole: string, sense: Sense, footing: Footing): boolean {
  const value = whole.slice(0, JUDGED_LENGTH);
  if (value.length < (sense === "hint" ? 20 : sense === "token" ? 8 : 4)) return false;
  if (KEYWORDS.has(value.toLowerCase()) || isStock(value) || isStandIn(value)) return false;
  if (/\s/.test(value)) return sense === "password" && footing !== "loose" && isPassphrase(value);
  if (sense === "hint") return /^[\w+/=.~|:%-]+$/.test(value) && isGenerated(value);
  if (footing === "certain")
    return sense === "password" ? !NAMES_ITSELF.test(value) : isSecret(value, sense, "literal");
  if (footing !== "literal" && isCode(value)) return false;
  if (value.length >= 12 && isGenerated(value)) return true;
  return sense === "password" ? isChosen(value, footing) : isMixed(value, footing);
}

function isStandIn(value: string): boolean {
  if (TEMPLATE.test(value) || REFERENCE.test(value) || HASH.test(value) || MEASURE.test(value)) return true;
  if (/^\$[A-Za-z_]\w*(?:[:./-]\$?\w+)*$/.test(value))
    return /^\$[A-Z_][A-Z\d_]*\b/.test(value) || oddness(value) < 0.3;
  // Base64 has slashes too, so a path is known by its words.
  return isExample(value) || (/^\/[\w.@/-]+$|^[\w.-]+(?:\/[\w.-]+)+\/?$/.test(value) && isPath(value));
}

function isPath(value: string): boolean {
  const plain = value.split("/").filter((part) => /^\.?[a-z][a-z_.-]+\d{0,4}$/.test(part) && oddness(part) < 0.3);
  return oddness(value) < 0.3 || plain.join("").length > value.length / 3;
}

/** A random string, rather than words with numbers or an abbreviation in them. */
function isGenerated(value: string): boolean {
  if (UUID.test(value) || /^(?:0x)?[\da-f]{16,}$/i.test(value)) return true;
  if (!isRandom(value))
    return (value.match(/[A-Za-z\d]{20,}/g) ?? []).some((part) => /\d\D+\d/.test(part) && oddness(part) > 0.25);
  const words = value.match(/[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])/g) ?? [];
  const inWords = words.filter((word) => oddness(word) === 0).join("").length;
  return inWords < value.length * 0.6;
}

/** A call, an index, a generic type or a chain of members. */
function isCode(value: string): boolean {
  const head =
    /^[!&*@$(<[{-]*([A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_$][\w$]*)*)(!?[([<]|\?\.|$|[,;)\]}]+(?:$|\w+[:=(.]))/.exec(
      value,
    );
  if (!head) return /^[([{]/.test(value) && !(value.length >= 12 && isRandom(value));
  const [, path = "", next] = head;
  if (path.length >= 12 && isGenerated(path)) return false;
  if (!next) return /\.|::|->/.test(path) && !/^[A-Z][a-z]+\.\w*\d$/.test(path);
  // A password with a bracket in it seldom closes it.
  return oddness(path) < 0.3 || /[)\]>}][;,]?$|[([]["'`]?$/.test(value);
}

/** Whether a person may have picked `value` as a password. */
function isChosen(value: string, footing: Footing): boolean {
  if (/^\d+$/.test(value))
    return footing === "literal"
      ? !"1234567890".includes(value)
      : footing === "bare" && value.length >= 6 && !/000$/.test(value);
  if (!/[A-Za-z]/.test(value) || /^--?[a-z][a-z-]*$/.test(value) || isPattern(value)) return false;
  if (/^[\p{L}\p{M}_.:/?'’-]+$/u.test(value)) return footing !== "loose" && isChosenWords(value, footing);
  const isName = IDENTIFIER.test(value) || /^[a-z]+(?:[_.-][a-z]+)+[_.-]?v?\d*$/.test(value);
  if (isName && SECRET_WORD.test(value))
    return footing === "literal" ? !/[_.-]/.test(value) || value.endsWith("!") : /\d{3}|!$/.test(value);
  if (footing === "literal") return /\d|\w\W+\w|[a-z]!/i.test(value);
  if (isName && /^\W|^_/.test(value)) return isRandom(value);
  return (
    value.length >= 6 &&
    (/\d\d|\d\D|[A-Za-z][!@#$%^&*+]+\w/.test(value) || (footing === "bare" && /^[A-Z]?[a-z]{4,}\d!?$/.test(value)))
  );
}

/** Letters alone: a passphrase or a poor password, unless they read as a label or a variable. */
function isChosenWords(value: string, footing: Footing): boolean {
  if (SECRET_WORD.test(value) || /[^\w-]/.test(value.replace(/(?<=[a-z])\.(?=[a-z]+\.[a-z]+\.)/, ""))) return false;
  if (value.length >= 8 && oddness(value) > 0.45) return true;
  const words = wordsOf(value);
  if (words.some((word) => GRAMMAR.has(word) || KEYWORDS.has(word) || isStock(word))) {
    if (words.length < 4 || words.some((word) => GRAMMAR.has(word))) return false;
  }
  if (words.length >= 3)
    return footing === "literal"
      ? value !== value.toUpperCase()
      : value.includes("-") || (words.length >= 4 && /^[A-Z][a-z]/.test(value));
  return footing === "literal" && /^[a-z]{6,}$|^[a-z]{3,}[_-][a-z]{3,}$/.test(value);
}

function isPassphrase(value: string): boolean {
  const words = value.split(" ");
  if (!words.every((word) => /^[\p{L}\d!@#$%^&*_-]+$/u.test(word)) || SECRET_WORD.test(value)) return false;
  // Seed phrases have twelve words or more, from a list that has a few short ones.
  if (words.length >= 12) return words.every((word) => /^[a-z]{3,8}$/.test(word)) && !words.includes("the");
  const grammar = words.filter((word) => GRAMMAR.has(word.toLowerCase()) || KEYWORDS.has(word.toLowerCase())).length;
  if (/[A-Za-z]\d|\d[A-Za-z!]/.test(value) && words.length <= 6) return grammar <= 1;
  return grammar === 0 && words.length >= (/^[a-z\d ]+$/.test(value) ? 3 : 4) && /^[ -~]+$/.test(value);
}

/** A regular expression, a selector or a list of validation rules. */
function isPattern(value: string): boolean {
  return (
    /\[\^?(?:a-z|A-Z|0-9)|\(\?[:=!]|\\[dws][+*{]|\.[*+]\W|^\w+(?:\|[\w:,]+)+$|\[\w+[*^$]?=|^[#.][a-z]+(?:[-_][a-z]+)*$/.test(
      value,
    ) && !isGenerated(value.replace(/\[.*\]/, ""))
  );
}

/** Whether `value` is too irregular for a word or a name, where a generated token is expected. */
function isMixed(value: string, footing: Footing): boolean {
  if (/^\d+$/.test(value)) return footing === "literal" && value.length >= 12;
  if (!/\d/.test(value) || /[(){}<>[\]\\]/.test(value)) return false;
  if (footing !== "literal") return value.length >= 10 && (oddness(value) >= 0.45 || /^[^_.]*\d\d[!@#$%]/.test(value));
  if (/^[a-z]+\d*(?:[_.:/-]v?[a-z]*\d{0,4})+$/i.test(value)) return false;
  return !SECRET_WORD.test(value) && (isRandom(value) || /[a-z]{4}.*\d\d/i.test(value));
}
