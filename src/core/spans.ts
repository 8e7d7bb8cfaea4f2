// Arithmetic on the spans of a text. Nothing here knows what a span holds.
import type { Span } from "../detect/types.js";
import { SLICE } from "../steps.js";
import type { Text } from "../wire/json/long-text.js";

/** Windows overlap by this much, which is also the longest value that is sure to be found whole. */
const OVERLAP = 1 << 15;

/** A stretch of a text that is short enough to search without a pause. It owns what starts within its span. */
export interface Window extends Span {
  /** With the overlap on both sides. */
  text: string;
  offset: number;
}

export const countWindows = ({ length }: Text): number => (length > SLICE + OVERLAP ? Math.ceil(length / SLICE) : 1);

export function windowOf(text: Text, index: number): Window {
  if (countWindows(text) === 1) return { start: 0, end: text.length, text: text.slice(0), offset: 0 };
  const start = index * SLICE;
  const offset = Math.max(0, start - OVERLAP);
  return { start, end: start + SLICE, text: text.slice(offset, start + SLICE + OVERLAP), offset };
}

/** Spans of a window's text, as spans of the whole text. */
export function placed<T extends Span>(spans: T[], { offset }: Window): T[] {
  return offset === 0 ? spans : spans.map((span) => ({ ...span, start: span.start + offset, end: span.end + offset }));
}

export const isOwned = ({ start }: Span, window: Window): boolean => start >= window.start && start < window.end;

/** The earlier first, and then the longer. */
export const inOrder = (a: Span, b: Span): number => a.start - b.start || b.end - a.end;

/** The parts of the spans that lie outside all holes. Both lists are in order. */
export function outside<T extends Span>(spans: T[], holes: readonly Span[]): T[] {
  if (holes.length === 0) return spans;
  const kept: T[] = [];
  let first = 0;
  for (const span of spans) {
    while ((holes[first]?.end ?? Infinity) <= span.start) first++;
    let start = span.start;
    for (let i = first, hole = holes[i]; hole && hole.start < span.end; hole = holes[++i]) {
      if (hole.start > start) kept.push({ ...span, start, end: hole.start });
      start = hole.end;
    }
    if (start < span.end) kept.push({ ...span, start });
  }
  return kept;
}

/** Where the lists are that hold anything. Most texts have nothing in them, and are then not visited at all. */
export function indexesOfFilled(lists: readonly (readonly Span[])[]): number[] {
  const indexes: number[] = [];
  for (let i = 0; i < lists.length; i++) if ((lists[i] as Span[]).length > 0) indexes.push(i);
  return indexes;
}

/** The index of the first span that ends after `offset`. The spans are in order, and do not overlap. */
export function indexAt(spans: readonly Span[], offset: number): number {
  let [low, high] = [0, spans.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((spans[middle] as Span).end > offset) high = middle;
    else low = middle + 1;
  }
  return low;
}
