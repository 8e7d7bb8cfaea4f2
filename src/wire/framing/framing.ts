// Cuts a byte stream into frames and writes them back. The frames never depend on where chunks were cut.
import { CoatcheckError } from "../../errors.js";
import type { Frame } from "./frame.js";

export interface Leftover {
  /** Frames that only the end of the stream completed. */
  frames: Frame[];
  /** The stream stopped inside a frame, which is dropped. */
  cut: boolean;
  /** Bytes that must come after everything else. */
  trailer?: Buffer;
}

export interface Framing {
  push(chunk: Buffer): Frame[];
  end(): Leftover;
  encode(frame: Frame): Buffer;
}

export const NO_BYTES: Buffer = Buffer.alloc(0);

export function tooLarge(what: string): CoatcheckError {
  return new CoatcheckError(
    "provider",
    `${what} is larger than limits.eventBytes. Ask for less at once, or raise that limit.`,
  );
}

/** The start of a frame whose end has not arrived. Chunks are joined once, so a long frame costs linear time. */
export class Backlog {
  readonly #limit: number;
  #chunks: Buffer[] = [];
  size = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  add(chunk: Buffer): void {
    if (chunk.length === 0) return;
    this.size += chunk.length;
    if (this.size > this.#limit) throw tooLarge("one event of the reply");
    this.#chunks.push(chunk);
  }

  /** Everything held, followed by `last`. */
  take(last: Buffer = NO_BYTES): Buffer {
    if (this.size === 0 && last.length <= this.#limit) return last;
    this.add(last);
    const whole = this.#chunks.length === 1 ? (this.#chunks[0] as Buffer) : Buffer.concat(this.#chunks, this.size);
    this.#chunks = [];
    this.size = 0;
    return whole;
  }
}

/** `Buffer.concat`, with one copy for each run of buffers that already lie side by side, as unchanged frames do. */
export function join(buffers: readonly Buffer[]): Buffer {
  const runs: Buffer[] = [];
  for (let i = 0; i < buffers.length; ) {
    const first = buffers[i++] as Buffer;
    const { buffer, byteOffset } = first;
    let { length } = first;
    for (let next = buffers[i]; next?.byteOffset === byteOffset + length && next.buffer === buffer; next = buffers[++i])
      length += next.length;
    runs.push(length === first.length ? first : Buffer.from(buffer, byteOffset, length));
  }
  return runs.length === 1 ? (runs[0] as Buffer) : Buffer.concat(runs);
}

/** Text with no structure. Each chunk is a frame, so here alone the frames depend on the cuts. */
export const CHUNKS: Framing = {
  push: (data) => (data.length > 0 ? [{ name: undefined, data, raw: data, edited: false }] : []),
  end: () => ({ frames: [], cut: false }),
  encode: ({ data, raw }) => (raw ? data : NO_BYTES),
};
