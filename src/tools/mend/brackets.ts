// Finds where a JSON object or array ends, in text that arrives in pieces and may use the wrong quotes.

const CLOSING_QUOTE: Record<string, string> = { '"': '"', "'": "'", "“": "”" };

export class Brackets {
  closed = false;
  #depth = 0;
  #quote: string | undefined;
  #escaped = false;

  get isOpen(): boolean {
    return this.#depth > 0;
  }

  /** Returns how much of `text` belongs to the value: all of it, unless the value closes inside it. */
  push(text: string): number {
    let at = 0;
    for (; at < text.length && !this.closed; at++) {
      const character = text[at] as string;
      if (this.#escaped) this.#escaped = false;
      else if (this.#quote) {
        if (character === "\\") this.#escaped = true;
        else if (character === this.#quote) this.#quote = undefined;
      } else if (character === "{" || character === "[") this.#depth++;
      else if (character === "}" || character === "]") this.closed = --this.#depth <= 0;
      else this.#quote = CLOSING_QUOTE[character];
    }
    return at;
  }
}
