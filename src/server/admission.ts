// Limits on what is under way: each caller's requests, and the bytes of all request bodies in memory.
import type { Config } from "../config/schema.js";
import { CoatcheckError } from "../errors.js";

/** One request's share. */
export interface Admitted {
  /** Returns the way to give these bytes back before the request ends. */
  hold(bytes: number): () => void;
  release(): void;
}

export class Admission {
  readonly #byCaller = new Map<string, number>();
  requests = 0;
  bytes = 0;

  admit(caller: string, limits: Config["limits"]): Admitted {
    const running = this.#byCaller.get(caller) ?? 0;
    if (running >= limits.requestsPerCaller)
      throw new CoatcheckError(
        "busy",
        `this caller already has ${running} requests under way. Wait for one to end, or raise limits.requestsPerCaller.`,
      );
    this.#byCaller.set(caller, running + 1);
    this.requests++;
    let held = 0;
    const free = (bytes: number): void => {
      // After `release`, nothing is left to give back.
      const freed = Math.min(bytes, held);
      this.bytes -= freed;
      held -= freed;
    };
    return {
      hold: (bytes) => {
        if (this.bytes + bytes > limits.memoryBytes)
          throw new CoatcheckError(
            "overloaded",
            "the gateway holds as many request bytes as it may. Try again shortly, or raise limits.memoryBytes.",
          );
        this.bytes += bytes;
        held += bytes;
        return () => free(bytes);
      },
      release: () => {
        const left = (this.#byCaller.get(caller) as number) - 1;
        if (left === 0) this.#byCaller.delete(caller);
        else this.#byCaller.set(caller, left);
        this.requests--;
        free(held);
      },
    };
  }
}
