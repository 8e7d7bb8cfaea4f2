// Keeps a reply's frames in order, and rewrites each as it leaves. A frame leaves once everything in it is decided, and
// all frames before it have left.

import { isUtf8 } from "node:buffer";
import type { Budget } from "../../budget.js";
import type { AddText, CallHead } from "../../dialects/reply.js";
import type { Resolved } from "../../tools/names/names.js";
import { type Frame, withData } from "../../wire/framing/frame.js";
import { tooLarge } from "../../wire/framing/framing.js";
import { type Edit, editsInString, NO_EDITS, setString, splice, spliceText } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import { readJson } from "../../wire/json/reader.js";
import { escapeString } from "../../wire/json/string.js";
import type { Call } from "./call.js";
import { type Field, offsetsIn } from "./field.js";
import type { Reading } from "./reading.js";

/** A rough cost of a frame that waits, beside its bytes: its marks. */
const FRAME_BYTES = 500;
/** A whole answer is one frame, and may have any number of marks. They are applied this many at a time. */
const MARKS_PER_STEP = 64;

/** Ties a place in a frame to the decision that it waits for. */
export type Mark =
  /** The node holds this span of a field: a piece of it, or all of it up to `end`. */
  | { type: "delta"; field: Field; node: JsonNode; start: number; end: number }
  | { type: "whole"; field: Field; node: JsonNode; end: number }
  /** The frame belongs to a call, and may name it. */
  | { type: "call"; call: Call; head?: CallHead; client?: Resolved }
  /** What was held back of this field goes out before the frame. */
  | { type: "tail"; field: Field }
  | { type: "offset"; fields: readonly Field[]; node: JsonNode; unit: "character" | "byte" }
  | { type: "rename"; node: JsonNode | undefined; text: string | undefined }
  | { type: "text"; addText: AddText; added: Parameters<AddText>[0] };

interface Waiting {
  reading: Reading;
  marks: readonly Mark[];
  bytes: number;
  /** The mark that it was last seen to wait for. */
  awaited: Mark | undefined;
  /** How many of its marks have been applied, and the edits that they gave. */
  applied: number;
  edits: Edit[];
}

function isDecided(mark: Mark): boolean {
  if (mark.type === "delta") return mark.field.movesText || mark.end <= mark.field.decided;
  if (mark.type === "whole") return mark.end <= mark.field.decided;
  if (mark.type === "offset")
    return mark.fields.every((field) => field.movesText || field.decided === field.text.length);
  return mark.type !== "call" || mark.call.state !== "held";
}

/** The tools of a namespace share the node that names it, and it must be edited only once. */
const renamed = new WeakSet<JsonNode>();

function rename(edits: Edit[], node: JsonNode | undefined, text: string | undefined): void {
  if (node?.kind !== "string" || text === undefined || node.text === text || renamed.has(node)) return;
  renamed.add(node);
  edits.push(setString(node, text));
}

/** Turns edits of a node's text into edits of its frame. */
function editsOfNode({ isText }: Reading, node: JsonNode, edits: readonly Edit[]): readonly Edit[] {
  if (edits.length === 0 || isText) return edits;
  if (isUtf8(node.bytes.subarray(node.start, node.end))) return editsInString(node, edits);
  // Offsets cannot be trusted in bytes that are not UTF-8.
  return [{ start: node.start + 1, end: node.end - 1, text: escapeString(spliceText(node.text as string, edits)) }];
}

export class Outbox {
  readonly #budget: Budget;
  readonly #limit: number;
  #waiting: Waiting[] = [];
  #first = 0;
  #waitingBytes = 0;
  #ready: Frame[] = [];
  #previous: Reading | undefined;
  #offsets: { last: Field | undefined; key: string; shift(offset: number): number } | undefined;

  constructor(budget: Budget, limit: number) {
    this.#budget = budget;
    this.#limit = limit;
  }

  /** The last JSON frame that the client got. */
  get previous(): JsonNode | undefined {
    if (!this.#previous) return undefined;
    const { frame, followers, root } = this.#previous;
    const { data } = followers.at(-1) ?? frame;
    return root?.bytes === data ? root : readJson(data);
  }

  get length(): number {
    return this.#waiting.length - this.#first;
  }

  add(reading: Reading, marks: readonly Mark[]): void {
    if (this.length === 0 && marks.length <= MARKS_PER_STEP && marks.every(isDecided)) {
      const edits: Edit[] = [];
      for (const mark of marks) this.#apply(mark, reading, edits);
      this.#send(reading, edits);
      this.#budget.giveBack(reading.drawn);
      return;
    }
    const bytes = reading.frame.data.length;
    this.#waitingBytes += bytes;
    if (this.#waitingBytes > this.#limit) throw tooLarge("a call that was held for checking");
    this.#budget.draw(2 * bytes + FRAME_BYTES, "frames that are held back");
    this.#waiting.push({ reading, marks, bytes, awaited: undefined, applied: 0, edits: [] });
  }

  /** Works on the first frame that waits, and returns false if none may go. With `isLast`, one that may not is dropped. */
  next(isLast = false): boolean {
    const waiting = this.#waiting[this.#first];
    if (!waiting) return false;
    const { reading, marks, applied, awaited, edits } = waiting;
    if (applied === 0 && (!awaited || isDecided(awaited))) waiting.awaited = marks.find((mark) => !isDecided(mark));
    if (waiting.awaited && !isLast) return false;
    if (!waiting.awaited) {
      waiting.applied += MARKS_PER_STEP;
      for (const mark of marks.slice(applied, waiting.applied)) this.#apply(mark, reading, edits);
      if (waiting.applied < marks.length) return true;
      this.#send(reading, edits);
    }
    this.#waitingBytes -= waiting.bytes;
    this.#budget.giveBack(2 * waiting.bytes + FRAME_BYTES + reading.drawn);
    if (2 * ++this.#first >= this.#waiting.length) [this.#waiting, this.#first] = [this.#waiting.slice(this.#first), 0];
    return true;
  }

  /** The frames that are ready for the client. */
  take(): Frame[] {
    const ready = this.#ready;
    this.#ready = [];
    return ready;
  }

  /** Sends the frames that these marks add, where there is no frame for them to go with. */
  sendBefore(marks: readonly Mark[]): void {
    for (const mark of marks) this.#apply(mark, undefined, []);
  }

  #send(reading: Reading, edits: readonly Edit[]): void {
    const { frame, root, isText } = reading;
    if (root && !isText) this.#previous = reading;
    this.#ready.push(edits.length === 0 ? frame : withData(frame, splice(frame.data, edits)));
    for (const follower of reading.followers) this.#ready.push(follower);
  }

  /** A text may have thousands of citations, and is measured once for them all. */
  #offsetsIn(fields: readonly Field[], unit: "character" | "byte"): (offset: number) => number {
    const last = fields.at(-1);
    const key = `${unit} ${fields.length} ${last?.edits.length}`;
    if (!this.#offsets || this.#offsets.last !== last || this.#offsets.key !== key)
      this.#offsets = { last, key, shift: offsetsIn(fields, unit) };
    return this.#offsets.shift;
  }

  #apply(mark: Mark, reading: Reading | undefined, edits: Edit[]): void {
    let more: readonly Edit[] = NO_EDITS;
    switch (mark.type) {
      case "delta": {
        const { field, node, start } = mark;
        const own = field.rewriter.rewrite(node.text as string, start, field.edits, field.decided);
        more = editsOfNode(reading as Reading, node, own);
        break;
      }
      case "whole": {
        const { field, node } = mark;
        const own = field.editsUpTo(mark.end);
        if (!field.isObject) more = editsOfNode(reading as Reading, node, own);
        else if (own.length > 0) more = [{ start: node.start, end: node.end, text: spliceText(field.text, own) }];
        break;
      }
      case "call": {
        const { call, head, client } = mark;
        if (!call.stopped) call.canBeRenamed = false;
        rename(edits, head?.name, call.stopped?.name ?? client?.name);
        rename(edits, head?.group, client?.group);
        break;
      }
      case "tail": {
        const { rewriter, edits: all, decided, makeDelta, sample } = mark.field;
        const tail = rewriter.flush(all, decided);
        if (tail && makeDelta && sample) this.#ready.push(makeDelta(tail, sample, this.previous ?? sample));
        break;
      }
      case "offset": {
        const { start, end, source } = mark.node;
        const moved = this.#offsetsIn(mark.fields, mark.unit)(Number(source));
        if (Number.isInteger(moved) && moved !== Number(source)) more = [{ start, end, text: String(moved) }];
        break;
      }
      case "rename":
        rename(edits, mark.node, mark.text);
        break;
      case "text": {
        const { before = [], edits: own = [] } = mark.addText(mark.added, this.previous);
        this.#ready.push(...before);
        more = own;
      }
    }
    for (const edit of more) edits.push(edit);
  }
}
