// Small things that the readers of several dialects share.
import { type Frame, newFrame } from "../wire/framing/frame.js";
import { appendTo, type Edit } from "../wire/json/edits.js";
import type { JsonNode } from "../wire/json/node.js";
import { escapeString } from "../wire/json/string.js";
import type { AddText, Events, ReplyEvent, Tokens } from "./reply.js";

export const jsonFrame = (name: string | undefined, data: unknown): Frame => newFrame(name, JSON.stringify(data));

const USAGE_MEMBERS: Record<keyof Tokens, string[]> = {
  input: ["input_tokens", "prompt_tokens", "promptTokenCount", "inputTokens", "total_input_tokens"],
  output: ["output_tokens", "completion_tokens", "candidatesTokenCount", "outputTokens", "total_output_tokens"],
  cached: [
    "cache_read_input_tokens",
    "cachedContentTokenCount",
    "cacheReadInputTokens",
    "total_cached_tokens",
    "cached_tokens",
  ],
};
const USAGE = new Map(
  (["input", "output", "cached"] as const).flatMap((kind) => USAGE_MEMBERS[kind].map((member) => [member, kind])),
);

export function usage(node: JsonNode | undefined): ReplyEvent | undefined {
  if (node?.kind !== "object") return undefined;
  const tokens: Tokens = { input: undefined, output: undefined, cached: undefined };
  for (const holder of [node, node.get("input_tokens_details") ?? node.get("prompt_tokens_details")])
    for (const { key } of holder?.children ?? []) {
      const kind = USAGE.get(key);
      if (kind) tokens[kind] = holder?.numberOf(key) || tokens[kind];
    }
  return { type: "usage", tokens };
}

/** `node` is the provider's list of the reasoning that it withheld from the model. */
export const transformations = (node: JsonNode | undefined): ReplyEvent | undefined =>
  node?.source.includes("prefix") ? { type: "prefixChanged" } : undefined;

/** Whether the body of an error is Claude's refusal of a past that has changed, which every API relays. */
export const refusesChangedPast = (body: Buffer): boolean => body.includes("bound to a different conversation");

/** The offsets of a citation, which count into these fields. */
export function* offsets(
  part: string,
  fields: readonly string[],
  citation: JsonNode | undefined,
  unit: "character" | "byte",
): Events {
  for (const node of citation?.children ?? [])
    if (node.kind === "scalar" && /^(?:(?:start|end)(?:_i|I)ndex|index)$/.test(node.key))
      yield { type: "offset", part, fields, node, unit };
}

/** For a client that joins all the text of a reply. */
export const onItsOwnLine = ({ text, followsProse }: Parameters<AddText>[0]): string =>
  followsProse ? `\n\n${text}` : text;

export const appendElement = (list: JsonNode | undefined, element: unknown): Edit[] =>
  list?.kind === "array" ? [appendTo(list, JSON.stringify(element))] : [];

/** Adds text to a message whose `content` is a string, a list of blocks or nothing. */
export function appendContent(message: JsonNode, text: string): Edit[] {
  const content = message.get("content");
  if (!content) return [appendTo(message, `"content":${JSON.stringify(text)}`)];
  if (content.kind === "array") return appendElement(content, { type: "text", text });
  if (content.kind === "string") return [{ start: content.end - 1, end: content.end - 1, text: escapeString(text) }];
  return [{ start: content.start, end: content.end, text: JSON.stringify(text) }];
}

/** The blocks of a list that have this type. */
export const ofType = (blocks: readonly JsonNode[], type: string): JsonNode[] =>
  blocks.filter((block) => block.textOf("type") === type);

/** This member of each block that has it. */
export const membersOf = (blocks: readonly JsonNode[], key: string): JsonNode[] =>
  blocks.flatMap((block) => block.get(key) ?? []);
