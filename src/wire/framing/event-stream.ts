// AWS event stream frames: lengths, prelude checksum, headers, payload, frame checksum.
import { crc32 } from "node:zlib";
import { CoatcheckError } from "../../errors.js";
import { setString, splice } from "../json/edits.js";
import { tryReadJson } from "../json/reader.js";
import type { Frame } from "./frame.js";
import { Backlog, type Framing, type Leftover, tooLarge } from "./framing.js";

const PRELUDE = 12;
const CHECKSUM = 4;
const STRING_TYPE = 7;
/** Bytes in a header's value, by its type; -1 where a length comes first. */
const VALUE_BYTES = [0, 0, 1, 2, 4, 8, -1, -1, 8, 16];

const damaged = (): CoatcheckError =>
  new CoatcheckError("provider", "the provider's event stream is damaged. Try again.");
const payloadStart = (raw: Buffer): number => PRELUDE + raw.readUInt32BE(4);
const payloadOf = (raw: Buffer): Buffer => raw.subarray(payloadStart(raw), -CHECKSUM);

/** An event's type, or an exception's, which always ends in "Exception". */
function nameOf(raw: Buffer): string | undefined {
  const end = payloadStart(raw);
  for (let at = PRELUDE; at < end; ) {
    const typeAt = at + 1 + (raw[at] as number);
    const header = raw.toString("latin1", at + 1, typeAt);
    const fixed = VALUE_BYTES[raw[typeAt] as number];
    if (fixed === undefined || typeAt >= end) throw damaged();
    at = fixed < 0 ? typeAt + 3 + raw.readUInt16BE(typeAt + 1) : typeAt + 1 + fixed;
    if (header === ":event-type") return raw.toString("latin1", typeAt + 3, at);
    if (header === ":exception-type" || header === ":error-code") return "exception";
  }
  return undefined;
}

function headersFor(name: string): Buffer {
  const kind = name.endsWith("Exception") ? "exception" : "event";
  const headers = { [`:${kind}-type`]: name, ":content-type": "application/json", ":message-type": kind };
  const parts = Object.entries(headers).flatMap(([key, value]) => [
    Buffer.of(key.length),
    Buffer.from(key),
    Buffer.of(STRING_TYPE, 0, value.length),
    Buffer.from(value),
  ]);
  return Buffer.concat(parts);
}

function assemble(headers: Buffer, payload: Buffer): Buffer {
  const frame = Buffer.concat([Buffer.alloc(PRELUDE), headers, payload, Buffer.alloc(CHECKSUM)]);
  frame.writeUInt32BE(frame.length, 0);
  frame.writeUInt32BE(headers.length, 4);
  frame.writeUInt32BE(crc32(frame.subarray(0, 8)), 8);
  frame.writeUInt32BE(crc32(frame.subarray(0, -CHECKSUM)), frame.length - CHECKSUM);
  return frame;
}

export class EventStreamFraming implements Framing {
  readonly #limit: number;
  readonly #backlog: Backlog;
  /** InvokeModel: each `chunk` event carries one of the model's own events in base64. Frames then show that event. */
  #wrapped = false;
  #needed = PRELUDE;

  constructor(limit: number) {
    this.#limit = limit;
    this.#backlog = new Backlog(limit * 2);
  }

  push(chunk: Buffer): Frame[] {
    this.#backlog.add(chunk);
    if (this.#backlog.size < this.#needed) return [];
    const frames: Frame[] = [];
    let rest = this.#backlog.take();
    this.#needed = PRELUDE;
    while (rest.length >= PRELUDE) {
      const length = rest.readUInt32BE(0);
      if (rest.readUInt32BE(8) !== crc32(rest.subarray(0, 8)) || payloadStart(rest) + CHECKSUM > length)
        throw damaged();
      if (length > this.#limit) throw tooLarge("one event of the reply");
      if (length > rest.length) {
        this.#needed = length;
        break;
      }
      frames.push(this.#frameOf(rest.subarray(0, length)));
      rest = rest.subarray(length);
    }
    this.#backlog.add(rest);
    return frames;
  }

  end(): Leftover {
    return { frames: [], cut: this.#backlog.size > 0 };
  }

  encode({ name = "", data, raw, edited }: Frame): Buffer {
    if (raw && !edited) return raw;
    if (raw) {
      const inner = name === "chunk" ? tryReadJson(payloadOf(raw))?.get("bytes") : undefined;
      const payload = inner ? splice(inner.bytes, [setString(inner, data.toString("base64"))]) : data;
      return assemble(raw.subarray(PRELUDE, payloadStart(raw)), payload);
    }
    if (!this.#wrapped || name.endsWith("Exception")) return assemble(headersFor(name), data);
    return assemble(headersFor("chunk"), Buffer.from(JSON.stringify({ bytes: data.toString("base64") })));
  }

  #frameOf(raw: Buffer): Frame {
    if (raw.readUInt32BE(raw.length - CHECKSUM) !== crc32(raw.subarray(0, -CHECKSUM))) throw damaged();
    const name = nameOf(raw);
    const inner = name === "chunk" ? tryReadJson(payloadOf(raw))?.textOf("bytes") : undefined;
    this.#wrapped ||= inner !== undefined;
    return { name, data: inner === undefined ? payloadOf(raw) : Buffer.from(inner, "base64"), raw, edited: false };
  }
}
