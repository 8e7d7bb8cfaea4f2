// Looks for a few fixed words in a large body, before anything reads it.
import { SLICE, type Steps } from "../steps.js";

/** Characters that are rare in code and in prose, the rarest first. */
const RARE = ["k", "v", "_"];
/** Node finds up to this many bytes by their first one. If that is rare, it is several times as fast as for a whole word. */
const CUE_LENGTH = 7;

function cueOf(word: string): string {
  const start = word.indexOf(RARE.find((character) => word.includes(character)) ?? "");
  return word.slice(start, start + CUE_LENGTH);
}

/** The words are in ASCII. */
export function* includesAny(bytes: Buffer, words: readonly string[]): Steps<boolean> {
  for (let at = 0; at < bytes.length; at += SLICE) {
    if (at > 0) yield;
    for (const word of words) {
      const slice = bytes.length > SLICE ? bytes.subarray(at, at + SLICE + word.length) : bytes;
      if (slice.includes(cueOf(word)) && slice.includes(word)) return true;
    }
  }
  return false;
}
