// Turns the edits of decoded texts back into edits of the request's bytes, one layer of encoding at a time.
import type { Slot } from "../../core/texts.js";
import { SLICE, type Steps, Work } from "../../steps.js";
import { type Edit, spliceText } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import { escapeString, StringCursor } from "../../wire/json/string.js";

/** Walks forward through a text, and gives each position in it in the offsets of another form. */
interface Cursor {
  position: number;
  seek(position: number): number;
}

/** How many UTF-16 code units the character has that starts with this byte of UTF-8. */
const unitsOf = (byte: number): number => ((byte & 0xc0) === 0x80 ? 0 : byte >= 0xf0 ? 2 : 1);

/** From bytes of UTF-8 to the decoded text. */
function decoding(bytes: Buffer): Cursor {
  let units = 0;
  return {
    position: 0,
    seek(target) {
      for (; this.position < target; this.position++) units += unitsOf(bytes[this.position] as number);
      return units;
    },
  };
}

/** From decoded text to its bytes of UTF-8, which begin at `start`. */
function encoding(bytes: Buffer, start: number): Cursor {
  let offset = start;
  return {
    position: 0,
    seek(target) {
      while (this.position < target) {
        this.position += unitsOf(bytes[offset++] as number);
        while (unitsOf(bytes[offset] ?? 0) === 0) offset++;
      }
      return offset;
    },
  };
}

const asItIs = (text: string): string => text;

function* translate(
  edits: readonly Edit[],
  cursor: Cursor,
  write: (text: string) => string,
  into: Edit[],
): Steps<void> {
  const work = new Work();
  for (const { start, end, text } of edits) {
    if (work.isDue(end - cursor.position)) yield;
    for (; start - cursor.position > SLICE; yield) cursor.seek(cursor.position + SLICE);
    into.push({ start: cursor.seek(start), end: cursor.seek(end), text: write(text) });
  }
}

/** Adds the edits of a string's text to `into`, as edits of its bytes. */
export const encodeEdits = ({ bytes, start, end }: JsonNode, edits: readonly Edit[], into: Edit[]): Steps<void> =>
  translate(edits, new StringCursor(bytes, start, end), escapeString, into);

export interface Composed {
  /** In order. */
  edits: Edit[];
  /** The edits of each string that holds JSON, which is pinned as a whole too. */
  nested: { key: string; edits: Edit[] }[];
}

/** Whether `compose` has anything to do. In most parts of a request it has not. */
export const needsComposing = (slots: readonly Slot[], decided: readonly (readonly Edit[])[]): boolean =>
  slots.some((slot) => slot.kind === "nested" || slot.kind === "pinned" || (decided[slot.index] as Edit[]).length > 0);

/** `decided` has the edits of each new text. */
export function* compose(slots: readonly Slot[], decided: readonly (readonly Edit[])[]): Steps<Composed> {
  const composed: Composed = { edits: [], nested: [] };
  const work = new Work();
  for (const slot of slots) {
    if (work.isDue()) yield;
    if (slot.kind === "nested") {
      const inner = yield* compose(slot.inner, decided);
      const edits: Edit[] = [];
      if (inner.edits.length > 0) {
        yield* translate(inner.edits, decoding(slot.bytes), asItIs, edits);
        yield* encodeEdits(slot.node, edits, composed.edits);
      }
      for (const one of inner.nested) composed.nested.push(one);
      if (slot.key) composed.nested.push({ key: slot.key, edits });
      continue;
    }
    const edits = slot.kind === "pinned" ? slot.edits : (decided[slot.index] as Edit[]);
    if (edits.length === 0) continue;
    if (slot.kind === "plain") yield* translate(edits, encoding(slot.bytes, slot.start), asItIs, composed.edits);
    else if (!slot.encoded) yield* encodeEdits(slot.node, edits, composed.edits);
    else {
      const { prefix, length, text, encode } = slot.encoded;
      const digits = encode(spliceText(text, edits)).toString("base64");
      yield* encodeEdits(slot.node, [{ start: prefix.length, end: length, text: digits }], composed.edits);
    }
  }
  return composed;
}
