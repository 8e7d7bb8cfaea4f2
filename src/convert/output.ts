// Writes a converted body as JSON, copying its spans.
import { runNow, type Steps } from "../steps.js";
import { whole } from "../wire/json/edits.js";
import { JsonNode } from "../wire/json/node.js";
import { escapeString } from "../wire/json/string.js";
import { Joined, Slice, Source, type Text, Written } from "./json.js";

/** A span this long is passed on by itself rather than copied. */
const UNCOPIED_BYTES = 1 << 20;
const CHUNK_BYTES = 1 << 16;
/** Up to this length, a loop copies faster than a call into Node does. */
const SHORT = 48;
const ELEMENTS_PER_STEP = 128;

const [QUOTE, COMMA, COLON, BACKSLASH] = [0x22, 0x2c, 0x3a, 0x5c];

class Output {
  readonly #pieces: Buffer[] = [];
  #chunk: Buffer;
  #at = 0;

  constructor(expectedBytes: number) {
    this.#chunk = Buffer.allocUnsafe(Math.min(expectedBytes, 2 * UNCOPIED_BYTES));
  }

  finish(): Buffer[] {
    this.#cut();
    return this.#pieces;
  }

  /** Pauses inside the lists that are members of the body, which hold nearly all of it. */
  *body(body: object): Steps<void> {
    this.#byte(0x7b);
    let count = 0;
    for (const [key, member] of Object.entries(body)) {
      if (member === undefined) continue;
      this.#name(key, count++);
      if (Array.isArray(member)) {
        this.#byte(0x5b);
        yield* this.elements(member);
        this.#byte(0x5d);
      } else this.#value(member);
    }
    this.#byte(0x7d);
  }

  *elements(list: readonly unknown[]): Steps<void> {
    for (let i = 0; i < list.length; i++) {
      if (i > 0) this.#byte(COMMA);
      this.#value(list[i]);
      if (i % ELEMENTS_PER_STEP === ELEMENTS_PER_STEP - 1) yield;
    }
  }

  #value(value: unknown): void {
    if (typeof value === "string") this.#string(value);
    else if (typeof value !== "object" || value === null) this.#write(JSON.stringify(value));
    else if (value instanceof JsonNode) this.#copy(value.bytes, value.start, value.end);
    else if (value instanceof Source) this.#write(value.source);
    else if (value instanceof Joined || value instanceof Slice) this.#string(value);
    else if (value instanceof Written) this.#pass(value.bytes);
    else if (Array.isArray(value)) this.#list(value);
    else this.#object(value as Record<string, unknown>);
  }

  #list(list: readonly unknown[]): void {
    this.#byte(0x5b);
    for (let i = 0; i < list.length; i++) {
      if (i > 0) this.#byte(COMMA);
      this.#value(list[i]);
    }
    this.#byte(0x5d);
  }

  #object(object: Record<string, unknown>): void {
    this.#byte(0x7b);
    let count = 0;
    for (const key in object) {
      const member = object[key];
      if (member === undefined) continue;
      this.#name(key, count++);
      this.#value(member);
    }
    this.#byte(0x7d);
  }

  #name(key: string, place: number): void {
    if (place > 0) this.#byte(COMMA);
    this.#string(key);
    this.#byte(COLON);
  }

  #string(text: Text): void {
    this.#byte(QUOTE);
    this.#inside(text);
    this.#byte(QUOTE);
  }

  #inside(text: Text): void {
    if (typeof text === "string") {
      if (!this.#writePlain(text)) this.#write(escapeString(text));
    } else if (text instanceof JsonNode) this.#copy(text.bytes, text.start + 1, text.end - 1);
    else if (text instanceof Slice) this.#copy(text.escaped, 0, text.escaped.length);
    else for (const part of text.parts) this.#inside(part);
  }

  /** Writes a short text, unless it has a character that is not plain ASCII or needs an escape. */
  #writePlain(text: string): boolean {
    if (text.length > SHORT) return false;
    this.#reserve(text.length);
    const [chunk, at] = [this.#chunk, this.#at];
    for (let i = 0; i < text.length; i++) {
      const code = text.charCodeAt(i);
      if (code < 0x20 || code > 0x7e || code === QUOTE || code === BACKSLASH) return false;
      chunk[at + i] = code;
    }
    this.#at += text.length;
    return true;
  }

  #write(text: string): void {
    if (this.#at + 3 * text.length > this.#chunk.length) this.#reserve(Buffer.byteLength(text));
    this.#at += this.#chunk.write(text, this.#at);
  }

  #copy(bytes: Buffer, start: number, end: number): void {
    if (end - start >= UNCOPIED_BYTES) {
      this.#pass(bytes.subarray(start, end));
      return;
    }
    this.#reserve(end - start);
    if (end - start > SHORT) bytes.copy(this.#chunk, this.#at, start, end);
    else for (let i = start; i < end; i++) this.#chunk[this.#at + i - start] = bytes[i] as number;
    this.#at += end - start;
  }

  #pass(piece: Buffer): void {
    this.#cut();
    this.#pieces.push(piece);
  }

  #byte(byte: number): void {
    this.#reserve(1);
    this.#chunk[this.#at++] = byte;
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
export function* writeJson(body: object, expectedBytes: number): Steps<Buffer[]> {
  const output = new Output(expectedBytes);
  yield* output.body(body);
  return output.finish();
}

/** The inside of a list. */
export function* writeElements(list: readonly unknown[], expectedBytes: number): Steps<Buffer[]> {
  const output = new Output(expectedBytes);
  yield* output.elements(list);
  return output.finish();
}

/** `writeJson` at once, for a small object. */
export const jsonText = (body: object): string => whole(runNow(writeJson(body, 2048))).toString();
