// The one pass over all text. It finds the two things that every rule starts from: a cue such as `pass` or `://`, and
// a long run of the characters that tokens are made of. It looks at every second place, through two small tables.
import { loadPiece, PIECE, pieceView } from "./bytes.js";
import { characterSet } from "./characters.js";

export interface Anchors<T> {
  /** Where each cue starts, in order. */
  cues: { at: number; item: T }[];
  /** One place inside each run of at least `MIN_RUN` token characters, and inside some slightly shorter ones. */
  runs: number[];
}

export const TOKEN = characterSet(/[\w+/=~-]/);
export const MIN_RUN = 19;
const PAIRS_IN_RUN = (MIN_RUN - 1) / 2;

/** In a cue, these stand for any character, and for any but a letter. */
const ANY = "?";
const NO_LETTER = "$";

/** The bit of a pair of token characters. The others each stand for some third characters. */
const TOKEN_PAIR = 15;
const ASCII = Array.from({ length: 128 }, (_, code) => code);

/** A cue is in lower case and matches either. It has four characters or more, and the first two are no wildcards. */
export function createAnchorFinder<T>(cues: [string, T][]): (text: string) => Anchors<T> {
  const pairs = new Uint16Array(1 << 16);
  const thirds = new Uint16Array(1 << 8);
  const tokenCodes = ASCII.filter((code) => TOKEN[code]);
  for (const second of tokenCodes) for (const first of tokenCodes) pairs[first | (second << 8)] = 1 << TOKEN_PAIR;

  const grams = cues.flatMap(([cue]) => [cue.slice(0, 3), cue.slice(1, 4)]);
  const endings = [...new Set([ANY, NO_LETTER, ...grams.map((gram) => gram.charAt(2))])];
  for (const gram of grams) {
    const ending = endings.indexOf(gram.charAt(2));
    // The wildcards get a bit each; letters share the rest.
    const bit = 1 << (ending < 2 ? ending : 2 + (ending % (TOKEN_PAIR - 2)));
    for (const third of codesOf(gram.charAt(2))) (thirds[third] as number) |= bit;
    for (const second of codesOf(gram.charAt(1))) {
      for (const first of codesOf(gram.charAt(0))) (pairs[first | (second << 8)] as number) |= bit;
    }
  }
  const byStart = new Map<number, [string, T][]>();
  for (const cue of cues) byStart.set(pairAt(cue[0], 0), [...(byStart.get(pairAt(cue[0], 0)) ?? []), cue]);

  return (text) => {
    const { hints, runs } = sample(text, pairs, thirds);
    const found: Anchors<T>["cues"] = [];
    for (const hint of hints) {
      for (let at = Math.max(0, hint - 1); at <= hint && at + 1 < text.length; at++) {
        const candidates = byStart.get(pairAt(text, at));
        if (candidates) for (const cue of candidates) if (isCueAt(text, at, cue[0])) found.push({ at, item: cue[1] });
      }
    }
    return { cues: found, runs };
  };
}

const pairAt = (text: string, at: number): number => ((text.charCodeAt(at) << 8) ^ text.charCodeAt(at + 1)) | 0x2020;

function isCueAt(text: string, at: number, cue: string): boolean {
  for (let index = 0; index < cue.length; index++) {
    const code = at + index < text.length ? text.charCodeAt(at + index) : 0;
    const symbol = cue[index];
    if (
      symbol === NO_LETTER
        ? isLetter(code)
        : symbol !== ANY && cue.charCodeAt(index) !== (isLetter(code) ? code | 0x20 : code)
    )
      return false;
  }
  return true;
}

const isLetter = (code: number): boolean => (code | 0x20) >= 0x61 && (code | 0x20) <= 0x7a;

const BYTES = Array.from({ length: 256 }, (_, code) => code);
const NOT_LETTERS = BYTES.filter((code) => !isLetter(code));

function codesOf(symbol: string): number[] {
  if (symbol === ANY) return BYTES;
  return symbol === NO_LETTER ? NOT_LETTERS : [symbol.charCodeAt(0), symbol.toUpperCase().charCodeAt(0)];
}

/** A hint is a place where a cue may start, or may have started one character earlier. */
function sample(text: string, pairs: Uint16Array, thirds: Uint16Array): { hints: number[]; runs: number[] } {
  const hints: number[] = [];
  const runs: number[] = [];
  let run = 0;
  for (let base = 0; base < text.length; base += PIECE) {
    const end = Math.min(PIECE, loadPiece(text, base));
    for (let at = 0; at < end; at += 2) {
      const characters = pieceView.getInt32(at, true);
      const pair = pairs[characters & 0xffff] as number;
      // Counts up or starts again without a branch, which the processor could not predict.
      run = (run + 1) & -(pair >> TOKEN_PAIR);
      if (run === PAIRS_IN_RUN) runs.push(base + at);
      if (pair & (thirds[(characters >> 16) & 0xff] as number)) hints.push(base + at);
    }
  }
  return { hints, runs };
}
