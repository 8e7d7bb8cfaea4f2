// Finds every string of a request, through nested JSON and text in base64, and decides which are new. A string with a
// pin goes up as it did before. Any other is handed to the hider, unless its role lets it pass.
import type { Budget } from "../budget.js";
import type { Call, Detector, Span } from "../detect/types.js";
import { SLICE, STEP_BYTES, type Steps, Work } from "../steps.js";
import type { Edit } from "../wire/json/edits.js";
import { decodeInSteps, type Text, utf8InSteps } from "../wire/json/long-text.js";
import { holdsJson } from "../wire/json/nesting.js";
import type { JsonNode } from "../wire/json/node.js";
import { JsonError, readInSteps } from "../wire/json/reader.js";
import { isBase64, readAsText } from "./files.js";
import type { Passage } from "./hider.js";
import { labelOf } from "./labels.js";
import { type Digests, MAX_NESTED_LEVELS, type PinLookup, sentKey, textKey } from "./pins.js";
import { mediaTypeIn, type Role, SCANNED, type Search, treatmentOf } from "./roles.js";
import { isStructural } from "./structural.js";

/** Rough costs, beside the text itself: of a new text, of each place where it stands with its pin, and of an edit. */
const TEXT_BYTES = 400;
const SLOT_BYTES = 160;
const EDIT_BYTES = 200;
/** Names, ids and stock phrases come back all through a request. Up to this length, each is digested and scanned once. */
const MAX_SHORT = 48;
/** A plugin may edit what stands under these names, as well as prose. */
const PROSE_MEMBERS = /^(?:text|content|output|system|instructions|system_instruction|input|prompt)$/;

/** One history entry, one other member of a request, or one document of a body that has no history. */
export interface Part extends Span {
  bytes: Buffer;
  /** None for plain text. */
  root: JsonNode | undefined;
  /** None if it belongs to no conversation, and so has no pins. */
  turn: number | undefined;
  fromModel: boolean;
  /** By the offset at which a value starts: its role, and the call that it answers, if it is a tool's result. */
  roles: ReadonlyMap<number, Role>;
  calls: ReadonlyMap<number, Call>;
}

/** A text with no pin. */
export interface NewText extends Passage {
  calls: Call[] | undefined;
  /** Where it first stands in the body. */
  offset: number;
  isProse: boolean;
}

/** Text in base64: what stands before the digits, and the length of it all. */
export interface Encoded extends ReturnType<typeof readAsText> {
  prefix: string;
  length: number;
}

/** A string that may need edits. `index` is that of its text among the new ones. */
export type Slot =
  | { kind: "pinned"; node: JsonNode; edits: readonly Edit[]; encoded: Encoded | undefined }
  | { kind: "new"; node: JsonNode; index: number; encoded: Encoded | undefined }
  | { kind: "nested"; node: JsonNode; key: string | undefined; bytes: Buffer; inner: Slot[] }
  | { kind: "plain"; bytes: Buffer; start: number; index: number };

/** Something that goes up unscanned although a secret may be seen or heard in it. */
export interface Media {
  type: string;
  offset: number;
}

export interface Found {
  slots: Slot[];
  media: Media[];
  /** How many texts it holds, pinned or new. */
  count: number;
}

/** The members or elements of one value that are still to be visited, and what they inherit from it. */
interface Siblings {
  nodes: readonly JsonNode[];
  next: number;
  key: string;
  call: Call | undefined;
  inModelTurn: boolean;
}

/** A string, and what its place says of it. */
interface Occurrence {
  node: JsonNode;
  text: Text;
  search: Search;
  /** The name of the member or list that holds it. */
  name?: string;
  call?: Call;
  /** The string that it was read from, if it is nested. */
  outer?: JsonNode;
  encoded?: Encoded;
  digest?: string;
}

interface ShortText {
  digest: string | undefined;
  /** Among the new texts, or -1. */
  index: number;
}

export class Texts {
  readonly #detector: Detector;
  readonly #digests: Digests;
  readonly #pins: PinLookup;
  readonly #budget: Budget;
  readonly #work = new Work();
  readonly #shortTexts = new Map<string, ShortText>();
  /** The key of each new pin, and the index of its text. Equal texts in one turn share a pin, and so their edits. */
  readonly keys = new Map<string, number>();
  readonly fresh: NewText[] = [];

  constructor(detector: Detector, digests: Digests, pins: PinLookup, budget: Budget) {
    this.#detector = detector;
    this.#digests = digests;
    this.#pins = pins;
    this.#budget = budget;
  }

  collect(part: Part): Steps<Found> {
    return part.root ? this.#collect(part, part.root, 0, undefined) : this.#collectPlain(part);
  }

  *#collectPlain({ bytes, start, end }: Part): Steps<Found> {
    const text = yield* utf8InSteps(bytes.subarray(start, end), this.#budget);
    const fresh = {
      text,
      fromModel: false,
      search: "rules",
      calls: undefined,
      offset: start,
      isProse: false,
    } as const;
    return { slots: [{ kind: "plain", bytes, start, index: this.fresh.push(fresh) - 1 }], media: [], count: 1 };
  }

  /** `outer` is the string that `root` was read from, at this level of nesting. */
  *#collect(part: Part, root: JsonNode, level: number, outer: JsonNode | undefined): Steps<Found> {
    const found: Found = { slots: [], media: [], count: 0 };
    const open: Siblings[] = [{ nodes: [root], next: 0, key: "", call: undefined, inModelTurn: part.fromModel }];
    for (let list = open.at(-1); list; list = open.at(-1)) {
      const node = list.nodes[list.next++];
      if (!node) {
        open.pop();
        continue;
      }
      if (this.#work.isDue(node.kind === "string" ? node.end - node.start : 0)) yield;
      if (node.keyStart >= 0 && !isStructural(node.key))
        this.#add(found, part, { node: node.keyNode(), text: node.key, search: "rules", outer });

      // JSON inside a string has offsets of its own, and no roles.
      const role = outer ? undefined : part.roles.get(node.start);
      const treatment = role ? treatmentOf(role, node, list.inModelTurn) : SCANNED;
      if (treatment.media) found.media.push({ type: treatment.media, offset: node.start });
      if (treatment.kind === "unread") continue;
      const call = (outer ? undefined : part.calls.get(node.start)) ?? list.call;
      const inModelTurn = list.inModelTurn || role === "model-entry";
      if (node.children.length > 0) open.push({ nodes: node.children, next: 0, key: node.key, call, inModelTurn });
      if (node.kind !== "string") continue;

      const isLong = node.end - node.start > SLICE;
      if (!isLong) this.#budget.draw(node.end - node.start, "text");
      let text = isLong ? yield* decodeInSteps(node, this.#budget) : (node.text as string);
      if (!isLong && isStructural(text.slice(0))) continue;
      const type = role === undefined ? mediaTypeIn(text.slice(0, STEP_BYTES)) : undefined;
      if (type) found.media.push({ type, offset: (outer ?? node).start });
      if (level < MAX_NESTED_LEVELS && holdsJson(node.key, list.key) && /^\s*[{[]/.test(text.slice(0, SLICE)))
        if (yield* this.#addNested(found, part, node, text, level, outer ?? node)) continue;

      const isEncoded = treatment.kind === "base64" && (yield* isBase64(text, treatment.prefix.length));
      if (isEncoded && treatment.media) continue;
      const encoded = isEncoded ? yield* this.#decoded(text, treatment.prefix) : undefined;
      text = encoded?.text ?? text;
      const search = treatment.kind === "text" ? treatment.search : "rules";
      const digest = isLong && part.turn !== undefined ? yield* this.#digests.ofLong(text) : undefined;
      const name = encoded ? undefined : this.#nameOf(node, list);
      this.#add(found, part, { node, text, search, name, call, outer, encoded, digest });
    }
    return found;
  }

  #nameOf(node: JsonNode, { nodes, next, key }: Siblings): string {
    const label = labelOf(nodes, next - 1, key);
    if (label && this.#detector.marks(label)) return label;
    // An element goes by the name of its list.
    return node.keyStart < 0 ? key : node.key;
  }

  #add(found: Found, part: Part, occurrence: Occurrence): void {
    const { node, text, search, name, call, encoded, digest } = occurrence;
    const { turn, fromModel } = part;
    const member = search === "rules" && name && this.#detector.marks(name) ? name : undefined;
    const short = text.length <= MAX_SHORT ? this.#shortText(text.slice(0)) : undefined;
    let key: string | undefined;
    found.count++;
    if (turn !== undefined) {
      const own = digest ?? short?.digest ?? this.#digests.of(text.slice(0));
      if (short) short.digest = own;
      const plainKey = textKey(turn, own);
      key = sentKey(plainKey, search, member !== undefined);
      // An id is hidden by the same test in a call and in its result, whoever wrote it.
      const edits = this.#pins.recall(plainKey, key, fromModel && search === "rules");
      if (edits) {
        this.#addPinned(found, node, edits, encoded);
        return;
      }
    }
    this.#budget.draw(SLOT_BYTES, "texts");
    let index = key === undefined ? undefined : this.keys.get(key);
    if (index === undefined) {
      index = this.#indexOf(part, occurrence, member, short);
      if (key !== undefined) this.keys.set(key, index);
    }
    const fresh = this.fresh[index] as NewText;
    if (call && !fresh.calls) fresh.calls = [call];
    else if (call && fresh.calls?.at(-1) !== call) fresh.calls?.push(call);
    found.slots.push({ kind: "new", node, index, encoded });
  }

  #shortText(text: string): ShortText {
    let short = this.#shortTexts.get(text);
    if (!short) {
      short = { digest: undefined, index: -1 };
      this.#shortTexts.set(text, short);
    }
    return short;
  }

  /** Adds a new text, unless it is a short one that has just been added from a place of the same kind. */
  #indexOf(part: Part, occurrence: Occurrence, member: string | undefined, short: ShortText | undefined): number {
    const { node, text, search, outer, encoded } = occurrence;
    const { fromModel } = part;
    const mayBeProse = !outer && !encoded && !fromModel && search === "rules";
    const isProse = mayBeProse && (part.roles.get(node.start) === "prose" || PROSE_MEMBERS.test(node.key));
    const same = short && short.index >= 0 ? (this.fresh[short.index] as NewText) : undefined;
    if (same?.search === search && same.fromModel === fromModel && same.member === member && same.isProse === isProse)
      return (short as ShortText).index;
    this.#budget.draw(TEXT_BYTES, "texts");
    const offset = (outer ?? node).start;
    const index = this.fresh.push({ text, fromModel, search, member, calls: undefined, offset, isProse }) - 1;
    if (short) short.index = index;
    return index;
  }

  #addPinned(found: Found, node: JsonNode, edits: readonly Edit[], encoded?: Encoded): void {
    if (edits.length === 0) return;
    this.#budget.draw(edits.length * EDIT_BYTES, "secrets");
    found.slots.push({ kind: "pinned", node, edits, encoded });
  }

  /** Returns false if the text is not JSON after all. */
  *#addNested(found: Found, part: Part, node: JsonNode, text: Text, level: number, outer: JsonNode): Steps<boolean> {
    const key = part.turn === undefined ? undefined : textKey(part.turn, yield* this.#digests.ofLong(text));
    const edits = key === undefined ? undefined : this.#pins.recall(key, key, part.fromModel);
    if (edits) {
      found.count++;
      this.#addPinned(found, node, edits);
      return true;
    }
    this.#budget.draw(2 * text.length + TEXT_BYTES, "JSON inside strings");
    const bytes = Buffer.from(text.slice(0));
    let root: JsonNode;
    try {
      root = yield* readInSteps(bytes, 0, bytes.length, this.#budget);
    } catch (error) {
      if (error instanceof JsonError && error.reason === "syntax") return false;
      throw error;
    }
    const { slots: inner, media, count } = yield* this.#collect(part, root, level + 1, outer);
    found.count += count;
    for (const one of media) found.media.push(one);
    found.slots.push({ kind: "nested", node, key, bytes, inner });
    return true;
  }

  *#decoded(whole: Text, prefix: string): Steps<Encoded> {
    this.#budget.draw(3 * whole.length, "text in base64");
    const bytes = Buffer.from(whole.slice(prefix.length), "base64");
    if (whole.length > SLICE) yield;
    return { ...readAsText(bytes), prefix, length: whole.length };
  }
}
