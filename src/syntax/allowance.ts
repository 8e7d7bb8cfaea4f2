// The limits of all readers. They run without a pause, so one call may cost only so much; scripts inside scripts are
// read once for each level, and draw on the same allowance.

/** Characters read, at all levels together. The dearest of Debian's shell scripts, `apt-key`, takes 7 MiB. */
const MAX_READING = 8 << 20;
/** What a word, a token or an escape costs beside its characters. */
export const TOKEN_COST = 48;
/** Brackets, substitutions and syntaxes inside each other. */
export const MAX_DEPTH = 64;

/** The message is a clause about the call, and quotes nothing from it. */
export class Unreadable extends Error {}

export class Allowance {
  #left = MAX_READING;
  #depth = 0;

  spend(cost: number): void {
    this.#left -= cost;
    if (this.#left < 0) throw new Unreadable("it is too long to be read (the limit is 8 MiB of reading for one call)");
  }

  /** Reads something one level further in. */
  inside<T>(read: () => T): T {
    if (++this.#depth > MAX_DEPTH)
      throw new Unreadable(`it is nested too deeply to be read (the limit is ${MAX_DEPTH} levels)`);
    const result = read();
    this.#depth--;
    return result;
  }
}
