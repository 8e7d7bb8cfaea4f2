// Columns whose heading names a secret: CSV, a database client's grid, Markdown, and SQL's INSERT.
import { endOf, matchAt } from "./characters.js";
import { judge, type Named } from "./judge.js";
import { quotedAt } from "./literals.js";
import { senseOf } from "./names.js";
import type { Finding, Span } from "./types.js";

const MAX_ROW = 4096;
const HEADING_END = /[ "`]{0,80}(?:[,;|│\t)]|\r?\n)| {2}/y;
const REST_OF_HEADING = /[\w ,;|│\t"`-]{0,400}(?=\r?\n)/y;
const REST_OF_COLUMNS = /[\w\s,"`]{0,400}\)\s{0,40}VALUES\s{0,40}/iy;

/** Reads the table below, if `name` is one of its headings. Returns the end of the headings, or 0. */
export function readTable(text: string, name: Span, before: string, found: Finding[]): number {
  if (!matchAt(HEADING_END, text, name.end)) return 0;
  const columns = matchAt(REST_OF_COLUMNS, text, name.end)?.[0];
  if (columns && before.includes("(")) {
    const list = before.slice(before.lastIndexOf("(") + 1) + text.slice(name.start, name.end + columns.indexOf(")"));
    readTuples(text, name.end + columns.length, list.split(",").map(columnOf), found);
    return name.end + columns.length;
  }
  const rest = matchAt(REST_OF_HEADING, text, name.end)?.[0];
  if (rest === undefined || !/^[\w ,;|│\t→"`-]*$/.test(before)) return 0;
  const end = name.end + rest.length;
  const heading = text.slice(name.start - before.length, end);
  const separator =
    /[|│]|[,;](?=\S)/.exec(heading)?.[0] ??
    (/[A-Za-z]\t\w/.test(heading) && !/ \w+\t/.test(heading) ? "\t" : undefined);
  if (!separator) return /\w {2,}\w/.test(heading) ? readAligned(text, name, end, before, found) : 0;
  const names = cellsOf(text, { start: end - heading.length, end }, separator).map((cell) =>
    columnOf(text.slice(cell.start, cell.end)),
  );
  readRows(text, text.indexOf("\n", end) + 1, separator, names, found);
  return end;
}

const ALIGNED_CELL = /(?<= {2}|\n)\S{1,4096}(?= {2}|\r?\n|$)/y;

/** Where spaces line the columns up, a cell starts under its heading. Returns 0: each heading is read by itself. */
function readAligned(text: string, name: Span, headingEnd: number, before: string, found: Finding[]): 0 {
  const column = columnOf(text.slice(name.start, name.end));
  const offset = before.search(/(?:\w+ )?$/);
  for (let start = text.indexOf("\n", headingEnd) + 1, empty = 0; column && empty < 2; ) {
    const row = matchAt(ROW, text, start)?.[0];
    if (!row) break;
    const end = offset < row.length ? endOf(ALIGNED_CELL, text, start + offset) : -1;
    const secret = end < 0 ? undefined : judge(text, { start: start + offset, end }, column, "loose");
    if (secret) found.push(secret);
    empty = secret ? 0 : empty + 1;
    start += row.length + (text[start + row.length] === "\r" ? 2 : 1);
    // The next line of headings is read in its turn.
    if (row.includes(column.name)) break;
  }
  return 0;
}

function columnOf(heading: string): Named | undefined {
  const name = heading.replace(/^[\s\d→"`]+|[\s"`]+$/g, "");
  const sense = senseOf(name);
  return sense && sense !== "hint" ? { name, sense, rule: "table-column" } : undefined;
}

const ROW = new RegExp(`[^\\r\\n]{1,${MAX_ROW}}(?=\\r?\\n|$)`, "y");
/** A table is left after this many rows in a row without a secret, so that headings alone cannot cause much work. */
const MAX_EMPTY_ROWS = 8;

function readRows(
  text: string,
  from: number,
  separator: string,
  columns: (Named | undefined)[],
  found: Finding[],
): void {
  for (let start = from, empty = 0; empty < MAX_EMPTY_ROWS; ) {
    const row = matchAt(ROW, text, start)?.[0];
    if (!row) return;
    const cells = cellsOf(text, { start, end: start + row.length }, separator);
    const count = found.length;
    if (cells.length === columns.length) judgeCells(text, cells, columns, found);
    else if (!/^[\d\s→]*[-+=─┼├┤|: ]+$/.test(row.slice(0, 200))) return;
    empty = found.length > count ? 0 : empty + 1;
    start += row.length + (text[start + row.length] === "\r" ? 2 : 1);
  }
}

function judgeCells(text: string, cells: Span[], columns: (Named | undefined)[], found: Finding[]): void {
  for (const [index, cell] of cells.entries()) {
    const column = columns[index];
    const secret = column && judge(text, cell, column, "loose");
    if (secret) found.push(secret);
  }
}

/** The cells of a row, without the space and quotes around them. */
function cellsOf(text: string, row: Span, separator: string): Span[] {
  const cells: Span[] = [];
  for (let at = row.start; at <= row.end; at++) {
    while (at < row.end && /[ \r\n]/.test(text.charAt(at))) at++;
    const quoted = at < row.end ? quotedAt(text, at, row.end - at) : undefined;
    const start = at;
    for (at = Math.min(row.end, quoted?.next ?? at); at < row.end && text[at] !== separator; ) at++;
    cells.push(quoted ?? { start, end: start + text.slice(start, at).trimEnd().length });
  }
  return cells;
}

const TUPLE = /\(((?:'[^']{0,1024}'|\([^()']{0,80}\)|[^()']){1,1024})\)\s{0,40},?\s{0,40}/y;

function readTuples(text: string, from: number, columns: (Named | undefined)[], found: Finding[]): void {
  for (let tuple = matchAt(TUPLE, text, from); tuple; tuple = matchAt(TUPLE, text, tuple.index + tuple[0].length)) {
    const start = tuple.index + 1;
    judgeCells(text, cellsOf(text, { start, end: start + (tuple[1] as string).length }, ","), columns, found);
  }
}
