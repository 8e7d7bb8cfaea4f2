// Reads a Responses provider's reply into neutral events. Text may come in deltas, in its finished item, or only in
// the finished response, so each of those gives whatever the earlier ones did not.
import { problemOf } from "../../../convert/problems.js";
import { objectAt, wordOf, wrapped } from "../../../convert/reading.js";
import type { ReplyEvent } from "../../../convert/reply.js";
import type { ReplyReader } from "../../../convert/sides.js";
import type { JsonNode } from "../../../wire/json/node.js";
import { isHosted } from "../places.js";

const DELTAS = new Map<string, "text" | "reasoning" | "input">([
  ["response.output_text.delta", "text"],
  ["response.refusal.delta", "text"],
  ["response.reasoning_text.delta", "reasoning"],
  ["response.reasoning_summary_text.delta", "reasoning"],
  ["response.function_call_arguments.delta", "input"],
]);

const textsIn = (item: JsonNode, key: string): string[] =>
  item.list(key).map((part) => part.textOf("text") ?? part.textOf("refusal") ?? "");

function readUsage(usage: JsonNode): ReplyEvent {
  const [input, output] = [usage.numberOf("input_tokens") ?? 0, usage.numberOf("output_tokens") ?? 0];
  const details = usage.get("input_tokens_details");
  const [cacheRead, cacheWrite] = [
    details?.numberOf("cached_tokens") ?? 0,
    details?.numberOf("cache_write_tokens") ?? 0,
  ];
  const reasoning = usage.get("output_tokens_details")?.numberOf("reasoning_tokens") ?? 0;
  return { type: "usage", usage: { input, cacheRead, cacheWrite, output, reasoning } };
}

/** A call for the client to run, to a kind of tool that the converter never offers. */
const isOtherCall = (item: JsonNode): boolean =>
  /^(?:custom_tool|apply_patch|local_shell|shell|computer|tool_search)_call$/.test(item.textOf("type") ?? "") &&
  !isHosted(item);

/** To leave it out would make the turn look finished. The client can at least answer that it has no such tool. */
function readOtherCall(item: JsonNode, key: number): ReplyEvent[] {
  const name = item.textOf("name") ?? item.textOf("type")?.replace(/_call$/, "") ?? "";
  const input = objectAt(item, "action") ?? objectAt(item, "operation") ?? objectAt(item, "arguments");
  return [
    { type: "call", key, id: item.textOf("call_id"), name },
    { type: "input", key, text: input?.source ?? wrapped(item.textOf("input")) },
    { type: "called", key },
  ];
}

export function replyReader(): ReplyReader {
  /** How much of each item's text has come, by the item's place. */
  const lengths = new Map<number, number>();
  const finished = new Set<number>();

  function begin(item: JsonNode | undefined, key: number): ReplyEvent[] {
    const type = item?.textOf("type");
    if (!item || lengths.has(key)) return [];
    lengths.set(key, 0);
    if (type === "function_call")
      return [{ type: "call", key, id: item.textOf("call_id"), name: item.textOf("name") ?? "" }];
    if (type === "message" || type === "reasoning")
      return [{ type: type === "message" ? "text" : type, key, text: "" }];
    return isOtherCall(item) ? [] : [{ type: "dropped", field: wordOf(type) }];
  }

  function rest(item: JsonNode, key: number): ReplyEvent[] {
    const [id, seen] = [item.textOf("id"), lengths.get(key) ?? 0];
    switch (item.textOf("type")) {
      case "message":
        return [
          {
            type: "text",
            key,
            text: textsIn(item, "content").join("").slice(seen),
            native: { id, phase: item.textOf("phase") },
          },
        ];
      case "reasoning": {
        const text = seen > 0 ? "" : [...textsIn(item, "summary"), ...textsIn(item, "content")].join("\n\n");
        return [{ type: "reasoning", key, text, native: { source: item.source } }];
      }
      case "function_call": {
        const input: ReplyEvent = {
          type: "input",
          key,
          text: (item.textOf("arguments") ?? "").slice(seen),
          native: { id },
        };
        return item.textOf("status") === "incomplete" ? [input] : [input, { type: "called", key }];
      }
      default:
        return isOtherCall(item) ? readOtherCall(item, key) : [];
    }
  }

  function finish(item: JsonNode | undefined, key: number): ReplyEvent[] {
    if (!item || finished.has(key)) return [];
    finished.add(key);
    return [...begin(item, key), ...rest(item, key)];
  }

  function whole(response: JsonNode): ReplyEvent[] {
    const status = response.textOf("status");
    if (response.has("error") || status === "failed" || status === "cancelled")
      return [
        { type: "problem", problem: problemOf(response.has("error") ? response : `The response has ${status}.`) },
      ];
    if (status === "in_progress" || status === "queued" || !(status || response.has("output"))) return [];
    const [usage, why] = [objectAt(response, "usage"), response.get("incomplete_details")?.textOf("reason")];
    return [
      ...response.list("output").flatMap(finish),
      ...(usage ? [readUsage(usage)] : []),
      { type: "stop", reason: status !== "incomplete" ? "end" : why === "content_filter" ? "blocked" : "length" },
      { type: "done" },
    ];
  }

  function event(root: JsonNode | undefined): ReplyEvent[] {
    if (!root) return [];
    const [type = "", key = 0] = [root.textOf("type"), root.numberOf("output_index")];
    const lane = DELTAS.get(type);
    if (lane) {
      const text = root.textOf("delta") ?? "";
      lengths.set(key, (lengths.get(key) ?? 0) + text.length);
      return [{ type: lane, key, text }];
    }
    if (type === "response.output_item.added") return begin(root.get("item"), key);
    if (type === "response.output_item.done") return finish(root.get("item"), key);
    if (type === "response.reasoning_summary_part.added" && root.numberOf("summary_index"))
      return [{ type: "reasoning", key, text: "\n\n" }];
    if (type === "response.output_text.annotation.added") return [{ type: "dropped", field: "annotations" }];
    if (/^response\.(?:completed|incomplete|failed)$/.test(type)) return whole(root.get("response") ?? root);
    return type === "error" || root.has("error") ? [{ type: "problem", problem: problemOf(root) }] : [];
  }

  return { whole, event };
}
