// Reads a provider's reply, whole or streamed, from its bytes to the blocks for a client.
import { CoatcheckError } from "../errors.js";
import { SLICE, type Steps, Work } from "../steps.js";
import { EventStreamFraming } from "../wire/framing/event-stream.js";
import type { Frame } from "../wire/framing/frame.js";
import { Backlog, type Framing } from "../wire/framing/framing.js";
import { SseFraming } from "../wire/framing/sse.js";
import type { JsonNode } from "../wire/json/node.js";
import { tryReadJson } from "../wire/json/reader.js";
import type { Assembler } from "./assembler.js";
import { tryReadInSteps } from "./json.js";
import type { BlockEvent, Problem, ReplyEvent, Usage } from "./reply.js";
import type { Notes } from "./request.js";
import { joinRun, type Mould, mouldOf } from "./runs.js";
import type { ReplyReader } from "./sides.js";

type Stop = Extract<ReplyEvent, { type: "stop" }>;

/** Some providers number or pad each delta, so that no two are alike. */
const MAX_MISSES = 8;

export class ReplyConverter {
  readonly #reader: ReplyReader;
  readonly #assembler: Assembler;
  readonly #notes: Notes;
  readonly #limit: number;
  /** Holds a whole answer, and a stream's first bytes until they show that it is one. */
  readonly #backlog: Backlog;
  #framing: Framing | "whole" | undefined;
  #out: BlockEvent[] = [];
  #stop: Stop | undefined;
  usage: Usage | undefined;
  problem: Problem | undefined;
  /** The model has begun to answer, if only with reasoning that the client does not see. */
  hasSpoken = false;
  /** Nothing more is read. Unless there is a `problem`, call `finish`. */
  isOver = false;

  constructor(reader: ReplyReader, assembler: Assembler, notes: Notes, limit: number) {
    this.#reader = reader;
    this.#assembler = assembler;
    this.#notes = notes;
    this.#limit = limit;
    this.#backlog = new Backlog(limit);
  }

  /** Undefined is the end of the reply. */
  *push(chunk: Buffer | undefined): Steps<void> {
    this.#framing ??= chunk && this.#framingOf(chunk);
    const framing = this.#framing ?? "whole";
    if (framing !== "whole")
      yield* this.#pushFrames(chunk ? framing.push(this.#backlog.take(chunk)) : framing.end().frames, !chunk);
    else if (chunk) this.#backlog.add(chunk);
    else {
      const root = yield* tryReadInSteps(this.#backlog.take());
      if (root) this.#apply(this.#reader.whole(root));
    }
    this.isOver ||= !chunk;
    if (this.isOver && !(this.hasSpoken || this.#stop || this.problem))
      throw new CoatcheckError(
        "provider",
        "the provider sent no reply in the API that it was asked in. Try again, and check the upstream's api and url.",
      );
  }

  fail(problem: Problem): void {
    this.problem = problem;
    this.isOver = true;
  }

  /** The events since the last call. */
  take(): BlockEvent[] {
    const out = this.#out;
    this.#out = [];
    return out;
  }

  /** Closes the last blocks. Throws if the provider never said that the reply was complete. */
  finish(): Stop {
    if (!this.#stop)
      throw new CoatcheckError("provider", "the provider's stream ended before the reply was complete. Try again.");
    this.#assembler.finish(this.#stop.reason !== "end", this.#out);
    return this.#stop;
  }

  /** Goes by the first byte, since some hosts answer whole when asked to stream, or mislabel their streams. */
  #framingOf(chunk: Buffer): Framing | "whole" | undefined {
    const first = chunk.find((byte) => byte > 0x20 || byte < 0x09);
    if (first === undefined) return undefined;
    if (first === 0x7b || first === 0x5b) return "whole";
    return first < 0x09 ? new EventStreamFraming(this.#limit) : new SseFraming(this.#limit);
  }

  *#pushFrames(arrived: Frame[], isLast: boolean): Steps<void> {
    const { filter } = this.#reader;
    const work = new Work();
    let mould: Mould | undefined;
    let misses = 0;
    for (let at = 0; at < arrived.length; ) {
      const [frame, count] = mould ? joinRun(arrived, at, mould) : [arrived[at] as Frame, 1];
      at += count;
      for (const one of filter?.push(frame) ?? [frame]) {
        const root = one.data.length > SLICE ? yield* tryReadInSteps(one.data) : tryReadJson(one.data);
        const events = this.#read(one, root);
        if (count > 1) misses = 0;
        else mould = root && at + 1 < arrived.length && misses++ < MAX_MISSES ? mouldOf(one, root, events) : undefined;
      }
      if (work.isDue(count * frame.data.length)) yield;
    }
    if (isLast) for (const one of filter?.end(false) ?? []) this.#read(one, tryReadJson(one.data));
  }

  #read({ name, data }: Frame, root: JsonNode | undefined): ReplyEvent[] {
    if (this.isOver || data.length === 0) return [];
    // To step over an event would leave a hole in the answer.
    if (!root && data[0] === 0x7b)
      throw new CoatcheckError("provider", "an event of the provider's stream is not JSON. Try again.");
    const events = this.#reader.event(root, name, data);
    this.#apply(events);
    return events;
  }

  #apply(events: readonly ReplyEvent[]): void {
    for (const event of events) {
      if (this.isOver) return;
      if (event.type === "usage") this.usage = event.usage;
      else if (event.type === "stop") this.#stop = event;
      else if (event.type === "dropped") this.#notes.dropped(`reply: ${event.field}`);
      else if (event.type === "done") this.isOver = true;
      else if (event.type === "problem") this.fail(event.problem);
      else {
        this.hasSpoken = true;
        this.#assembler.push(event, this.#out);
      }
    }
  }
}
