// A shortcut around reading frames. The deltas of a stream are alike but for their text, and comparing a frame with the
// last one costs a fraction of reading it. It gives the events that reading would give, or nothing.
import { DIGITS, PREFIX } from "../../core/placeholder.js";
import type { Delta, ReplyEvent } from "../../dialects/reply.js";
import type { Frame } from "../../wire/framing/frame.js";
import { JsonNode } from "../../wire/json/node.js";
import { skipText } from "../../wire/json/reader.js";
import { decodeString } from "../../wire/json/string.js";
import { NO_FRAMES, type Reading } from "../down/reading.js";
import type { Turn } from "../turn.js";

/** Members that change with every frame and mean nothing to a dialect. */
const FILLERS = ["sequence_number", "obfuscation", "created"];
/** A longer word could be a placeholder. */
const MAX_FILLER = PREFIX.length + DIGITS;
const QUOTE = 0x22;
const SPACE = 0x20;
const BACKSLASH = 0x5c;
const LETTER_U = 0x75;
const FIRST_LETTER = PREFIX.charCodeAt(0);
/** Where the texts of a run of frames are joined. It is decoded at once, and so can be shared. */
const JOINED = Buffer.alloc(4096);

function stringEnd(bytes: Buffer, start: number): number {
  try {
    const quote = bytes[start] === QUOTE ? skipText(bytes, start + 1, bytes.length) : bytes.length;
    return quote < bytes.length ? quote + 1 : -1;
  } catch {
    return -1;
  }
}

/** Where a counter or a short word of padding ends. Neither can hold anything that needs reading. */
function fillerEnd(bytes: Buffer, start: number, isString: boolean): number {
  let at = isString ? start + 1 : start;
  for (; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    const isLetter = (byte | 0x20) >= 0x61 && (byte | 0x20) <= 0x7a;
    if (!((byte >= 0x30 && byte <= 0x39) || (isString && isLetter))) break;
  }
  if (!isString) return at > start && (bytes[start] !== 0x30 || at === start + 1) ? at : -1;
  return bytes[start] === QUOTE && bytes[at] === QUOTE && at - start <= MAX_FILLER ? at + 1 : -1;
}

/** For spans this short, a loop is faster than a call to `Buffer.compare`. */
function isSame(a: Uint8Array, aStart: number, b: Uint8Array, bStart: number, length: number): boolean {
  let difference = 0;
  for (let i = 0; i < length; i++) difference |= (a[aStart + i] as number) ^ (b[bStart + i] as number);
  return difference === 0;
}

/** How many closing braces there are from `start` on, if there is nothing else but spaces. */
function bracesIn(bytes: Buffer, start: number): number {
  let braces = 0;
  for (let i = start; i < bytes.length; i++) {
    if (bytes[i] === 0x7d) braces++;
    else if (bytes[i] !== SPACE) return Number.NaN;
  }
  return braces;
}

class Pattern {
  readonly #model: Buffer;
  readonly #subject: JsonNode;
  readonly #holes: JsonNode[];
  start = 0;
  end = 0;

  /** `subject` may become any string. Each of `fillers` may become another whole number, or another short word. */
  constructor(subject: JsonNode, fillers: readonly JsonNode[]) {
    this.#model = subject.bytes;
    this.#subject = subject;
    this.#holes = [subject, ...fillers].sort((a, b) => a.start - b.start);
  }

  /** Whether `bytes` is alike. If so, `start` and `end` say where its own subject stands. */
  matches(bytes: Buffer): boolean {
    const model = this.#model;
    let from = 0;
    let at = 0;
    for (const hole of this.#holes) {
      if (at + hole.start - from > bytes.length) return false;
      if (!isSame(model, from, bytes, at, hole.start - from)) return false;
      at += hole.start - from;
      const isSubject = hole === this.#subject;
      const end = isSubject ? stringEnd(bytes, at) : fillerEnd(bytes, at, hole.kind === "string");
      if (end < 0) return false;
      if (isSubject) {
        this.start = at;
        this.end = end;
      }
      from = hole.end;
      at = end;
    }
    return this.#endsAlike(bytes, from, at);
  }

  /** Anthropic pads with spaces between the closing braces. */
  #endsAlike(bytes: Buffer, modelFrom: number, bytesFrom: number): boolean {
    const model = this.#model;
    let [from, at] = [modelFrom, bytesFrom];
    while (from < model.length && at < bytes.length && model[from] === bytes[at]) {
      from++;
      at++;
    }
    // What is left of the model has no quote, so the two parted outside any string.
    return (from === model.length && at === bytes.length) || bracesIn(model, from) === bracesIn(bytes, at);
  }
}

/** Copies the inside of a string to JOINED. Gives -1 if it does not fit, or could have a placeholder's first letter. */
function copyPlain(bytes: Buffer, start: number, end: number, to: number): number {
  if (to + end - start >= JOINED.length) return -1;
  for (let at = start; at < end; at++) {
    const byte = bytes[at] as number;
    if (byte === FIRST_LETTER || (byte === BACKSLASH && bytes[at + 1] === LETTER_U)) return -1;
    JOINED[to + at - start] = byte;
  }
  return end - start;
}

export class SimilarFrames {
  /** The last frame that was read, if it said nothing but one piece of a text. */
  #last: { pattern: Pattern; reading: Reading; delta: Delta } | undefined;

  note(reading: Reading, { clientModel }: Pick<Turn, "clientModel">): Reading {
    const saysNothing = (event: ReplyEvent): boolean =>
      event.type === "model" ? !clientModel : event.type === "delta" && event.node.text === "" && event.form !== "json";
    const [delta, other] = reading.events.filter((event) => !saysNothing(event));
    const { root } = reading;
    this.#last = undefined;
    if (root && !other && delta?.type === "delta" && delta.form !== "unknown" && delta.form !== "echo") {
      const fillers = root.children.filter(
        ({ key, kind }) => FILLERS.includes(key) && (kind === "string" || kind === "scalar"),
      );
      this.#last = { pattern: new Pattern(delta.node, fillers), reading, delta };
    }
    return reading;
  }

  /**
   * Reads `frames[at]`, if it is like the last one. With `isQuiet`, nothing of that text is held back, so the frames
   * from here that have no start of a placeholder will not change, and are read as one.
   */
  match(frames: readonly Frame[], at: number, isQuiet: boolean): Reading | undefined {
    const last = this.#last;
    const frame = frames[at] as Frame;
    if (!last || !this.#isAlike(frame)) return undefined;
    const { part, field, form, makeDelta } = last.delta;
    const run = isQuiet && (form === "prose" || form === "kept") ? this.#plainRun(frames, at) : undefined;
    const node = run?.node ?? new JsonNode(frame.data, "string", last.pattern.start, last.pattern.end);
    const events: Delta[] = [{ type: "delta", part, field, node, form, makeDelta }];
    return { frame, followers: run?.followers ?? NO_FRAMES, root: last.reading.root, drawn: 0, isText: false, events };
  }

  #isAlike({ name, data }: Frame): boolean {
    return this.#last?.reading.frame.name === name && this.#last?.pattern.matches(data) === true;
  }

  /** The first frame has just been matched. Gives one string with the text of them all. */
  #plainRun(frames: readonly Frame[], first: number): { node: JsonNode; followers: Frame[] } | undefined {
    const pattern = this.#last?.pattern as Pattern;
    let length = 1;
    let next = first;
    do {
      const added = copyPlain((frames[next] as Frame).data, pattern.start + 1, pattern.end - 1, length);
      if (added < 0) break;
      length += added;
    } while (++next < frames.length && this.#isAlike(frames[next] as Frame));
    if (next === first) return undefined;
    JOINED[0] = QUOTE;
    JOINED[length++] = QUOTE;
    const node = new JsonNode(JOINED, "string", 0, length);
    node.decoded = decodeString(JOINED, 0, length);
    return { node, followers: frames.slice(first + 1, next) };
  }
}
