// Streams of bare JSON values: the elements of one array (Gemini without `alt=sse`), or JSON Lines.
import type { Frame } from "./frame.js";
import { Backlog, type Framing, type Leftover } from "./framing.js";

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** A frame is one object, with the brackets, commas and white space before it. */
export class JsonSequenceFraming implements Framing {
  readonly #backlog: Backlog;
  readonly #isArray: boolean;
  #depth = 0;
  #inString = false;
  #escaped = false;
  #started = false;

  constructor(limit: number, isArray: boolean) {
    this.#backlog = new Backlog(limit);
    this.#isArray = isArray;
  }

  push(chunk: Buffer): Frame[] {
    const frames: Frame[] = [];
    let from = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (this.#escaped) this.#escaped = false;
      else if (byte === QUOTE && this.#depth > 0) this.#inString = !this.#inString;
      else if (this.#inString) this.#escaped = byte === BACKSLASH;
      else if (byte === OPEN_OBJECT) this.#depth++;
      else if (byte === CLOSE_OBJECT && this.#depth > 0 && --this.#depth === 0) {
        const raw = this.#backlog.take(chunk.subarray(from, at + 1));
        frames.push({ name: undefined, data: raw.subarray(raw.indexOf(OPEN_OBJECT)), raw, edited: false });
        from = at + 1;
      }
    }
    this.#backlog.add(chunk.subarray(from));
    return frames;
  }

  end(): Leftover {
    const trailer = this.#backlog.take();
    const cut = this.#isArray && (this.#depth > 0 || !trailer.includes("]"));
    return cut ? { frames: [], cut } : { frames: [], cut, trailer };
  }

  encode({ data, raw, edited }: Frame): Buffer {
    const isFirst = !this.#started;
    this.#started = true;
    if (!this.#isArray) {
      if (raw && !edited) return raw;
      return Buffer.concat([raw?.subarray(0, raw.indexOf(OPEN_OBJECT)) ?? Buffer.from("\n"), data]);
    }
    // A frame may have been added before the first one, or the first one dropped.
    const lead = raw?.toString("latin1", 0, raw.indexOf(OPEN_OBJECT)) ?? ",";
    return Buffer.concat([Buffer.from(lead.replace(/[[,]/, isFirst ? "[" : ","), "latin1"), data]);
  }
}
