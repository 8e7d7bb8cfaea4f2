// Writes a reply for an Anthropic client. Its record travels as the signature of a last, empty thinking block.
import type { Anthropic } from "@anthropic-ai/sdk";
import { Source, type Wire } from "../../../convert/json.js";
import { MARK } from "../../../convert/marks.js";
import type { Block, BlockEvent, Ending, Problem, Usage } from "../../../convert/reply.js";
import { NO_USAGE } from "../../../convert/reply.js";
import type { Request } from "../../../convert/request.js";
import type { StreamWriter } from "../../../convert/sides.js";
import { newId, sse } from "../../../convert/writing.js";
import { errorBody } from "../errors.js";

const event = (data: Anthropic.RawMessageStreamEvent): string => sse(data, data.type);

/** Anthropic counts what the cache held apart from the rest of the input. */
const usageOf = ({ input, cacheRead, cacheWrite, output }: Usage): Anthropic.Usage => ({
  input_tokens: Math.max(0, input - cacheRead - cacheWrite),
  cache_read_input_tokens: cacheRead,
  cache_creation_input_tokens: cacheWrite,
  output_tokens: output,
  cache_creation: null,
  inference_geo: null,
  output_tokens_details: null,
  server_tool_use: null,
  service_tier: null,
  speed: null,
});

function stopOf({ reason, stopString, blocks }: Ending): Pick<Anthropic.Message, "stop_reason" | "stop_sequence"> {
  if (reason !== "end") return { stop_reason: reason === "length" ? "max_tokens" : "refusal", stop_sequence: null };
  if (blocks.some(({ kind }) => kind === "call")) return { stop_reason: "tool_use", stop_sequence: null };
  return { stop_reason: stopString ? "stop_sequence" : "end_turn", stop_sequence: stopString ?? null };
}

const emptyMessage = ({ model }: Request): Anthropic.Message => ({
  id: newId("msg_"),
  type: "message",
  role: "assistant",
  model,
  content: [],
  container: null,
  diagnostics: null,
  stop_details: null,
  stop_reason: null,
  stop_sequence: null,
  usage: usageOf(NO_USAGE),
});

function emptyBlock(block: Block): Anthropic.TextBlock | Anthropic.ThinkingBlock | Anthropic.ToolUseBlock {
  if (block.kind === "text") return { type: "text", text: "", citations: null };
  if (block.kind !== "call") return { type: "thinking", thinking: "", signature: "" };
  return { type: "tool_use", id: block.id, name: block.name, input: {}, caller: { type: "direct" } };
}

function deltaOf({ kind }: Block, text: string): Anthropic.RawContentBlockDelta {
  if (kind === "call") return { type: "input_json_delta", partial_json: text };
  return kind === "text" ? { type: "text_delta", text } : { type: "thinking_delta", thinking: text };
}

const signatureOf = ({ kind, text }: Block): string => (kind === "record" ? text : MARK);

export function writeWhole(request: Request, ending: Ending): object {
  const content = ending.blocks.map((block): Wire<Anthropic.ContentBlock> => {
    const empty = emptyBlock(block);
    if (empty.type === "text") return { ...empty, text: block.text };
    if (empty.type === "tool_use") return { ...empty, input: new Source(block.text) };
    return { ...empty, thinking: block.kind === "reasoning" ? block.text : "", signature: signatureOf(block) };
  });
  return { ...emptyMessage(request), content, ...stopOf(ending), usage: usageOf(ending.usage) };
}

export function writeStream(request: Request): StreamWriter {
  let index = -1;
  function write(step: BlockEvent): string {
    switch (step.type) {
      case "begin":
        return event({ type: "message_start", message: emptyMessage(request) });
      case "keepalive":
        return sse({ type: "ping" }, "ping");
      case "open":
        return event({ type: "content_block_start", index: ++index, content_block: emptyBlock(step.block) });
      case "add":
        return event({ type: "content_block_delta", index, delta: deltaOf(step.block, step.text) });
      case "close": {
        const stop = event({ type: "content_block_stop", index });
        if (step.block.kind === "text" || step.block.kind === "call") return stop;
        const delta = { type: "signature_delta", signature: signatureOf(step.block) } as const;
        return event({ type: "content_block_delta", index, delta }) + stop;
      }
      case "end": {
        const delta = { ...stopOf(step.ending), container: null, stop_details: null };
        return (
          event({ type: "message_delta", delta, usage: usageOf(step.ending.usage) }) + event({ type: "message_stop" })
        );
      }
    }
  }
  return { contentType: "text/event-stream", write, fail: (problem) => sse(writeError(problem).body, "error") };
}

export function writeError({ kind, status, message }: Problem): { status: number; body: object } {
  if (kind === "overload")
    return { status: 529, body: { type: "error", error: { type: "overloaded_error", message } } };
  // Claude Code compacts when it reads these words.
  const said =
    kind === "overflow" && !message.includes("prompt is too long") ? `prompt is too long: ${message}` : message;
  return { status, body: errorBody({ status, message: said }) as object };
}
