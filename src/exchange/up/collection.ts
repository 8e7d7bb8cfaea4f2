// Goes through the sections and documents of a request that the memo could not supply, and gathers their strings.
import { PREAMBLE } from "../../core/pins.js";
import { STEP_BYTES, type Steps } from "../../steps.js";
import type { Request } from "../turn.js";
import type { Section } from "./outline.js";
import type { Recalled } from "./recall.js";
import { tag } from "./roles.js";
import type { Origin, Slot, Texts } from "./texts.js";

export interface Collected {
  texts: Texts;
  /** The strings that may need edits, by section or document. */
  groups: { slots: Slot[]; section: Section | undefined }[];
}

export function* collect(
  { texts, groups }: Collected,
  { api, documents }: Recalled,
  { body, dialect }: Request,
): Steps<void> {
  let work = 0;
  for (const { section, node, label } of api?.outline.fresh ?? []) {
    const before = texts.pinned;
    const { counted } = texts.lookup;
    const origin = { label, root: node, turn: section.turn, fromModel: section.speaker === "model", isPinned: true };
    const slots = yield* texts.collect(node, origin);
    section.texts = Math.max(texts.pinned - before, slots.length);
    if (texts.lookup.counted > counted) section.revision = undefined;
    if (slots.length > 0) groups.push({ slots, section });
    work += node.end - node.start;
    if (work < STEP_BYTES) continue;
    work = 0;
    yield;
  }
  for (const document of api ? [] : documents) {
    const { root } = document;
    const origin: Origin = { label: "", root, turn: PREAMBLE, fromModel: false, isPinned: false };
    if (root) {
      tag(dialect.body, root);
      groups.push({ slots: yield* texts.collect(root, origin), section: undefined });
    } else texts.addPlain(body, document, origin);
    yield;
  }
}
