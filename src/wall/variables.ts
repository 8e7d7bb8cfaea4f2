// The values that a command line or script gives its variables, as far as they can be known without running it.
import { UNKNOWN } from "./hosts.js";

/** All expansions together may add this much to a text. `a=$a$a` would otherwise double it each time. */
const maxExpansion = (textLength: number): number => 256 + 4 * textLength;

export class Variables {
  readonly #values = new Map([["IFS", " "]]);
  #room: number;

  constructor(textLength: number) {
    this.#room = maxExpansion(textLength);
  }

  /** Which of two assignments holds depends on control flow, so a second value makes the variable unknown. */
  set(name: string, value: string): void {
    this.#values.set(name, (this.#values.get(name) ?? value) === value ? value : UNKNOWN);
  }

  get(name: string, fallback?: string): string {
    const value = this.#values.get(name);
    if (!value) return fallback ?? value ?? UNKNOWN;
    if (value.length > this.#room) return UNKNOWN;
    this.#room -= value.length;
    return value;
  }
}
