// Finds pieces of random values: what is left of one in a truncated log line, or after `${KEY:0:32}`.
// A value is cut into blocks, so that every piece holds a whole one. From there the piece is followed both ways.
import { isRandom } from "../judge/words.js";
import type { Sighting } from "../types.js";
import { hashAt } from "./filter.js";

export const MIN_PIECE = 16;
const BLOCK = MIN_PIECE / 2;
/** Pieces are known of this much of a value. */
export const MAX_CUT = 8192;

/** What all JWTs or all keys of one kind start with, and their public halves too. */
const SHARED_START = /^(?:eyJ[\w-]+\.|MI[\w+/]{1,6}(?:IBADA|AgEAM)[\w+/]{36}|b3BlbnNzaC1rZXktdjE.*)/;

export class Pieces<T> {
  /** By the hash of its characters. A block that two values share is the first one's: each has others. */
  readonly #blocks = new Map<number, { value: string; offset: number; item: T }>();

  add(whole: string, item: T): void {
    const value = whole.replace(SHARED_START, "");
    if (value.length < MIN_PIECE || whole.length === MIN_PIECE) return;
    for (let offset = 0; offset + BLOCK <= Math.min(value.length, MAX_CUT); offset += BLOCK) {
      const hash = hashAt(value, offset, BLOCK);
      if (!this.#blocks.has(hash)) this.#blocks.set(hash, { value, offset, item });
    }
  }

  /** The stretch of a value that has a block near `at`, followed back as far as `floor`. `isPiece`: it must be hidden. */
  near(text: string, at: number, floor: number): Sighting<T> | undefined {
    for (let from = Math.max(floor, at - BLOCK + 1); from < at + BLOCK; from++) {
      const block = this.#blocks.get(hashAt(text, from, BLOCK));
      if (!block) continue;
      const { value, offset, item } = block;
      const isSame = (place: number): boolean => text.charCodeAt(place) === value.charCodeAt(place - from + offset);
      let [start, end] = [from, from];
      while (start > floor && isSame(start - 1)) start--;
      while (isSame(end)) end++;
      if (end - start >= MIN_PIECE && end > at)
        return { start, end, item, isPiece: givesAway(value, text, start, end) };
    }
    return undefined;
  }
}

const KEY_LINE = /^[A-Za-z\d+/]{64,76}$/;
const GOES_ON = /[A-Za-z\d+/]{8}/;

/** A value may have words in it, which are no secret. Nor is what a private key shares with its certificate. */
function givesAway(value: string, text: string, start: number, end: number): boolean {
  const around = `${text.slice(Math.max(0, start - 8), start)} ${text.slice(end, end + 8)}`;
  return isRandom(text.slice(start, end)) && !(KEY_LINE.test(value) && GOES_ON.test(around));
}
