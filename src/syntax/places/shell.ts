// The places of a POSIX shell, and of the small languages that commands take as arguments.
import type { Place } from "../piece.js";
import { BACKSLASHES, unescapeBackslash } from "./common.js";

const NEEDS_QUOTES = /[^\w@%+=:,./\u00a1-\ufffe-]/;
const QUOTE_IN_QUOTES = "'\\''";

const afterBackslash = (sequence: string): string => (sequence[1] === "\n" ? "" : sequence.slice(1));

/** No argument of a program can hold a NUL. */
const inShell = (place: Place): Place => ({
  ...place,
  write: (text, before, after) => (text.includes("\0") ? undefined : place.write(text, before, after)),
  refusal: "a shell cannot hold the value there",
});

const singleQuoted = (text: string): string =>
  text
    .split("'")
    .map((part) => part && `'${part}'`)
    .join("\\'");

export const SH_BARE = inShell({
  name: "sh",
  escapes: /\\[\s\S]|'[^']*'/g,
  unescape: (sequence) => (sequence[0] === "'" ? sequence.slice(1, -1) : afterBackslash(sequence)),
  breaks: NEEDS_QUOTES,
  write: (text) => (NEEDS_QUOTES.test(text) ? singleQuoted(text) : text),
});

export const SH_SINGLE = inShell({
  name: "sh-single",
  escapes: /'\\''|'"'"'/g,
  unescape: () => "'",
  breaks: /'/,
  write: (text) => text.replaceAll("'", QUOTE_IN_QUOTES),
});

const escapeInDouble = (text: string): string => text.replace(/["\\$`]/g, "\\$&");

export const SH_DOUBLE = inShell({
  name: "sh-double",
  escapes: /\\["\\$`\n]/g,
  unescape: afterBackslash,
  breaks: /["`$]|\\$/,
  write: escapeInDouble,
});

/** The word of `"${NAME:-word}"`, where a brace ends it and shells disagree about single quotes. */
export const SH_DEFAULT = inShell({
  ...SH_DOUBLE,
  name: "sh-default",
  breaks: /["'`$}]|\\$/,
  write: (text) => escapeInDouble(text).replace(/['}]+/g, '"$&"'),
});

export const SH_ANSI = inShell({
  name: "sh-ansi",
  portable: /\\['\\]/g,
  ...BACKSLASHES,
  breaks: /['\\]/,
  write: (text) => text.replace(/['\\]/g, "\\$&"),
});

export const SH_BACKTICKS = inShell({
  name: "sh-backticks",
  escapes: /\\[\\$`]/g,
  unescape: afterBackslash,
  breaks: /`|\\$/,
  write: (text) => text.replace(/[\\`]/g, "\\$&"),
});

export const SH_QUOTED_BACKTICKS: Place = { ...SH_BACKTICKS, escapes: /\\["\\$`]/g };

export const SH_DOCUMENT = inShell({
  name: "sh-document",
  escapes: /\\[\\$`\n]/g,
  unescape: afterBackslash,
  breaks: /[`$]|\\$/,
  write: (text) => text.replace(/[\\$`]/g, "\\$&"),
});

/** A line of the value must not end the here-document. */
export const inDocument = (place: Place, delimiter: string): Place =>
  inShell({
    ...place,
    write: (text, before, after) =>
      text.split("\n").some((line) => line.trim() === delimiter) ? undefined : place.write(text, before, after),
  });

/** What `echo -e`, printf's `%b` and `awk -v` unescape. */
export const UNESCAPED: Place = {
  name: "unescaped",
  portable: /\\\\/g,
  ...BACKSLASHES,
  breaks: /\\/,
  write: (text) => text.replaceAll("\\", "\\\\"),
};

export const PRINTF_FORMAT: Place = {
  name: "printf",
  portable: /%%|\\\\/g,
  escapes: new RegExp(`%%|${BACKSLASHES.escapes.source}`, "g"),
  unescape: (sequence) => (sequence === "%%" ? "%" : unescapeBackslash(sequence)),
  breaks: /[%\\]/,
  write: (text) => text.replace(/[%\\]/g, "$&$&"),
};

const anyOf = (characters: string): RegExp => new RegExp(`[${characters.replace(/\W/g, "\\$&")}]`);

/** The replacement of `s///`. In Perl, `$` and `@` begin variables. */
export function replacement(delimiter: string, isPerl = false): Place {
  const breaks = anyOf(`\\\n${isPerl ? "$@" : "&"}${delimiter}`);
  return {
    name: "replacement",
    portable: new RegExp(`\\\\${breaks.source}`, "g"),
    escapes: /\\(?:\W|[nt])/g,
    unescape: (sequence) => (sequence[1] === "\n" ? "\n" : unescapeBackslash(sequence)),
    breaks,
    write: (text) => text.replace(new RegExp(breaks, "g"), "\\$&"),
  };
}

/** A regular expression of any flavour: `\+` is a plus in some and a repetition in others, but `[+]` is always a plus. */
export function pattern(delimiter = "", isPerl = false): Place {
  const special = anyOf(`\\^[$*+?(){}|${isPerl ? "@" : ""}${delimiter}`);
  const inBrackets = isPerl ? "" : "$*+?(){}|";
  const escaped = (character: string): string => (inBrackets.includes(character) ? `[${character}]` : `\\${character}`);
  return {
    name: "pattern",
    portable: /\\\\/g,
    escapes: /\\\W|\[[$*+?(){}|]\]/g,
    unescape: (sequence) => sequence[1] as string,
    breaks: special,
    write: (text) => (text.includes("\n") ? undefined : text.replace(new RegExp(special, "g"), escaped)),
    refusal: "the value has a line break, and a pattern matches one line",
  };
}
