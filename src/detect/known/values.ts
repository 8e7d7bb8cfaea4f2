// Finds known values in text, at a cost per byte that does not depend on how many there are.
//
// Text is sampled: a few characters (a gram) at every `stride`. A value's first `stride` grams are in a filter, so one
// of them is sampled wherever it stands, and only then is anything compared. Its base64 and hex spellings are in the
// filter alone: a hit there decodes the text around it. Lines with backslash or percent escapes are decoded as well.
import { ALPHANUMERIC, BASE64, HEX, isAt, lineAround, matchAt, skip, skipBack, startsWord } from "../characters.js";
import type { KnownValues, Sighting, Span } from "../types.js";
import { binaryDecoded, percentDecoded, unescaped, type View, wrappedLines } from "../views.js";
import { Filter, mix, TIERS, type Tier } from "./filter.js";
import { shouldRemember } from "./remember.js";

/** A shorter value matches only as a whole word. */
const MIN_INSIDE_WORD = 12;
/** The base64 of a shorter value would turn up by chance. */
const MIN_ENCODED = 6;
/** How many encodings or levels of escaping may lie over a value. */
const MAX_DEPTH = 3;

const ESCAPES = [
  { mark: "\\", pattern: /\\["'\\/tu]/y, decode: unescaped },
  { mark: "%", pattern: /%[0-9A-Fa-f]{2}/y, decode: percentDecoded },
];

export function createKnownValues<T>(): KnownValues<T> {
  const items = new Map<string, T>();
  /** The lengths of the spellings that start with each head. */
  const lengths = new Map<number, number[]>();
  const filters = new Map<Tier, Filter>();

  function add(value: string, item: T): void {
    if (value === "") return;
    const isNew = !items.has(value);
    const bytes = Buffer.from(value);
    addSpelling(value, item);
    // Decoded views hold UTF-8 byte by byte, and forms write a space as a plus.
    const asBytes = bytes.length === value.length ? value : bytes.toString("latin1");
    for (const other of [asBytes, asBytes.replaceAll(" ", "+"), ...plainSpellings(value)])
      if (!items.has(other)) addSpelling(other, item);
    if (!isNew || value.length < MIN_ENCODED) return;
    for (const spelling of encodedHeads(bytes)) {
      const { filter, head } = addGrams(spelling);
      filter.add(~head);
    }
  }

  function addSpelling(spelling: string, item: T): void {
    const isNew = !items.has(spelling);
    items.set(spelling, item);
    if (!isNew) return;
    const { filter, head } = addGrams(spelling);
    filter.add(outline(head, spelling, 0, spelling.length));
    const known = lengths.get(head);
    if (!known) lengths.set(head, [spelling.length]);
    else if (!known.includes(spelling.length)) known.push(spelling.length);
  }

  function addGrams(spelling: string): { filter: Filter; head: number } {
    const tier = TIERS.find(({ head }) => spelling.length >= head) as Tier;
    const filter = filters.get(tier) ?? new Filter();
    filters.set(tier, filter);
    filter.addGrams(spelling, tier);
    const head = headAt(spelling, 0, tier.head);
    filter.add(head);
    return { filter, head };
  }

  function search(text: string, depth: number): Sighting<T>[] {
    const found: Sighting<T>[] = [];
    const encoded: number[] = [];
    for (const [tier, filter] of filters) {
      for (const sample of filter.samplesIn(text, tier)) {
        const last = Math.min(sample, text.length - tier.head);
        for (let start = Math.max(0, sample - tier.stride + 1); start <= last; start++) {
          const head = headAt(text, start, tier.head);
          if (!filter.has(head)) continue;
          if (filter.has(~head)) encoded.push(start);
          for (const length of lengths.get(head) ?? []) {
            const end = start + length;
            if (end > text.length || !filter.has(outline(head, text, start, end))) continue;
            const spelling = text.slice(start, end);
            if (!items.has(spelling) || (length < MIN_INSIDE_WORD && !isWholeWord(text, start, end))) continue;
            found.push({ start, end, item: items.get(spelling) as T });
          }
        }
      }
    }
    if (depth === MAX_DEPTH) return found;
    for (const view of viewsOf(text, encoded)) {
      for (const inner of search(view.text, depth + 1)) {
        for (const span of view.origin(inner)) found.push({ ...span, item: inner.item });
      }
    }
    return found;
  }

  return { add, find: (text) => (items.size === 0 ? [] : outermost(search(text, 0))) };
}

function headAt(text: string, start: number, length: number): number {
  let hash = length;
  for (let at = start; at < start + length; at++) hash = mix(hash, text.charCodeAt(at) | 0x20);
  return hash;
}

/** A hash of a spelling's head, length and a few later characters: it spares a comparison when many share a head. */
function outline(head: number, text: string, start: number, end: number): number {
  const middle = text.charCodeAt((start + end) >>> 1);
  return mix(mix(head, end - start), (middle << 16) ^ text.charCodeAt(end - 1));
}

/** A password that was found in a URL or a string literal may turn up again without the escapes. */
function plainSpellings(value: string): string[] {
  return ESCAPES.filter(({ mark }) => value.includes(mark))
    .map(({ decode }) => decode(value, { start: 0, end: value.length }).text)
    .filter((plain) => plain.length >= MIN_ENCODED && !/[\r\n]/.test(plain) && shouldRemember(plain));
}

/** How `bytes` start in hex, and in base64 at each of the three alignments, whatever stands around them. */
function encodedHeads(bytes: Buffer): string[] {
  const heads = [bytes.toString("hex", 0, 6)];
  for (let from = 0; from < 3; from++) {
    const to = Math.min(bytes.length, from + 9);
    const head = bytes.toString("base64", from, to).slice(0, Math.floor(((to - from) * 4) / 3));
    heads.push(head);
    if (/[+/]/.test(head)) heads.push(head.replaceAll("+", "-").replaceAll("/", "_"));
  }
  return heads;
}

function isWholeWord(text: string, start: number, end: number): boolean {
  const opens = !isAt(ALPHANUMERIC, text, start) || startsWord(text, start);
  return opens && !(isAt(ALPHANUMERIC, text, end - 1) && isAt(ALPHANUMERIC, text, end));
}

/** Decodings of the runs around the places in `encoded`, and of each line that has escapes. */
function viewsOf(text: string, encoded: number[]): View[] {
  const views: View[] = [];
  for (const [encoding, set, alignments] of BINARY_ENCODINGS) {
    let done = 0;
    for (const at of encoded.sort((a, b) => a - b)) {
      if (at < done) continue;
      const start = skipBack(set, text, at, done);
      const run = { start: text[start - 1] === "\\" && start < at ? start + 1 : start, end: skip(set, text, at) };
      const lines = wrappedLines(text, run);
      done = (lines.at(-1) as Span).end;
      if (run.end - run.start < MIN_ENCODED) continue;
      for (let shift = 0; shift < alignments; shift++) views.push(binaryDecoded(text, lines, encoding, shift));
    }
  }
  for (const { mark, pattern, decode } of ESCAPES) {
    for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + 1)) {
      if (!matchAt(pattern, text, at)) continue;
      const line = lineAround(text, at);
      views.push(decode(text, line));
      at = line.end;
    }
  }
  return views;
}

const BINARY_ENCODINGS = [
  ["base64", BASE64, 4],
  ["hex", HEX, 2],
] as const;

/** Leaves out what lies inside another sighting. Two that only overlap both stay, or the rest of one would go up. */
function outermost<T>(found: Sighting<T>[]): Sighting<T>[] {
  if (found.length < 2) return found;
  const kept: Sighting<T>[] = [];
  for (const sighting of found.sort((a, b) => a.start - b.start || b.end - a.end))
    if (sighting.end > (kept.at(-1)?.end ?? 0)) kept.push(sighting);
  return kept;
}
