// JSON string tokens: decoding them, and finding decoded positions in their bytes.
import type { JsonNode } from "./node.js";

const BACKSLASH = 0x5c;
const LETTER_U = 0x75;

/** Member names and type words repeat endlessly; looking them up costs less than making a string each time. */
const SHORT_BYTES = 40;
const recent: string[] = new Array<string>(4096).fill("");

function decodeShort(bytes: Buffer, from: number, to: number): string | undefined {
  let hash = 0;
  for (let i = from; i < to; i++) {
    const byte = bytes[i] as number;
    if (byte > 0x7f || byte === BACKSLASH) return undefined;
    hash = (hash * 31 + byte) | 0;
  }
  const slot = (hash ^ (hash >>> 12)) & 4095;
  const known = recent[slot] as string;
  if (known.length === to - from) {
    let i = from;
    while (i < to && known.charCodeAt(i - from) === bytes[i]) i++;
    if (i === to) return known;
  }
  const text = bytes.toString("latin1", from, to);
  recent[slot] = text;
  return text;
}

/** The text of a token that the reader has accepted. The span includes its quotes. */
export function decodeString(bytes: Buffer, start: number, end: number): string {
  const short = end - start <= SHORT_BYTES ? decodeShort(bytes, start + 1, end - 1) : undefined;
  return short ?? (JSON.parse(bytes.toString("utf8", start, end)) as string);
}

const NEEDS_NO_ESCAPES = /^[ !#-[\]-~]*$/;

/** `text` as the inside of a JSON string. */
export function escapeString(text: string): string {
  return NEEDS_NO_ESCAPES.test(text) ? text : JSON.stringify(text).slice(1, -1);
}

/** Walks forward through one token, keeping its place in the bytes and in the decoded text together. */
export class StringCursor {
  readonly #bytes: Buffer;
  readonly #last: number;
  offset: number;
  /** UTF-16 code units decoded so far. */
  position = 0;

  constructor(bytes: Buffer, start: number, end: number) {
    this.#bytes = bytes;
    this.offset = start + 1;
    this.#last = end - 1;
  }

  get done(): boolean {
    return this.offset >= this.#last;
  }

  /** Moves to a decoded position, or to the end of the character that it falls in. Returns the byte offset. */
  seek(target: number): number {
    const bytes = this.#bytes;
    const last = this.#last;
    let { offset, position } = this;
    while (position < target && offset < last) {
      const byte = bytes[offset] as number;
      position++;
      if (byte === BACKSLASH) offset += bytes[offset + 1] === LETTER_U ? 6 : 2;
      else if (byte < 0x80) offset++;
      else if (byte < 0xe0) offset += 2;
      else if (byte < 0xf0) offset += 3;
      else {
        offset += 4;
        position++;
      }
    }
    this.offset = offset;
    this.position = position;
    return offset;
  }

  /** Decodes about `length` more code units. */
  take(length: number): string {
    const from = this.offset;
    return JSON.parse(`"${this.#bytes.toString("utf8", from, this.seek(this.position + length))}"`) as string;
  }
}

/** About the first `length` code units of a string's text. */
export const headOf = (node: JsonNode, length: number): string =>
  node.end - node.start <= length
    ? (node.text as string)
    : new StringCursor(node.bytes, node.start, node.end).take(length);
