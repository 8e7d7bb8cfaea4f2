// The one JSON reader. It accepts exactly what JSON.parse accepts, up to three limits, and yields spans of the
// original bytes. It does not recurse, can pause, and its errors never quote the input.
import type { Budget } from "../../budget.js";
import { STEP_BYTES, type Steps } from "../../steps.js";
import { JsonNode } from "./node.js";
import { decodeString } from "./string.js";

export const MAX_DEPTH = 1024;
/** A rough cost of one value, however short it is written. */
const VALUE_BYTES = 200;
export const MAX_VALUES = 1_000_000;
/** A member's name is read without a pause. */
export const MAX_NAME_BYTES = 4 << 20;

export class JsonError extends Error {
  readonly reason: "syntax" | "depth" | "size";
  readonly offset: number;

  constructor(reason: JsonError["reason"], offset: number) {
    super(`JSON ${reason} error at byte ${offset}`);
    this.reason = reason;
    this.offset = offset;
  }
}

const LONG_STRING = 96;
const MAX_DECODED_AT_ONCE = 1 << 20;

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

function byteSet(characters: string): Uint8Array {
  const set = new Uint8Array(256);
  for (const byte of Buffer.from(characters, "latin1")) set[byte] = 1;
  return set;
}
const ESCAPES = byteSet('"\\/bfnrt');
const HEX = byteSet("0123456789abcdefABCDEF");
const ENDS_PLAIN_TEXT = byteSet('"\\').fill(1, 0, 0x20);

function skipSpace(bytes: Buffer, from: number, end: number): number {
  let at = from;
  for (; at < end; at++) {
    const byte = bytes[at] as number;
    if (byte > 0x20 || (byte !== 0x20 && byte !== 0x0a && byte !== 0x0d && byte !== 0x09)) break;
  }
  return at;
}

/** The offset of the closing quote, or the first offset from `stop` on if there is none before it. */
export function skipText(bytes: Buffer, from: number, stop: number): number {
  let at = from;
  while (at < stop) {
    const byte = bytes[at] as number;
    if (ENDS_PLAIN_TEXT[byte] === 0) at++;
    else if (byte === QUOTE) break;
    else if (byte !== BACKSLASH) throw new JsonError("syntax", at);
    else if (ESCAPES[bytes[at + 1] ?? 0]) at += 2;
    else if (bytes[at + 1] === 0x75 && [2, 3, 4, 5].every((i) => HEX[bytes[at + i] ?? 0])) at += 6;
    else throw new JsonError("syntax", at);
  }
  return at;
}

/**
 * A long string is mostly decoded anyway, and JSON.parse checks it faster than a loop here can. Returns the offset of
 * its closing quote; -1 to leave it to the loop, if it is huge, full of quotes or not valid.
 */
function decodeLong(node: JsonNode, from: number, end: number): number {
  const { bytes, start } = node;
  for (let at = bytes.indexOf(QUOTE, from), quotes = 0; at >= 0; at = bytes.indexOf(QUOTE, at + 1)) {
    if (at >= end || at - start > MAX_DECODED_AT_ONCE || ++quotes > 16 + (at - start) / 32) break;
    let before = at - 1;
    while (bytes[before] === BACKSLASH) before--;
    if ((at - before) % 2 === 0) continue;
    try {
      node.decoded = JSON.parse(bytes.toString("utf8", start, at + 1)) as string;
      return at;
    } catch {
      break;
    }
  }
  return -1;
}

function skipDigits(bytes: Buffer, from: number, end: number): number {
  let at = from;
  while (at < end && (bytes[at] as number) >= 0x30 && (bytes[at] as number) <= 0x39) at++;
  if (at === from) throw new JsonError("syntax", at);
  return at;
}

function skipScalar(bytes: Buffer, from: number, end: number): number {
  const first = bytes[from];
  const word = first === 0x74 ? "true" : first === 0x66 ? "false" : first === 0x6e ? "null" : undefined;
  if (word) {
    for (let i = 1; i < word.length; i++)
      if (bytes[from + i] !== word.charCodeAt(i)) throw new JsonError("syntax", from);
    return from + word.length;
  }
  let at = first === 0x2d ? from + 1 : from;
  at = bytes[at] === 0x30 ? at + 1 : skipDigits(bytes, at, end);
  if (at < end && bytes[at] === 0x2e) at = skipDigits(bytes, at + 1, end);
  if (at < end && (bytes[at] === 0x65 || bytes[at] === 0x45))
    at = skipDigits(bytes, bytes[at + 1] === 0x2b || bytes[at + 1] === 0x2d ? at + 2 : at + 1, end);
  return at;
}

export class JsonReader {
  readonly #bytes: Buffer;
  readonly #end: number;
  readonly #budget: Budget | undefined;
  readonly #open: JsonNode[] = [];
  #at: number;
  /** A string value that a pause fell into. */
  #unfinished: JsonNode | undefined;
  #root: JsonNode | undefined;
  /** How many values it has made. */
  values = 0;
  /** What they have drawn on the budget. */
  drawn = 0;

  constructor(bytes: Buffer, start = 0, end = bytes.length, budget?: Budget) {
    this.#bytes = bytes;
    this.#at = start;
    this.#end = end;
    this.#budget = budget;
  }

  /** If the reader has paused between two values: the list or object that they are in, and where the next one starts. */
  get pause(): { inside: JsonNode; depth: number; offset: number } | undefined {
    const inside = this.#unfinished ? undefined : this.#open.at(-1);
    return inside && { inside, depth: this.#open.length, offset: skipSpace(this.#bytes, this.#at, this.#end) };
  }

  /** Goes on at a later value of the list that it has paused in. The caller answers for the bytes in between. */
  skipTo(offset: number): void {
    this.#at = offset;
  }

  /**
   * Reads about `length` more bytes, and pauses sooner before any value that is at most `depth` levels deep. Returns the
   * root once the whole text is read.
   */
  read(length: number, depth = 0): JsonNode | undefined {
    const root = this.#read(length, depth);
    this.#budget?.draw(this.values * VALUE_BYTES - this.drawn, "JSON values");
    this.drawn = this.values * VALUE_BYTES;
    return root;
  }

  #read(length: number, depth: number): JsonNode | undefined {
    const bytes = this.#bytes;
    const end = this.#end;
    const open = this.#open;
    const stop = Math.min(end, this.#at + length);
    for (;;) {
      const node = this.#unfinished ?? this.#beginValue();
      this.#unfinished = undefined;
      let at = this.#at;
      if (node?.kind === "string") {
        if (at === node.start + 1) {
          at = skipText(bytes, at, Math.min(end, at + LONG_STRING));
          if (bytes[at] !== QUOTE) at = Math.max(at, decodeLong(node, at, end));
        }
        at = skipText(bytes, at, stop);
        if (at >= end) throw new JsonError("syntax", end);
        if (bytes[at] !== QUOTE) {
          this.#unfinished = node;
          this.#at = at;
          return undefined;
        }
        node.end = ++at;
      }

      at = skipSpace(bytes, at, end);
      let wantsComma = node === undefined || open[open.length - 1] !== node;
      while (open.length > 0 && at < end) {
        const parent = open[open.length - 1] as JsonNode;
        if (bytes[at] !== (parent.kind === "object" ? CLOSE_OBJECT : CLOSE_ARRAY)) break;
        open.pop();
        parent.end = at + 1;
        at = skipSpace(bytes, at + 1, end);
        wantsComma = true;
      }
      if (open.length === 0 && at === end) return this.#root;
      if (open.length === 0 || at >= end || (wantsComma && bytes[at] !== COMMA)) throw new JsonError("syntax", at);
      this.#at = wantsComma ? at + 1 : at;
      if (at >= stop || open.length <= depth) return undefined;
    }
  }

  /** Reads a member's name, if one is due, and the start of a value; all of it, if it is a scalar. */
  #beginValue(): JsonNode | undefined {
    const bytes = this.#bytes;
    const end = this.#end;
    const open = this.#open;
    const parent = open.length > 0 ? open[open.length - 1] : undefined;
    let at = skipSpace(bytes, this.#at, end);
    const keyStart = at;
    let keyEnd = -1;
    if (parent?.kind === "object") {
      if (bytes[at] !== QUOTE) throw new JsonError("syntax", at);
      keyEnd = skipText(bytes, at + 1, Math.min(end, at + MAX_NAME_BYTES)) + 1;
      if (keyEnd - at > MAX_NAME_BYTES) throw new JsonError("size", at);
      at = skipSpace(bytes, keyEnd, end);
      if (at >= end || bytes[at] !== COLON) throw new JsonError("syntax", Math.min(at, end));
      at = skipSpace(bytes, at + 1, end);
    }
    if (at >= end) throw new JsonError("syntax", end);

    const first = bytes[at];
    let node: JsonNode;
    this.#at = at + 1;
    if (first === QUOTE) node = new JsonNode(bytes, "string", at, at);
    else if (first === OPEN_OBJECT || first === OPEN_ARRAY) {
      node = new JsonNode(bytes, first === OPEN_OBJECT ? "object" : "array", at, at);
      if (open.push(node) > MAX_DEPTH) throw new JsonError("depth", at);
    } else {
      this.#at = skipScalar(bytes, at, end);
      if (parent?.kind === "array") return undefined;
      node = new JsonNode(bytes, "scalar", at, this.#at);
    }

    if (++this.values > MAX_VALUES) throw new JsonError("size", at);
    if (keyEnd >= 0) {
      node.key = decodeString(bytes, keyStart, keyEnd);
      node.keyStart = keyStart;
      node.keyEnd = keyEnd;
    }
    if (parent) parent.children.push(node);
    else this.#root = node;
    return node;
  }
}

export function readJson(bytes: Buffer, start = 0, end = bytes.length): JsonNode {
  return new JsonReader(bytes, start, end).read(end) as JsonNode;
}

export function* finishReading(reader: JsonReader): Steps<JsonNode> {
  for (;;) {
    const root = reader.read(STEP_BYTES);
    if (root) return root;
    yield;
  }
}

export const readInSteps = (bytes: Buffer, start: number, end: number, budget?: Budget): Steps<JsonNode> =>
  finishReading(new JsonReader(bytes, start, end, budget));

/** Undefined for text that is not JSON. Text past a limit still throws: it may hold anything. */
export function tryReadJson(bytes: Buffer): JsonNode | undefined {
  if (bytes.length === 0) return undefined;
  try {
    return readJson(bytes);
  } catch (error) {
    if (error instanceof JsonError && error.reason === "syntax") return undefined;
    throw error;
  }
}
