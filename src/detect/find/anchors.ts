// The one pass over all text. It finds the two things that every rule starts from: a cue such as `pass` or `://`, and
// a long run of the characters that tokens are made of. It looks at every second place, through two small tables.
import { loadPiece, PIECE, piece, pieceView } from "../bytes.js";
import { characterSet } from "../characters.js";

export interface Anchors<T> {
  /** Where each cue starts, in order. */
  cues: { at: number; item: T }[];
  /** One place inside each run of at least `MIN_RUN` token characters, and inside some slightly shorter ones. */
  runs: number[];
}

export const TOKEN = characterSet(/[\w+/=~-]/);
export const MIN_RUN = 19;
const PAIRS_IN_RUN = (MIN_RUN - 1) / 2;

const BYTES = Array.from({ length: 256 }, (_, code) => code);

/**
 * In a cue, these stand for any byte, for any but a letter, for any but a space, for any but the `o` of
 * "author", and for a password's symbols.
 */
const WILDCARDS: Record<string, number[]> = {
  "?": BYTES,
  $: BYTES.filter((code) => (code | 0x20) < 0x61 || (code | 0x20) > 0x7a),
  "+": BYTES.slice(0x21),
  "^": [...Buffer.from("!@#$%&*")],
  "~": BYTES.filter((code) => (code | 0x20) !== 0x6f),
};

/** In the table of pairs, the sign bit marks two token characters. Each other bit stands for some third characters. */
const TOKEN_PAIR = 31;

/** Constants of this module, because the compiler makes a much faster loop of those than of arguments or imports. */
const pairs = new Int32Array(1 << 16);
const thirds = new Int32Array(1 << 8);
const bytes = pieceView;

interface Cue<T> {
  /** The bytes that each of its places accepts. */
  places: Uint8Array[];
  item: T;
}

/** The low five bits of two characters, which are the same in either case. */
const startOf = (first: number, second: number): number => ((first & 31) << 5) | (second & 31);

/**
 * A cue is in lower case and matches either. It has four to sixteen characters, and the first two are no wildcards.
 * Cues that start with common letters slow the pass down.
 */
export function createAnchorFinder<T>(list: [string, T][]): (text: string) => Anchors<T> {
  markCues(list.map(([cue]) => cue));
  const byStart = new Array<Cue<T>[] | undefined>(1 << 10).fill(undefined);
  for (const [cue, item] of list) {
    const start = startOf(cue.charCodeAt(0), cue.charCodeAt(1));
    byStart[start] = [...(byStart[start] ?? []), { places: [...cue].map(bytesOf), item }];
  }

  /** Adds the cues that start at `at` of the piece. */
  function confirm(at: number, base: number, cues: Anchors<T>["cues"]): void {
    const candidates = byStart[startOf(piece[at] as number, piece[at + 1] as number)];
    if (!candidates) return;
    for (const { places, item } of candidates) {
      let index = places.length - 1;
      while (index >= 0 && (places[index] as Uint8Array)[piece[at + index] as number]) index--;
      if (index < 0) cues.push({ at: base + at, item });
    }
  }

  return (text) => {
    const anchors: Anchors<T> = { cues: [], runs: [] };
    let run = 0;
    for (let base = 0; base < text.length; base += PIECE) {
      const end = Math.min(PIECE, loadPiece(text, base));
      run = sample(end, run);
      for (let index = 0; index < hintCount; index++) {
        const hint = hints[index] as number;
        if (hint < 0) anchors.runs.push(base + ~hint);
        else {
          if (hint > 0) confirm(hint - 1, base, anchors.cues);
          confirm(hint, base, anchors.cues);
        }
      }
      // The next piece cannot look back at this one's last place.
      if (end === PIECE) confirm(PIECE - 1, base, anchors.cues);
    }
    return anchors;
  };
}

/** What `sample` saw: a place at or just after which a cue may start, or the complement of a place in a run. */
const hints = new Int16Array(PIECE);
let hintCount = 0;

/** The hot loop, over the loaded piece. `run` counts token pairs, and is carried from piece to piece. */
function sample(to: number, carried: number): number {
  const end = to | 0;
  let run = carried | 0;
  let count = 0;
  for (let at = 0; at < end; at += 2) {
    const characters = bytes.getInt32(at, true);
    const pair = pairs[characters & 0xffff] as number;
    // Counts up or starts again without a branch, which the processor could not predict.
    run = (run + 1) & (pair >> TOKEN_PAIR);
    if (run === PAIRS_IN_RUN) hints[count++] = ~at;
    if (pair & (thirds[(characters >> 16) & 0xff] as number)) hints[count++] = at;
  }
  hintCount = count;
  return run;
}

const codesOf = (symbol: string): number[] =>
  WILDCARDS[symbol] ?? [symbol.charCodeAt(0) & 0xff, symbol.toUpperCase().charCodeAt(0) & 0xff];

const symbolTables = new Map<string, Uint8Array>();

function bytesOf(symbol: string): Uint8Array {
  let accepted = symbolTables.get(symbol);
  if (!accepted) {
    accepted = new Uint8Array(256);
    for (const code of codesOf(symbol)) accepted[code] = 1;
    symbolTables.set(symbol, accepted);
  }
  return accepted;
}

/** A cue starts at a sampled place or just before one, so its first or its second three characters are seen. */
function markCues(cues: string[]): void {
  const tokenRow = Int32Array.from(TOKEN, (isToken) => isToken << TOKEN_PAIR);
  for (let second = 0; second < TOKEN.length; second++) if (TOKEN[second]) pairs.set(tokenRow, second << 8);

  const grams = cues.flatMap((cue) => [cue.slice(0, 3), cue.slice(1, 4)]);
  const common = [..."?$+^ etaoinsrlcdupmfhgy(."];
  for (const [index, ending] of [...new Set([...common, ...grams.map((gram) => gram.charAt(2))])].entries()) {
    // Wildcards and common characters get a bit each; the others share the rest.
    const bit = 1 << (index < common.length ? index : common.length + (index % (TOKEN_PAIR - common.length)));
    for (const third of codesOf(ending)) (thirds[third] as number) |= bit;
    for (const gram of grams.filter((it) => it.endsWith(ending))) {
      for (const second of codesOf(gram.charAt(1))) {
        for (const first of codesOf(gram.charAt(0))) (pairs[first | (second << 8)] as number) |= bit;
      }
    }
  }
}
