// Decoded views of a stretch of text. Each can say where its characters came from, so that what is found in the view
// is hidden in the original. Bytes become one character each (Latin-1), whatever they encode.
import type { Span } from "./types.js";

export interface View {
  text: string;
  /** The stretches of the original that hold `span` of the view: one for each line that it touches. */
  origin(span: Span): Span[];
}

const BACKSLASH_ESCAPE = /\\(?:u[0-9a-fA-F]{4}|["'\\/bfnrt])/g;
const PERCENT_ESCAPE = /%[0-9a-fA-F]{2}/g;
const CONTROLS: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };

/** One level of JSON string escapes removed. */
export function unescaped(text: string, span: Span): View {
  return replaced(text, span, BACKSLASH_ESCAPE, (found) =>
    found.length === 6 ? fromHex(found.slice(2)) : (CONTROLS[found.charAt(1)] ?? found.charAt(1)),
  );
}

export function percentDecoded(text: string, span: Span): View {
  return replaced(text, span, PERCENT_ESCAPE, (found) => fromHex(found.slice(1)));
}

const fromHex = (digits: string): string => String.fromCharCode(Number.parseInt(digits, 16));

function replaced(text: string, { start, end }: Span, pattern: RegExp, decode: (found: string) => string): View {
  // For each escape: its place in the view, and how much shorter the view is after it.
  const places: number[] = [];
  const losses: number[] = [];
  let lost = 0;
  const decoded = text.slice(start, end).replace(pattern, (found: string, at: number) => {
    places.push(at - lost);
    lost += found.length - 1;
    losses.push(lost);
    return decode(found);
  });
  const source = (at: number): number => start + at + (losses[countBelow(places, at) - 1] ?? 0);
  return { text: decoded, origin: (span) => [{ start: source(span.start), end: source(span.end) }] };
}

/** Base64 in either alphabet, or hex, over one or more `lines`, read from the character at `skip`. */
export function binaryDecoded(text: string, lines: Span[], encoding: "base64" | "hex", skip = 0): View {
  const charactersPerByte = encoding === "hex" ? 2 : 4 / 3;
  const offsets: number[] = [];
  let joined = "";
  for (const { start, end } of lines) {
    offsets.push(joined.length);
    joined += text.slice(start, end);
  }
  function origin(span: Span): Span[] {
    const from = skip + Math.floor(span.start * charactersPerByte + 0.01);
    const to = skip + Math.ceil(span.end * charactersPerByte - 0.01);
    const first = countBelow(offsets, from + 1) - 1;
    return lines.slice(first, countBelow(offsets, to)).map((line, index) => {
      const shift = line.start - (offsets[first + index] ?? 0);
      const end = Math.min(line.end, to + shift);
      const padding = encoding === "base64" && end === line.end ? paddingAt(text, end) : 0;
      return { start: Math.max(line.start, from + shift), end: end + padding };
    });
  }
  return { text: Buffer.from(joined.slice(skip), encoding).toString("latin1"), origin };
}

export const paddingAt = (text: string, at: number): number => (text[at] !== "=" ? 0 : text[at + 1] === "=" ? 2 : 1);

/** Encoders wrap at 60 columns or more. */
const MIN_WRAPPED_LINE = 60;
const NEXT_LINE = /(?:\r?\n|(?:\\r)?\\n)[ \t]*([\w+/-]+)(?=={0,2}(?:["']?(?:[\r\n]|\\[rn]|$)|"[,}\]]))/y;

/** The run of encoded text at `first`, and the lines that it was wrapped onto. */
export function wrappedLines(text: string, first: Span): Span[] {
  const lines = [first];
  const width = first.end - first.start;
  for (let line = first; width >= MIN_WRAPPED_LINE && line.end - line.start === width; lines.push(line)) {
    NEXT_LINE.lastIndex = line.end;
    const length = NEXT_LINE.exec(text)?.[1]?.length ?? 0;
    if (length === 0 || length > width) break;
    line = { start: NEXT_LINE.lastIndex - length, end: NEXT_LINE.lastIndex };
  }
  return lines;
}

/** How many of the ascending `numbers` are below `limit`. */
function countBelow(numbers: number[], limit: number): number {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((numbers[middle] as number) < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
