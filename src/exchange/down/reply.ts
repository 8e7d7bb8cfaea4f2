// The way down for one reply: events in, events out. Synchronous.
// The dialect reports what each event holds, and this sends each report to its lane or its call.

import { DIGITS, PREFIX } from "../../core/placeholder.js";
import { ReplyPins } from "../../core/reply-pins.js";
import type { CallHead, LaneForm, MakeDelta, ReplyReader, ReplySink } from "../../dialects/dialect.js";
import { CoatcheckError } from "../../errors.js";
import type { Frame } from "../../wire/framing/frame.js";
import { NO_BYTES, tooLarge } from "../../wire/framing/framing.js";
import type { Edit } from "../../wire/json/edits.js";
import { Likeness } from "../../wire/json/likeness.js";
import type { JsonNode } from "../../wire/json/node.js";
import { JsonError, tryReadJson } from "../../wire/json/reader.js";
import { isRemembered, type ReplyFacts } from "../thread.js";
import type { Turn } from "../turn.js";
import { Call } from "./call.js";
import { Gists } from "./gists.js";
import { Lane, Lanes, type Part, type Passing, SEEN, shiftedOffset } from "./lanes.js";
import { Outbox } from "./outbox.js";
import { nameCall, pinName, replaceName, resolveName } from "./reply-names.js";

/** A reply's text is kept until it is pinned; this many times the limit of one event. */
const KEPT_EVENTS = 4;
const MAX_PARTS = 100_000;
/** Members that change with every event and mean nothing to a dialect. */
const FILLERS = ["sequence_number", "obfuscation", "created"];
const DONE = Buffer.from("[DONE]");

function passingOf(frame: Frame, root: JsonNode | undefined, isCompared = false): Passing {
  return { frame, root, isCompared, edits: [], before: undefined, isDropped: false };
}

function nothing(): Passing {
  const passing = passingOf({ name: undefined, data: NO_BYTES, raw: undefined, edited: false }, undefined);
  passing.isDropped = true;
  return passing;
}

export class Reply implements ReplySink {
  readonly #turn: Turn;
  readonly #reader: ReplyReader;
  readonly #pins: ReplyPins;
  readonly #lanes: Lanes;
  readonly #parts = new Map<string, Part>();
  readonly #gists = new Gists();
  readonly #outbox: Outbox;
  #keptLength = 0;
  #passing = nothing();

  /** What the dialect has reported of the current event, and the last piece among that. */
  #reports = 0;
  #lastPiece: { lane: Lane; node: JsonNode } | undefined;
  /** The last event, if it was nothing but a piece of one lane. */
  #pattern: { likeness: Likeness; lane: Lane; root: JsonNode; name: string | undefined } | undefined;

  #id: string | undefined;
  #isSaved = false;
  /** After that, only `finish` may be called. */
  hasThrown = false;
  state: "waiting" | "open" | "complete" | "failed" = "waiting";

  constructor(turn: Turn) {
    this.#turn = turn;
    const { account, replyTurn } = turn.thread;
    this.#outbox = new Outbox(turn.policy.config.limits.eventBytes);
    this.#pins = new ReplyPins(isRemembered(turn) ? account.digests : undefined, replyTurn);
    this.#lanes = new Lanes(turn, this.#pins);
    this.#reader = turn.dialect.reader(this);
  }

  get transcript(): Lanes["transcript"] {
    return this.#lanes.transcript;
  }

  get previous(): JsonNode | undefined {
    return this.#outbox.previous;
  }

  take(): Frame[] {
    return this.#outbox.take();
  }

  /** `isAnswer`: the frame is a whole answer, not an event of one. */
  push(frame: Frame, isAnswer = false): void {
    const passing = this.#compare(frame) ?? this.#read(frame, isAnswer);
    if (!passing.isCompared && !isAnswer && this.#outbox.isClear()) this.#notePattern(passing);
    this.#outbox.send(passing);
  }

  /** The edits of a whole answer; none if it is not JSON. */
  answer(body: Buffer): Edit[] {
    return this.#read({ name: undefined, data: body, raw: body, edited: false }, true).edits;
  }

  /** The stream is over. Tails are released, and a held call that never completed is dropped. */
  finish(): void {
    this.#passing = nothing();
    this.#abandon();
    this.#outbox.send(this.#passing);
  }

  /** What must be saved before the events go on, if anything. */
  facts(): ReplyFacts | undefined {
    const wrote = this.#pins.take();
    if (!wrote && this.#isSaved) return undefined;
    this.#isSaved = true;
    // A stateful reply with no output is a warm-up, and takes no turn.
    const hasSpoken = this.#parts.size > 0 || (this.#id !== undefined && !this.#turn.thread.isStateful);
    const gists = this.#gists.all(hasSpoken);
    return { id: this.#id, gists, wrote };
  }

  call(key: string, head: CallHead): void {
    const part = this.#part(key);
    part.call ??= new Call(this.#turn);
    this.#gists.addCall(key, part.call);
    if (head.name) this.#reports++;
    nameCall(this.#turn, this.#passing, part.call, head);
  }

  piece(key: string, field: string, node: JsonNode | undefined, form: LaneForm, makeDelta: MakeDelta): void {
    const text = node?.text;
    if (!node || !text) return;
    // A further choice may begin after the first has finished.
    if (this.state === "complete" && !this.#parts.has(key)) this.state = "open";
    const lane = this.#lane(key, field, node, form);
    lane.makeDelta = makeDelta;
    this.#lastPiece = { lane, node };
    this.#addPiece(lane, node, text);
  }

  #addPiece(lane: Lane, node: JsonNode, text: string): void {
    const { part, field } = lane;
    const passing = this.#passing;
    this.#keptLength += text.length;
    if (this.#keptLength > KEPT_EVENTS * this.#turn.policy.config.limits.eventBytes) throw tooLarge("the reply");
    if (part.call && lane.form !== "verbatim" && lane.form !== "prose")
      part.isHeld = part.call.see(field, text, lane.form) || part.isHeld;
    else if (lane.form === "prose" && this.#lanes.editsProse) {
      lane.seen += text;
      part.isHeld = true;
    }
    if (this.#outbox.isClear(part)) this.#lanes.piece(lane, passing, node, text);
    else {
      const sample = passing.root as JsonNode;
      const keepAlive = (): Frame => (lane.makeDelta as MakeDelta)("", sample, this.previous ?? sample);
      this.#outbox.add({ passing, part, run: () => this.#lanes.piece(lane, passing, node, text), keepAlive });
    }
  }

  whole(key: string, field: string, node: JsonNode | undefined, form: LaneForm): void {
    if (!node || (node.kind === "string" ? node.text === "" : node.children.length === 0)) return;
    const lane = this.#lane(key, field, node, form);
    const { part } = lane;
    const passing = this.#passing;
    if (part.call && lane.form !== "verbatim" && lane.form !== "prose")
      part.isHeld = part.call.seeWhole(field, node, lane.form) || part.isHeld;
    this.#step(part, () => this.#lanes.whole(lane, passing, node));
  }

  flush(key: string, field?: string): void {
    const part = this.#parts.get(key);
    const passing = this.#passing;
    if (!part) return;
    this.#step(part, () => {
      for (const lane of field === undefined ? part.lanes.values() : [part.lanes.get(field)])
        if (lane) this.#lanes.flush(lane, passing, () => this.previous);
    });
  }

  close(key: string): void {
    const part = this.#parts.get(key);
    if (!part?.isOpen) return;
    part.call?.judge();
    this.#release(part);
  }

  closeAll(prefix = ""): void {
    for (const key of this.#parts.keys()) if (key.startsWith(prefix)) this.close(key);
  }

  nextAnswer(): void {
    this.closeAll();
    this.#parts.clear();
  }

  ignore(node: JsonNode | undefined): void {
    if (node) node.tag = SEEN;
  }

  offset(key: string, fields: readonly string[], node: JsonNode | undefined, unit: "character" | "byte"): void {
    const part = this.#parts.get(key);
    const passing = this.#passing;
    if (!part || node?.kind !== "scalar") return;
    this.#step(part, () => {
      const offset = Number(node.source);
      const moved = shiftedOffset(
        fields.flatMap((field) => part.lanes.get(field) ?? []),
        offset,
        unit,
      );
      if (Number.isInteger(offset) && moved !== offset)
        passing.edits.push({ start: node.start, end: node.end, text: String(moved) });
    });
  }

  reference(name: JsonNode | undefined, group?: JsonNode): void {
    if (name?.kind === "string") resolveName(this.#turn, this.#passing, name, group);
  }

  model(node: JsonNode | undefined): void {
    const { clientModel } = this.#turn;
    if (clientModel && node?.kind === "string") replaceName(this.#passing, node, clientModel);
  }

  usage(node: JsonNode | undefined): void {
    if (node?.kind === "object") this.#turn.report.usage(node);
  }

  identify(id: string | undefined): void {
    this.#id ??= id;
  }

  identifyItem(id: string | undefined): void {
    this.#gists.itemId ??= id;
  }

  transformations(node: JsonNode | undefined): void {
    const { report, thread } = this.#turn;
    if (node && !report.row.counts.prefix && /prefix/.test(node.source))
      report.prefixChanged("dropped", thread.isKnown);
  }

  end(): void {
    this.closeAll();
    if (this.state !== "failed") this.state = "complete";
  }

  fail(): void {
    this.#abandon();
    this.state = "failed";
  }

  /** An event that is like the last one but for its piece of text means the same, so the dialect need not read it. */
  #compare(frame: Frame): Passing | undefined {
    const pattern = this.#pattern;
    const node = pattern && pattern.name === frame.name ? pattern.likeness.match(frame.data) : undefined;
    if (!pattern || !node) return undefined;
    this.#passing = passingOf(frame, pattern.root, true);
    const text = node.text as string;
    if (text) this.#addPiece(pattern.lane, node, text);
    return this.#passing;
  }

  #notePattern({ frame, root, edits }: Passing): void {
    if (!root || !this.#lastPiece || this.#reports !== 1 || this.state !== "open") return;
    const { lane, node } = this.#lastPiece;
    // A placeholder elsewhere in it has been restored, and would be missed in its likes.
    if (edits.some(({ start, end }) => start < node.start || end > node.end)) return;
    const fillers = root.children.filter(
      ({ key, kind }) => FILLERS.includes(key) && (kind === "string" || kind === "scalar"),
    );
    this.#pattern = { likeness: new Likeness(node, fillers, PREFIX.length + DIGITS), lane, root, name: frame.name };
  }

  #read(frame: Frame, isAnswer: boolean): Passing {
    this.#reports = 0;
    this.#lastPiece = undefined;
    this.#pattern = undefined;
    const { data } = frame;
    const isDone = data.length === DONE.length && data.equals(DONE);
    const root = data.length === 0 || isDone ? undefined : readEvent(data);
    const passing = passingOf(frame, root);
    this.#passing = passing;
    if (root && this.state === "waiting") this.state = "open";
    try {
      if (root && isAnswer) this.#reader.whole(root);
      else if (root) this.#reader.event(root, frame.name);
      if (isDone || isAnswer) this.end();
    } catch (error) {
      this.hasThrown = true;
      throw error;
    }
    if (root && root.tag !== SEEN && this.#turn.thread.account.ledger.size > 0)
      this.#lanes.rest(passing, root, isAnswer);
    return passing;
  }

  #step(part: Part | undefined, run: () => void): void {
    this.#reports++;
    this.#outbox.add({ passing: this.#passing, part, run });
  }

  /** Ends a part: its waiting steps run, its tails go out, and it is pinned. */
  #release(part: Part): void {
    part.isOpen = false;
    part.isHeld = false;
    this.flush(part.key);
    this.#step(undefined, () => {
      for (const lane of part.lanes.values()) this.#lanes.settle(lane);
      if (part.call) pinName(this.#turn, this.#pins, part.call);
    });
    this.#outbox.resume();
  }

  #abandon(): void {
    const heldCalls = [...this.#parts.values()].filter(({ call, isHeld }) => call && isHeld);
    this.#outbox.drop(new Set(heldCalls), this.#passing);
    for (const { lanes } of heldCalls) lanes.clear();
    for (const part of this.#parts.values()) {
      if (!part.isOpen) continue;
      for (const lane of part.lanes.values()) this.#lanes.pinWithoutTail(lane);
      this.#release(part);
    }
  }

  #part(key: string): Part {
    let part = this.#parts.get(key);
    if (!part) {
      part = { key, lanes: new Map(), call: undefined, isHeld: false, isOpen: true };
      if (this.#parts.set(key, part).size > MAX_PARTS) throw tooLarge("the reply");
    }
    part.isOpen = true;
    return part;
  }

  #lane(key: string, field: string, node: JsonNode, form: LaneForm): Lane {
    const part = this.#part(key);
    node.tag = SEEN;
    this.#reports++;
    let lane = part.lanes.get(field);
    if (!lane) {
      lane = new Lane(
        part,
        field,
        form === "text" && field === "" && node.kind === "string" && part.call?.isScript ? "script" : form,
      );
      part.lanes.set(field, lane);
      if (form === "prose" && node.kind === "string") this.#gists.addProse(key, lane);
    }
    return lane;
  }
}

function readEvent(data: Buffer): JsonNode | undefined {
  try {
    return tryReadJson(data);
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    throw new CoatcheckError(
      "provider",
      "the provider's reply is too deep or too large to read. Ask for less at once.",
    );
  }
}
