// Whether a value that stands where a secret would is one. That depends on what its name promises, on how sure the
// syntax is, and on whether it looks generated, chosen by a person, or like code and prose.
import type { Sense } from "./names.js";
import { isStandIn } from "./stand-ins.js";
import { GRAMMAR, isRandom, isStock, KEYWORDS, oddness, wordsOf } from "./words.js";

/**
 * - `certain`: a place that holds nothing else, such as a URL's password.
 * - `literal`: quoted or otherwise not code, but it may be a label.
 * - `bare`: unquoted, so it may be a variable or a type.
 * - `loose`: it only stands next to the name, as in a sentence or a list.
 */
export type Footing = "certain" | "literal" | "bare" | "loose";

/** A value is judged by this much of its start. */
export const JUDGED_LENGTH = 200;

const MIN_LENGTH: Record<Sense, number> = { password: 4, token: 8, hint: 16 };

export const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** `mypassword`, `DB_PASSWORD`, `some-long-secret`: what a guide writes. */
const NAMES_ITSELF =
  /^(?:[a-z]+[_.-])*(?:my|the|db|user|root|admin|test|some|new|old|api|access|proxy){0,2}(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key)$|^x-oauth-basic$/i;

export function isSecret(whole: string, sense: Sense, footing: Footing): boolean {
  if (whole.length < MIN_LENGTH[sense]) return false;
  const value = whole.slice(0, JUDGED_LENGTH);
  const isCertain = footing === "certain" && sense === "password";
  const isLiteral = footing === "certain" || footing === "literal";
  if (!isLiteral && isCode(value)) return false;
  if (KEYWORDS.has(value.toLowerCase()) || isStock(value) || isStandIn(value)) return false;
  if (isCertain) return !NAMES_ITSELF.test(value);
  if (/\s/.test(value)) return sense === "password" && footing !== "loose" && isPassphrase(value);
  if (sense === "hint")
    return isGenerated(value) && (/^[\w+/=.~|:%-]+$/.test(value) || (isLiteral && value.length >= 32));
  if (isGenerated(value)) return true;
  if (sense === "token") return isIrregular(value, isLiteral);
  return /^[\p{L}\p{M}_.:/?'’-]+$/u.test(value) ? areChosenWords(value, footing) : isChosen(value, footing);
}

/** A random string, rather than words with numbers or abbreviations among them. */
function isGenerated(value: string): boolean {
  if (value.length < (/^[a-z]+$|^[A-Z]+$/.test(value) ? 16 : 12)) return false;
  if (/^(.{1,4})\1+$|^\d{1,19}$/.test(value)) return false;
  if (UUID.test(value) || /^(?:0x)?[\da-f]{16,}$/i.test(value)) return true;
  if (hasRandomCase(value) || (/^[a-z]+$/.test(value) && oddness(value) > 0.3)) return true;
  const parts = value.split(/[_.]/);
  if (parts.length >= 4 && parts.every((part) => /^[A-Za-z]*\d*[a-z]?$/.test(part) && part.length < 10)) return false;
  // A random part counts even if words around it bring the average down.
  if (!isRandom(value))
    return (value.match(/[A-Za-z\d]{20,}/g) ?? []).some((part) => /\d\D+\d/.test(part) && oddness(part) > 0.27);
  const words = (value.match(/[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])/g) ?? []).filter((word) => oddness(word) === 0);
  return words.join("").length < value.length * 0.6;
}

/** Letters whose case changes too often for words that are joined in a name. */
function hasRandomCase(value: string): boolean {
  if (!/^[A-Za-z]+$/.test(value) || !/[a-z][A-Z]/.test(value) || /Key|Token|Secret|Pass/.test(value)) return false;
  const words = wordsOf(value);
  const plain = words.filter((word) => word.length > 2 && oddness(word) === 0 && /[aeiouy]/.test(word));
  return value.length / words.length < 4.1 && plain.join("").length < value.length * 0.58;
}

/** A name or a chain of members, and what follows it. */
const EXPRESSION =
  /^[!&*@$(<[{-]*([A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_$][\w$]*)*)(!?[([<]|\?\.|->|$|[,;)\]}]+(?:$|\w+[:=(.]))/;

/** A call, an index, a generic type, a pointer or a chain of members. */
function isCode(value: string): boolean {
  const [, path, next] = EXPRESSION.exec(value) ?? [];
  if (path === undefined) return /^[([{]/.test(value) && !isGenerated(value);
  if (/^(?:self|this)\b/.test(path) || /\(\)|\)[,;)]*$|[([]["'`]/.test(value)) return true;
  // A generated password may have a bracket in it, but seldom after a word, and seldom closed at its end.
  if (next) return /[\]>}][;,]?$|[([]$/.test(value) || (oddness(path) < 0.3 && oddness(value) < 0.45);
  if (isGenerated(path)) return false;
  return /\.|::|->/.test(path) ? !/^[A-Z][a-z]+\.\w*\d$/.test(path) : /^[&*@_]/.test(value) && !/\d\d$/.test(value);
}

/** `db_password`, `resetToken`, `Contraseña`: a value that speaks of secrets is a name or a label. */
function speaksOfSecrets(value: string): boolean {
  if (/passw|passphrase|secret|token|apikey|credential|contrase|kennwort|wachtwoord/i.test(value)) return true;
  return wordsOf(value).some((word) => /^(?:pass(?:ed|e)?|pwd?|keys?|auth|creds?|senha|tls|certs?)$/.test(word));
}

/** Whether a person may have picked `value`, which has digits or symbols, as a password. */
function isChosen(value: string, footing: Footing): boolean {
  if (/^\d+$/.test(value)) {
    if (footing === "literal") return !"1234567890".includes(value);
    return footing === "bare" && value.length >= 6 && !value.endsWith("000");
  }
  if (!/\p{L}/u.test(value) || /^--?[a-z][a-z-]*$/.test(value)) return false;
  if (/^[\w.-]+$/.test(value) && speaksOfSecrets(value)) {
    return /^[A-Za-z\d]+$/.test(value) && (footing === "literal" ? /\d\d|\d\D/ : /\d{3}$/).test(value);
  }
  if (footing === "literal") return /\d|\w\W+\w|[a-z]!/i.test(value);
  if (value.length < 6 || isTechnicalTerm(value, footing)) return false;
  if (/\d\d|\d\D|[A-Za-z][!@#$%^&*+]+\w/.test(value)) return true;
  if (/^[A-Z][a-z]{3,}[_-][a-z]{3,}\d$/.test(value)) return true;
  // `hunter2` in a settings file; in a sentence, one digit is too little.
  return /^[A-Z]?[a-z]{4,}\d$/.test(value) ? footing === "bare" : value.length >= 8 && oddness(value) >= 0.5;
}

/** `AES-256-GCM`, `Base64String`, `OBJ_X509`; in a sentence also `32-byte` and `man3/l64a.3`. */
function isTechnicalTerm(value: string, footing: Footing): boolean {
  if (/^[a-z]+(?:32|64|128|256|384|512|25519)(?:[A-Z][a-z]+)+$/.test(value)) return true;
  if (/^[A-Z\d]+(?:[-_#][A-Z\d]+)+$/.test(value) && value.length < 16) return true;
  if (/^\w+$/.test(value) && /\d\D/.test(value) && wordsOf(value).some((word) => word.length > 3 && KEYWORDS.has(word)))
    return true;
  return (
    footing === "loose" && /^(?:\d+-[a-z\d-]+|[a-z\d]+(?:[/.][a-z\d]+)+|[A-Za-z]+\d*-[a-z]+)$|[,()[\]=]/.test(value)
  );
}

/** Letters alone: a passphrase or a poor password, unless they read as a label or a variable. */
function areChosenWords(value: string, footing: Footing): boolean {
  if (speaksOfSecrets(value) || !/^[\w-]+$|^[a-z]+(?:\.[a-z]+){3,}$/.test(value)) return false;
  if (value.length >= 8 && oddness(value) > 0.45 && (footing !== "loose" || /[a-z][A-Z].*[a-z][A-Z]/.test(value)))
    return true;
  if (footing === "literal" && value.length >= 8 && hasRandomCase(value)) return true;
  const words = wordsOf(value);
  if (words.some((word) => GRAMMAR.has(word))) return false;
  if (words.length < 4 && (footing === "loose" || words.some((word) => KEYWORDS.has(word) || isStock(word))))
    return false;
  if (footing !== "literal") return words.length >= 3 && value.includes("-");
  if (words.length >= 3) return value !== value.toUpperCase() && words.every((word) => word.length >= 3);
  return /^[a-z]{6,}$|^[a-z]{3,}[_-][a-z]{3,}$/.test(value);
}

/** Words with spaces between them that do not make a sentence. */
function isPassphrase(value: string): boolean {
  const words = value.split(" ");
  // A wallet's seed has twelve words or more, from a list that has `pass`, `key` and `you` in it.
  if (words.length >= 12) return words.every((word) => /^[a-z]{3,8}$/.test(word)) && !words.includes("the");
  if (!words.every((word) => /^[\w!@#$%^&*-]+$/.test(word)) || speaksOfSecrets(value)) return false;
  const plain = words.filter((word) => GRAMMAR.has(word.toLowerCase()) || KEYWORDS.has(word.toLowerCase())).length;
  if (/[A-Za-z]\d|\d[A-Za-z!]/.test(value) && words.length <= 6) return plain <= 1;
  return plain === 0 && words.length >= (/^[a-z\d ]+$/.test(value) ? 3 : 4);
}

/** Whether a short value is too irregular for a word or a name, where a generated token is expected. */
function isIrregular(value: string, isLiteral: boolean): boolean {
  if (!/\d/.test(value) || /^\d+$/.test(value) || /[(){}<>[\]\\\u0080-\uffff]/.test(value)) return false;
  if (/^[a-z]+\d*(?:[_.:/-]v?[a-z]*\d{0,4})+$/i.test(value) || speaksOfSecrets(value)) return false;
  if (isLiteral) return isRandom(value) || /[a-z]{4}.*\d\d/i.test(value);
  return value.length >= 10 && (oddness(value) >= 0.45 || /\d\d[!@#$%]/.test(value));
}
