// What every reader gives. A text is cut into pieces, such as a shell word or a string literal. A piece decodes to a
// text of its own, which may be in another syntax, and each of its runs remembers where it stood and how it was quoted.
import { PREFIX } from "../core/placeholder.js";
import type { Span } from "../detect/types.js";
import type { Allowance } from "./allowance.js";

/** Stands in a decoded text for what only the running program knows, such as a variable. */
export const UNKNOWN = "\uffff";

/** A kind of place, with its rules of quoting. */
export interface Place {
  /** Origins are made of these names and are stored, so a name never changes. */
  name: string;
  /** Finds its escapes, and has the `g` flag. */
  escapes?: RegExp;
  unescape?(sequence: string): string;
  /** If languages that share this place disagree about its escapes, those on which they agree. */
  portable?: RegExp;
  /** What cannot stand there outside an escape. */
  breaks?: RegExp;
  /** Undefined if the place cannot hold the text. `before` and `after` are its neighbours in the piece, or "". */
  write(text: string, before: string, after: string): string | undefined;
  /** Why `write` may refuse, and what would help. */
  refusal?: string;
}

export interface Run extends Span {
  text: string;
  /** Missing where the text was not written at this span: a variable, or the space between two joined words. */
  place?: Place;
}

export interface Decoded {
  text: string;
  runs: Run[];
}

export type Language =
  | "json"
  | "toml"
  | "sql"
  | "mysql"
  | "python"
  | "javascript"
  | "c"
  | "go"
  | "rust"
  | "csharp"
  | "kotlin"
  | "groovy"
  | "hcl"
  | "php"
  | "ruby"
  | "powershell";

/** What a decoded text is. `isPart` marks one that may begin anywhere in a file, as an edit's does. */
export type Content =
  /** Text for people, or text that must match a file: a value keeps its spelling. */
  | { syntax: "prose" }
  /** A value is written as it is meant. */
  | { syntax: "bare" }
  /** The same, unless the text turns out to be JSON, SQL or a URL. */
  | { syntax: "string" }
  | { syntax: "form" | "unreadable" }
  | { syntax: "file"; path: string; isPart?: boolean; oldLines?: ReadonlySet<string> }
  | { syntax: "call"; name: string }
  | { syntax: "patch"; path?: string }
  | { syntax: "code"; language: Language; isPart?: boolean; isGuess?: boolean; hasScripts?: boolean }
  | { syntax: "lines"; kind: "dockerfile" | "makefile" | "properties" | "pgpass" }
  /** Code for which there is no reader. */
  | { syntax: "other-code" }
  | { syntax: "env" | "xml"; isPart?: boolean }
  | { syntax: "yaml"; isPart?: boolean; isCompose?: boolean }
  | { syntax: "shell"; isPart?: boolean; output?: Content; echoUnescapes?: boolean }
  | { syntax: "sed"; output: Content; isPerl?: boolean }
  | { syntax: "printf"; output: Content }
  /** The whole text stands in one more place. */
  | { syntax: "layer"; place: Place; inner: Content };

export const PROSE: Content = { syntax: "prose" };
export const BARE: Content = { syntax: "bare" };
export const STRING: Content = { syntax: "string" };

export interface Quotes {
  mark: string;
  place: Place;
}

export interface Piece extends Decoded {
  content: Content;
  /** The whole scalar with its quotes, and other quotes to try if its own cannot hold a value. */
  requote?: Span & { choices: readonly Quotes[] };
  /** It counts only for values that no earlier piece holds. */
  isFallback?: boolean;
}

export interface Reading {
  pieces: Piece[];
  /** The place of whatever lies in no piece. */
  rest: Place | "prose" | "bare";
}

/** Readers leave out the pieces in which nothing can land. */
export const holdsPlaceholder = ({ text }: { text: string }): boolean => text.includes(PREFIX);

export const decode = ({ escapes, unescape: read }: Place, spelling: string): string =>
  escapes && read ? spelling.replace(escapes, (sequence) => read(sequence)) : spelling;

/** Whether a spelling can stand in this place as it is. */
export const isValidIn = ({ escapes, breaks }: Place, spelling: string): boolean =>
  !breaks?.test(escapes ? spelling.replace(escapes, "x") : spelling);

/** Whether it also means the same in every language that has this place. */
export const isPortable = (place: Place, spelling: string): boolean =>
  isValidIn({ ...place, escapes: place.portable ?? place.escapes }, spelling);

export const runOf = (source: string, start: number, end: number, place: Place): Run => ({
  start,
  end,
  place,
  text: decode(place, source.slice(start, end)),
});

export const filler = (text: string): Run => ({ start: 0, end: 0, text });

export const decoded = (runs: Run[]): Decoded => ({
  runs,
  text: runs.length === 1 ? (runs[0] as Run).text : runs.map(({ text }) => text).join(""),
});

export const joined = (parts: readonly Decoded[], separator: string): Decoded =>
  decoded(parts.flatMap(({ runs }, i) => (i > 0 ? [filler(separator), ...runs] : runs)));

export const pieceOf = ({ text, runs }: Decoded, content: Content): Piece => ({ text, runs, content });

export const pieceAt = (source: string, start: number, end: number, place: Place, content: Content): Piece =>
  pieceOf(decoded([runOf(source, start, end, place)]), content);

/** The match of a sticky pattern at one position. */
export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Where `mark` next stands, or the end of the text. */
export function indexOrEnd(text: string, mark: string, from: number): number {
  const at = text.indexOf(mark, from);
  return at < 0 ? text.length : at;
}

/** Where the quote that closes a string with backslash escapes stands, or the end of the text. */
export function closingQuote(text: string, from: number, quote: string, allowance: Allowance): number {
  let at = from;
  while (at < text.length && text[at] !== quote) at += text[at] === "\\" ? 2 : 1;
  allowance.spend((at - from) >> 2);
  return Math.min(at, text.length);
}

/** A span in one place, in which whatever `variable` matches is unknown. A match that is an escape is passed over. */
export function runsAround(source: string, start: number, end: number, place: Place, variable: RegExp): Decoded {
  const runs: Run[] = [];
  let from = start;
  for (const { 0: found, index } of source.slice(start, end).matchAll(new RegExp(variable, "g"))) {
    if (/^\\\D/.test(found)) continue;
    const at = start + index;
    runs.push(runOf(source, from, at, place), { start: at, end: at + found.length, text: UNKNOWN });
    from = at + found.length;
  }
  return decoded([...runs, runOf(source, from, end, place)]);
}
