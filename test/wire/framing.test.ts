import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { EventStreamFraming } from "../../src/wire/framing/event-stream.js";
import { newFrame, withData } from "../../src/wire/framing/frame.js";
import { JsonSequenceFraming } from "../../src/wire/framing/json-sequence.js";
import { SseFraming } from "../../src/wire/framing/sse.js";
import { chunksOf, eventStream, invokeStream } from "../support/wire.js";

const LIMIT = 1 << 16;

function relay(framing, chunks: Buffer[], change = (frame) => [frame]) {
  const frames = chunks.flatMap((chunk) => framing.push(chunk));
  const { frames: last, cut, trailer = Buffer.alloc(0) } = framing.end();
  frames.push(...last);
  return {
    cut,
    data: frames.map(({ data }) => data.toString()).filter(Boolean),
    bytes: Buffer.concat([...frames.flatMap(change).map((frame) => framing.encode(frame)), trailer]),
  };
}

const sseOf = (eol: string, lines: (source: string) => string[]) => (values) =>
  Buffer.from(values.map((value) => [...lines(JSON.stringify(value)), eol].join(eol)).join(""));
const framesOf = (wire) => (values) => Buffer.concat(values.map((data) => wire.encode({ name: "event", data })));
const sources = (values) => values.map((value) => JSON.stringify(value));

describe.each([
  ["SSE", SseFraming, sseOf("\n", (source) => ["event: a", `data: ${source}`])],
  ["SSE with CRLF", SseFraming, sseOf("\r\n", (source) => [`data: ${source}`])],
  ["SSE with CR", SseFraming, sseOf("\r", (source) => [`data: ${source}`])],
  ["SSE with comments and ids", SseFraming, sseOf("\n", (source) => [": wait", "", `data:${source}`, "id: 7"])],
  ["an event stream", EventStreamFraming, framesOf(eventStream)],
  ["an InvokeModel stream", EventStreamFraming, framesOf(invokeStream)],
  ["a JSON array", JsonSequenceFraming, (values) => Buffer.from(`[${sources(values).join(",\r\n")}\n]`), true],
  ["JSON Lines", JsonSequenceFraming, (values) => Buffer.from(`${sources(values).join("\n")}\n`), false],
])("%s", (name, Framing, write, isArray) => {
  const framing = () => new Framing(LIMIT, isArray);

  test("frames do not depend on the chunks, untouched bytes stay, and an edit changes only the payload", () => {
    const text = fc.string({ unit: fc.constantFrom(...'a"\\{}[],\né😀', "data: ") });
    const values = fc.array(fc.record({ text, inner: fc.record({ text }) }), { minLength: 1, maxLength: 5 });
    const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
    const edit = (frame) => [frame.data.length > 0 ? withData(frame, Buffer.from('{"new":1}')) : frame];
    const property = fc.property(values, sizes, (values, sizes) => {
      const bytes = write(values);
      const relayed = relay(framing(), chunksOf(bytes, sizes));
      expect({ ...relayed, bytes: relayed.bytes.equals(bytes) }).toEqual({
        cut: false,
        data: sources(values),
        bytes: true,
      });
      expect(relay(framing(), chunksOf(bytes, sizes), edit).bytes.equals(write(values.map(() => ({ new: 1 }))))).toBe(
        true,
      );
    });
    fc.assert(property, { seed: 6, numRuns: 150 });
  });

  test("a frame can be added before the first", () => {
    const add = (frame) => (frame.data.length > 0 ? [newFrame("event", '{"n":0}'), frame] : [frame]);
    const { bytes } = relay(framing(), [write([{ n: 1 }])], add);
    expect(relay(framing(), [bytes]).data).toEqual(['{"n":0}', '{"n":1}']);
  });

  test("a frame past the limit is an error", () => {
    const bytes = write([{ text: "a".repeat(3 * LIMIT) }]);
    for (const size of [1000, bytes.length])
      expect(() => relay(framing(), chunksOf(bytes, [size]))).toThrow("eventBytes");
  });

  // JSON Lines are relayed whatever their last line holds.
  if (name !== "JSON Lines")
    test("a stream that stops inside a frame is cut", () => {
      const bytes = write([{ n: 1 }, { text: "a".repeat(40) }]);
      expect(relay(framing(), [bytes.subarray(0, -20)])).toMatchObject({ cut: true, data: ['{"n":1}'] });
    });
});

test("SSE data over several lines is one payload", () => {
  const bytes = Buffer.from('data: {"a":\ndata: 1}\n\n');
  const relayed = relay(new SseFraming(LIMIT), [bytes], (frame) => [withData(frame, Buffer.from(frame.data))]);
  expect(relayed).toEqual({ cut: false, data: ['{"a":\n1}'], bytes });
});

test("an SSE stream may start with a byte order mark", () => {
  const bytes = Buffer.from("\ufeffdata: {}\n\n");
  expect(relay(new SseFraming(LIMIT), [bytes])).toEqual({ cut: false, data: ["{}"], bytes });
});

test("any damaged byte of an event stream frame is noticed", () => {
  const frame = eventStream.encode({ name: "event", data: { n: 1 } });
  for (let at = 0; at < frame.length; at++) {
    const damaged = Buffer.from(frame);
    damaged[at] ^= 1;
    expect(() => relay(new EventStreamFraming(LIMIT), [damaged])).toThrow("damaged");
  }
});
