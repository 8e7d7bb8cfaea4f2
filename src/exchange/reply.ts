// The way down for one reply: events in, events out. Synchronous.
//
// The dialect reports what each event holds. Each report becomes a step, and steps run in order. A call is held by
// making its steps, and so all later ones, wait until it is complete and judged; no event is reordered.
import type { CallHead, LaneForm, MakeDelta, ReplyReader, ReplySink } from "../dialects/dialect.js";
import { CoatcheckError } from "../errors.js";
import { type Frame, withData } from "../framing/frame.js";
import { NO_BYTES, tooLarge } from "../framing/framing.js";
import { type Edit, setString, splice } from "../json/edits.js";
import { Likeness } from "../json/likeness.js";
import type { JsonNode } from "../json/node.js";
import { JsonError, readJson, tryReadJson } from "../json/reader.js";
import type { Gist } from "../replay/conversation.js";
import { ReplyPins } from "../replay/reply-pins.js";
import { DIGITS, PREFIX } from "../secrets/placeholder.js";
import { Call } from "./call.js";
import { Lane, Lanes, type Part, type Passing, SEEN, shiftedOffset } from "./lanes.js";
import type { ReplyFacts } from "./thread.js";
import type { Turn } from "./turn.js";

/** A reply's text is kept until it is pinned; this many times the limit of one event. */
const KEPT_EVENTS = 4;
const MAX_PARTS = 100_000;
/** Members that change with every event and mean nothing to a dialect. */
const FILLERS = ["sequence_number", "obfuscation", "created"];
const DONE = Buffer.from("[DONE]");

interface Step {
  passing: Passing;
  part: Part | undefined;
  run(): void;
  /** An empty event of the held lane, to show that the stream is alive. */
  keepAlive?: () => Frame;
}

const nothing = (): Passing => ({
  frame: { name: undefined, data: NO_BYTES, raw: undefined, edited: false },
  root: undefined,
  isCompared: false,
  edits: [],
  before: undefined,
  isDropped: true,
});

export class Reply implements ReplySink {
  readonly #turn: Turn;
  readonly #reader: ReplyReader;
  readonly #pins: ReplyPins;
  readonly #lanes: Lanes;
  readonly #parts = new Map<string, Part>();
  /** The first call and the first prose of each choice. */
  readonly #firsts = new Map<string, { call?: Call; prose?: Lane }>();
  #waiting: Step[] = [];
  #heldBytes = 0;
  #keptLength = 0;
  #passing = nothing();
  /** The last event that the client got. */
  #previous: Passing | undefined;
  /** What the dialect has reported of the current event, and the last piece among that. */
  #reports = 0;
  #lastPiece: { lane: Lane; node: JsonNode } | undefined;
  /** The last event, if it was nothing but a piece of one lane. */
  #pattern: { likeness: Likeness; lane: Lane; root: JsonNode; name: string | undefined } | undefined;
  #out: Frame[] = [];
  #id: string | undefined;
  #isSaved = false;
  /** After that, only `finish` may be called. */
  hasThrown = false;
  state: "waiting" | "open" | "complete" | "failed" = "waiting";

  constructor(turn: Turn) {
    this.#turn = turn;
    this.#pins = new ReplyPins(turn.thread.account.digests, turn.thread.replyTurn);
    this.#lanes = new Lanes(turn, this.#pins);
    this.#reader = turn.dialect.reader(this);
  }

  get transcript(): Lanes["transcript"] {
    return this.#lanes.transcript;
  }

  get previous(): JsonNode | undefined {
    const passing = this.#previous;
    return passing?.isCompared ? readJson(passing.frame.data) : passing?.root;
  }

  /** The events that are ready for the client. */
  take(): Frame[] {
    const out = this.#out;
    this.#out = [];
    return out;
  }

  /** `isAnswer`: the frame is a whole answer, not an event of one. */
  push(frame: Frame, isAnswer = false): void {
    const passing = this.#compare(frame) ?? this.#read(frame, isAnswer);
    if (this.#waiting.length === 0) {
      this.#emit(passing, isAnswer);
      if (!passing.isCompared && !isAnswer) this.#notePattern(passing);
      return;
    }
    this.#step(undefined, () => this.#emit(passing, isAnswer));
    const [held] = this.#waiting;
    if (!held) return;
    this.#heldBytes += frame.data.length;
    if (this.#heldBytes > this.#turn.policy.config.limits.eventBytes)
      throw tooLarge("a call that was held for checking");
    if (held.keepAlive) this.#out.push(held.keepAlive());
  }

  /** The edits of a whole answer; none if it is not JSON. */
  answer(body: Buffer): Edit[] {
    const passing = this.#read({ name: undefined, data: body, raw: body, edited: false }, true);
    if (passing.root) this.#lanes.rest(passing, passing.root, true);
    return passing.edits;
  }

  /** The stream is over. Tails are released, and a held call that never completed is dropped. */
  finish(): void {
    const passing = nothing();
    this.#passing = passing;
    this.#abandon();
    this.#emit(passing, false);
  }

  /** What must be saved before the events go on, if anything. */
  facts(): ReplyFacts | undefined {
    const wrote = this.#pins.take();
    if (!wrote && this.#isSaved) return undefined;
    this.#isSaved = true;
    const gists = [...this.#firsts.values()].map(
      ({ call, prose }): Gist => ({
        callId: call?.id,
        callName: call?.produced && call.name,
        text: prose?.settled?.given,
      }),
    );
    return { id: this.#id, gists, wrote };
  }

  call(key: string, { id, name, group, builtIn }: CallHead): void {
    const { table, report } = this.#turn;
    const part = this.#part(key);
    part.call ??= new Call(this.#turn);
    const { call } = part;
    call.id ||= id ?? "";
    this.#first(key).call ??= call;
    if (builtIn) call.client = { name: builtIn };
    const written = name?.text;
    if (written) this.#reports++;
    if (!name || !written) return;
    // A later event may repeat the name without its namespace.
    const produced = {
      name: written,
      group: group?.text ?? (call.produced?.name === written ? call.produced.group : undefined),
    };
    const { reading, ...client } = this.#rename(name, group, produced.group);
    if (
      !call.produced &&
      reading !== "exact" &&
      table.offered.length > 0 &&
      (reading === "unknown" || client.name !== written)
    )
      report.note("resolved", written, () => ({
        rule: reading,
        from: report.safe(written),
        to: report.safe(client.name),
      }));
    call.produced = produced;
    call.client = client;
  }

  piece(key: string, field: string, node: JsonNode | undefined, form: LaneForm, makeDelta: MakeDelta): void {
    const text = node?.text;
    if (!node || !text) return;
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
      part.isHeld = part.call.see(field, text, lane.form, false) || part.isHeld;
    else if (lane.form === "prose" && this.#lanes.editsProse) {
      lane.seen += text;
      part.isHeld = true;
    }
    if (!part.isHeld && this.#waiting.length === 0) this.#lanes.piece(lane, passing, node, text);
    else {
      const sample = passing.root as JsonNode;
      const keepAlive = (): Frame => (lane.makeDelta as MakeDelta)("", sample, this.previous ?? sample);
      this.#waiting.push({ passing, part, run: () => this.#lanes.piece(lane, passing, node, text), keepAlive });
    }
  }

  whole(key: string, field: string, node: JsonNode | undefined, form: LaneForm): void {
    if (
      !node ||
      node.kind === "scalar" ||
      (node.kind === "string" ? node.end - node.start === 2 : node.children.length === 0)
    )
      return;
    const lane = this.#lane(key, field, node, form);
    const { part } = lane;
    const passing = this.#passing;
    if (part.call && lane.form !== "verbatim" && lane.form !== "prose") {
      // The wall must read what the client will, so escapes of plain letters are undone.
      const text = node.text ?? node.source.replace(/\\(?:u00([2-7][\da-f])|.)/gi, plainLetter);
      part.isHeld = part.call.see(field, text, node.kind === "string" ? lane.form : "json", true) || part.isHeld;
    }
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
    if (name?.kind === "string") this.#rename(name, group, group?.text);
  }

  model(node: JsonNode | undefined): void {
    const { clientModel } = this.#turn;
    if (clientModel && node?.kind === "string") this.#replace(node, clientModel);
  }

  usage(node: JsonNode | undefined): void {
    if (node?.kind === "object") this.#turn.report.usage(node);
  }

  identify(id: string | undefined): void {
    this.#id ??= id;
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
    this.#passing = { frame, root: pattern.root, isCompared: true, edits: [], before: undefined, isDropped: false };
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
    const passing: Passing = { frame, root, isCompared: false, edits: [], before: undefined, isDropped: false };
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
    return passing;
  }

  #emit(passing: Passing, isAnswer: boolean): void {
    const { frame, root, edits } = passing;
    if (passing.before) this.#out.push(...passing.before);
    if (passing.isDropped) return;
    if (root && !passing.isCompared && root.tag !== SEEN && this.#turn.thread.account.ledger.size > 0)
      this.#lanes.rest(passing, root, isAnswer);
    if (root) this.#previous = passing;
    this.#out.push(edits.length === 0 ? frame : withData(frame, splice(frame.data, edits)));
  }

  #step(part: Part | undefined, run: () => void): void {
    this.#reports++;
    if (!part?.isHeld && this.#waiting.length === 0) run();
    else this.#waiting.push({ passing: this.#passing, part, run });
  }

  /** Ends a part: its waiting steps run, its tails go out, and it is pinned. */
  #release(part: Part): void {
    part.isOpen = false;
    part.isHeld = false;
    this.flush(part.key);
    this.#step(undefined, () => this.#settle(part));
    const next = this.#waiting.findIndex((step) => step.part?.isHeld);
    if (next < 0) this.#heldBytes = 0;
    for (const step of this.#waiting.splice(0, next < 0 ? Infinity : next)) step.run();
  }

  #settle({ lanes, call }: Part): void {
    for (const lane of lanes.values()) this.#lanes.settle(lane);
    if (!call?.client || !call.produced || call.isPinned) return;
    const { table } = this.#turn;
    const { name, group } = call.produced;
    call.isPinned = true;
    this.#pins.name(
      call.id,
      call.client,
      table.isLegal(name) && (!group || table.isLegal(group)) ? call.produced : undefined,
    );
  }

  #abandon(): void {
    const isHeldCall = (part: Part | undefined): boolean => part?.call !== undefined && part.isHeld;
    for (const step of this.#waiting)
      if (isHeldCall(step.part) && step.passing !== this.#passing) step.passing.isDropped = true;
    this.#waiting = this.#waiting.filter((step) => !isHeldCall(step.part));
    for (const part of this.#parts.values()) if (isHeldCall(part)) part.lanes.clear();
    for (const part of this.#parts.values()) if (part.isOpen) this.#release(part);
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
      lane = new Lane(part, field, form === "text" && node.kind === "string" && part.call?.isScript ? "script" : form);
      part.lanes.set(field, lane);
      if (form === "prose") this.#first(key).prose ??= lane;
    }
    return lane;
  }

  #first(key: string): { call?: Call; prose?: Lane } {
    const choice = key.slice(0, key.indexOf("/") + 1);
    const first = this.#firsts.get(choice) ?? {};
    this.#firsts.set(choice, first);
    return first;
  }

  #rename(
    name: JsonNode,
    group: JsonNode | undefined,
    writtenGroup: string | undefined,
  ): ReturnType<Turn["table"]["resolve"]> {
    const resolved = this.#turn.table.resolve(name.text as string, writtenGroup);
    this.#replace(name, resolved.name);
    if (group?.kind === "string" && resolved.group) this.#replace(group, resolved.group);
    return resolved;
  }

  #replace(node: JsonNode, text: string): void {
    if (node.tag === SEEN || node.text === text) return;
    node.tag = SEEN;
    this.#passing.edits.push(setString(node, text));
  }
}

function plainLetter(sequence: string, hex: string | undefined): string {
  const character = hex ? String.fromCharCode(Number.parseInt(hex, 16)) : sequence;
  return character === '"' || character === "\\" ? sequence : character;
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
