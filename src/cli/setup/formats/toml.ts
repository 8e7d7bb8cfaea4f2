// Edits a string in TOML. The parser gives no positions, so each place that could be the right one is tried in turn.
import { type Path, parseToml } from "../../agents/settings.js";
import { checkedFormat, lineBreakOf, spliced, withLinesAdded } from "./format.js";

const KEY = /(?:[\w-]+|"[^"\n]*"|'[^'\n]*')/.source;
const STRING = /(?:"""[^"]*"""|'''[^']*'''|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')/.source;
const ASSIGNMENT = new RegExp(`(?<![\\w-])(${KEY})[ \\t]*=[ \\t]*(${STRING}|\\{)`, "g");
const HEADER = /^[ \t]*\[[^\r\n]*/gm;
/** A `#:schema` line must stay the first. */
const DIRECTIVES = /^(?:#:[^\n]*\n)*/;

const dotted = (path: Path): string =>
  path.map((key) => (/^[\w-]+$/.test(String(key)) ? key : JSON.stringify(key))).join(".");

/** Each match that mentions `key`, and where it ends. */
function* matches(text: string, pattern: RegExp, key: unknown): Iterable<[RegExpExecArray, number]> {
  for (const match of text.matchAll(pattern))
    if ((match[1] ?? match[0]).includes(String(key))) yield [match, match.index + match[0].length];
}

function* removals(text: string, path: Path): Iterable<string> {
  for (const [match, end] of matches(text, ASSIGNMENT, path.at(-1))) {
    const before = text.slice(0, match.index).trimEnd();
    if (/[{,]$/.test(before)) yield spliced(text, before.length, end + (text[end] === "," ? 1 : 0));
    if (before.endsWith(",")) yield spliced(text, before.length - 1, end);
  }
  for (const [line, end] of matches(text, /^[^\n]+\n?/gm, path.at(-1))) yield spliced(text, line.index, end);
}

function* additions(text: string, path: Path, value: string): Iterable<string> {
  const lineBreak = lineBreakOf(text);
  for (const [match, end] of matches(text, ASSIGNMENT, path.at(-1)))
    yield spliced(text, end - (match[2] ?? "").length, end, value);
  for (let depth = path.length - 1; depth > 0; depth--) {
    const assignment = `${dotted(path.slice(depth))} = ${value}`;
    for (const [, end] of matches(text, HEADER, path[depth - 1])) yield spliced(text, end, end, lineBreak + assignment);
    for (const [, end] of matches(text, ASSIGNMENT, path[depth - 1]))
      for (const comma of [",", ""]) yield spliced(text, end, end, ` ${assignment}${comma}`);
  }
  if (path.length > 1)
    yield withLinesAdded(text, `[${dotted(path.slice(0, -1))}]`, `${dotted(path.slice(-1))} = ${value}`);
  const top = DIRECTIVES.exec(text)?.[0].length ?? 0;
  yield spliced(text, top, top, `${dotted(path)} = ${value}${lineBreak}`);
}

export const toml = checkedFormat(parseToml, (text, path, value) =>
  value === undefined ? removals(text, path) : additions(text, path, JSON.stringify(value)),
);
