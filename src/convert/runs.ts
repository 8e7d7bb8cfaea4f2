// A fast model's deltas arrive many at once, and are alike but for their text. Such a run is read as one delta.
import { type Frame, withData } from "../wire/framing/frame.js";
import type { JsonNode } from "../wire/json/node.js";
import type { ReplyEvent } from "./reply.js";

/** A run is joined without a pause. */
const MAX_RUN_BYTES = 1 << 16;
/** The inside of a JSON string. Reading the joined frame checks the rest. */
const INSIDE = /^(?:[^"\\]|\\[^u]|\\u[^"\\]{4})*$/;

const stringsIn = (node: JsonNode): JsonNode[] => (node.kind === "string" ? [node] : node.children.flatMap(stringsIn));

/** A delta's name, and its bytes on both sides of its text, each byte as one character. */
export interface Mould {
  name: string | undefined;
  before: string;
  after: string;
}

/** Undefined unless the frame said nothing but one unsigned text, which only one of its strings holds. */
export function mouldOf({ name, data }: Frame, root: JsonNode, events: readonly ReplyEvent[]): Mould | undefined {
  const [event, other] = events;
  if (other || (event?.type !== "text" && event?.type !== "reasoning") || !event.text) return undefined;
  if (event.native?.signature || data.length > MAX_RUN_BYTES) return undefined;
  const [node, twin] = stringsIn(root).filter(({ text }) => text === event.text);
  if (!node || twin) return undefined;
  return { name, before: data.toString("latin1", 0, node.start + 1), after: data.toString("latin1", node.end - 1) };
}

/** The frames from `from` on that fit the mould, as one, and how many they are. At least the first is taken. */
export function joinRun(frames: readonly Frame[], from: number, { name, before, after }: Mould): [Frame, number] {
  let [joined, next] = ["", from];
  for (let frame = frames[next]; frame && frame.name === name; frame = frames[++next]) {
    if (joined.length + frame.data.length > MAX_RUN_BYTES) break;
    const source = frame.data.toString("latin1");
    const text = source.slice(before.length, -after.length);
    if (source !== before + text + after || !INSIDE.test(text)) break;
    joined += text;
  }
  const first = frames[from] as Frame;
  return next > from + 1 ? [withData(first, Buffer.from(before + joined + after, "latin1")), next - from] : [first, 1];
}
