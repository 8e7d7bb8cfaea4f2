// Where an unquoted value ends, which depends on what stands around it.
import { matchAt } from "../characters.js";
import { JUDGED_LENGTH } from "../judge/judge.js";
import { randomness } from "../judge/words.js";
import type { Span } from "../types.js";
import { quotedAt } from "./quoted.js";

/** How much of a line before a name is looked at. */
const CONTEXT = 200;

/** The text before `at` on its line. */
export function lineBefore(text: string, at: number): string {
  const near = text.slice(Math.max(0, at - CONTEXT), at);
  // Searching forwards is several times faster, and one long line has no break.
  const line = near.includes("\n") ? near.slice(near.lastIndexOf("\n") + 1) : near;
  return line.includes("\r") ? line.slice(line.lastIndexOf("\r") + 1) : line;
}

/** What tools put before a line: grep's file and number, a listing's number, a diff's sign, a comment or list mark. */
export const DECORATION = /(?:[\w./@-]+[:-]\d+[:-]|[\w./@-]*[./][\w-]+:(?!\s)|[ \t]*(?:L?\d+[\t→|:│] ?|\d+ [|│] ?))?/;
const LINE_OPENING = new RegExp(`^${DECORATION.source}[\\s+<>#;*/-]*(?:(?:export|set|ENV|ARG|declare -x) +)?$`);

/** Whether only decoration and indentation stand in `before`. */
export const opensLine = (before: string): boolean => LINE_OPENING.test(before);

const LINE_END = /[ \t]*(?:#.{0,200})?\r?$/my;

/** Whether nothing but a comment follows `at` on its line. */
export const endsLine = (text: string, at: number): boolean => matchAt(LINE_END, text, at) !== null;

/** The quote that is still open at the end of `before`. An apostrophe in a word opens nothing. */
export function openQuote(before: string): string | undefined {
  let open: string | undefined;
  for (const { 0: mark, index } of before.matchAll(/\\.|["'`]/g)) {
    if (mark === open) open = undefined;
    else if (!open && mark.length === 1 && !/\w\w$|[^\Wfbru]$/.test(before.slice(Math.max(0, index - 2), index)))
      open = mark;
  }
  return open;
}

/** What stands around an unquoted value. */
export interface Surroundings {
  /** The line up to the value's name. */
  before: string;
  /** More may follow it on the line, even if its name comes first. */
  isInLine?: boolean;
  /** It is part of a sentence, so a full stop is not part of it. */
  isProse?: boolean;
}

const STOP = /[\s\p{Cc}"'`\\&#;,<|)\]}，。；]/gu;

/** The unquoted value at `start`, cut short at `limit`. */
export function bareAt(
  text: string,
  start: number,
  { before, isInLine, isProse }: Surroundings,
  limit = JUDGED_LENGTH,
): Span {
  const rest = text.slice(start, start + limit);
  let stop = matchAt(STOP, rest, 0);
  // Space ends a value anywhere, so most values need no look at their surroundings.
  if (stop && stop[0] > " ") {
    const isAlone = !isInLine && opensLine(before);
    const quote = isAlone ? undefined : openQuote(before);
    const place = { before, isAlone, quote, inQuery: /[?&]$|&amp;$/.test(before) };
    while (stop && !endsValue(rest, stop.index, place)) stop = matchAt(STOP, rest, stop.index + 1);
  }
  let length = stop?.index ?? rest.length;
  while (isProse && length > 0 && ".:?".includes(rest.charAt(length - 1))) length--;
  return { start, end: start + length };
}

interface Place {
  before: string;
  /** The assignment has its line to itself, so nearly any symbol belongs to the value. */
  isAlone: boolean;
  /** The quote that the whole assignment stands in. */
  quote: string | undefined;
  inQuery: boolean;
}

/** Whether the character at `at` ends the value. Passwords have symbols in them, so most need a reason to. */
function endsValue(value: string, at: number, { before, isAlone, quote, inQuery }: Place): boolean {
  const mark = value.charAt(at);
  const after = value.slice(at + 1, at + 40);
  const endsWord = /^(?:$|\s)/.test(after);
  switch (mark) {
    case '"':
    case "'":
    case "`":
      return mark === quote || inQuery || (!isAlone && /^(?:$|[\s,;)\]}>])/.test(after));
    case "\\":
      // `\n` is a line break only in text that is escaped; a backslash by itself continues a command.
      if (!/^\\*(?:["nrt]|u001b)/.test(after)) return endsWord && !isAlone;
      return quote !== undefined || /\\[n"]/.test(before) || /^n[A-Z_]{3,}=/.test(after);
    case "&":
      return inQuery || after.startsWith("& ") || startsSetting(after);
    case "#":
      return inQuery;
    case ";":
      return (
        endsWord || after[0] === quote || after.startsWith("\\n") || startsSetting(after) || /=[^=]*; ?$/.test(before)
      );
    case ",":
      return endsWord || (!isAlone && (/^["'\\]|^[a-z]\w*:/.test(after) || startsSetting(after)));
    case "<":
      return inQuery || /^(?:\/[\w:.-]+>|br ?\/?>)/.test(after);
    case "|":
      return !isAlone && (endsWord || before.includes("|"));
    case ")":
    case "]":
    case "}": {
      // It closes a bracket that was opened before the name.
      const opener = "([{".charAt(")]}".indexOf(mark));
      const isOwn = value.slice(Math.max(0, at - CONTEXT), at).includes(opener);
      return !isOwn && before.includes(opener) && /^(?:$|[\s,;.)\]}"'])/.test(after);
    }
    default:
      return true;
  }
}

/** `Encrypt=` or `page=`, and not the rest of a random password that happens to have an equals sign. */
function startsSetting(text: string): boolean {
  const name = /^(?:amp;)? ?([A-Za-z_][A-Za-z_. -]{2,30})=/.exec(text)?.[1];
  return name !== undefined && randomness(name) < 0;
}

/** A quoted or unquoted word of a command line or a record. */
export function wordAt(text: string, at: number): Span {
  return quotedAt(text, at) ?? bareAt(text, at, { before: lineBefore(text, at), isInLine: true });
}
