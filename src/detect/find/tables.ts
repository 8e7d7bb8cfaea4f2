// Columns whose heading names a secret: CSV, a database client's grid, Markdown, aligned output, and SQL's INSERT.
import { endOf, matchAt } from "../characters.js";
import { marksSecret, senseOf } from "../judge/names.js";
import type { Span } from "../types.js";
import { type Claim, type Site, take } from "./offer.js";
import { quotedAt } from "./quoted.js";

type Column = Claim | undefined;

const HEADING_END = /[ "`]{0,80}[,;|│\t)\r\n]| {2}/y;
const HEADING_SO_FAR = /^[\w ,;|│\t→"`-]*$/;
const REST_OF_HEADING = /([\w ,;|│\t"`-]{0,400})(?:\r\n?|\n)/y;
const REST_OF_INSERT = /([\w\s,"`]{0,400})\)\s{0,40}VALUES\s{0,40}/iy;
const ROW = /([^\r\n]{0,4096})(?:\r\n?|\n|$)/y;
const TUPLE = /\(((?:'[^']{0,1024}'|\([^()']{0,80}\)|[^()']){1,1024})\)\s{0,40},?\s{0,40}/y;
/** A table is left after this many rows on end without a secret. */
const MAX_EMPTY_ROWS = 8;

/** Reads the table below, if `name` is one of its headings. Returns the stretch of rows in which it found secrets. */
export function readTable(site: Site, name: Span): Span | undefined {
  const { text, before } = site;
  if (!matchAt(HEADING_END, text, name.end)) return undefined;
  const [insert, columnsAfter = ""] = (before.includes("(") && matchAt(REST_OF_INSERT, text, name.end)) || [];
  if (insert) {
    const list = before.slice(before.lastIndexOf("(") + 1) + site.name + columnsAfter;
    const columns = list.split(",").map(columnOf);
    return readRows(site, name.end + insert.length, TUPLE, (row) =>
      pairs(cellsOf(text, { start: row.start + 1, end: row.end + 1 }, ","), columns),
    );
  }

  const [line, rest = ""] = matchAt(REST_OF_HEADING, text, name.end) ?? [];
  if (!line || !HEADING_SO_FAR.test(before)) return undefined;
  const heading = { start: name.start - before.length, end: name.end + rest.length };
  const separator = separatorOf(text.slice(heading.start, heading.end));
  // A row with a number in a cell of its own is data, and heads nothing.
  if (!separator || /[\t,;|] *\d+ *(?:[\t,;|]|$)/.test(rest)) return undefined;
  if (separator === " ") {
    const [offset, column] = [before.search(/(?:\w+ )?$/), columnOf(site.name)];
    return readRows(site, name.end + line.length, ROW, (row) => [[alignedCell(text, row, offset), column]]);
  }
  const columns = cellsOf(text, heading, separator).map(({ start, end }) => columnOf(text.slice(start, end)));
  return readRows(site, name.end + line.length, ROW, (row) => pairs(cellsOf(text, row, separator), columns));
}

function separatorOf(heading: string): string | undefined {
  // Indented, or with a comma at its end, a list with spaces is arguments in code.
  const mark = /[|│]|[,;](?=\S)/.exec(heading)?.[0] ?? /^\w+([,;]) .*\w$/.exec(heading)?.[1];
  if (mark) return mark;
  if (/[A-Za-z]\t\w/.test(heading)) return / \w+\t|^\t|\t\t/.test(heading) ? undefined : "\t";
  return /\w {2,}\w/.test(heading) ? " " : undefined;
}

function columnOf(heading: string): Column {
  const name = heading.replace(/^[\s\d→"`]+|[\s"`]+$/g, "");
  const sense = senseOf(name);
  return sense && marksSecret(name) ? { name, sense, rule: "table-column" } : undefined;
}

/** Each cell with its column; none for a row that does not fit, such as the rule under the headings. */
const pairs = (cells: Span[], columns: Column[]): [Span, Column][] =>
  cells.length === columns.length ? cells.map((cell, index) => [cell, columns[index]]) : [];

function readRows(site: Site, from: number, pattern: RegExp, split: (row: Span) => [Span, Column][]): Span {
  const read = { start: from, end: from };
  for (let at = from, empty = 0; empty < MAX_EMPTY_ROWS; empty++) {
    const [whole, row = ""] = matchAt(pattern, site.text, at) ?? [];
    // The same heading again starts a table of its own.
    if (!whole || (read.end === from && row.startsWith(site.before + site.name) && !/\d/.test(row))) break;
    const cells = split({ start: at, end: at + row.length });
    at += whole.length;
    for (const [cell, column] of cells)
      if (column && take({ ...site, ...column }, cell, "beside")) [read.end, empty] = [at, -1];
  }
  return read;
}

/** The cells of a row, without the space and quotes around them. */
function cellsOf(text: string, row: Span, separator: string): Span[] {
  const cells: Span[] = [];
  for (let at = row.start; at <= row.end; at++) {
    while (at < row.end && " \r\n".includes(text.charAt(at))) at++;
    const start = at;
    const quoted = at < row.end ? quotedAt(text, at, row.end - at) : undefined;
    at = Math.min(row.end, quoted?.next ?? at);
    while (at < row.end && text[at] !== separator) at++;
    cells.push(quoted ?? { start, end: start + text.slice(start, at).trimEnd().length });
  }
  return cells;
}

const ALIGNED_CELL = /(?<= {2}|\n)\S+(?= {2}|\r?\n|$)/y;

/** Where spaces line the columns up, a cell starts under its heading. */
function alignedCell(text: string, row: Span, offset: number): Span {
  const start = row.start + offset;
  return { start, end: start < row.end ? Math.max(start, endOf(ALIGNED_CELL, text, start)) : start };
}
