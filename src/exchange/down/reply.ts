// The way down for one reply: frames in, frames out, with no I/O.
//
// Each frame is read into events. Each event adds to a part of the reply, and leaves a mark that ties the frame to the
// decision that it needs. The frame then waits in the outbox until all its marks are decided:
//
//   kept      at once                    prose     at once, but for what could be the start of a placeholder
//   a call    when it closes (call.ts)   unknown   when it closes, if it has a placeholder (unknown.ts)
import { PREFIX } from "../../core/placeholder.js";
import type { Gate } from "../../core/release.js";
import type { AddText, Delta, ReplyEvent, ReplyReader, Whole } from "../../dialects/reply.js";
import type { Steps } from "../../steps.js";
import type { Frame } from "../../wire/framing/frame.js";
import type { JsonNode } from "../../wire/json/node.js";
import { SimilarFrames } from "../cache/similar-frames.js";
import { noteFor } from "../stops/stops.js";
import type { Turn } from "../turn.js";
import { Call } from "./call.js";
import { Field } from "./field.js";
import { gateOf } from "./gate.js";
import { type Mark, Outbox } from "./outbox.js";
import { Prose } from "./prose.js";
import { type FrameKind, FrameReader, REST } from "./reading.js";
import { Remembered } from "./remembered.js";
import { Unknown } from "./unknown.js";

/** A rough cost of one part or field beside its text. */
const FIELD_BYTES = 500;
/** A stream on an unlisted path may be endless, or a large file. It is judged in stretches of about this size. */
const MAX_UNLISTED_BYTES = 512 << 10;
const FRAMES_PER_STEP = 256;

interface Part {
  key: string;
  fields: Map<string, Field>;
  call: Call | undefined;
  /** Whether one of its unknown fields has had a placeholder. */
  isHeld: boolean;
}

export class Reply {
  readonly #turn: Turn;
  readonly #gate: Gate;
  readonly #dialectReader: ReplyReader;
  readonly #isListed: boolean;
  readonly #reader: FrameReader;
  readonly #similar = new SimilarFrames();
  readonly #outbox: Outbox;
  readonly #parts = new Map<string, Part>();
  readonly #open = new Set<Part>();
  /** Stopped calls of which the person has not been told yet. */
  #untold: Part[] = [];
  /** The marks of the frame that is being read, and its JSON. */
  #marks: Mark[] = [];
  #root: JsonNode | undefined;
  #drawn = 0;
  readonly remembered: Remembered;
  /** Stopped calls that have not been saved yet. */
  readonly stopped: Call[] = [];
  state: "waiting" | "open" | "complete" | "failed" = "waiting";

  constructor(turn: Turn, kind: FrameKind) {
    const { policy, dialect, position, budget } = turn;
    this.#turn = turn;
    this.#gate = gateOf(policy, position.account.ledger, turn.hides, turn.wasRead);
    this.#dialectReader = dialect.reply.reader();
    this.#isListed = dialect.request.history !== undefined;
    this.#reader = new FrameReader(this.#dialectReader, kind, this.#isListed);
    this.#outbox = new Outbox(budget, policy.config.limits.eventBytes);
    this.remembered = new Remembered(turn);
  }

  get transcript(): Remembered["transcript"] {
    return this.remembered.transcript;
  }

  /** The last frame that the client got. */
  get previous(): JsonNode | undefined {
    return this.#outbox.previous;
  }

  get isHolding(): boolean {
    return this.#outbox.length > 0;
  }

  /** Whether the client has all of the text that the last frame added to. */
  get #isQuiet(): boolean {
    const [mark] = this.#marks;
    return mark?.type === "delta" && !this.isHolding && mark.field.rewriter.sent === mark.end;
  }

  /** The frames that are ready for the client. */
  take(): Frame[] {
    return this.#outbox.take();
  }

  /** If this throws, only `abandon` may follow. */
  *push(frames: readonly Frame[]): Steps<void> {
    for (let i = 0, steps = 1; i < frames.length; i++, steps++) {
      const reading =
        this.#similar.match(frames, i, this.#isQuiet) ??
        this.#similar.note(yield* this.#reader.read(frames[i] as Frame), this.#turn);
      i += reading.followers.length;
      this.#marks = [];
      this.#root = reading.root;
      if (reading.root && this.state === "waiting") this.state = "open";
      for (const event of reading.events) {
        const work = this.#learn(event);
        if (work) yield* work;
      }
      this.#outbox.add(reading, this.#marks);
      if (this.isHolding) yield* this.#drain();
      if (this.#drawn > MAX_UNLISTED_BYTES && !this.#isListed) {
        yield* this.nudge();
        if (!this.isHolding) yield* this.#forget();
      }
      if (steps % FRAMES_PER_STEP === 0) yield;
    }
  }

  /** Frames have waited for a while. Returns one that shows the client that the stream is alive, if they still do. */
  *nudge(): Steps<Frame | undefined> {
    // No frame is known to end unknown text, so it goes as far as it has come, unless that is inside a placeholder.
    for (const part of this.#open)
      if (unknownIn(part).every(({ unfinished }) => unfinished < PREFIX.length)) yield* this.#endUnknown(part);
    yield* this.#drain();
    return this.isHolding ? this.#dialectReader.keepAlive?.(this.previous) : undefined;
  }

  /** The stream has ended in good order. */
  *end(): Steps<void> {
    this.#marks = [];
    yield* this.#end();
    yield* this.#drain();
    this.#outbox.sendBefore(this.#marks);
  }

  /** The reply will not go on. Held text is released, and what was never decided is dropped. */
  *abandon(): Steps<void> {
    this.#marks = [];
    yield* this.#fail();
    this.#outbox.sendBefore(this.#marks);
  }

  /** Returns the work that is left, where that may take long. */
  #learn(event: ReplyEvent): Steps<void> | undefined {
    if (event.type === "delta" || event.type === "whole") return this.#text(event);
    const { table, report, clientModel, position } = this.#turn;
    switch (event.type) {
      case "call": {
        const call = this.#callOf(this.#part(event.part));
        this.#marks.push({ type: "call", call, head: event, client: call.head(event) });
        break;
      }
      case "flush": {
        const fields = this.#parts.get(event.part)?.fields;
        for (const field of event.field === undefined ? (fields?.values() ?? []) : [fields?.get(event.field)])
          if (field instanceof Prose && field.movesText) this.#endProse(field);
        break;
      }
      case "close":
        return this.#close(this.#parts.get(event.part), event.isCut);
      case "finish":
        return this.#finish(event.choice, event.isCut, event.addText);
      case "nextAnswer":
        return this.#forget();
      case "end":
        return this.#end();
      case "fail":
        return this.#fail();
      case "offset": {
        const fields = event.fields.flatMap((key) => this.#parts.get(event.part)?.fields.get(key) ?? []);
        this.#marks.push({ type: "offset", fields, node: event.node, unit: event.unit });
        break;
      }
      case "toolName": {
        const { name, group } = table.resolve(event.name.text as string, event.group?.text);
        this.#marks.push(
          { type: "rename", node: event.name, text: name },
          { type: "rename", node: event.group, text: group },
        );
        break;
      }
      case "model":
        if (clientModel) this.#marks.push({ type: "rename", node: event.node, text: clientModel });
        break;
      case "usage":
        report.tokens(event.tokens);
        break;
      case "replyId":
        this.remembered.id ??= event.id;
        break;
      case "itemId":
        this.remembered.itemId ??= event.id;
        break;
      case "prefixChanged":
        if (!report.row.counts.prefix) report.prefixChanged("dropped", position.isKnown);
    }
    return undefined;
  }

  #text(event: Delta | Whole): Steps<void> | undefined {
    const { type, node, form } = event;
    const isInput = form === "json" || form === "text";
    if (node.text === "" && !isInput) return undefined;
    // A further choice may begin after the first has finished.
    if (type === "delta" && this.state === "complete" && !this.#parts.has(event.part)) this.state = "open";
    const part = this.#part(event.part);
    const call = isInput ? this.#callOf(part) : undefined;
    if (call) this.#marks.push({ type: "call", call });
    if (node.text === "") return undefined;

    const earlier = part.fields.get(event.field);
    const start = type === "delta" && earlier?.form === form && !earlier.isObject ? earlier.text.length : 0;
    const isRepeat = type === "whole" && earlier?.form === form && earlier.text === node.text;
    const field = call?.add(event) ?? (start > 0 || isRepeat ? (earlier as Field) : this.#newField(part, event));
    if (!isRepeat) this.#draw(2 * (node.end - node.start));
    if (field !== earlier || (field.given !== undefined && !isRepeat)) this.remembered.hasGrown(field, call);
    if (field !== earlier) part.fields.set(event.field, field);

    const end = field.isObject ? field.text.length : start + (node.text as string).length;
    if (type === "whole") {
      if (field instanceof Prose) return this.#wholeProse(field, event, isRepeat);
      this.#marks.push({ type, field, node, end });
    } else {
      this.#marks.push({ type, field, node, start, end });
      field.makeDelta = event.makeDelta;
      field.sample = this.#root;
    }
    if (call || isRepeat) return undefined;
    if (field instanceof Prose) return field.add(node.text as string);
    if (field instanceof Unknown) {
      field.add(event, part.isHeld);
      if (type === "whole") return field.end();
      part.isHeld ||= field.holdsPlaceholder;
    } else {
      field.text += node.text;
      field.decided = end;
    }
    return undefined;
  }

  *#wholeProse(field: Prose, { node }: Whole, isRepeat: boolean): Steps<void> {
    if (!isRepeat) yield* field.add(node.text as string) ?? [];
    this.#endProse(field);
    this.#marks.push({ type: "whole", field, node, end: field.text.length });
  }

  #newField(part: Part, event: Delta | Whole): Field {
    const { form, type, around } = event;
    const earlier = part.fields.get(event.field);
    if (earlier instanceof Prose) this.#endProse(earlier);
    this.#draw(FIELD_BYTES);
    let field: Field;
    if (form === "prose" || form === "quote") field = new Prose(this.#turn, this.#gate, form);
    else field = form === "kept" ? new Field(form) : new Unknown(this.#turn, this.#gate, event);
    const isAmongMany = form === "quote" || (type === "whole" && around && around.length !== 1);
    field.source = part.key === REST || form === "echo" ? "provider" : isAmongMany ? "string" : "text";
    if (form === "prose") this.remembered.choice(part.key).prose.push(field);
    return field;
  }

  #part(key: string): Part {
    let part = this.#parts.get(key);
    if (!part) {
      this.#draw(FIELD_BYTES);
      part = { key, fields: new Map(), call: undefined, isHeld: false };
      this.#parts.set(key, part);
      this.remembered.hasSpoken ||= key !== REST;
    }
    this.#open.add(part);
    return part;
  }

  #callOf(part: Part): Call {
    if (!part.call) {
      part.call = new Call(this.#turn, this.#gate, part.key);
      this.remembered.addCall(part.key, part.call);
    }
    return part.call;
  }

  #endProse(field: Prose): void {
    if (field.decided < field.text.length) this.#marks.push({ type: "tail", field });
    field.end();
  }

  *#endUnknown(part: Part): Steps<void> {
    const fields = unknownIn(part);
    if (fields.some(({ decided, text }) => decided < text.length)) for (const field of fields) yield* field.end(fields);
  }

  *#close(part: Part | undefined, isCut = false): Steps<void> {
    if (!part || !this.#open.has(part)) return;
    for (const field of part.fields.values()) if (field instanceof Prose) this.#endProse(field);
    yield* this.#endUnknown(part);
    if (part.call && !part.call.stopped) {
      yield* part.call.close(isCut);
      if (part.call.stopped) this.#untold.push(part);
      if (part.call.stopped) this.stopped.push(part.call);
    }
    this.#open.delete(part);
  }

  *#finish(choice: string, isCut?: boolean, addText?: AddText): Steps<void> {
    for (const part of this.#open) if (part.key.startsWith(choice)) yield* this.#close(part, isCut);
    if (this.#untold.length === 0) return;
    const stops = this.#untold.flatMap(({ key, call }) => (key.startsWith(choice) && call?.stopped) || []);
    this.#untold = this.#untold.filter(({ key }) => !key.startsWith(choice));
    if (!stops[0] || !addText) return;
    const followsProse = this.remembered.choice(choice).prose.length > 0;
    this.#marks.push({ type: "text", addText, added: { text: noteFor(stops), id: stops[0].name, followsProse } });
  }

  *#end(): Steps<void> {
    for (const part of this.#open) yield* this.#close(part);
    // There was no place to tell the person of this stop.
    const untold = this.#untold[0]?.call?.stopped;
    if (untold) throw untold.error;
    if (this.state !== "failed") this.state = "complete";
  }

  *#fail(): Steps<void> {
    this.state = "failed";
    // The frame that reports the error must get through, with whatever it holds of a call.
    const inFrame = new Set(this.#marks.map((mark) => mark.type === "call" && mark.call));
    for (const part of this.#open) {
      for (const field of part.fields.values()) if (field instanceof Prose) this.remembered.cutShort(field);
      if (!part.call || inFrame.has(part.call)) yield* this.#close(part, true);
    }
    this.#open.clear();
    yield* this.#drain(true);
  }

  /** Nothing on an unlisted path is remembered, so what has been sent can go. */
  *#forget(): Steps<void> {
    yield* this.remembered.settle();
    this.remembered.nextAnswer();
    this.#parts.clear();
    this.#open.clear();
    this.#turn.budget.giveBack(this.#drawn);
    this.#drawn = 0;
  }

  *#drain(isLast = false): Steps<void> {
    for (let sent = 1; this.#outbox.next(isLast); sent++) if (sent % FRAMES_PER_STEP === 0) yield;
  }

  #draw(bytes: number): void {
    this.#turn.budget.draw(bytes, "the text of the reply");
    this.#drawn += bytes;
  }
}

const unknownIn = ({ fields }: Part): Unknown[] => [...fields.values()].filter((field) => field instanceof Unknown);
