// The limit on how many requests and connections each caller has under way.
import type { Config } from "../config/schema.js";
import { CoatcheckError } from "../errors.js";

/** One request's place. */
export interface Admitted {
  release(): void;
}

export class Admission {
  readonly #byCaller = new Map<string, number>();
  requests = 0;

  admit(caller: string, limits: Config["limits"]): Admitted {
    const running = this.#byCaller.get(caller) ?? 0;
    if (running >= limits.requestsPerCaller)
      throw new CoatcheckError(
        "busy",
        `this caller already has ${running} requests under way. Wait for one to end, or raise limits.requestsPerCaller.`,
      );
    this.#byCaller.set(caller, running + 1);
    this.requests++;
    const release = (): void => {
      const left = (this.#byCaller.get(caller) as number) - 1;
      if (left === 0) this.#byCaller.delete(caller);
      else this.#byCaller.set(caller, left);
      this.requests--;
    };
    return { release };
  }
}
