// One reply on any transport. It paces the work, and saves what is remembered of the reply before its last frame goes.
import { asCoatcheckError, CoatcheckError } from "../../errors.js";
import { runPaced } from "../../steps.js";
import type { Frame, FrameFilter } from "../../wire/framing/frame.js";
import type { Engine } from "../engine.js";
import { failureOf } from "../failure.js";
import { replyWrites } from "../position.js";
import { stopWrites } from "../stops/records.js";
import type { Turn } from "../turn.js";
import type { FrameKind } from "./reading.js";
import { Reply } from "./reply.js";

/** While frames are held, the client hears from us this often. */
export const KEEP_ALIVE_MS = 1000;
/** A provider may end its reply with every frame. After this many ends, the rest is saved when the stream closes. */
const MAX_EARLY_SAVES = 8;

export const endedEarly = (): CoatcheckError =>
  new CoatcheckError("provider", "the provider's stream ended before the reply was complete. Try again.");

export class ReplyStream {
  readonly #engine: Engine;
  readonly #filter: FrameFilter | undefined;
  /** An error's body is no turn of the conversation. */
  readonly #isRemembered: boolean;
  #isEmpty = true;
  #hasThrown = false;
  #saves = 0;
  #lastSent = performance.now();
  readonly turn: Turn;
  readonly reply: Reply;

  constructor(engine: Engine, turn: Turn, kind: FrameKind) {
    this.#engine = engine;
    this.turn = turn;
    this.#isRemembered = turn.position.isRemembered && kind !== "error";
    this.reply = new Reply(turn, kind);
    this.#filter = kind === "stream" ? turn.dialect.reply.filter?.(turn.table) : undefined;
  }

  get isOver(): boolean {
    return this.reply.state === "complete" || this.reply.state === "failed";
  }

  /** Gives the frames for the client. Call it with none if frames are held and the provider is silent. */
  async push(received: readonly Frame[]): Promise<Frame[]> {
    const { reply } = this;
    const began = performance.now();
    const filter = this.#filter;
    this.#isEmpty &&= received.every(({ data }) => data.length === 0);
    const frames = filter ? received.flatMap((frame) => filter.push(frame)) : received;
    this.#hasThrown = true;
    await runPaced(reply.push(frames));
    const isDue = reply.isHolding && (received.length === 0 || began - this.#lastSent >= KEEP_ALIVE_MS);
    const keepAlive = isDue ? await runPaced(reply.nudge()) : undefined;
    this.#hasThrown = false;

    const { account } = this.turn.position;
    if (this.isOver && frames.length > 0 && this.#saves++ < MAX_EARLY_SAVES) await this.#save();
    // A new spelling of a value must be known to every replica before a call can bring it back.
    else if (account.ledger.outdated.size > 0) await this.#engine.memory.save(account, [], []);
    const out = reply.take();
    if (keepAlive && out.length === 0) out.push(keepAlive);
    const now = performance.now();
    if (out.length > 0 || isDue || !reply.isHolding) this.#lastSent = now;
    this.turn.report.row.ms.added += now - began;
    return out;
  }

  /** The provider has ended its stream in good order. Throws if the reply is not complete. */
  async end(): Promise<Frame[]> {
    const { reply, turn } = this;
    const held = this.#filter?.end(!this.isOver) ?? [];
    if (held.length > 0) await runPaced(reply.push(held));
    const isListed = turn.dialect.request.history !== undefined;
    if (isListed && ((reply.state === "open" && !reply.mayEnd) || (this.#isEmpty && turn.body.length > 0)))
      throw endedEarly();
    await runPaced(reply.end());
    if (reply.isHolding) throw endedEarly();
    await this.#save();
    return reply.take();
  }

  /** Everything that may still go to the client, then the frames that report the error. Never throws. */
  async breakOff(cause: unknown): Promise<{ frames: Frame[]; errorEvents: Frame[]; error: CoatcheckError }> {
    const error = asCoatcheckError(cause);
    const { reply, turn } = this;
    turn.report.fail(error);
    let frames: Frame[] = [];
    try {
      // A reply whose pins were not saved must not look complete, so its last frames are dropped.
      if (error.kind === "store") reply.take();
      else if (error.kind !== "policy" && !this.#hasThrown) await runPaced(reply.push(this.#filter?.end(true) ?? []));
      await runPaced(reply.abandon());
      frames = reply.take();
      if (error.kind !== "store") await this.#save();
    } catch {
      // The first error is the one to report.
    }
    return { frames, errorEvents: turn.dialect.errorEvents(failureOf(error, turn.dialect), reply.previous), error };
  }

  async #save(): Promise<void> {
    const { reply, turn } = this;
    const { position, report } = turn;
    await runPaced(reply.remembered.settle());
    const facts = this.#isRemembered ? reply.remembered.take() : undefined;
    const writes = facts ? replyWrites(position, facts) : [];
    if (this.#isRemembered) for (const call of reply.stopped.splice(0)) writes.push(...stopWrites(position, call));
    const saving = this.#engine.memory.save(position.account, [], writes);
    if (saving) await report.timeStore(() => saving);
  }
}
