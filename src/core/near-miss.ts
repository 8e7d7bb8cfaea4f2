// Finds miscopied placeholders: within two edits of an issued one, ignoring case.
import { DIGITS, MAX_LENGTH, PREFIX } from "./placeholder.js";

const MAX_EDITS = 2;
const GRAM = 4;
/** Two edits cannot touch all three of these parts of the digits. */
const GRAM_OFFSETS = [0, GRAM, 2 * GRAM];
const SHORTEST = PREFIX.length + DIGITS - MAX_EDITS;
const CANDIDATE = new RegExp(`[\\w-]{${SHORTEST},}|cck.{${SHORTEST - PREFIX.length},${MAX_LENGTH}}`, "gi");

/** The fewest edits that turn some part of `text` into `word`. */
function distanceWithin(text: string, word: string): number {
  let row = new Array<number>(text.length + 1).fill(0);
  for (let i = 1; i <= word.length; i++) {
    const next = [i];
    for (let j = 1; j <= text.length; j++) {
      const swap = (row[j - 1] as number) + (word[i - 1] === text[j - 1] ? 0 : 1);
      next.push(Math.min(swap, (row[j] as number) + 1, (next[j - 1] as number) + 1));
    }
    row = next;
  }
  return Math.min(...row);
}

export class NearMisses {
  readonly #byGram = new Map<string, string[]>();

  add(placeholder: string): void {
    for (const offset of GRAM_OFFSETS) {
      const at = placeholder.length - DIGITS + offset;
      const gram = placeholder.slice(at, at + GRAM);
      const others = this.#byGram.get(gram);
      if (others) others.push(placeholder);
      else this.#byGram.set(gram, [placeholder]);
    }
  }

  /** A placeholder that `text` holds exactly or nearly. */
  find(text: string, isIssued: (placeholder: string) => boolean): string | undefined {
    for (const match of text.matchAll(CANDIDATE)) {
      const run = text.slice(match.index, match.index + match[0].length + MAX_LENGTH).toUpperCase();
      for (let at = 0; at + GRAM <= run.length; at++)
        for (const placeholder of this.#byGram.get(run.slice(at, at + GRAM)) ?? []) {
          const around = run.slice(Math.max(0, at - placeholder.length), at + DIGITS + MAX_EDITS);
          // Either two letters of the prefix are left, or both edits went there; checking that keeps long runs cheap.
          if (/C.?.?[CK]/.test(around) || around.includes(placeholder.slice(-DIGITS + 1)))
            if (isIssued(placeholder) && distanceWithin(around, placeholder) <= MAX_EDITS) return placeholder;
        }
    }
    return undefined;
  }
}
