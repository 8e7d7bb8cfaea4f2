// A decoded text too long to hold as one string: joining its pieces would stop every other request meanwhile.
import type { Budget } from "../../budget.js";
import { SLICE, type Steps } from "../../steps.js";
import type { JsonNode } from "./node.js";
import { StringCursor } from "./string.js";

/** A string is one too. `slice(0)` gives all of it. */
export interface Text {
  readonly length: number;
  slice(start: number, end?: number): string;
}

export class LongText implements Text {
  readonly #pieces: string[] = [];
  readonly #starts: number[] = [];
  /** Slices are mostly asked for in order, so the search for the next one starts at the piece of the last. */
  #last = 0;
  length = 0;

  add(piece: string, budget?: Budget): void {
    // One character past Latin-1 doubles the size of its piece.
    budget?.draw(piece.length * (/[^\0-\xff]/.test(piece) ? 2 : 1), "text");
    this.#pieces.push(piece);
    this.#starts.push(this.length);
    this.length += piece.length;
  }

  slice(from: number, to = this.length): string {
    const starts = this.#starts;
    while (this.#last > 0 && (starts[this.#last] as number) > from) this.#last--;
    while ((starts[this.#last + 1] ?? Infinity) <= from) this.#last++;
    let joined = "";
    for (let i = this.#last, start = starts[i]; start !== undefined && start < to; start = starts[++i])
      joined += (this.#pieces[i] as string).slice(Math.max(0, from - start), to - start);
    return joined;
  }
}

/** The text of a string node. */
export function* decodeInSteps(node: JsonNode, budget?: Budget): Steps<Text> {
  if (node.end - node.start <= SLICE) return node.text as string;
  const text = new LongText();
  for (const cursor = new StringCursor(node.bytes, node.start, node.end); !cursor.done; yield)
    text.add(cursor.take(SLICE), budget);
  return text;
}

/** The text of valid UTF-8. */
export function* utf8InSteps(bytes: Buffer, budget?: Budget): Steps<Text> {
  if (bytes.length <= SLICE) return bytes.toString();
  const text = new LongText();
  for (let from = 0; from < bytes.length; yield) {
    let to = from + SLICE;
    while (((bytes[to] ?? 0) & 0xc0) === 0x80) to++;
    text.add(bytes.toString("utf8", from, to), budget);
    from = to;
  }
  return text;
}
