// Small things that several dialects share.

import type { NameRule } from "../tools/names/names.js";
import { type Frame, newFrame } from "../wire/framing/frame.js";
import { appendTo, type Edit } from "../wire/json/edits.js";
import type { OpenValue } from "../wire/json/nesting.js";
import type { JsonNode } from "../wire/json/node.js";
import { escapeString } from "../wire/json/string.js";
import type { Dialect, ReplySink } from "./dialect.js";

export const wordNames = (maxLength: number): NameRule => ({ first: /[\w-]/, rest: /[\w-]/, maxLength });

export const speakerByRole: Dialect["speaker"] = (entry) => {
  const role = entry.textOf("role");
  return role === "assistant" || role === "model" ? "model" : role === "user" ? "user" : "other";
};

/** A tool that the model calls from code is named in that code, so it keeps its name. */
export function definitionUnlessCalledFromCode(tool: JsonNode): "fixed" | "definition" {
  return tool.list("allowed_callers").some((caller) => caller.text !== "direct") ? "fixed" : "definition";
}

export const jsonFrame = (name: string | undefined, data: unknown): Frame => newFrame(name, JSON.stringify(data));

/** The member names that lead to a place, with `*` for an element. */
export const pathOf = (open: readonly OpenValue[]): string =>
  open.map((value) => (value.isObject ? value.member : "*")).join(".");

/** Shifts the `start_index` and `end_index` of a citation into one field. */
export function readSpan(
  out: ReplySink,
  part: string,
  field: string,
  span: JsonNode | undefined,
  unit: "character" | "byte",
): void {
  for (const key of ["start_index", "end_index", "index"]) out.offset(part, [field], span?.get(key), unit);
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
  (member: string): NonNullable<Dialect["notice"]> =>
  (body, sentence) => {
    const system = body.get(member);
    return system
      ? appendSentence(system, sentence, { type: "text", text: sentence })
      : addMember(body, member, sentence);
  };
