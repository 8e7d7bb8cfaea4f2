// Server-sent events. Comments, ids, padding and line endings stay as they came.
import { tryReadJson } from "../json/reader.js";
import type { Frame } from "./frame.js";
import { Backlog, type Framing, type Leftover, NO_BYTES } from "./framing.js";

const LF = 0x0a;
const CR = 0x0d;
const MIN_SEARCHED = 64;
const BOM = Buffer.from("\ufeff");
const DATA = Buffer.from("data:");

function lineEnd(bytes: Buffer, from: number): number {
  let at = from;
  for (; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte <= CR && (byte === LF || byte === CR)) break;
  }
  return at;
}

/** Where the value starts, if the line at `from` is this field; else -1. */
function valueStart(bytes: Buffer, from: number, field: Buffer): number {
  for (let i = 0; i < field.length; i++) if (bytes[from + i] !== field[i]) return -1;
  return from + field.length + (bytes[from + field.length] === 0x20 ? 1 : 0);
}

/** The spans of an event's data lines, as start, end, start, end… */
function dataSpans(raw: Buffer): number[] {
  const spans: number[] = [];
  for (let at = raw[0] === BOM[0] && raw.subarray(0, BOM.length).equals(BOM) ? BOM.length : 0; at < raw.length; at++) {
    const start = valueStart(raw, at, DATA);
    at = lineEnd(raw, at);
    if (start >= 0) spans.push(start, at);
  }
  return spans;
}

function frameOf(raw: Buffer): Frame {
  const spans = dataSpans(raw);
  let data = spans.length > 0 ? raw.subarray(spans[0], spans[1]) : NO_BYTES;
  if (spans.length > 2) {
    const lines = [data];
    for (let i = 2; i < spans.length; i += 2) lines.push(Buffer.of(LF), raw.subarray(spans[i], spans[i + 1]));
    data = Buffer.concat(lines);
  }
  return { name: undefined, data, raw, edited: false };
}

/**
 * Nearly all events end in two LFs and have one data line, their last. Native searches find those much faster than
 * a loop over bytes. Returns where it had to stop.
 */
function plainFrames(chunk: Buffer, from: number, frames: Frame[]): number {
  if (chunk.length - from < MIN_SEARCHED || chunk.includes(CR, from)) return from;
  const text = chunk.toString("latin1");
  for (let start = from; ; ) {
    const line = text.startsWith("event:", start) ? text.indexOf("\n", start) + 1 : start;
    const end = text.indexOf("\n", line);
    if (line < start || end < 0 || text.charCodeAt(end + 1) !== LF || !text.startsWith("data: ", line)) return start;
    frames.push({
      name: undefined,
      data: chunk.subarray(line + 6, end),
      raw: chunk.subarray(start, end + 2),
      edited: false,
    });
    start = end + 2;
  }
}

export class SseFraming implements Framing {
  readonly #limit: number;
  readonly #backlog: Backlog;
  #lineIsEmpty = true;
  #afterCr = false;
  /** The stream ends its lines with CRLF, so a CR is not yet the end of one. */
  #crlf = false;
  #blankLineAtCr = false;
  #unterminated: Buffer | undefined;
  #owesBlankLine = false;

  constructor(limit: number) {
    this.#limit = limit;
    this.#backlog = new Backlog(limit);
  }

  push(chunk: Buffer): Frame[] {
    const frames: Frame[] = [];
    const isSmall = chunk.length <= this.#limit;
    const isAtStart = isSmall && this.#backlog.size === 0 && !this.#afterCr;
    let from = isAtStart ? plainFrames(chunk, 0, frames) : 0;
    const cut = (end: number): void => {
      frames.push(frameOf(this.#backlog.take(chunk.subarray(from, end))));
      from = end;
    };
    for (let at = from; at < chunk.length; at++) {
      const byte = chunk[at];
      const completesCrlf = this.#afterCr && byte === LF;
      if (this.#afterCr) this.#crlf = completesCrlf;
      if (this.#blankLineAtCr) cut(completesCrlf ? at + 1 : at);
      this.#blankLineAtCr = false;
      this.#afterCr = byte === CR;
      if (completesCrlf) continue;
      if (byte !== LF && byte !== CR) {
        this.#lineIsEmpty = false;
        at = lineEnd(chunk, at) - 1;
      } else if (!this.#lineIsEmpty) this.#lineIsEmpty = true;
      else if (byte === CR && this.#crlf) this.#blankLineAtCr = true;
      else {
        cut(at + 1);
        if (isSmall && byte === LF && frames.length === 1) from = plainFrames(chunk, from, frames);
        at = from - 1;
      }
    }
    this.#backlog.add(chunk.subarray(from));
    return frames;
  }

  end(): Leftover {
    const raw = this.#backlog.take();
    const last = frameOf(raw);
    // Gemini reports a late error as bare JSON, with no field name.
    if (last.data.length === 0 && tryReadJson(raw)) return { frames: [{ ...last, data: raw }], cut: false };
    if (last.data.length === 0) return { frames: [], cut: false, trailer: raw };
    if (!tryReadJson(last.data) && last.data.toString() !== "[DONE]") return { frames: [], cut: true };
    this.#unterminated = raw;
    return { frames: [last], cut: false };
  }

  encode(frame: Frame): Buffer {
    const bytes = frame.edited ? this.#rebuild(frame) : (frame.raw as Buffer);
    if (!this.#unterminated) return bytes;
    const owed = this.#owesBlankLine;
    this.#owesBlankLine = frame.raw === this.#unterminated;
    return owed ? Buffer.concat([Buffer.from("\n\n"), bytes]) : bytes;
  }

  #rebuild({ name, data, raw }: Frame): Buffer {
    const eol = this.#crlf ? "\r\n" : "\n";
    const lines = data.includes(LF) ? Buffer.from(data.toString().replaceAll("\n", `${eol}data: `)) : data;
    if (!raw) return Buffer.from(`${name ? `event: ${name}${eol}` : ""}data: ${lines.toString()}${eol}${eol}`);
    const spans = dataSpans(raw);
    return spans.length === 0 ? data : Buffer.concat([raw.subarray(0, spans[0]), lines, raw.subarray(spans.at(-1))]);
  }
}
