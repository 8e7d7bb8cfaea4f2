// Writes a reply for a Chat client.
import type { OpenAI } from "openai";
import { SHOWN_MARK } from "../../../convert/marks.js";
import type { Block, BlockEvent, CallBlock, Ending, Usage } from "../../../convert/reply.js";
import type { Request } from "../../../convert/request.js";
import type { StreamWriter } from "../../../convert/sides.js";
import { newId, sse } from "../../../convert/writing.js";
import { writeError } from "./openai.js";

/** Not OpenAI's own, but the member in which Chat clients look for reasoning. */
type Reasoned = { reasoning_content?: string };
type FinishReason = OpenAI.ChatCompletion.Choice["finish_reason"];

const usageOf = ({ input, cacheRead, output, reasoning }: Usage): OpenAI.CompletionUsage => ({
  prompt_tokens: input,
  completion_tokens: output,
  total_tokens: input + output,
  prompt_tokens_details: { cached_tokens: cacheRead },
  completion_tokens_details: { reasoning_tokens: reasoning },
});

function finishOf({ reason, blocks }: Ending): FinishReason {
  if (reason !== "end") return reason === "length" ? "length" : "content_filter";
  return blocks.some(({ kind }) => kind === "call") ? "tool_calls" : "stop";
}

const headOf = ({ model }: Request) => ({ id: newId("chatcmpl-"), created: Math.floor(Date.now() / 1000), model });

const callOf = ({ id, name, form }: CallBlock, text: string): OpenAI.ChatCompletionMessageToolCall =>
  form === "custom"
    ? { id, type: "custom", custom: { name, input: text } }
    : { id, type: "function", function: { name, arguments: text } };

export function writeWhole(request: Request, ending: Ending): object {
  const textOf = (wanted: Block["kind"]): string =>
    ending.blocks.map(({ kind, text }) => (kind === wanted ? text : "")).join("");
  const calls = ending.blocks.flatMap((block) => (block.kind === "call" ? [callOf(block, block.text)] : []));
  const reasoning = textOf("reasoning");
  const message: OpenAI.ChatCompletionMessage & Reasoned = {
    role: "assistant",
    content: textOf("text") || (calls.length > 0 ? null : ""),
    refusal: null,
    reasoning_content: reasoning ? SHOWN_MARK + reasoning : undefined,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
  return {
    ...headOf(request),
    object: "chat.completion",
    choices: [{ index: 0, message, finish_reason: finishOf(ending), logprobs: null }],
    usage: usageOf(ending.usage),
  } satisfies OpenAI.ChatCompletion;
}

export function writeStream(request: Request): StreamWriter {
  const head = { ...headOf(request), object: "chat.completion.chunk" } as const;
  let index = -1;
  const chunk = (
    delta: OpenAI.ChatCompletionChunk.Choice.Delta & Reasoned,
    finish_reason: FinishReason | null = null,
  ): string => sse({ ...head, choices: [{ index: 0, delta, finish_reason }] } satisfies OpenAI.ChatCompletionChunk);
  // The SDK's type for a delta has no custom calls, though the API streams them.
  const callChunk = (call: object): string => chunk({ tool_calls: [{ index, ...call }] });

  function write(step: BlockEvent): string {
    switch (step.type) {
      case "begin":
        return chunk({ role: "assistant", content: "" });
      case "keepalive":
        return chunk({});
      case "open":
        if (step.block.kind !== "call") return "";
        index++;
        return callChunk(callOf(step.block, ""));
      case "add": {
        const { block, text } = step;
        if (block.kind === "text") return chunk({ content: text });
        // OpenAI's SDK keeps only the last piece of a member that it does not know, so each piece has the mark.
        if (block.kind !== "call") return chunk({ reasoning_content: SHOWN_MARK + text });
        return callChunk(block.form === "custom" ? { custom: { input: text } } : { function: { arguments: text } });
      }
      case "close":
        return "";
      case "end": {
        const usage =
          request.variant === "usage" ? sse({ ...head, choices: [], usage: usageOf(step.ending.usage) }) : "";
        return `${chunk({}, finishOf(step.ending))}${usage}data: [DONE]\n\n`;
      }
    }
  }
  return { contentType: "text/event-stream", write, fail: (problem) => sse(writeError(problem).body) };
}
