// Keeps a reply's events in order while part of it is held. Work on an event is done in steps. The steps of a held
// part wait until it is released, and so do all that come after them; no event is reordered.
import { type Frame, withData } from "../../wire/framing/frame.js";
import { tooLarge } from "../../wire/framing/framing.js";
import { splice } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import { readJson } from "../../wire/json/reader.js";
import type { Part, Passing } from "./lanes.js";

export interface Step {
  passing: Passing;
  part: Part | undefined;
  run(): void;
  /** An empty event of the held lane, to show that the stream is alive. */
  keepAlive?: () => Frame;
}

export class Outbox {
  readonly #limit: number;
  #waiting: Step[] = [];
  #heldBytes = 0;
  #ready: Frame[] = [];
  #previous: Passing | undefined;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** The last event that the client got. */
  get previous(): JsonNode | undefined {
    const passing = this.#previous;
    return passing?.isCompared ? readJson(passing.frame.data) : passing?.root;
  }

  /** Whether a step of this part may run at once. */
  isClear(part?: Part): boolean {
    return this.#waiting.length === 0 && !part?.isHeld;
  }

  add(step: Step): void {
    if (this.isClear(step.part)) step.run();
    else this.#waiting.push(step);
  }

  /** Ends an event: it goes out once its steps have run. */
  send(passing: Passing): void {
    const held = this.#waiting[0];
    if (!held) {
      this.#emit(passing);
      return;
    }
    this.#waiting.push({ passing, part: undefined, run: () => this.#emit(passing) });
    this.#heldBytes += passing.frame.data.length;
    if (this.#heldBytes > this.#limit) throw tooLarge("a call that was held for checking");
    if (held.keepAlive) this.#ready.push(held.keepAlive());
  }

  /** Runs the steps that no longer have to wait. */
  resume(): void {
    const next = this.#waiting.findIndex(({ part }) => part?.isHeld);
    if (next < 0) this.#heldBytes = 0;
    for (const step of this.#waiting.splice(0, next < 0 ? Infinity : next)) step.run();
  }

  /** Drops the waiting events of these parts, but for the `current` one. */
  drop(parts: ReadonlySet<Part | undefined>, current: Passing): void {
    for (const { part, passing } of this.#waiting) if (parts.has(part) && passing !== current) passing.isDropped = true;
    this.#waiting = this.#waiting.filter(({ part }) => !parts.has(part));
  }

  /** The events that are ready for the client. */
  take(): Frame[] {
    const ready = this.#ready;
    this.#ready = [];
    return ready;
  }

  #emit(passing: Passing): void {
    const { frame, root, edits, before } = passing;
    if (before) this.#ready.push(...before);
    if (passing.isDropped) return;
    if (root) this.#previous = passing;
    this.#ready.push(edits.length === 0 ? frame : withData(frame, splice(frame.data, edits)));
  }
}
