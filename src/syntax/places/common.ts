// Places that several syntaxes share, and the ways of escaping that places are built from.
import type { Place } from "../piece.js";

const ESCAPE = /\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|u\{[\da-fA-F]{1,5}\}|[0-7]{1,3}|[\s\S])/g;
const LETTERS: Record<string, string> = { n: "\n", r: "\r", t: "\t", b: "\b", f: "\f", "\n": "" };

/** An escaped letter that means nothing, as in `\d`, keeps its backslash, as it does in most languages. */
export function unescapeBackslash(sequence: string): string {
  const first = sequence[1] as string;
  if (/[0-7]/.test(first)) return String.fromCharCode(Number.parseInt(sequence.slice(1), 8));
  if (sequence.length > 2) return String.fromCodePoint(Number.parseInt(sequence.slice(2).replace("{", ""), 16));
  return LETTERS[first] ?? (/\w/.test(first) ? sequence : first);
}

/** The escapes of C, JSON, JavaScript, Python, TOML and YAML, which agree on all that matters here. */
export const BACKSLASHES = { escapes: ESCAPE, unescape: unescapeBackslash };

const escapeControls = (text: string): string =>
  text.replace(/[\p{Cc}\u2028\u2029]/gu, (character) =>
    "\n\r\t".includes(character)
      ? JSON.stringify(character).slice(1, -1)
      : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** A string in which a backslash goes before each match of `special`, which has the `g` flag. */
export const backslashed = (name: string, special: RegExp): Place => ({
  name,
  ...BACKSLASHES,
  portable: new RegExp(`\\\\(?:[nrt]|${special.source})`, "g"),
  breaks: new RegExp(`${special.source}|\\n`),
  write: (text) => escapeControls(text.replace(special, "\\$&")),
});

/** A place in which each of `characters` is written twice. */
export function doubled(name: string, characters: string): Place {
  const special = new RegExp(`[${characters}]`, "g");
  return {
    name,
    escapes: new RegExp([...characters].map((character) => `[${character}]{2}`).join("|"), "g"),
    unescape: (sequence) => sequence.slice(1),
    breaks: new RegExp(special.source),
    write: (text) => text.replace(special, "$&$&"),
  };
}

/** A place with no escapes, which cannot hold what `breaks` matches. */
export const literal = (name: string, breaks: RegExp, refusal: string): Place => ({
  name,
  breaks,
  write: (text) => (breaks.test(text) ? undefined : text),
  refusal,
});

/** Where a value stands cannot be told, so it lands only if it means the same wherever that may be. */
export const unsure = (special: RegExp): Place => ({
  name: "unsure",
  write: (text) => (special.test(text) ? undefined : text),
  refusal:
    "the value has special characters, and the call does not show how its place is quoted. Write the whole line, with the value in quotes",
});

export const DOUBLE = backslashed("double", /["\\]/g);
export const JSON_STRING: Place = { ...DOUBLE, name: "json", portable: /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/g };
export const SINGLE = backslashed("single", /['\\]/g);
export const VERBATIM: Place = { name: "verbatim", write: (text) => text };
export const LINE = literal("line", /[\r\n]/, "the value has a line break, and that place holds one line");
export const COMMENT = literal("comment", /[\r\n]|\*\/|-->|#>/, "the value would end the comment that it stands in");
/** Code outside any string. It may be a number, or text between tags. */
export const UNQUOTED = unsure(/[^\p{L}\d_.@+/= -]/u);
