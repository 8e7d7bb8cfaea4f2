// "Password", "key" and "token" in other languages. Grammar is not read: the first word after one that looks secret is.
import { endOf } from "./characters.js";
import { assignedRule, finding } from "./rules.js";
import type { Finding } from "./types.js";
import { isSecret } from "./values.js";
import { isMadeUp } from "./words.js";

/** A bar stands before each word's cue, which is the part that is rarest in English and in code. */
const parse = (words: string): string[][] => words.split(/\s+/).map((word) => word.replaceAll("_", " ").split("|"));
const PASSWORDS =
  parse(`contras|eña s|enha wac|htwoord mot_de_|passe pa|sswort ke|nnwort ha|sło h|eslo je|lszó |lösenord
  adgan|gskode |şifre mật_|khẩu |парол |密码 |密碼 |口令 |パスワード |비밀번호`);
const KEYS = parse("c|lave_ sch|lüssel s|leutel |klucz |jeton |ключ |токен |密钥 |秘钥 |トークン API|キー");

export const LANGUAGE_CUES = [...PASSWORDS, ...KEYS].map(([, cue = ""]) => cue.padEnd(4, "?"));

const patternOf = (words: string[][]): RegExp =>
  new RegExp(words.map(([before, cue]) => `(?<=${before})${cue}`).join("|"), "iy");
const [PASSWORD, KEY] = [patternOf(PASSWORDS), patternOf(KEYS)];

/** How far after the word its value may start. */
const REACH = 60;
/** ASCII that stands between spaces, quotes, or characters of a script that has no spaces. */
const CANDIDATE = /(?<=^|[\s"'`:=*«“„\u3000-\uffff])[\w!#$%&+?@^-][\w!#$%&*+.=?@^-]{5,99}(?![(/\u00c0-\u04ff])/g;
/** Before a value that is assigned or announced. */
const LINK = /(?:[:：=是为は]| (?:es|é|è|is|est|ist|lautet|är|er|—))\s?["'`«“„]?$/;
/** A public, primary or cache key. */
const PLAIN_KEY = /^\S* ?(?:p[uú]b|prim|(?:de |della )?cach|к[эе]ш)/i;

/** Reads the sentence that has one of the words at `at`. Returns how far it read. */
export function readForeignName(text: string, at: number, found: Finding[]): number | undefined {
  const passwordEnd = endOf(PASSWORD, text, at);
  const from = Math.max(passwordEnd, endOf(KEY, text, at));
  if (from < 0) return undefined;
  const [line = ""] = text.slice(from, from + REACH + 100).split(/\n|\. |。/, 1);
  if (passwordEnd < 0 && PLAIN_KEY.test(line)) return from;
  for (const { 0: word, index } of line.matchAll(CANDIDATE)) {
    if (index > REACH) break;
    const value = word.replace(/(?:[.?]|\*\*)+$/, "");
    const lead = line.slice(0, index);
    const isLinked = LINK.test(lead) && !/[,，]/.test(lead);
    const isLikely =
      passwordEnd < 0 ? value.length >= 24 && (isLinked || /[a-z][A-Z]/.test(value)) : isLinked || isMadeUp(value);
    const sense = passwordEnd < 0 ? "hint" : "password";
    if (index === 0 || !isLikely || !isSecret(value, sense, "loose")) continue;
    found.push(finding({ start: from + index, end: from + index + value.length }, assignedRule(sense)));
    return from + index + value.length;
  }
  return from;
}
