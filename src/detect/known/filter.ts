// A growing Bloom filter, and the loop that samples text against it. A test reads two words, however much was added,
// and the loop seldom gets past the first.
import { loadPiece, PIECE, piece, pieceView } from "../bytes.js";

/** How text is sampled for the values of some lengths. */
export interface Tier {
  /** The shortest spelling that it serves; this much of a spelling is its head. A gram is `head - stride + 1` long. */
  head: number;
  stride: number;
  /** Which bits of two 32-bit words belong to a gram. The bit for case is left out, so hex needs one spelling. */
  low: number;
  high: number;
}

const FOUR_BYTES = ~0x20202020;

export const FIRST_TIER: Tier = { head: 12, stride: 5, low: FOUR_BYTES, high: FOUR_BYTES };

export const TIERS: Tier[] = [
  FIRST_TIER,
  { head: 6, stride: 3, low: FOUR_BYTES, high: 0 },
  { head: 3, stride: 1, low: FOUR_BYTES & 0xffffff, high: 0 },
  { head: 1, stride: 1, low: FOUR_BYTES & 0xff, high: 0 },
];

/** A hash sets two bits in each of two words, so about one test in 3,000 is wrongly positive, at the most. */
const FIRST_WORDS = 512;
const MOVED_PER_ADD = 16;

/** The compiler treats this as a constant, which it does not do for an import. */
const bytes = pieceView;

export class Filter {
  private words = new Int32Array(FIRST_WORDS);
  /** Everything that was added, to fill a larger table from. */
  private added = new Int32Array(FIRST_WORDS);
  private count = 0;
  /** The next table. It is filled a little with each hash that is added, so that growing never takes long. */
  private larger: Int32Array<ArrayBuffer> | undefined;
  private moved = 0;

  has(hash: number): boolean {
    const shift = shiftFor(this.words);
    return holds(this.words, shift, hash) && holds(this.words, shift, again(hash));
  }

  add(hash: number): void {
    if (this.count === this.added.length) this.grow();
    this.added[this.count++] = hash;
    put(this.words, hash);
    if (this.larger) this.fill(this.larger);
  }

  /** Adds the grams of the first `length` characters. With those of its head, one is sampled wherever it stands. */
  addGrams(spelling: string, { head, stride, low, high }: Tier, length = head): void {
    for (let at = 0; at < length; at++) piece[at] = spelling.charCodeAt(at);
    for (let at = 0; at < length - head + stride; at++) this.add(gramAt(at, low, high));
  }

  /**
   * The sampled places whose gram may have been added. For the first tier, `parts` gets those that may be part of a
   * value: samples, and line breaks that divide a gram.
   */
  samplesIn(text: string, tier: Tier, parts: Set<number>): number[] {
    const { head, stride, low, high } = tier;
    const samples: number[] = [];
    let lineEnd = tier === FIRST_TIER ? text.indexOf("\n", 6) : -1;
    for (let base = 0; base + head - stride < text.length; base += PIECE) {
      const end = Math.min(PIECE, loadPiece(text, base) - head + stride);
      for (let at = nextHit(this.words, tier, 0, end); at < end; at = nextHit(this.words, tier, at + stride, end)) {
        if (!this.has(gramAt(at, low, high))) continue;
        samples.push(base + at);
        if (tier === FIRST_TIER && this.isPart(at + 4, at + 4)) parts.add(base + at);
      }
      for (; lineEnd >= 0 && lineEnd < base + PIECE + 6; lineEnd = text.indexOf("\n", lineEnd + 1)) {
        const at = lineEnd - base;
        if (this.isPart(bytes.getUint8(at - 1) === 0x0d ? at - 1 : at, at + 1)) parts.add(lineEnd);
      }
    }
    return samples;
  }

  /**
   * Whether the bytes of the loaded piece before `end` and from `start` on make two grams in a row. The filter is wrong
   * about one now and then, but seldom about two.
   */
  private isPart(end: number, start: number): boolean {
    const left = bytes.getInt32(end - 4, true);
    const right = bytes.getInt32(start, true);
    if (!this.hasGram(left, right)) return false;
    if (end < 5 || this.hasGram(bytes.getInt32(end - 5, true), (right << 8) | (left >>> 24))) return true;
    return this.hasGram((left >>> 8) | (right << 24), bytes.getInt32(start + 1, true));
  }

  private hasGram(low: number, high: number): boolean {
    return this.has(pairHash(low & FOUR_BYTES, high & FOUR_BYTES));
  }

  private grow(): void {
    const { added } = this;
    this.added = new Int32Array(added.length * 2);
    this.added.set(added);
    this.larger = new Int32Array(this.words.length * 2);
    this.moved = 0;
  }

  private fill(larger: Int32Array<ArrayBuffer>): void {
    const end = Math.min(this.count, this.moved + MOVED_PER_ADD);
    while (this.moved < end) put(larger, this.added[this.moved++] as number);
    if (end < this.count) return;
    this.words = larger;
    this.larger = undefined;
  }
}

function put(words: Int32Array, hash: number): void {
  (words[hash >>> shiftFor(words)] as number) |= bitsOf(hash);
  (words[again(hash) >>> shiftFor(words)] as number) |= bitsOf(again(hash));
}

/** The whole cost of text that holds no value. `| 0` keeps each number in a register. */
function nextHit(words: Int32Array, tier: Tier, from: number, to: number): number {
  const stride = tier.stride | 0;
  const low = tier.low | 0;
  const high = tier.high | 0;
  const end = to | 0;
  const shift = shiftFor(words);
  let at = from | 0;
  while (at < end && !holds(words, shift, gramAt(at, low, high))) at = (at + stride) | 0;
  return at;
}

const gramAt = (at: number, low: number, high: number): number =>
  pairHash(bytes.getInt32(at, true) & low, bytes.getInt32(at + 4, true) & high);

const holds = (words: Int32Array, shift: number, hash: number): boolean =>
  (~(words[hash >>> shift] as number) & bitsOf(hash)) === 0;

/** The high bits of a hash pick the word, and lower ones the bits in it. */
const shiftFor = (words: Int32Array): number => Math.clz32(words.length) + 1;
const bitsOf = (hash: number): number => (1 << (hash >>> 11)) | (1 << (hash >>> 5));
const again = (hash: number): number => Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) ^ 0x5bd1e995;

/** A hash of two 32-bit numbers. Only its high bits are well mixed. Spaces, which read as 0, do not give 0. */
const pairHash = (first: number, second: number): number =>
  (Math.imul(first, 0x9e3779b1) + Math.imul(second, 0x85ebca6b) + 0x6a09e667) | 0;

/** A hash of two 32-bit numbers that can be fed into itself. */
export function mix(first: number, second: number): number {
  const hash = pairHash(first, second);
  return hash ^ (hash >>> 16);
}

/** A hash of some characters, whatever their case. */
export function hashAt(text: string, start: number, length: number): number {
  let hash = length;
  for (let at = start; at < start + length; at++) hash = mix(hash, text.charCodeAt(at) | 0x20);
  return hash;
}
