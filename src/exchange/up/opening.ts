// What a history's conversation is recognised by: its first user text and its first reply.
import { type Fingerprint, TELLING_LENGTH } from "../../core/conversation.js";
import { callIdOf, idsOf, type RequestFormat } from "../../dialects/request.js";
import type { Steps } from "../../steps.js";
import type { JsonNode } from "../../wire/json/node.js";
import { headOf } from "../../wire/json/string.js";
import type { Body } from "./body.js";
import { type Placed, placesInEntry } from "./places.js";

const ENTRIES_PER_STEP = 256;

/** The first prose that is not blank, if there is any. */
function firstProse(places: readonly Placed[]): string {
  let blank = "";
  for (const { place, node } of places) {
    if (place !== "prose" || node.kind !== "string") continue;
    const text = headOf(node, TELLING_LENGTH);
    if (text.trim()) return text;
    blank ||= text;
  }
  return blank;
}

/** Reads a history up to the end of its first reply. */
export class Opening {
  readonly #format: RequestFormat;
  #read = 0;
  isComplete = false;
  userText: string | undefined;
  reply: Fingerprint | undefined;

  constructor(format: RequestFormat) {
    this.#format = format;
  }

  /** May be called again as the list grows. Returns false if it paused, and has more of the list to read. */
  read(entries: readonly JsonNode[]): boolean {
    const stop = Math.min(entries.length, this.#read + ENTRIES_PER_STEP);
    for (; !this.isComplete && this.#read < stop; this.#read++) {
      const entry = entries[this.#read] as JsonNode;
      const speaker = this.#format.speaker(entry, entries, this.#read);
      if (speaker === "model") this.#addToReply(entry);
      else if (this.reply) this.isComplete = true;
      else if (speaker === "user") this.userText ??= firstProse(placesInEntry(this.#format, entry));
    }
    return this.isComplete || this.#read === entries.length;
  }

  #addToReply(entry: JsonNode): void {
    const places = placesInEntry(this.#format, entry);
    const call = places.find(({ place, node }) => place === "call" && node.kind === "string");
    const { callId, itemId } = idsOf(entry);
    this.reply ??= {};
    const { reply } = this;
    const text = reply.text ?? "";
    const goesOn = this.#format.splitsReplies && !reply.callName && text.length < TELLING_LENGTH;
    if (goesOn || (text.length < TELLING_LENGTH && text.trim() === "")) reply.text = text + firstProse(places);
    reply.callId ||= (call && callIdOf(call.owner, call.outer)) ?? callId;
    reply.callName ??= call?.node.text;
    reply.itemId ??= itemId;
  }
}

export function* openingOf(format: RequestFormat, body: Body): Steps<Opening> {
  const opening = new Opening(format);
  while (body.kind === "history" && !opening.read(body.entries)) yield;
  return opening;
}
