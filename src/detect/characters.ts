// Character sets as tables, and the small moves through text that every reader needs.
import type { Span } from "./types.js";

export type CharacterSet = Uint8Array;

/** The ASCII characters that match `pattern`. */
export function characterSet(pattern: RegExp): CharacterSet {
  return new Uint8Array(128).map((_, code) => Number(pattern.test(String.fromCharCode(code))));
}

export const ALPHANUMERIC = characterSet(/[A-Za-z0-9]/);
/** Both alphabets. */
export const BASE64 = characterSet(/[\w+/-]/);
export const HEX = characterSet(/[0-9A-Fa-f]/);

const has = (set: CharacterSet, code: number): boolean => code < 128 && set[code] === 1;

export const isAt = (set: CharacterSet, text: string, at: number): boolean =>
  at >= 0 && at < text.length && has(set, text.charCodeAt(at));

/** The first place from `at` on that is not in `set`, or `limit`. */
export function skip(set: CharacterSet, text: string, at: number, limit = text.length): number {
  let end = at;
  while (end < limit && has(set, text.charCodeAt(end))) end++;
  return end;
}

/** The start of the run of `set` that ends at `at`, or `limit`. */
export function skipBack(set: CharacterSet, text: string, at: number, limit = 0): number {
  let start = at;
  while (start > limit && has(set, text.charCodeAt(start - 1))) start--;
  return start;
}

/** Runs a sticky pattern at `at`. */
export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Where a sticky pattern ends if it matches at `at`, or -1. */
export function endOf(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : -1;
}

const ESCAPE_BEFORE =
  /(?<=\\[bfnrt]|%(?:25)?[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\x[0-9A-Fa-f]{2}|(?:\p{Cc}|\\u001b|\\e)\[[\d;]{0,16}[mK])/uy;

/** Whether a word can start at `at`. A literal `\n`, a `%20` or a terminal colour ends the word before it. */
export function startsWord(text: string, at: number): boolean {
  if (!isAt(ALPHANUMERIC, text, at - 1)) return true;
  return at - skipBack(ALPHANUMERIC, text, at, Math.max(0, at - 6)) < 6 && matchAt(ESCAPE_BEFORE, text, at) !== null;
}

/** The line around `at`, without its line break. */
export function lineAround(text: string, at: number): Span {
  const end = text.indexOf("\n", at);
  return { start: at === 0 ? 0 : text.lastIndexOf("\n", at - 1) + 1, end: end < 0 ? text.length : end };
}

/** Where a global pattern matches in `part`, which starts at `offset` of its text. */
export const spansOf = (pattern: RegExp, part: string, offset = 0): Span[] =>
  Array.from(part.matchAll(pattern), (it) => ({ start: offset + it.index, end: offset + it.index + it[0].length }));

/** The lines of a text or a part of one, without the space around them. */
export const linesOf = (part: string, offset = 0): Span[] => spansOf(/\S(?:[^\r\n]*\S)?/g, part, offset);
