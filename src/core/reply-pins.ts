// Pins what the model wrote, under the text that the client will send back.
import { type Steps, Work } from "../steps.js";
import { type Edit, inBytes, spliceText } from "../wire/json/edits.js";
import { holdsJson } from "../wire/json/nesting.js";
import type { JsonNode } from "../wire/json/node.js";
import { readInSteps } from "../wire/json/reader.js";
import { StringCursor } from "../wire/json/string.js";
import { type Digests, listed, MAX_NESTED_LEVELS, nameKey, type Pin, type PinList, pack, textKey } from "./pins.js";
import { isStructural } from "./structural.js";

export interface Spelling {
  name: string;
  group?: string;
}

/** The document inside a string that holds JSON source, if it is one. */
function* nestedJson(text: string): Steps<JsonNode | undefined> {
  if (!/^\s*[{[]/.test(text)) return undefined;
  const bytes = Buffer.from(text);
  try {
    return yield* readInSteps(bytes, 0, bytes.length);
  } catch {
    return undefined;
  }
}

/** The edits that undo `edits`, in the offsets of their result. */
function inverse(text: string, edits: readonly Edit[]): Edit[] {
  const back: Edit[] = [];
  let shift = 0;
  for (const edit of edits) {
    const start = edit.start + shift;
    shift += edit.text.length - (edit.end - edit.start);
    back.push({ start, end: start + edit.text.length, text: text.slice(edit.start, edit.end) });
  }
  return back;
}

export class ReplyPins {
  readonly #digests: Digests | undefined;
  readonly #turn: number;
  readonly #pins = new Map<string, Pin>();
  readonly #work = new Work();
  #changed = false;

  /** Without `digests`, nothing is pinned. */
  constructor(digests: Digests | undefined, turn: number) {
    this.#digests = digests;
    this.#turn = turn;
  }

  /** `edits` turned what the model wrote into what the client got. Returns the latter. */
  text(wrote: string, edits: readonly Edit[]): string {
    const given = spliceText(wrote, edits);
    this.#pin(given, inverse(wrote, edits));
    return given;
  }

  /** The same for each string in `wrote`, if that is JSON. Clients write their calls out again, in their own way. */
  *strings(wrote: string, edits: readonly Edit[]): Steps<void> {
    if (this.#digests) yield* this.#pinInside(spliceText(wrote, edits), inverse(wrote, edits), 0);
  }

  /** With no `produced` spelling, the call goes back under its wire name. */
  name(id: string, client: Spelling, produced: Spelling | undefined): void {
    if (!this.#digests) return;
    const spellings = produced ? [produced.name, produced.group ?? ""] : [];
    const edits = spellings.map((text) => ({ start: 0, end: 0, text }));
    for (const key of new Set([id, ""]))
      this.#add(nameKey(this.#digests, this.#turn, key, client.name, client.group), edits);
  }

  /** All pins, if any is new since the last call. */
  take(): PinList | undefined {
    if (!this.#changed) return undefined;
    const taken: PinList = [];
    for (const [key, pin] of this.#pins) {
      const first = pin.length > 1 ? JSON.stringify(pin[0]) : undefined;
      taken.push(
        listed(
          key,
          first !== undefined && pin.every((other) => JSON.stringify(other) === first) ? pin.slice(0, 1) : pin,
        ),
      );
    }
    this.#changed = false;
    return taken;
  }

  #pin(given: string, back: readonly Edit[]): void {
    if (this.#digests && (back.length > 0 || !isStructural(given)))
      this.#add(textKey(this.#turn, this.#digests.of(given)), back);
  }

  *#pinInside(given: string, back: readonly Edit[], level: number): Steps<void> {
    const root = level < MAX_NESTED_LEVELS ? yield* nestedJson(given) : undefined;
    if (root) yield* this.#pinLeaves(root, inBytes(given, back).reverse(), level + 1);
  }

  /** `pending` is used up from its end. */
  *#pinLeaves(node: JsonNode, pending: Edit[], level: number): Steps<void> {
    for (const child of node.children) {
      if (child.keyStart >= 0) this.#pinLeaf(child.keyNode(), pending);
      if (child.kind === "string") {
        const back = this.#pinLeaf(child, pending);
        if (holdsJson(child.key, node.key)) yield* this.#pinInside(child.text as string, back, level);
      } else if (child.children.length > 0) yield* this.#pinLeaves(child, pending, level);
      if (this.#work.isDue(child.text?.length)) yield;
    }
  }

  /** Returns the leaf's own edits. */
  #pinLeaf(leaf: JsonNode, pending: Edit[]): Edit[] {
    const cursor = new StringCursor(leaf.bytes, leaf.start, leaf.end);
    const positionOf = (offset: number): number => {
      // A character takes at most six bytes, so no step goes too far.
      while (cursor.offset < offset && !cursor.done)
        cursor.seek(cursor.position + Math.ceil((offset - cursor.offset) / 7));
      return cursor.position;
    };
    const back: Edit[] = [];
    for (let edit = pending.at(-1); edit && edit.start < leaf.end; edit = pending.at(-1)) {
      pending.pop();
      if (edit.start <= leaf.start) continue;
      // Beside a placeholder, the model's text may hold a quote, which is escaped at this level.
      const text = edit.text.includes("\\") ? (JSON.parse(`"${edit.text}"`) as string) : edit.text;
      back.push({ start: positionOf(edit.start), end: positionOf(edit.end), text });
    }
    this.#pin(leaf.text as string, back);
    return back;
  }

  #add(key: string, edits: readonly Edit[]): void {
    const pin = this.#pins.get(key);
    if (pin) pin.push(pack(edits));
    else this.#pins.set(key, [pack(edits)]);
    this.#changed = true;
  }
}
