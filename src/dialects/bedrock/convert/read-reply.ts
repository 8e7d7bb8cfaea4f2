// Reads a reply of Bedrock's Converse API into neutral events.
import { problemOf } from "../../../convert/problems.js";
import { objectAt, wordOf } from "../../../convert/reading.js";
import type { ReplyEvent } from "../../../convert/reply.js";
import type { ReplyReader } from "../../../convert/sides.js";
import type { JsonNode } from "../../../wire/json/node.js";

/** Bedrock counts what the cache held apart from the rest of the input. */
function readUsage(usage: JsonNode | undefined): ReplyEvent[] {
  const count = (key: string): number => usage?.numberOf(key) ?? 0;
  const [cacheRead, cacheWrite] = [count("cacheReadInputTokens"), count("cacheWriteInputTokens")];
  const input = count("inputTokens") + cacheRead + cacheWrite;
  return usage
    ? [{ type: "usage", usage: { input, cacheRead, cacheWrite, output: count("outputTokens"), reasoning: 0 } }]
    : [];
}

function readStop(reason: string | undefined): ReplyEvent[] {
  if (reason === undefined) return [];
  if (reason.startsWith("malformed"))
    return [{ type: "problem", problem: problemOf(`The model stopped with ${wordOf(reason)}.`, 502) }];
  if (reason === "max_tokens" || reason === "model_context_window_exceeded")
    return [{ type: "stop", reason: "length" }];
  return [
    { type: "stop", reason: /^(?:content_filtered|guardrail_intervened|refusal)$/.test(reason) ? "blocked" : "end" },
  ];
}

/** Reads a whole block, the start of one, or a delta. Each is an object of one member. */
function readBlock(block: JsonNode | undefined, key: number): ReplyEvent[] {
  const [part] = block?.children ?? [];
  if (!part) return [];
  if (part.key === "text") return [{ type: "text", key, text: part.text ?? "" }];
  if (part.key === "reasoningContent") {
    const reasoning = part.get("reasoningText") ?? part;
    const native = { signature: reasoning.textOf("signature"), redacted: part.textOf("redactedContent") };
    return [{ type: "reasoning", key, text: reasoning.textOf("text") ?? "", native }];
  }
  if (part.key !== "toolUse" || part.textOf("type") === "server_tool_use")
    return [{ type: "dropped", field: wordOf(part.textOf("type") ?? part.key) }];
  const input: ReplyEvent = { type: "input", key, text: objectAt(part, "input")?.source ?? part.textOf("input") ?? "" };
  const name = part.textOf("name");
  return name === undefined ? [input] : [{ type: "call", key, id: part.textOf("toolUseId"), name }, input];
}

export const replyReader = (): ReplyReader => ({
  whole: (root) => [
    ...(root.get("output")?.get("message")?.list("content") ?? []).flatMap(readBlock),
    ...readUsage(root.get("usage")),
    ...readStop(root.textOf("stopReason")),
  ],
  event(root, name) {
    const key = root?.numberOf("contentBlockIndex") ?? 0;
    if (name === "exception") return [{ type: "problem", problem: problemOf(root) }];
    if (name === "contentBlockStop") return [{ type: "called", key }];
    if (name === "messageStop") return readStop(root?.textOf("stopReason"));
    return name === "metadata"
      ? readUsage(root?.get("usage"))
      : readBlock(root?.get("start") ?? root?.get("delta"), key);
  },
});
