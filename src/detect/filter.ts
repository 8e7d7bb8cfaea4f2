// A growing Bloom filter of 32-bit hashes. A test reads one word, however many hashes were added.

/** With three bits set for each hash, at most about one test in a hundred is wrongly positive. */
const HASHES_PER_WORD = 2;
const FIRST_WORDS = 256;

export class Filter {
  private words = new Int32Array(FIRST_WORDS);
  private shift = 32 - Math.log2(FIRST_WORDS);
  /** Everything that was added, to fill a larger table from. */
  private added = new Int32Array(FIRST_WORDS * HASHES_PER_WORD);
  private count = 0;

  has(hash: number): boolean {
    const bits = bitsOf(hash);
    return ((this.words[hash >>> this.shift] as number) & bits) === bits;
  }

  add(hash: number): void {
    if (this.count === this.added.length) this.grow();
    this.added[this.count++] = hash;
    (this.words[hash >>> this.shift] as number) |= bitsOf(hash);
  }

  private grow(): void {
    const { added } = this;
    this.words = new Int32Array(this.words.length * 2);
    this.added = new Int32Array(added.length * 2);
    this.shift--;
    this.count = 0;
    for (let index = 0; index < added.length; index++) this.add(added[index] as number);
  }
}

function bitsOf(hash: number): number {
  const mixed = Math.imul(hash, 0x2c1b3c6d) ^ (hash >>> 7);
  return (1 << (mixed >>> 27)) | (1 << (mixed >>> 22)) | (1 << (mixed >>> 17));
}

/** A hash of two 32-bit numbers. */
export function mix(first: number, second: number): number {
  const partial = Math.imul(first, 0x9e3779b1);
  return Math.imul(partial ^ (partial >>> 15) ^ second, 0x85ebca6b);
}
