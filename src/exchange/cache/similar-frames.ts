// A shortcut around reading frames. The deltas of a stream are alike but for their text, and comparing a frame with the
// last one costs a fraction of reading it. It gives the events that reading would give, or nothing.
import { DIGITS, PREFIX } from "../../core/placeholder.js";
import type { Delta, ReplyEvent } from "../../dialects/reply.js";
import type { Frame } from "../../wire/framing/frame.js";
import { JsonNode } from "../../wire/json/node.js";
import { skipText } from "../../wire/json/reader.js";
import type { Reading } from "../down/reading.js";
import type { Turn } from "../turn.js";

/** Members that change with every frame and mean nothing to a dialect. */
const FILLERS = ["sequence_number", "obfuscation", "created"];
/** A longer word could be a placeholder. */
const MAX_FILLER = PREFIX.length + DIGITS;
const QUOTE = 0x22;
const SPACE = 0x20;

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

class Pattern {
  readonly #model: Buffer;
  readonly #subject: JsonNode;
  readonly #holes: JsonNode[];

  /** `subject` may become any string. Each of `fillers` may become another whole number, or another short word. */
  constructor(subject: JsonNode, fillers: readonly JsonNode[]) {
    this.#model = subject.bytes;
    this.#subject = subject;
    this.#holes = [subject, ...fillers].sort((a, b) => a.start - b.start);
  }

  /** The string that stands in the subject's place, if `bytes` is alike. */
  match(bytes: Buffer): JsonNode | undefined {
    const model = this.#model;
    let found: JsonNode | undefined;
    let from = 0;
    let at = 0;
    for (const hole of this.#holes) {
      if (at + hole.start - from > bytes.length) return undefined;
      while (from < hole.start) if (model[from++] !== bytes[at++]) return undefined;
      const isSubject = hole === this.#subject;
      const end = isSubject ? stringEnd(bytes, at) : fillerEnd(bytes, at, hole.kind === "string");
      if (end < 0) return undefined;
      if (isSubject) found = new JsonNode(bytes, "string", at, end);
      from = hole.end;
      at = end;
    }
    return this.#endsAlike(bytes, from, at) ? found : undefined;
  }

  /** Anthropic pads with spaces between the closing braces. */
  #endsAlike(bytes: Buffer, modelFrom: number, bytesFrom: number): boolean {
    const model = this.#model;
    let [from, at] = [modelFrom, bytesFrom];
    while (from < model.length && at < bytes.length && model[from] === bytes[at]) {
      from++;
      at++;
    }
    const rest = (text: Buffer, start: number): number => {
      let braces = 0;
      for (let i = start; i < text.length; i++) {
        if (text[i] === 0x7d) braces++;
        else if (text[i] !== SPACE) return Number.NaN;
      }
      return braces;
    };
    // What is left of the model has no quote, so the two parted outside any string.
    return (from === model.length && at === bytes.length) || rest(model, from) === rest(bytes, at);
  }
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

  match(frame: Frame): Reading | undefined {
    const last = this.#last;
    const node = last && last.reading.frame.name === frame.name ? last.pattern.match(frame.data) : undefined;
    if (!last || !node) return undefined;
    const { part, field, form, makeDelta } = last.delta;
    return {
      frame,
      root: last.reading.root,
      isText: false,
      events: [{ type: "delta", part, field, node, form, makeDelta }],
    };
  }
}
