// Streams of bare JSON values: the elements of one array (Gemini without `alt=sse`), or JSON Lines.
import type { Frame } from "./frame.js";
import { Backlog, type Framing, type Leftover } from "./framing.js";

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const CR = 0x0d;
const LF = 0x0a;

const objectIn = (raw: Buffer): [number, number] => [raw.indexOf(OPEN_OBJECT), raw.lastIndexOf(CLOSE_OBJECT) + 1];
const isBlank = (bytes: Buffer): boolean => bytes.every((byte) => byte <= 0x20);
/** A file may begin like JSON Lines and go on as anything. */
const TEXT = "text";
const textFrame = (data: Buffer): Frame => ({ name: TEXT, data, raw: data, edited: false });

/** A frame is one object, with the brackets, commas and white space before it, and in JSON Lines the end of its line. */
export class JsonSequenceFraming implements Framing {
  readonly #backlog: Backlog;
  readonly #isArray: boolean;
  #depth = 0;
  #inString = false;
  #escaped = false;
  #started = false;
  #endsLine = true;
  #wasOurs = false;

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
        // A client that reads lines would otherwise get each one only with the next.
        if (!this.#isArray && chunk[at + 1] === CR) at++;
        if (!this.#isArray && chunk[at + 1] === LF) at++;
        const raw = this.#backlog.take(chunk.subarray(from, at + 1));
        const lead = raw.subarray(0, raw.indexOf(OPEN_OBJECT));
        const own = this.#isArray || isBlank(lead) ? raw : raw.subarray(lead.length);
        if (own !== raw) frames.push(textFrame(lead));
        frames.push({ name: undefined, data: own.subarray(...objectIn(own)), raw: own, edited: false });
        from = at + 1;
      }
    }
    this.#backlog.add(chunk.subarray(from));
    return frames;
  }

  end(): Leftover {
    const trailer = this.#backlog.take();
    if (!this.#isArray && !isBlank(trailer)) return { frames: [textFrame(trailer)], cut: false };
    const cut = this.#isArray && (this.#depth > 0 || !trailer.includes("]"));
    return cut ? { frames: [], cut } : { frames: [], cut, trailer };
  }

  encode({ name, data, raw, edited }: Frame): Buffer {
    if (name === TEXT) return data;
    if (!this.#isArray) return this.#line(data, raw, edited);
    const isFirst = !this.#started;
    this.#started = true;
    // A frame may have been added before the first one, or the first one dropped.
    const lead = raw?.toString("latin1", 0, raw.indexOf(OPEN_OBJECT)) ?? ",";
    return Buffer.concat([Buffer.from(lead.replace(/[[,]/, isFirst ? "[" : ","), "latin1"), data]);
  }

  #line(data: Buffer, raw: Buffer | undefined, edited: boolean): Buffer {
    let line: Buffer;
    if (!raw) line = Buffer.from(`${this.#endsLine ? "" : "\n"}${data.toString()}\n`);
    else {
      const [start, end] = objectIn(raw);
      line = edited ? Buffer.concat([raw.subarray(0, start), data, raw.subarray(end)]) : raw;
      // A line of ours has ended the one before it already.
      if (this.#wasOurs) line = line.subarray(start);
    }
    this.#wasOurs = !raw;
    this.#endsLine = line.at(-1) === LF;
    return line;
  }
}
