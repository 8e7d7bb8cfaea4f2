// The record of a reply: the provider's own turn, with everything that a client would lose, trim or normalise.
// Records are stored data, so members may be added but never changed.
import { createHash, type Hash } from "node:crypto";
import { STEP_BYTES, type Steps, Work } from "../steps.js";
import type { JsonNode } from "../wire/json/node.js";
import { decoded, sizeOf, tryReadInSteps } from "./json.js";
import type { Call, ModelPart, ModelTurn, Native, TextPart, Turn } from "./request.js";

export type RecordedPart =
  | { kind: "text" | "reasoning"; text: string; native?: Native }
  /** `id` and `name` are the provider's, and `given` is the id that the client got. */
  | { kind: "call"; id: string | undefined; given: string; name: string; input: string; native?: Native };

export interface ProviderTurn {
  /** The upstream, API and model that wrote it. */
  origin: string;
  parts: RecordedPart[];
}

/** Clients trim and join text, so texts are compared without their white space. */
function* inkOf(parts: readonly ModelPart[]): Steps<string> {
  let ink = "";
  for (const part of parts) {
    const text = part.kind === "text" ? decoded(part.text) : "";
    for (let at = 0; at < text.length; at += STEP_BYTES) {
      ink += text.slice(at, at + STEP_BYTES).replace(/\s+/g, "");
      if (ink.length > STEP_BYTES || at > 0) yield;
    }
  }
  return ink;
}

const callsOf = (parts: readonly ModelPart[]): Call[] => parts.filter((part) => part.kind === "call");

/** Whether the client's copy of a reply would differ from the provider's. */
export const isWorthKeeping = (parts: readonly RecordedPart[]): boolean =>
  parts.length > 1 || parts.some((part) => part.kind !== "text" || part.native || part.text !== part.text.trim());

/** Whether the client has kept the reply just as it got it, which most do. */
export function isUnchanged({ parts: recorded }: ProviderTurn, { parts }: ModelTurn): boolean {
  let count = 0;
  for (const own of recorded) {
    if (own.kind === "reasoning") continue;
    const part = parts[count++];
    const isSame =
      own.kind === "call"
        ? part?.kind === "call" && part.id === own.given
        : part?.kind === "text" && decoded(part.text) === own.text;
    if (!isSame) return false;
  }
  return count === parts.length;
}

/**
 * Where the recorded reply starts among a turn's parts, or undefined if the client has changed its text or its calls.
 * What comes before that is left over from a reply that broke off.
 */
export function* startOf({ parts: recorded }: ProviderTurn, { parts }: ModelTurn): Steps<number | undefined> {
  const ink = yield* inkOf(recorded);
  const given = recorded.flatMap((part) => (part.kind === "call" ? [part.given] : []));
  let [start, inkLeft] = [parts.length, ink.length];
  for (; start > 0; start--) {
    const part = parts[start - 1] as ModelPart;
    const text = yield* inkOf([part]);
    if (inkLeft === 0 && given.length === 0 && (text !== "" || part.kind === "call")) break;
    if (part.kind === "call") {
      const id = given.pop();
      if (id === undefined || (part.id ?? id) !== id) return undefined;
    } else if (!ink.endsWith(text, inkLeft)) return undefined;
    inkLeft -= text.length;
  }
  return inkLeft === 0 && given.length === 0 ? start : undefined;
}

/** A text longer than this is told by its size alone. */
const MAX_TELLING_BYTES = 1 << 20;

function telling(part: TextPart): TextPart {
  const size = sizeOf(part.text);
  return size > MAX_TELLING_BYTES ? { kind: "text", text: String(size) } : part;
}

/** Feeds a value to a digest in a form that does not depend on how a client writes it out again. */
function* digestValue(root: JsonNode, digest: Hash): Steps<void> {
  const waiting = [root];
  for (let node = waiting.pop(); node; node = waiting.pop()) {
    const { key, kind, children } = node;
    // The reader keeps no nodes for the numbers in a list, so a list of nothing else is taken as it is written.
    const plain = kind === "array" && children.length === 0 ? node.source.replace(/\s+/g, "") : children.length;
    const value = kind === "scalar" ? JSON.parse(node.source) : (node.text ?? plain);
    digest.update(JSON.stringify([node === root ? "" : key, kind, value]));
    for (const child of kind === "object" ? children.toSorted((a, b) => (a.key < b.key ? -1 : 1)) : children)
      waiting.push(child);
    yield;
  }
}

/**
 * Names the replies of a conversation whose client carries no records. A reply is known by its first call's id, or,
 * where the client keeps no ids, by its content and all that the user has said before it.
 */
export class ReplyKeys {
  readonly #said = createHash("sha256");

  /** The key of each of the model's turns. Afterwards `next` names the reply that follows them. */
  *read(turns: readonly Turn[]): Steps<Map<ModelTurn, string>> {
    const keys = new Map<ModelTurn, string>();
    const work = new Work();
    for (const turn of turns) {
      if (turn.role === "model") {
        keys.set(turn, byId(turn.parts) ?? (yield* this.#byContent(turn.parts)));
        this.#said.update("\0");
      } else if (turn.role === "user")
        for (const part of turn.parts) {
          const text = part.kind === "text" ? decoded(telling(part).text).trim() : "";
          if (text) this.#said.update(text);
          if (work.isDue(text.length)) yield;
        }
      if (work.isDue()) yield;
    }
    return keys;
  }

  /** Every key by which the client may come back with this reply. */
  *next(recorded: readonly RecordedPart[]): Steps<string[]> {
    const parts = recorded.map((part) => (part.kind === "call" ? { ...part, id: part.given } : part));
    return [byId(parts), yield* this.#byContent(parts)].filter((key) => key !== undefined);
  }

  *#byContent(parts: readonly ModelPart[]): Steps<string> {
    const digest = this.#said
      .copy()
      .update(`\0${yield* inkOf(parts.filter((part) => part.kind === "text").map(telling))}`);
    for (const { input } of callsOf(parts)) {
      const root = typeof input === "string" ? yield* tryReadInSteps(Buffer.from(input)) : input;
      digest.update("\0");
      if (root) yield* digestValue(root, digest);
    }
    return digest.digest("base64url");
  }
}

function byId(parts: readonly ModelPart[]): string | undefined {
  const id = callsOf(parts)[0]?.id;
  return id && `id:${id}`;
}
