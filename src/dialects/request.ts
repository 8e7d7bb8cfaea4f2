// What the way up must know about one API's requests, and small things that several APIs share. A format only says where
// things are. What is done about them is decided in core/.
import type { NameRule } from "../tools/names/names.js";
import { appendTo, type Edit } from "../wire/json/edits.js";
import type { JsonNode } from "../wire/json/node.js";
import type { Paths } from "../wire/json/paths.js";
import { escapeString } from "../wire/json/string.js";

/** What stands at a place in a request. Every string without a role, and most with one, is scanned. */
export type Role =
  /** Goes up unread: signed or encrypted reasoning, and ids. */
  | "sealed"
  /** Meant for the provider. It goes up unread, and is left out of the record. */
  | "credential"
  /** Base64, or a `data:` URL. Scanned if it turns out to hold text. */
  | "media"
  /** What a user or the model said. */
  | "prose"
  | "model"
  /** The name of a tool: where it is offered, offered under a name that must stay, mentioned, called, answered. */
  | "definition"
  | "fixed"
  | "reference"
  | "call"
  | "result"
  /** An object that offers `tools` under its own `name`. */
  | "namespace"
  /** A tool of the provider's that brings functions which the request does not list. */
  | "toolset";

export interface RequestFormat {
  nameRule: NameRule;
  /** The request proper, if it comes in a wrapper. */
  unwrap?(root: JsonNode): JsonNode | undefined;
  /** The member that holds the history. */
  history?: string;
  /** Roles outside the history, and in one entry of it. */
  body: Paths<Role>;
  entry: Paths<Role>;
  /** `entry` is `history[index]`. Of the entries before it, only those that came with it are sure to have been read. */
  speaker(entry: JsonNode, history?: readonly JsonNode[], index?: number): "user" | "model" | "other";
  /** Whether later requests may name this request's reply instead of sending the history. */
  isStateful?(body: JsonNode): boolean;
  /** The id of the reply that this request continues from. */
  continues?(body: JsonNode): string | undefined;
  /** Its first group is the id of the reply that a request without a body asks for. */
  replyInPath?: RegExp;
  /** Its first group is the model's name. */
  modelInPath?: RegExp;
  /** Adds a sentence to the system text. */
  notice?(body: JsonNode, sentence: string): Edit | undefined;

  /** Clients keep each streamed chunk of a reply as an entry of its own. */
  splitsReplies?: boolean;
  /** Whether `tools/mend` can work on its requests and replies. */
  isMendable?: boolean;
}

export const wordNames = (maxLength: number): NameRule => ({ first: /[\w-]/, rest: /[\w-]/, maxLength });

export const speakerByRole: RequestFormat["speaker"] = (entry) => {
  const role = entry.textOf("role");
  return role === "assistant" || role === "model" ? "model" : role === "user" ? "user" : "other";
};

/** A tool that the model calls from code is named in that code, so it keeps its name. */
export function definitionUnlessCalledFromCode(tool: JsonNode): "fixed" | "definition" {
  return tool.list("allowed_callers").some((caller) => caller.text !== "direct") ? "fixed" : "definition";
}

/** Adds a sentence to text that is a string or a list of blocks; the same text results either way. */
export function appendSentence(content: JsonNode, sentence: string, asBlock: unknown): Edit {
  const last =
    content.kind === "string"
      ? content
      : content.children.findLast((block) => block.get("text")?.kind === "string")?.get("text");
  if (last) return { start: last.end - 1, end: last.end - 1, text: escapeString(`\n\n${sentence}`) };
  if (content.kind === "array") return appendTo(content, JSON.stringify(asBlock));
  return { start: content.start, end: content.end, text: JSON.stringify(sentence) };
}

export const addMember = (object: JsonNode, key: string, value: unknown): Edit =>
  appendTo(object, `"${key}":${JSON.stringify(value)}`);

export const noticeIn =
  (member: string): NonNullable<RequestFormat["notice"]> =>
  (body, sentence) => {
    const system = body.get(member);
    return system
      ? appendSentence(system, sentence, { type: "text", text: sentence })
      : addMember(body, member, sentence);
  };
