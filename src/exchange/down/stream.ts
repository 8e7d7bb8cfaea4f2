// One streamed reply, on any transport: filters, then the reply, with its pins saved before its last event goes on.
import { asCoatcheckError, CoatcheckError } from "../../errors.js";
import { createNameJoiner } from "../../tools/mend/chat-names.js";
import type { Frame, FrameFilter } from "../../wire/framing/frame.js";
import type { Engine } from "../engine.js";
import { failureOf } from "../failure.js";
import { isRemembered, replyWrites } from "../thread.js";
import type { Turn } from "../turn.js";
import { Reply } from "./reply.js";

export async function savePins(engine: Engine, turn: Turn, reply: Reply): Promise<void> {
  const { thread, report } = turn;
  const facts = isRemembered(turn) ? reply.facts() : undefined;
  const writes = facts ? replyWrites(thread, facts) : [];
  if (writes.length > 0) await report.timeStore(() => engine.store.append(thread.account.caller, writes));
}

export const endedEarly = (): CoatcheckError =>
  new CoatcheckError("provider", "the provider's stream ended before the reply was complete. Try again.");

export class ReplyStream {
  readonly #engine: Engine;
  readonly #filters: FrameFilter[];
  readonly #areAnswers: boolean;
  #isEmpty = true;
  readonly turn: Turn;
  readonly reply: Reply;

  /** `areAnswers`: each frame is a whole answer, as in batch results. */
  constructor(engine: Engine, turn: Turn, areAnswers = false) {
    this.#engine = engine;
    this.#areAnswers = areAnswers;
    this.turn = turn;
    this.reply = new Reply(turn);
    const joins = turn.dialect.name === "chat" && turn.table.offered.length > 0;
    this.#filters = joins ? [createNameJoiner(turn.table)] : [];
  }

  get isOver(): boolean {
    return this.reply.state === "complete" || this.reply.state === "failed";
  }

  /** The events for the client. If this throws, call `breakOff`. */
  async push(frames: readonly Frame[]): Promise<Frame[]> {
    const began = performance.now();
    this.#isEmpty &&= frames.every(({ data }) => data.length === 0);
    this.#feed(frames, 0);
    if (this.isOver) await this.#save();
    this.turn.report.row.ms.added += performance.now() - began;
    return this.reply.take();
  }

  /** The provider has ended its stream in good order. Throws if the reply is not complete. */
  async end(): Promise<Frame[]> {
    for (const [i, filter] of this.#filters.entries()) this.#feed(filter.end(!this.isOver), i + 1);
    const isEmpty = this.#isEmpty && this.turn.dialect.history !== undefined && this.turn.body.length > 0;
    if (this.reply.state === "open" || isEmpty) throw endedEarly();
    this.reply.finish();
    await this.#save();
    return this.reply.take();
  }

  /** Everything that may still go to the client, then the events that report the error. Never throws. */
  async breakOff(cause: unknown): Promise<{ frames: Frame[]; errorEvents: Frame[]; error: CoatcheckError }> {
    const error = asCoatcheckError(cause);
    const { reply, turn } = this;
    turn.report.fail(error);
    let frames: Frame[] = [];
    try {
      // A reply whose pins were not saved must not look complete, so its last events are dropped.
      if (error.kind === "store") reply.take();
      else if (error.kind !== "policy" && !reply.hasThrown)
        for (const [i, filter] of this.#filters.entries()) this.#feed(filter.end(true), i + 1);
      reply.finish();
      frames = reply.take();
      if (error.kind !== "store") await this.#save();
    } catch {
      // The first error is the one to report.
    }
    return { frames, errorEvents: turn.dialect.errorEvents(failureOf(error, turn.dialect), reply.previous), error };
  }

  #feed(frames: readonly Frame[], stage: number): void {
    const filter = this.#filters[stage];
    for (const frame of frames) {
      if (filter) this.#feed(filter.push(frame), stage + 1);
      else this.reply.push(frame, this.#areAnswers);
    }
  }

  #save(): Promise<void> {
    return savePins(this.#engine, this.turn, this.reply);
  }
}
