// What a history's conversation is recognised by: its first user text and its first reply.

import { type Gist, TELLING_LENGTH } from "../../core/conversation.js";
import type { Dialect } from "../../dialects/dialect.js";
import type { JsonNode } from "../../wire/json/node.js";
import { StringCursor } from "../../wire/json/string.js";
import { type NameSite, tag } from "./roles.js";

function firstProse(node: JsonNode): string | undefined {
  if (node.kind === "string") {
    if (node.tag !== "prose") return undefined;
    const isShort = node.end - node.start <= TELLING_LENGTH;
    return isShort ? node.text : new StringCursor(node.bytes, node.start, node.end).take(TELLING_LENGTH);
  }
  let blank: string | undefined;
  for (const child of node.children) {
    const text = firstProse(child);
    if (text?.trim()) return text;
    blank ||= text;
  }
  return blank;
}

/** Reads a history up to the end of its first reply. */
export class Opening {
  readonly #dialect: Dialect;
  #read = 0;
  done = false;
  userText: string | undefined;
  gist: Gist | undefined;

  constructor(dialect: Dialect) {
    this.#dialect = dialect;
  }

  /** May be called again as the list grows. */
  read(entries: readonly JsonNode[]): void {
    for (; !this.done && this.#read < entries.length; this.#read++) {
      const entry = entries[this.#read] as JsonNode;
      const speaker = this.#dialect.speaker(entry, entries, this.#read);
      this.done = speaker !== "model" && this.gist !== undefined;
      if (this.done || speaker === "other" || (speaker === "user" && this.userText !== undefined)) continue;
      const call = tag(this.#dialect.entry, entry).find(({ role }) => role === "call");
      if (speaker === "user") this.userText = firstProse(entry) ?? "";
      else this.#addToGist(entry, call);
    }
  }

  #addToGist(entry: JsonNode, call: NameSite | undefined): void {
    this.gist ??= {};
    const { gist } = this;
    const text = gist.text ?? "";
    const goesOn = this.#dialect.splitsReplies && !gist.callName && text.length < TELLING_LENGTH;
    if (goesOn || text.trim() === "") gist.text = text + (firstProse(entry) ?? "");
    gist.callId ||= call?.id ?? entry.textOf("call_id");
    gist.callName ??= call?.name;
    gist.itemId ??= entry.textOf("id");
  }
}
