// A decoded text too long to hold as one string: joining its pieces would stop every other request meanwhile.

/** A string is one too. `slice(0)` gives all of it. */
export interface Text {
  readonly length: number;
  slice(start: number, end?: number): string;
}

export class LongText implements Text {
  readonly #pieces: { start: number; text: string }[] = [];
  length = 0;

  add(text: string): void {
    this.#pieces.push({ start: this.length, text });
    this.length += text.length;
  }

  slice(from: number, to = this.length): string {
    let joined = "";
    for (const { start, text } of this.#pieces)
      if (start < to && start + text.length > from) joined += text.slice(Math.max(0, from - start), to - start);
    return joined;
  }
}
