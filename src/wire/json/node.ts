// A JSON value as a span of the bytes that it was read from. Text is decoded only when asked for.
import { decodeString } from "./string.js";

/** A `scalar` is a number, true, false or null. */
export type JsonKind = "object" | "array" | "string" | "scalar";

const NO_CHILDREN: JsonNode[] = [];

/** A larger object gets an index, or a lookup for each of its members would take quadratic time. */
const MAX_SEARCHED = 64;
const indexes = new WeakMap<JsonNode, { members: Map<string, JsonNode>; count: number }>();

function membersOf(object: JsonNode): Map<string, JsonNode> {
  const index = indexes.get(object) ?? { members: new Map(), count: 0 };
  indexes.set(object, index);
  for (const member of object.children.slice(index.count)) index.members.set(member.key, member);
  index.count = object.children.length;
  return index.members;
}

// The fields are only declared: real ones cost every node a call before its constructor.
export class JsonNode {
  declare readonly bytes: Buffer;
  declare readonly kind: JsonKind;
  /** The span includes quotes and brackets. */
  declare readonly start: number;
  declare end: number;
  /** Members or elements, in order. Scalars in an array are left out: token lists hold millions. */
  declare readonly children: JsonNode[];
  /** For a member of an object: its decoded name, and the span of that name. */
  declare key: string;
  declare keyStart: number;
  declare keyEnd: number;
  declare decoded: string | undefined;

  constructor(bytes: Buffer, kind: JsonKind, start: number, end: number) {
    this.bytes = bytes;
    this.kind = kind;
    this.start = start;
    this.end = end;
    this.children = kind === "object" || kind === "array" ? [] : NO_CHILDREN;
    this.key = "";
    this.keyStart = -1;
    this.keyEnd = -1;
    this.decoded = undefined;
  }

  /** The member of this name; the last one, as in `JSON.parse`. */
  get(key: string): JsonNode | undefined {
    const { children } = this;
    if (children.length > MAX_SEARCHED) return this.kind === "object" ? membersOf(this).get(key) : undefined;
    for (let i = children.length - 1; i >= 0; i--) if (children[i]?.key === key) return children[i];
    return undefined;
  }

  /** The decoded text, if this is a string. */
  get text(): string | undefined {
    if (this.kind === "string") this.decoded ??= decodeString(this.bytes, this.start, this.end);
    return this.decoded;
  }

  /** The value as it is written. */
  get source(): string {
    return this.bytes.toString("utf8", this.start, this.end);
  }

  /** The decoded text of a member that is a string. */
  textOf(key: string): string | undefined {
    return this.get(key)?.text;
  }

  /** The value of a member that is a number. */
  numberOf(key: string): number | undefined {
    const node = this.get(key);
    if (node?.kind !== "scalar") return undefined;
    const digit = (node.bytes[node.start] as number) - 0x30;
    const value = node.end - node.start === 1 ? digit : Number(node.source);
    return Number.isNaN(value) ? undefined : value;
  }

  /** Whether a member is there and is not null, false or "". */
  has(key: string): boolean {
    const node = this.get(key);
    if (!node) return false;
    if (node.kind === "string") return node.end - node.start > 2;
    const first = node.bytes[node.start];
    return first !== 0x6e && first !== 0x66;
  }

  /** The elements of a member that is an array. */
  list(key: string): readonly JsonNode[] {
    const node = this.get(key);
    return node?.kind === "array" ? node.children : NO_CHILDREN;
  }

  /** This member's name, as a string value of its own. */
  keyNode(): JsonNode {
    return new JsonNode(this.bytes, "string", this.keyStart, this.keyEnd);
  }
}
