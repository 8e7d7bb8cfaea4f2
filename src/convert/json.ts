// The pieces that a converted body is made of. Strings and schemas stay spans of the body that they came in, so they
// are never decoded, and a number keeps every digit.
import type { Budget } from "../budget.js";
import type { Steps } from "../steps.js";
import { JsonNode } from "../wire/json/node.js";
import { JsonError, readInSteps } from "../wire/json/reader.js";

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

/** Elements of a list, with commas between them, that have been written already. */
export class Written {
  constructor(readonly bytes: Buffer) {}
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
  if (texts.length < 2) return texts[0] ?? "";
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

/** Undefined for bytes that are not JSON. */
export function* tryReadInSteps(bytes: Buffer, budget?: Budget): Steps<JsonNode | undefined> {
  const start = bytes.toString("utf8", 0, 3) === "\ufeff" ? 3 : 0;
  try {
    return yield* readInSteps(bytes, start, bytes.length, budget);
  } catch (error) {
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}
