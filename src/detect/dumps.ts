// The bytes behind the output of xxd, hexdump and od. A span of them stands in the hex and in the text beside it.
import type { Span } from "./types.js";
import type { View } from "./views.js";

export const opensWithCells = (text: string): boolean => /^(?: \w\w \w\w |(?: {3}\S| {2}\\\w){3})/.test(text);

/** Looking for an offset is much cheaper than looking for rows. A dump without offsets must open the text. */
const mayHoldDump = (text: string): boolean =>
  (text.includes("0000") && /0000[\da-f]{2,12}:? /.test(text)) ||
  /(?: [\da-f]{2}){8}/.test(text.slice(0, 256)) ||
  opensWithCells(text);

/** A listing's number, an offset, then cells: characters as `od -c` prints them, pairs of bytes, or single bytes. */
const ROW =
  /^((?: {0,8}\d{1,8}[\t→])?(?:[\da-f]{6,16}:?|<Buffer| {7}(?= {3}\S| {2}\\))?)(?:((?: {3}[ -~]| {2}\\\w| [0-3][0-7]{2}(?!\w)){1,64}$)|((?: [\da-f]{4}){1,32}(?: [\da-f]{2})?(?!\w))|((?: {1,2}[\da-f]{2}(?!\w)){1,64}))(.*)/gim;

interface Row {
  bytes: string;
  /** Where each byte is written. */
  cells: Span[];
  /** Where the bytes are shown again as text, or -1. */
  column: number;
  isHex: boolean;
}

const fromDigits = (digits: string, radix: number): string => String.fromCharCode(Number.parseInt(digits, radix));

/** `od` writes a byte as itself, as an escape, or in octal. */
function characterOf(cell: string): string {
  if (cell.startsWith("   ")) return cell.charAt(3);
  return /\d$/.test(cell) ? fromDigits(cell.replace("\\", ""), 8) : "\n";
}

function rowOf({ 1: offset = "", 2: characters, 3: pairs, 4: singles, 5: rest = "", index }: RegExpExecArray): Row {
  const written = characters ?? pairs ?? (singles as string);
  const start = index + offset.length;
  const cells = [...written.matchAll(characters ? /.{4}/g : /\w\w/g)];
  // Only xxd, which ends its offsets with a colon, writes a pair's first byte first.
  const ordered = pairs && !offset.endsWith(":") ? cells.map((cell, at) => cells[at ^ 1] ?? cell) : cells;
  const bytes = ordered.map(([cell]) => (characters ? characterOf(cell) : fromDigits(cell, 16))).join("");
  const shown = rest.lastIndexOf(bytes.replace(/[^ -~]/g, ".").trimEnd());
  return {
    bytes,
    isHex: !characters,
    cells: ordered.map(({ 0: cell, index: at }) => ({ start: start + at, end: start + at + cell.length })),
    column: shown < 0 ? -1 : start + written.length + shown,
  };
}

/** The rows of a text as views. `od` may show each row both in hex and as characters, so each kind is a view. */
export function undumped(text: string): View[] {
  if (!mayHoldDump(text)) return [];
  const rows = Array.from(text.matchAll(ROW), rowOf);
  return [true, false].flatMap((isHex) => viewOf(rows.filter((row) => row.isHex === isHex)));
}

function viewOf(rows: Row[]): View[] {
  const places = rows.flatMap((row) => row.cells.map((_, at) => ({ row, at })));
  function origin({ start, end }: Span): Span[] {
    const spans: Span[] = [];
    for (let next = start; next < end; ) {
      const { row, at } = places[next] as (typeof places)[number];
      const cells = row.cells.slice(at, at + end - next);
      spans.push({ start: Math.min(...cells.map((it) => it.start)), end: Math.max(...cells.map((it) => it.end)) });
      if (row.column >= 0) spans.push({ start: row.column + at, end: row.column + at + cells.length });
      next += cells.length;
    }
    return spans;
  }
  return rows.length === 0 ? [] : [{ text: rows.map(({ bytes }) => bytes).join(""), origin }];
}
