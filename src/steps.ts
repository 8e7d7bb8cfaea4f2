// Long synchronous work is written as a generator that yields wherever it may be paused, so that one large
// request cannot hold up the streams of others.
import { setImmediate } from "node:timers/promises";

export type Steps<T> = Generator<void, T, void>;

/** Text and bytes are worked through in slices of this size. */
export const SLICE = 1 << 18;
/** Small pieces of work go on without a pause until they add up to this much text. */
export const STEP_BYTES = 1 << 16;
/** Starting on any piece of work costs about as much as this many characters. */
const PIECE_BYTES = 128;
const TURN_MS = 10;

/** Adds up pieces of work, to say when a loop should pause: `if (work.isDue(text.length)) yield;`. */
export class Work {
  #done = 0;

  isDue(bytes = 0): boolean {
    this.#done += bytes + PIECE_BYTES;
    if (this.#done < STEP_BYTES) return false;
    this.#done = 0;
    return true;
  }
}

export function runNow<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** Runs the steps, and lets other work in now and then. */
export async function runPaced<T>(steps: Steps<T>): Promise<T> {
  let since = performance.now();
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
    if (performance.now() - since < TURN_MS) continue;
    await setImmediate();
    since = performance.now();
  }
}
