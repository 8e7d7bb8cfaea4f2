// The lines of Dockerfiles, Makefiles, Java's .properties files and .pgpass. A backslash continues a line.
import type { Allowance } from "./allowance.js";
import { TOKEN_COST } from "./allowance.js";
import {
  BARE,
  type Content,
  holdsPlaceholder,
  type Piece,
  type Place,
  PROSE,
  pieceAt,
  type Reading,
  STRING,
} from "./piece.js";
import { unsure, VERBATIM } from "./places/common.js";
import { MAKE_RECIPE, MAKE_VALUE, PGPASS, PROPERTY } from "./places/data.js";

/** How a line begins, and the place and content of the rest of it. The first that fits counts. */
type LineRule = [start: RegExp, place: Place, content: Content];

const SHELL: Content = { syntax: "shell", echoUnescapes: true };
const COMMENT: LineRule = [/^[ \t]*#/, VERBATIM, PROSE];

const RULES: Record<(Content & { syntax: "lines" })["kind"], LineRule[]> = {
  dockerfile: [
    COMMENT,
    [/^[ \t]*(?:RUN|CMD|ENTRYPOINT)[ \t]+(?=\[)/i, VERBATIM, { syntax: "code", language: "json" }],
    // Docker reads the quotes of a variable's value as a shell does.
    [/^[ \t]*(?:RUN|CMD|ENTRYPOINT|ENV|ARG|LABEL)[ \t]+(?:--\S+[ \t]+)*/i, VERBATIM, SHELL],
  ],
  makefile: [
    [/^\t[@+-]*/, MAKE_RECIPE, SHELL],
    COMMENT,
    [/^ *(?:(?:export|override) +)?[\w.-]+ *[:?+]{0,2}= */, MAKE_VALUE, STRING],
  ],
  properties: [
    [/^[ \t]*[#!]/, VERBATIM, PROSE],
    [/^[ \t]*[^\s=:]+[ \t]*[=: ][ \t]*/, PROPERTY, STRING],
  ],
  pgpass: [COMMENT, [/^(?:(?:[^:\\]|\\.)*:)+/, PGPASS, BARE]],
};

/** A line's start is told from this much of it. */
const HEAD_LENGTH = 256;
const ELSEWHERE = { dockerfile: /[^\w@%+=:,./-]/, makefile: /[^\w@+=,./-]/, properties: /\\|^\s/, pgpass: /[\\:]/ };

function lineEnd(text: string, from: number): number {
  let end = text.indexOf("\n", from);
  while (end > 0 && text[text[end - 1] === "\r" ? end - 2 : end - 1] === "\\") end = text.indexOf("\n", end + 1);
  return end < 0 ? text.length : end;
}

export function linesReading(text: string, kind: keyof typeof RULES, allowance: Allowance): Reading {
  const pieces: Piece[] = [];
  allowance.spend(text.length);
  for (let start = 0, end = 0; start < text.length; start = end + 1) {
    allowance.spend(TOKEN_COST);
    end = lineEnd(text, start);
    if (!holdsPlaceholder({ text: text.slice(start, end) })) continue;
    const head = text.slice(start, Math.min(end, start + HEAD_LENGTH));
    const rule = RULES[kind].find(([begins]) => begins.test(head));
    if (rule) pieces.push(pieceAt(text, start + (rule[0].exec(head)?.[0].length ?? 0), end, rule[1], rule[2]));
  }
  return { pieces, rest: unsure(ELSEWHERE[kind]) };
}
