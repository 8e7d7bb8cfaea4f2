// Streams as a provider writes them and a client reads them. Nothing here uses the gateway's own framing.
import { crc32 } from "node:zlib";

/** `data` is sent as JSON, unless it is a string. */
export interface WireEvent {
  name?: string;
  data;
}

export interface Wire {
  type: string;
  encode(event: WireEvent): Buffer;
  decode(bytes: Buffer): WireEvent[];
}

export const sse: Wire = {
  type: "text/event-stream",
  encode: ({ name, data }) =>
    Buffer.from(`${name ? `event: ${name}\n` : ""}data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`),
  decode: (bytes) =>
    bytes
      .toString()
      .split(/\r?\n\r?\n/)
      .flatMap((block) => {
        const lines = block.split(/\r?\n/);
        const field = (name) =>
          lines.filter((line) => line.startsWith(`${name}: `)).map((line) => line.slice(name.length + 2));
        const data = field("data").join("\n");
        return data ? [{ name: field("event")[0], data: data === "[DONE]" ? data : JSON.parse(data) }] : [];
      }),
};

const uint32 = (value: number) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
const withChecksum = (...parts: Buffer[]) => Buffer.concat([...parts, uint32(crc32(Buffer.concat(parts)))]);

export const eventStream: Wire = {
  type: "application/vnd.amazon.eventstream",
  encode({ name = "", data }) {
    const kind = name.endsWith("Exception") ? "exception" : "event";
    const header = (key, value) =>
      Buffer.from([key.length, ...Buffer.from(key), 7, 0, value.length, ...Buffer.from(value)]);
    const headers = Buffer.concat([header(":message-type", kind), header(`:${kind}-type`, name)]);
    const payload = Buffer.from(JSON.stringify(data));
    const prelude = withChecksum(uint32(16 + headers.length + payload.length), uint32(headers.length));
    return withChecksum(prelude, headers, payload);
  },
  decode(bytes) {
    const events: WireEvent[] = [];
    for (let at = 0; at < bytes.length; at += bytes.readUInt32BE(at)) {
      const frame = bytes.subarray(at, at + bytes.readUInt32BE(at));
      if (!withChecksum(withChecksum(frame.subarray(0, 8)), frame.subarray(12, -4)).equals(frame))
        throw new Error("a frame's checksum is wrong");
      const payloadAt = 12 + frame.readUInt32BE(4);
      const name = /:(?:event|exception)-type...([a-zA-Z]+)/s.exec(frame.toString("latin1", 12, payloadAt))?.[1];
      events.push({ name, data: JSON.parse(frame.toString("utf8", payloadAt, frame.length - 4)) });
    }
    return events;
  },
};

/** InvokeModel: each of the model's own events travels in base64. */
export const invokeStream: Wire = {
  type: eventStream.type,
  encode: ({ data }) =>
    eventStream.encode({
      name: "chunk",
      data: { bytes: Buffer.from(JSON.stringify(data)).toString("base64"), p: "abc" },
    }),
  decode: (bytes) =>
    eventStream
      .decode(bytes)
      .map((event) =>
        event.name === "chunk" ? { data: JSON.parse(Buffer.from(event.data.bytes, "base64").toString()) } : event,
      ),
};

export type Cut = (text: string) => string[];

/** Cuts a text into pieces of these sizes, in turn. */
export const cutEvery =
  (...sizes: number[]): Cut =>
  (text) => {
    const characters = [...text];
    const pieces: string[] = [];
    while (characters.length > 0) pieces.push(characters.splice(0, sizes[pieces.length % sizes.length]).join(""));
    return pieces;
  };

export function chunksOf(bytes: Buffer, sizes: number[]): Buffer[] {
  const chunks: Buffer[] = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length)
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]));
  return chunks;
}
