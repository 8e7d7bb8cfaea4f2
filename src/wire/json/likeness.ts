// Recognises a JSON text that is just like one already read, but for the values of a few of its members.
// Comparing costs a fraction of reading, and the events of a stream are mostly alike.
import { JsonNode } from "./node.js";
import { skipText } from "./reader.js";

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
function fillerEnd(bytes: Buffer, start: number, isString: boolean, maxLength: number): number {
  let at = isString ? start + 1 : start;
  for (; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    const isLetter = (byte | 0x20) >= 0x61 && (byte | 0x20) <= 0x7a;
    if (!((byte >= 0x30 && byte <= 0x39) || (isString && isLetter))) break;
  }
  if (!isString) return at > start && (bytes[start] !== 0x30 || at === start + 1) ? at : -1;
  return bytes[start] === QUOTE && bytes[at] === QUOTE && at - start <= maxLength ? at + 1 : -1;
}

export class Likeness {
  readonly #model: Buffer;
  readonly #subject: JsonNode;
  readonly #holes: JsonNode[];
  readonly #maxFiller: number;

  /** `subject` may become any string. Each of `fillers` may become another whole number, or another word under `maxFiller` letters. */
  constructor(subject: JsonNode, fillers: readonly JsonNode[], maxFiller: number) {
    this.#model = subject.bytes;
    this.#subject = subject;
    this.#holes = [subject, ...fillers].sort((a, b) => a.start - b.start);
    this.#maxFiller = maxFiller;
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
      const end = isSubject ? stringEnd(bytes, at) : fillerEnd(bytes, at, hole.kind === "string", this.#maxFiller);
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
