// The one pass over all text. It finds the two things that every rule starts from: a cue such as `pass` or `://`, and
// a long run of the characters that tokens are made of. It looks at every second place, through two small tables.
import { loadPiece, PIECE, pieceView } from "../bytes.js";
import { characterSet } from "../characters.js";

export interface Anchors {
  /** Where each cue starts, in order, and the number that it was listed with. */
  cues: { at: number; item: number }[];
  /** One place inside each run of at least `MIN_RUN` token characters, and inside some slightly shorter ones. */
  runs: number[];
}

export const TOKEN = characterSet(/[\w+/=~-]/);
export const MIN_RUN = 19;
const PAIRS_IN_RUN = (MIN_RUN - 1) / 2;

/** In a cue, these stand for: any byte, a non-letter, a non-space, a digit, a password's symbol, and anything but `o`. */
const WILDCARDS: Record<string, RegExp> = {
  "?": /./s,
  $: /[^a-z]/i,
  "+": /[^\0- ]/,
  "#": /\d/,
  "^": /[!@#$%&*]/,
  "~": /[^o]/i,
};

/** In the table of pairs, the sign bit marks two token characters. Each other bit stands for some third characters. */
const TOKEN_PAIR = 31;
const [MIN_CUE, GROUPS] = [4, 32];

/** Constants of this module, because the compiler makes a much faster loop of those than of arguments or imports. */
const pairs = new Int32Array(1 << 16);
const thirds = new Int32Array(1 << 8);
/** For each of a cue's first four places and each byte: a bit for each group in which some cue accepts that byte. */
const accepting = new Int32Array(MIN_CUE << 8);
/** The cues, each with a table for each of its places that says which bytes it accepts. */
const groups = Array.from({ length: GROUPS }, (): { places: Uint8Array[]; item: number }[] => []);
/** What `sample` saw: a place at or just after which a cue may start, or the complement of a place in a run. */
const hints = new Int16Array(PIECE);
const bytes = pieceView;
/** How many token pairs in a row were just seen. It is carried from piece to piece. */
let pairsInRow = 0;

/**
 * Sets the cues, once. A cue is in lower case and matches either. It has four to sixteen characters.
 * Cues that start with common letters slow the pass down.
 */
export function listCues(list: [cue: string, item: number][]): void {
  for (const [index, [cue, item]] of list.entries()) {
    const group = Math.floor((index * GROUPS) / list.length);
    groups[group]?.push({ places: [...cue].map(tableOf), item });
    for (let place = 0; place < MIN_CUE; place++)
      for (const code of bytesOf(cue.charAt(place))) (accepting[(place << 8) | code] as number) |= 1 << group;
  }
  markPairs(list.map(([cue]) => cue));
}

export function findAnchors(text: string): Anchors {
  const anchors: Anchors = { cues: [], runs: [] };
  pairsInRow = 0;
  for (let base = 0; base < text.length; base += PIECE) {
    const end = Math.min(PIECE, loadPiece(text, base));
    const count = sample(end);
    for (let index = 0; index < count; index++) {
      const hint = hints[index] as number;
      if (hint < 0) anchors.runs.push(base + ~hint);
      else for (let at = Math.max(0, hint - 1); at <= hint; at++) confirm(at, base, anchors);
    }
    // The next piece cannot look back at this one's last place.
    if (end === PIECE) confirm(PIECE - 1, base, anchors);
  }
  return anchors;
}

/** The hot loop, over the loaded piece. Returns the number of hints. */
function sample(to: number): number {
  const end = to | 0;
  let run = pairsInRow | 0;
  let count = 0;
  for (let at = 0; at < end; at = (at + 4) | 0) {
    const characters = bytes.getInt32(at, true);
    const first = pairs[characters & 0xffff] as number;
    const second = pairs[characters >>> 16] as number;
    // Counts up or starts again without a branch, which the processor could not predict.
    run = (run + 1) & (first >> TOKEN_PAIR);
    if (run === PAIRS_IN_RUN) hints[count++] = ~at;
    if (first & (thirds[(characters >> 16) & 0xff] as number)) hints[count++] = at;
    run = (run + 1) & (second >> TOKEN_PAIR);
    if (run === PAIRS_IN_RUN) hints[count++] = ~(at + 2);
    if (second & (thirds[bytes.getUint8((at + 4) | 0)] as number)) hints[count++] = at + 2;
  }
  pairsInRow = run;
  return count;
}

/** Adds the cues that start at `at` of the piece. */
function confirm(at: number, base: number, { cues }: Anchors): void {
  let fitting = -1;
  for (let place = 0; place < MIN_CUE; place++)
    fitting &= accepting[(place << 8) | bytes.getUint8(at + place)] as number;
  for (; fitting !== 0; fitting &= fitting - 1) {
    for (const { places, item } of groups[31 - Math.clz32(fitting & -fitting)] ?? []) {
      let place = places.length - 1;
      while (place >= 0 && (places[place] as Uint8Array)[bytes.getUint8(at + place)]) place--;
      if (place < 0) cues.push({ at: base + at, item });
    }
  }
}

const BYTES = Array.from({ length: 256 }, (_, code) => code);
const symbols = new Map(
  Object.entries(WILDCARDS).map(([symbol, set]) => [symbol, BYTES.filter((it) => set.test(String.fromCharCode(it)))]),
);

const bytesOf = (symbol: string): number[] =>
  symbols.get(symbol) ?? [symbol.charCodeAt(0) & 0xff, symbol.toUpperCase().charCodeAt(0) & 0xff];

const tables: Record<string, Uint8Array> = {};

function tableOf(symbol: string): Uint8Array {
  if (tables[symbol]) return tables[symbol];
  const table = new Uint8Array(256);
  for (const code of bytesOf(symbol)) table[code] = 1;
  tables[symbol] = table;
  return table;
}

/** A cue starts at a sampled place or just before one, so its first or its second three characters are seen. */
function markPairs(cues: string[]): void {
  const tokenRow = Int32Array.from(TOKEN, (isToken) => isToken << TOKEN_PAIR);
  for (let second = 0; second < TOKEN.length; second++) if (TOKEN[second]) pairs.set(tokenRow, second << 8);

  const grams = new Set(cues.flatMap((cue) => [cue.slice(0, 3), cue.slice(1, 4)]));
  // Wildcards and common characters get a bit each; the others share the rest.
  const common = "?$+^ etaoinsrlcdupmfhgy(.";
  for (const [first = "", second = "", third = ""] of grams) {
    const shared = common.length + (third.charCodeAt(0) % (TOKEN_PAIR - common.length));
    const bit = 1 << (common.includes(third) ? common.indexOf(third) : shared);
    for (const code of bytesOf(third)) (thirds[code] as number) |= bit;
    for (const high of bytesOf(second)) for (const low of bytesOf(first)) (pairs[low | (high << 8)] as number) |= bit;
  }
}
