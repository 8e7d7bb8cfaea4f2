// Reads an Anthropic provider's reply into neutral events.
import { problemOf } from "../../../convert/problems.js";
import { objectAt, wordOf } from "../../../convert/reading.js";
import type { ReplyEvent, StopReason } from "../../../convert/reply.js";
import type { ReplyReader } from "../../../convert/sides.js";
import type { JsonNode } from "../../../wire/json/node.js";

const STOPS = new Map<string, StopReason>([
  ["max_tokens", "length"],
  ["model_context_window_exceeded", "length"],
  ["refusal", "blocked"],
]);

function readBlock(block: JsonNode | undefined, key: number): ReplyEvent[] {
  const type = block?.textOf("type");
  if (!block) return [];
  if (type === "text") return [{ type: "text", key, text: block.textOf("text") ?? "" }];
  if (type === "thinking" || type === "redacted_thinking") {
    const native = { signature: block.textOf("signature"), redacted: block.textOf("data") };
    return [{ type: "reasoning", key, text: block.textOf("thinking") ?? "", native }];
  }
  if (type !== "tool_use") return [{ type: "dropped", field: wordOf(type) }];
  const input = objectAt(block, "input");
  return [
    { type: "call", key, id: block.textOf("id"), name: block.textOf("name") ?? "" },
    { type: "input", key, text: input?.children.length ? input.source : "" },
  ];
}

function readDelta(delta: JsonNode | undefined, key: number): ReplyEvent[] {
  switch (delta?.textOf("type")) {
    case "text_delta":
      return [{ type: "text", key, text: delta.textOf("text") ?? "" }];
    case "thinking_delta":
      return [{ type: "reasoning", key, text: delta.textOf("thinking") ?? "" }];
    case "signature_delta":
      return [{ type: "reasoning", key, text: "", native: { signature: delta.textOf("signature") } }];
    case "input_json_delta":
      return [{ type: "input", key, text: delta.textOf("partial_json") ?? "" }];
    default:
      return [{ type: "dropped", field: wordOf(delta?.textOf("type")) }];
  }
}

export function replyReader(): ReplyReader {
  const counts = { input_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0, output_tokens: 0 };
  let stop: ReplyEvent = { type: "stop", reason: "end" };

  /** A later event repeats only the counts that have changed. */
  function readEnding(message: JsonNode | undefined, usage: JsonNode | undefined): ReplyEvent {
    const reason = message?.textOf("stop_reason");
    if (reason)
      stop = { type: "stop", reason: STOPS.get(reason) ?? "end", stopString: message?.textOf("stop_sequence") };
    for (const key of Object.keys(counts) as (keyof typeof counts)[]) counts[key] = usage?.numberOf(key) || counts[key];
    const { input_tokens, cache_read_input_tokens: cacheRead, cache_creation_input_tokens: cacheWrite } = counts;
    const reasoning = usage?.get("output_tokens_details")?.numberOf("thinking_tokens") ?? 0;
    const input = input_tokens + cacheRead + cacheWrite;
    return { type: "usage", usage: { input, cacheRead, cacheWrite, output: counts.output_tokens, reasoning } };
  }

  const readMessage = (message: JsonNode | undefined): ReplyEvent[] => [
    ...(message?.list("content") ?? []).flatMap((block, i): ReplyEvent[] => [
      ...readBlock(block, -1 - i),
      { type: "called", key: -1 - i },
    ]),
    readEnding(message, message?.get("usage")),
  ];

  return {
    whole(root) {
      if (root.has("error")) return [{ type: "problem", problem: problemOf(root) }];
      return root.has("content") ? [...readMessage(root), stop] : [];
    },
    event(root) {
      const key = root?.numberOf("index") ?? 0;
      switch (root?.textOf("type")) {
        case "message_start":
          return readMessage(root.get("message"));
        case "content_block_start":
          return readBlock(root.get("content_block"), key);
        case "content_block_delta":
          return readDelta(root.get("delta"), key);
        case "content_block_stop":
          return [{ type: "called", key }];
        case "message_delta":
          return [readEnding(root.get("delta"), root.get("usage"))];
        case "message_stop":
          return [stop, { type: "done" }];
        default:
          return root?.has("error") ? [{ type: "problem", problem: problemOf(root) }] : [];
      }
    },
  };
}
