// Every change is an edit on the original: bytes outside an edit are never rewritten.
import type { Steps } from "../../steps.js";
import type { JsonNode } from "./node.js";
import { escapeString, StringCursor } from "./string.js";

/** Replaces a span with text. Offsets count bytes in a buffer, and UTF-16 code units in a string. */
export interface Edit {
  start: number;
  end: number;
  text: string;
}

export const NO_EDITS: readonly Edit[] = [];

export const byStart = (a: Edit, b: Edit): number => a.start - b.start || a.end - b.end;

/** They mostly are in order already, and finding that out costs much less than a sort. */
function inOrder(edits: readonly Edit[]): readonly Edit[] {
  for (let i = 1; i < edits.length; i++)
    if (byStart(edits[i - 1] as Edit, edits[i] as Edit) > 0) return edits.toSorted(byStart);
  return edits;
}

/** The edits may come in any order, and must not overlap. With none, the same buffer comes back. */
export function splice(bytes: Buffer, edits: readonly Edit[]): Buffer {
  if (edits.length === 0) return bytes;
  let length = bytes.length;
  for (const { start, end, text } of edits) length += Buffer.byteLength(text) - (end - start);
  const out = Buffer.allocUnsafe(length);
  let from = 0;
  let to = 0;
  for (const { start, end, text } of inOrder(edits)) {
    // An overlap would leave part of `out` unwritten, and old memory in it.
    if (start < from || end < start || end > bytes.length) throw new RangeError("edits overlap");
    to += bytes.copy(out, to, from, start);
    to += out.write(text, to);
    from = end;
  }
  bytes.copy(out, to, from);
  return out;
}

/** A stretch this long is worth passing on by itself rather than copying. */
const UNCOPIED_BYTES = 16 << 10;
const MAX_PIECE_BYTES = 1 << 20;

/** What `splice` gives, in pieces that share the long unchanged stretches with the original. */
export function* spliceInPieces(bytes: Buffer, edits: readonly Edit[]): Steps<Buffer[]> {
  if (bytes.length > 0 && bytes.length < UNCOPIED_BYTES) return [splice(bytes, edits)];
  const pieces: Buffer[] = [];
  let group: Edit[] = [];
  let from = 0;
  let edited = 0;
  for (const edit of [...inOrder(edits), undefined]) {
    const next = edit?.start ?? bytes.length;
    if (next < edited) throw new RangeError("edits overlap");
    const isFar = next - edited >= UNCOPIED_BYTES;
    if (isFar || !edit || next - from > MAX_PIECE_BYTES) {
      const to = isFar ? edited : next;
      if (to > from || group.length > 0) pieces.push(splice(bytes.subarray(from, to), shifted(group, -from)));
      if (isFar) pieces.push(bytes.subarray(edited, next));
      group = [];
      from = next;
      yield;
    }
    if (edit) group.push(edit);
    edited = edit?.end ?? edited;
  }
  return pieces;
}

export const lengthOf = (pieces: readonly Buffer[]): number => pieces.reduce((sum, { length }) => sum + length, 0);
export const whole = (pieces: readonly Buffer[]): Buffer =>
  pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);

/** `Buffer.concat`, with pauses. */
export function* joinInSteps(pieces: readonly Buffer[]): Steps<Buffer> {
  const joined = Buffer.allocUnsafe(lengthOf(pieces));
  let at = 0;
  for (const piece of pieces) {
    at += piece.copy(joined, at);
    if (at > MAX_PIECE_BYTES) yield;
  }
  return joined;
}

/** The edits must be in order. */
export function spliceText(text: string, edits: readonly Edit[]): string {
  let out = "";
  let from = 0;
  for (const edit of edits) {
    out += text.slice(from, edit.start) + edit.text;
    from = edit.end;
  }
  return out + text.slice(from);
}

/** Not `map`: once compiled, that makes another kind of array, and V8 then compiles all its readers again. */
function moved(edits: readonly Edit[], seek: (position: number) => number): Edit[] {
  const result: Edit[] = [];
  for (const { start, end, text } of edits) result.push({ start: seek(start), end: seek(end), text });
  return result;
}

/** Turns ordered edits of a string's decoded text into edits of its bytes. */
export function editsInString(node: JsonNode, edits: readonly Edit[]): Edit[] {
  const cursor = new StringCursor(node.bytes, node.start, node.end);
  const inString = moved(edits, (position) => cursor.seek(position));
  for (const edit of inString) edit.text = escapeString(edit.text);
  return inString;
}

/** Replaces a whole value with a string. */
export function setString(node: JsonNode, text: string): Edit {
  return { start: node.start, end: node.end, text: JSON.stringify(text) };
}

/** Adds members or elements, written as JSON source, at the end of an object or array. */
export function appendTo(container: JsonNode, source: string): Edit {
  const last = container.end - 1;
  const empty = container.children.length === 0 && container.source.slice(1, -1).trim() === "";
  return { start: last, end: last, text: empty ? source : `,${source}` };
}

/** The same edits in the offsets of the text's UTF-8 bytes. */
export function inBytes(text: string, edits: readonly Edit[]): Edit[] {
  let position = 0;
  let offset = 0;
  const seek = (target: number): number => {
    offset += Buffer.byteLength(text.slice(position, target));
    position = target;
    return offset;
  };
  return moved(edits, seek);
}

/** `by` is often -0, a float. One float in a `start` or an `end` has V8 box those of every span from then on. */
export const shifted = (edits: readonly Edit[], by: number): Edit[] => moved(edits, (position) => (position + by) | 0);

const isLowSurrogate = (code: number): boolean => code >= 0xdc00 && code <= 0xdfff;

/** One edit that turns `from` into `to`, or none. It never splits a character. */
export function difference(from: string, to: string): Edit[] {
  if (from === to) return [];
  const shortest = Math.min(from.length, to.length);
  let head = 0;
  while (head < shortest && from[head] === to[head]) head++;
  if (head > 0 && (isLowSurrogate(from.charCodeAt(head)) || isLowSurrogate(to.charCodeAt(head)))) head--;
  let tail = 0;
  while (tail < shortest - head && from[from.length - 1 - tail] === to[to.length - 1 - tail]) tail++;
  if (tail > 0 && isLowSurrogate(from.charCodeAt(from.length - tail))) tail--;
  return [{ start: head, end: from.length - tail, text: to.slice(head, to.length - tail) }];
}
