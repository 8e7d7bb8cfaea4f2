// The variables of a call's shell, as far as they can be known without running it.
import { ANYTHING, type Flow, known, type Value } from "./flow.js";
import type { Setting } from "./settings.js";

export class Variables {
  readonly #flow: Flow;
  readonly #values = new Map([["IFS", known(" ")]]);
  readonly #exported = new Set<string>();

  constructor(flow: Flow) {
    this.#flow = flow;
  }

  has(name: string): boolean {
    return this.#values.has(name);
  }

  get(name: string): Value {
    const value = this.#values.get(name) ?? ANYTHING;
    this.#flow.allowance.spend(value.text.length);
    return value;
  }

  /** Which of two assignments holds depends on control flow, so after a second one the variable may hold either. */
  set(name: string, value: Value, isExported = false): void {
    const old = this.#values.get(name);
    const isSame = !old || (old.text === value.text && old.behind === value.behind);
    this.#values.set(name, isSame ? value : this.#flow.madeFrom([old, value]));
    if (isExported) this.#exported.add(name);
  }

  export(name: string): void {
    this.#exported.add(name);
  }

  exported(): Setting[] {
    this.#flow.allowance.spend(8 * this.#exported.size);
    return [...this.#exported].map((name) => [name, this.#values.get(name) ?? ANYTHING]);
  }

  /** Runs `read` with these variables set and exported, and then puts back what was there. */
  within<T>(settings: readonly Setting[], read: () => T): T {
    const saved = settings.map(([name]) => [name, this.#values.get(name), this.#exported.has(name)] as const);
    for (const [name, value] of settings) {
      this.#values.set(name, value);
      if (/^[A-Za-z_]/.test(name)) this.#exported.add(name);
    }
    const result = read();
    for (const [name, value, wasExported] of saved) {
      if (value) this.#values.set(name, value);
      else this.#values.delete(name);
      if (!wasExported) this.#exported.delete(name);
    }
    return result;
  }
}
