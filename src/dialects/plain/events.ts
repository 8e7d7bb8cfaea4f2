// Unlisted paths: what each event of a reply holds.
import type { JsonNode } from "../../wire/json/node.js";
import { anthropicReader } from "../anthropic/events.js";
import { chatReader } from "../chat/events.js";
import type { Dialect, ReplyReader, ReplySink } from "../dialect.js";
import { responsesReader } from "../responses/events.js";

/** Members that hold reasoning or calls in some dialect. What lies under them is not prose. */
export const NOT_PROSE = /^(?:thinking|reasoning.*|summary|input|arguments|args|action|tool_calls|parts|output)$/;

const READERS = new Map<string | undefined, Dialect["reader"]>([
  ["chat.completion", chatReader],
  ["response", responsesReader],
]);

/** Batch results hold whole answers. Their calls face the wall, and their reasoning stays, as anywhere else. */
function readAnswersIn(node: JsonNode, out: ReplySink): void {
  const isMessage = node.textOf("type") === "message" && node.has("stop_reason");
  const readerOf = isMessage ? anthropicReader : READERS.get(node.textOf("object"));
  if (readerOf) {
    readerOf(out).whole(node);
    out.nextAnswer();
  } else for (const child of node.children) if (child.children.length > 0) readAnswersIn(child, out);
}

export function reader(out: ReplySink): ReplyReader {
  return {
    whole(root) {
      out.model(root.get("model"));
      out.usage(root.get("usage"));
      readAnswersIn(root, out);
    },
    // No event is known to end such a stream, so each may.
    event: () => out.end(),
  };
}
