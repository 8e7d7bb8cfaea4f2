// Finds every string of a request, through nested JSON and base64 text, and pairs it with its pin or marks it as new.
// Afterwards it turns the edits of those decoded texts back into edits of the request's bytes.

import type { Passage } from "../../core/hider.js";
import { type Digests, listed, markedKey, type PinList, type PinLookup, pack, textKey } from "../../core/pins.js";
import { MAX_NESTED_LEVELS } from "../../core/reply-pins.js";
import { isStructural } from "../../core/structural.js";
import type { Detector } from "../../detect/types.js";
import { SLICE, type Steps } from "../../steps.js";
import { type Edit, inBytes, inText, shifted, spliceText } from "../../wire/json/edits.js";
import { LongText, type Text } from "../../wire/json/long-text.js";
import { holdsJson } from "../../wire/json/nesting.js";
import type { JsonNode } from "../../wire/json/node.js";
import { JsonError } from "../../wire/json/reader.js";
import { escapeString, StringCursor } from "../../wire/json/string.js";
import { type Document, mayHoldText, readAsText, readPaced } from "./documents.js";

const NODES_PER_STEP = 1024;

const MAX_REPEATED = 24;
const NO_EDITS: readonly Edit[] = [];
const MEDIA_HEAD = /^(data:[^,]{0,200};base64,)?([\w+/\s-]*)[=\s]*$/;
/** Members whose text a plugin may edit. */
const PROSE_MEMBERS = /^(?:text|content|output|system|instructions|system_instruction|input|prompt)$/;

/** Where a text stands, for the record. */
export interface Origin {
  label: string;
  root: JsonNode | undefined;
  turn: number;
  fromModel: boolean;
  /** False for a body that is no part of a conversation. */
  isPinned: boolean;
}

/** A text with no pin. Whoever decides what to hide in it sets `edits`. */
export interface NewText extends Passage {
  origin: Origin;
  /** The outermost string that holds it. */
  node: JsonNode | undefined;
  isProse: boolean;
  edits: readonly Edit[];
}

/** A string that may need edits. */
export interface Slot {
  node: JsonNode;
  source: { edits: readonly Edit[] } | { key: string | undefined; bytes: Buffer; inner: Slot[] };
  /** For text in base64: what stands before the digits, and the text. */
  encoded?: { prefix: string; text: string; encode: (text: string) => Buffer; length: number };
}

/** What else is known of a string. */
interface Setting {
  /** The string that it was read from, if it is nested. */
  outer?: JsonNode;
  digest?: string;
  encoded?: Slot["encoded"];
  /** The member that holds it. */
  name?: string;
}

export function* decode(node: JsonNode): Steps<Text> {
  if (node.end - node.start <= SLICE) return node.text as string;
  const text = new LongText();
  for (const cursor = new StringCursor(node.bytes, node.start, node.end); !cursor.done; yield)
    text.add(cursor.take(SLICE));
  return text;
}

/** `editsInString`, with pauses. */
export function* encodeEdits(node: JsonNode, edits: readonly Edit[], into: Edit[]): Steps<void> {
  const cursor = new StringCursor(node.bytes, node.start, node.end);
  for (const edit of edits) {
    for (; edit.start - cursor.position > SLICE && !cursor.done; yield) cursor.seek(cursor.position + SLICE);
    if (
      into.push({ start: cursor.seek(edit.start), end: cursor.seek(edit.end), text: escapeString(edit.text) }) %
        NODES_PER_STEP ===
      0
    )
      yield;
  }
}

/** The members and elements that lead from the origin's root to a text. */
export function placeOf({ origin, node }: NewText): string {
  let place = origin.label || (origin.root?.key ?? "");
  for (let at = origin.root; node && at && at.children.length > 0; ) {
    const index = at.children.findIndex(({ end }) => end > node.start);
    const next: JsonNode | undefined = at.children[index];
    place += at.kind === "array" ? `[${index}]` : `${place && "."}${next?.key}`;
    at = next && next.start <= node.start ? next : undefined;
  }
  return place || "body";
}

export class Texts {
  readonly #detector: Detector;
  readonly #digests: Digests;
  readonly lookup: PinLookup;
  readonly #byKey = new Map<string, NewText>();
  readonly #nested: PinList = [];
  /** Short texts repeat from turn to turn: names, keys, stock phrases. Each is digested and scanned once. */
  readonly #repeats = new Map<string, { digest: string; source?: NewText }>();
  readonly #plain: { start: number; text: NewText }[] = [];
  readonly fresh: NewText[] = [];
  pinned = 0;

  constructor(detector: Detector, digests: Digests, lookup: PinLookup) {
    this.#detector = detector;
    this.#digests = digests;
    this.lookup = lookup;
  }

  /** `outer` is the string that `root` was read from, if it is nested. */
  *collect(root: JsonNode, origin: Origin, level = 0, outer?: JsonNode): Steps<Slot[]> {
    const slots: Slot[] = [];
    const stack = [root];
    const owners = [""];
    for (let visited = 1, node = stack.pop(); node; node = stack.pop()) {
      const owner = owners.pop();
      if (visited++ % NODES_PER_STEP === 0) yield;
      if (node.keyStart >= 0 && !isStructural(node.key)) this.#add(slots, node.keyNode(), node.key, origin, { outer });
      if (node.tag === "sealed" || node.tag === "credential") continue;
      for (let i = node.children.length - 1; i >= 0; i--) {
        stack.push(node.children[i] as JsonNode);
        owners.push(node.key);
      }
      if (node.kind !== "string") continue;
      if (node.tag === "media" && (yield* this.#addMedia(slots, node, origin))) continue;

      const isLong = node.end - node.start > SLICE;
      const text = isLong ? yield* decode(node) : (node.text as string);
      if (!isLong && isStructural(text.slice(0))) continue;
      const digest = isLong && origin.isPinned ? yield* this.#digests.ofLong(text) : undefined;
      if (level < MAX_NESTED_LEVELS && holdsJson(node.key, owner) && /^\s*[{[]/.test(text.slice(0)))
        if (yield* this.#addNested(slots, node, text.slice(0), origin, level, outer ?? node)) continue;
      // An element goes by the name of its list.
      this.#add(slots, node, text, origin, { outer, digest, name: node.keyStart < 0 ? owner : node.key });
    }
    return slots;
  }

  /** A span of the body that is not JSON. */
  addPlain(body: Buffer, { start, end }: Document, origin: Origin): void {
    const text: NewText = {
      text: body.toString("utf8", start, end),
      member: undefined,
      fromModel: false,
      findings: undefined,
      origin,
      node: undefined,
      isProse: false,
      edits: NO_EDITS,
    };
    this.fresh.push(text);
    this.#plain.push({ start, text });
  }

  plainEdits(): Edit[] {
    return this.#plain.flatMap(({ start, text }) => shifted(inBytes(text.text.slice(0), text.edits), start));
  }

  /** Whether `compose` has anything to do. */
  changes(slots: readonly Slot[]): boolean {
    return slots.some(({ source }) => !("edits" in source) || source.edits.length > 0);
  }

  /** The edits of the bytes that the slots were read from, in order. */
  *compose(slots: readonly Slot[]): Steps<Edit[]> {
    const composed: Edit[] = [];
    for (const { node, source, encoded } of slots) {
      let edits: readonly Edit[];
      if ("edits" in source) edits = source.edits;
      else {
        edits = inText(source.bytes, yield* this.compose(source.inner));
        if (source.key) this.#nested.push(listed(source.key, [pack(edits)]));
      }
      if (edits.length === 0) continue;
      if (encoded)
        edits = [
          {
            start: encoded.prefix.length,
            end: encoded.length,
            text: encoded.encode(spliceText(encoded.text, edits)).toString("base64"),
          },
        ];
      yield* encodeEdits(node, edits, composed);
    }
    return composed;
  }

  /** The pins of the new texts, after `compose`. */
  pins(): PinList | undefined {
    const pins = [...this.#nested];
    for (const [key, { edits }] of this.#byKey) pins.push(listed(key, [pack(edits)]));
    return pins.length > 0 ? pins : undefined;
  }

  #recall(key: string, sentKey: string, origin: Origin): Edit[] | undefined {
    const edits = (origin.fromModel ? this.lookup.wrote(key) : undefined) ?? this.lookup.sent(sentKey);
    if (edits) this.pinned++;
    return edits;
  }

  #add(slots: Slot[], node: JsonNode, text: Text, origin: Origin, { outer, digest, encoded, name }: Setting): void {
    const member = name && this.#detector.marks(name) ? name : undefined;
    const repeat =
      origin.isPinned && !member && text.length <= MAX_REPEATED ? this.#repeatOf(text.slice(0)) : undefined;
    let sentKey: string | undefined;
    if (origin.isPinned) {
      const key = textKey(origin.turn, digest ?? repeat?.digest ?? this.#digests.of(text.slice(0)));
      sentKey = member ? markedKey(key) : key;
      const edits = this.#recall(key, sentKey, origin);
      // Equal texts share a pin, so they must share their edits too.
      const source = edits ? { edits } : this.#byKey.get(sentKey);
      if (source) {
        if (edits?.length !== 0) slots.push({ node, source, encoded });
        return;
      }
    }
    const isProse = !outer && !encoded && !origin.fromModel && (node.tag === "prose" || PROSE_MEMBERS.test(node.key));
    let source = repeat?.source;
    if (source?.fromModel !== origin.fromModel || source.isProse !== isProse) {
      source = {
        text,
        member,
        fromModel: origin.fromModel,
        findings: undefined,
        origin,
        node: outer ?? node,
        isProse,
        edits: NO_EDITS,
      };
      this.fresh.push(source);
      if (repeat) repeat.source = source;
    }
    if (sentKey) this.#byKey.set(sentKey, source);
    slots.push({ node, source, encoded });
  }

  #repeatOf(text: string): { digest: string; source?: NewText } {
    let repeat = this.#repeats.get(text);
    if (!repeat) {
      repeat = { digest: this.#digests.of(text), source: undefined };
      this.#repeats.set(text, repeat);
    }
    return repeat;
  }

  /** Returns false if the text is not JSON after all. */
  *#addNested(
    slots: Slot[],
    node: JsonNode,
    text: string,
    origin: Origin,
    level: number,
    outer: JsonNode,
  ): Steps<boolean> {
    const key = origin.isPinned ? textKey(origin.turn, yield* this.#digests.ofLong(text)) : undefined;
    const edits = key ? this.#recall(key, key, origin) : undefined;
    if (edits) {
      if (edits.length > 0) slots.push({ node, source: { edits } });
      return true;
    }
    const bytes = Buffer.from(text);
    let root: JsonNode;
    try {
      root = yield* readPaced(bytes, 0, bytes.length);
    } catch (error) {
      if (error instanceof JsonError && error.reason === "syntax") return false;
      throw error;
    }
    slots.push({ node, source: { key, bytes, inner: yield* this.collect(root, origin, level + 1, outer) } });
    return true;
  }

  /** Returns false if the string is not base64, such as a link to an image. */
  *#addMedia(slots: Slot[], node: JsonNode, origin: Origin): Steps<boolean> {
    const [, prefix = "", digits] =
      MEDIA_HEAD.exec(new StringCursor(node.bytes, node.start, node.end).take(1024)) ?? [];
    if (digits === undefined) return false;
    if (!mayHoldText(Buffer.from(digits, "base64"))) return true;
    const whole = yield* decode(node);
    const { text, encode } = readAsText(Buffer.from(whole.slice(prefix.length), "base64"));
    this.#add(slots, node, text, origin, { encoded: { prefix, text, encode, length: whole.length } });
    return true;
  }
}
