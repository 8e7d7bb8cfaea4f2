// Writes a converted body. Strings and schemas are copied as spans of the body that they came in, so they are never
// decoded, and a number keeps every digit.
import type { Budget } from "../budget.js";
import type { Steps } from "../steps.js";
import { runNow, SLICE } from "../steps.js";
import { whole } from "../wire/json/edits.js";
import { JsonNode } from "../wire/json/node.js";
import { JsonError, JsonReader } from "../wire/json/reader.js";
import { escapeString } from "../wire/json/string.js";

/** A part of the inside of a JSON string, with its escapes. */
export class Slice {
  constructor(readonly escaped: Buffer) {}
}

/** Several texts that are written as one string. */
export class Joined {
  constructor(readonly parts: readonly Text[]) {}
}

/** JSON that is written as it is. */
export class Source {
  constructor(readonly source: string) {}
}

/** A node here is always a string. */
export type Text = string | JsonNode | Slice | Joined;
export type Json = JsonNode | Source;

/** An SDK's type as it goes over the wire, where a span may stand for any free string or any object. */
export type Wire<T> = T extends string
  ? string extends T
    ? Text
    : `${T}`
  : T extends Uint8Array
    ? Text
    : T extends readonly (infer Element)[]
      ? readonly Wire<Element>[] | Json
      : T extends object
        ? { [Key in keyof T]: Wire<T[Key]> } | Json
        : T;

/** The same, for an object that is being built. */
export type Built<T> = Exclude<Wire<T>, Json>;

export function joinTexts(texts: readonly Text[], separator = ""): Text {
  if (texts.length === 1) return texts[0] as Text;
  return new Joined(texts.flatMap((text, i) => (i > 0 ? [separator, text] : [text])));
}

export function decoded(text: Text): string {
  if (typeof text === "string") return text;
  if (text instanceof Slice) return JSON.parse(`"${text.escaped.toString()}"`) as string;
  return text instanceof Joined ? text.parts.map(decoded).join("") : (text.text as string);
}

/** About how many bytes it takes on the wire. */
export function sizeOf(text: Text | Source): number {
  if (typeof text === "string") return Buffer.byteLength(text);
  if (text instanceof JsonNode) return text.end - text.start;
  if (text instanceof Source) return text.source.length;
  return text instanceof Slice ? text.escaped.length : text.parts.reduce((sum, part) => sum + sizeOf(part), 0);
}

export function isBlank(text: Text): boolean {
  if (text instanceof Joined) return text.parts.every(isBlank);
  const first = text instanceof JsonNode && text.end - text.start > 2 ? (text.bytes[text.start + 1] as number) : 0;
  const startsWithInk = first > 0x20 && first < 0x7f && first !== 0x5c;
  return !startsWithInk && !/\S/.test(decoded(text));
}

const VALUE_BYTES = 200;

/** Undefined for bytes that are not JSON. */
export function* readInSteps(bytes: Buffer, budget?: Budget): Steps<JsonNode | undefined> {
  const reader = new JsonReader(bytes, bytes.toString("utf8", 0, 3) === "\ufeff" ? 3 : 0);
  try {
    for (let drawn = 0; ; drawn = reader.values) {
      const root = reader.read(SLICE);
      budget?.draw((reader.values - drawn) * VALUE_BYTES, "JSON values to convert");
      if (root) return root;
      yield;
    }
  } catch (error) {
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}

/** A span this long is passed on by itself rather than copied. */
const UNCOPIED_BYTES = 1 << 20;
const CHUNK_BYTES = 1 << 16;
const VALUES_PER_STEP = 1024;

class Output {
  readonly #pieces: Buffer[] = [];
  #chunk: Buffer;
  #at = 0;
  #values = 0;
  /** Punctuation and short strings gather here until the next span, since each write to a buffer has its price. */
  #waiting = "";

  constructor(expectedBytes: number) {
    this.#chunk = Buffer.allocUnsafe(Math.min(expectedBytes, 2 * UNCOPIED_BYTES));
  }

  finish(): Buffer[] {
    this.#flush();
    this.#cut();
    return this.#pieces;
  }

  *container(value: object): Steps<void> {
    const isList = Array.isArray(value);
    let lead = "";
    this.#waiting += isList ? "[" : "{";
    for (const key of isList ? value.keys() : Object.keys(value)) {
      const member = (value as Record<string | number, unknown>)[key];
      if (member === undefined) continue;
      // The names of members are our own, and need no escapes.
      this.#waiting += isList ? lead : `${lead}"${key}":`;
      lead = ",";
      if (!this.#leaf(member)) yield* this.container(member as object);
      if (++this.#values % VALUES_PER_STEP > 0) continue;
      this.#flush();
      yield;
    }
    this.#waiting += isList ? "]" : "}";
  }

  /** Writes a value, unless it is a plain object or a list. */
  #leaf(value: unknown): boolean {
    if (typeof value !== "object" || value === null) this.#waiting += JSON.stringify(value);
    else if (value instanceof JsonNode) this.#copy(value.bytes, value.start, value.end);
    else if (value instanceof Source) this.#waiting += value.source;
    else if (value instanceof Joined || value instanceof Slice) {
      this.#waiting += '"';
      this.#inside(value);
      this.#waiting += '"';
    } else return false;
    return true;
  }

  #inside(text: Text): void {
    if (typeof text === "string") this.#waiting += escapeString(text);
    else if (text instanceof JsonNode) this.#copy(text.bytes, text.start + 1, text.end - 1);
    else if (text instanceof Slice) this.#copy(text.escaped, 0, text.escaped.length);
    else for (const part of text.parts) this.#inside(part);
  }

  #copy(bytes: Buffer, start: number, end: number): void {
    this.#flush();
    if (end - start >= UNCOPIED_BYTES) {
      this.#cut();
      this.#pieces.push(bytes.subarray(start, end));
      return;
    }
    this.#reserve(end - start);
    this.#at += bytes.copy(this.#chunk, this.#at, start, end);
  }

  #flush(): void {
    const text = this.#waiting;
    if (text === "") return;
    this.#waiting = "";
    if (this.#at + 3 * text.length > this.#chunk.length) this.#reserve(Buffer.byteLength(text));
    this.#at += this.#chunk.write(text, this.#at);
  }

  #reserve(bytes: number): void {
    if (this.#at + bytes <= this.#chunk.length) return;
    this.#cut();
    this.#chunk = Buffer.allocUnsafe(Math.max(bytes, CHUNK_BYTES));
  }

  #cut(): void {
    if (this.#at > 0) this.#pieces.push(this.#chunk.subarray(0, this.#at));
    this.#chunk = this.#chunk.subarray(this.#at);
    this.#at = 0;
  }
}

/** Like `JSON.stringify`, in pieces and with pauses. */
export function* writeJson(body: object, expectedBytes = 1024): Steps<Buffer[]> {
  const output = new Output(expectedBytes);
  yield* output.container(body);
  return output.finish();
}

/** The same at once, for a small value. */
export const jsonText = (body: object): string => whole(runNow(writeJson(body, 256))).toString();
