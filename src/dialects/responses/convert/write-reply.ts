// Writes a reply for a Responses client. Its record travels as the encrypted content of a last reasoning item.
import type { OpenAI } from "openai";
import { MARK } from "../../../convert/marks.js";
import type { Block, BlockEvent, Ending, Problem, Usage } from "../../../convert/reply.js";
import type { Request } from "../../../convert/request.js";
import type { StreamWriter } from "../../../convert/sides.js";
import { newId, sse } from "../../../convert/writing.js";
import { writeError } from "../../chat/convert/openai.js";

type Item = OpenAI.Responses.ResponseOutputItem;
/** `output_text` is the SDK's own. */
type Response = Omit<OpenAI.Responses.Response, "output_text">;
type Unnumbered<Event> = Event extends { response: unknown }
  ? Omit<Event, "sequence_number" | "response"> & { response: Response }
  : Omit<Event, "sequence_number">;
type Event = Unnumbered<OpenAI.Responses.ResponseStreamEvent>;

const ID_PREFIXES = {
  text: "msg_",
  reasoning: "rs_",
  record: "rs_",
  summary: "cmp_",
  function: "fc_",
  custom: "ctc_",
  search: "tsc_",
};

const idFor = (block: Block): string => newId(ID_PREFIXES[block.kind === "call" ? block.form : block.kind]);
const textPart = (text: string): OpenAI.Responses.ResponseOutputText => ({
  type: "output_text",
  text,
  annotations: [],
  logprobs: [],
});

function itemOf(block: Block, id: string, isDone: boolean): Item {
  const status = isDone ? "completed" : "in_progress";
  const text = isDone ? block.text : "";
  if (block.kind === "call") {
    const call = { id, status, call_id: block.id } as const;
    if (block.form === "search")
      return { type: "tool_search_call", ...call, execution: "client", arguments: JSON.parse(block.text) };
    const named = { ...call, name: block.name, namespace: block.group };
    if (block.form === "custom") return { type: "custom_tool_call", ...named, input: text };
    // Codex takes a message for another of its agents to be encrypted, unless it is told that no argument is.
    const inClear = block.group === "collaboration" ? { encrypted_function_args: [] } : {};
    return { type: "function_call", ...named, arguments: text, ...inClear };
  }
  if (block.kind === "text")
    return { type: "message", id, status, role: "assistant", content: isDone ? [textPart(text)] : [] };
  if (block.kind === "summary") return { type: "compaction", id, encrypted_content: block.text };
  if (block.kind === "record") return { type: "reasoning", id, summary: [], encrypted_content: block.text };
  return { type: "reasoning", id, summary: isDone ? [{ type: "summary_text", text }] : [], encrypted_content: MARK };
}

const usageOf = ({ input, cacheRead, cacheWrite, output, reasoning }: Usage): OpenAI.Responses.ResponseUsage => ({
  input_tokens: input,
  input_tokens_details: { cached_tokens: cacheRead, cache_write_tokens: cacheWrite },
  output_tokens: output,
  output_tokens_details: { reasoning_tokens: reasoning },
  total_tokens: input + output,
});

const now = (): number => Math.floor(Date.now() / 1000);

/** Clients that validate a response want every member present, so those that the SDK's type lacks are here too. */
function begun({ model, sampling, maxOutput, oneCallOnly, choice }: Request): Response {
  const untyped = {
    usage: null as unknown as undefined,
    presence_penalty: 0,
    frequency_penalty: 0,
    max_tool_calls: null,
    store: false,
  };
  return {
    id: newId("resp_"),
    object: "response",
    created_at: now(),
    completed_at: null,
    status: "in_progress",
    model,
    output: [],
    error: null,
    incomplete_details: null,
    previous_response_id: null,
    instructions: null,
    tools: [],
    tool_choice: choice?.mode ?? "auto",
    parallel_tool_calls: !oneCallOnly,
    text: { format: { type: "text" } },
    reasoning: null,
    temperature: sampling.temperature ?? 1,
    top_p: sampling.top_p ?? 1,
    top_logprobs: 0,
    max_output_tokens: maxOutput ?? null,
    truncation: "disabled",
    background: false,
    service_tier: "default",
    metadata: {},
    safety_identifier: null,
    prompt_cache_key: null,
    ...untyped,
  };
}

function ended(response: Response, output: Item[], { reason, usage }: Ending): Response {
  const counted = { ...response, output, usage: usageOf(usage) };
  if (reason === "end") return { ...counted, status: "completed", completed_at: now() };
  return {
    ...counted,
    status: "incomplete",
    incomplete_details: { reason: reason === "length" ? "max_output_tokens" : "content_filter" },
  };
}

export function writeWhole(request: Request, ending: Ending): object {
  const output = ending.blocks.map((block) => itemOf(block, idFor(block), true));
  const response = ended(begun(request), output, ending);
  const { id, created_at, usage } = response;
  return request.variant === "compaction" ? { id, object: "response.compaction", created_at, output, usage } : response;
}

/** The item that is being streamed. */
type Place = { item_id: string; output_index: number };

function opening({ kind }: Block, at: Place): Event[] {
  if (kind === "text") return [{ type: "response.content_part.added", ...at, content_index: 0, part: textPart("") }];
  const part = { type: "summary_text", text: "" } as const;
  return kind === "reasoning" ? [{ type: "response.reasoning_summary_part.added", ...at, summary_index: 0, part }] : [];
}

function adding(block: Block, delta: string, at: Place): Event[] {
  if (block.kind === "text")
    return [{ type: "response.output_text.delta", ...at, content_index: 0, delta, logprobs: [] }];
  if (block.kind !== "call") return [{ type: "response.reasoning_summary_text.delta", ...at, summary_index: 0, delta }];
  if (block.form === "custom") return [{ type: "response.custom_tool_call_input.delta", ...at, delta }];
  return block.form === "function" ? [{ type: "response.function_call_arguments.delta", ...at, delta }] : [];
}

function closing(block: Block, at: Place): Event[] {
  const { text } = block;
  if (block.kind === "text")
    return [
      { type: "response.output_text.done", ...at, content_index: 0, text, logprobs: [] },
      { type: "response.content_part.done", ...at, content_index: 0, part: textPart(text) },
    ];
  if (block.kind === "reasoning")
    return [
      { type: "response.reasoning_summary_text.done", ...at, summary_index: 0, text },
      { type: "response.reasoning_summary_part.done", ...at, summary_index: 0, part: { type: "summary_text", text } },
    ];
  if (block.kind !== "call" || block.form === "search") return [];
  if (block.form === "custom") return [{ type: "response.custom_tool_call_input.done", ...at, input: text }];
  return [{ type: "response.function_call_arguments.done", ...at, name: block.name, arguments: text }];
}

export function writeStream(request: Request): StreamWriter {
  const response = begun(request);
  const output: Item[] = [];
  let at: Place = { item_id: "", output_index: -1 };
  let current: Block | undefined;
  let sequence = 0;
  const numbered = (event: { type: string }): string => sse({ ...event, sequence_number: sequence++ }, event.type);

  function eventsOf(step: BlockEvent): Event[] {
    switch (step.type) {
      case "begin":
        return [
          { type: "response.created", response },
          { type: "response.in_progress", response },
        ];
      case "keepalive":
        // The SDK takes the response in this event for all that there is so far.
        return current
          ? adding(current, "", at)
          : [{ type: "response.in_progress", response: { ...response, output } }];
      case "open": {
        current = step.block;
        at = { item_id: idFor(current), output_index: at.output_index + 1 };
        const item = itemOf(current, at.item_id, false);
        return [{ type: "response.output_item.added", output_index: at.output_index, item }, ...opening(current, at)];
      }
      case "add":
        return adding(step.block, step.text, at);
      case "close": {
        current = undefined;
        // Codex runs every call whose item is done.
        if (step.block.kind === "call" && step.block.isCut) return [];
        const item = itemOf(step.block, at.item_id, true);
        output.push(item);
        return [...closing(step.block, at), { type: "response.output_item.done", output_index: at.output_index, item }];
      }
      case "end":
        return [
          {
            type: step.ending.reason === "end" ? "response.completed" : "response.incomplete",
            response: ended(response, output, step.ending),
          },
        ];
    }
  }

  function fail(problem: Problem): string {
    // Codex stops at `invalid_prompt`, and tries again after `server_error`.
    const code = writeError(problem).body.error.code ?? (problem.status < 500 ? "invalid_prompt" : "server_error");
    const error = { code, message: problem.message };
    // The SDKs throw only for an `error` member at the top.
    const failed = { type: "response.failed", response: { ...response, status: "failed", error }, error };
    return numbered(failed);
  }

  return { contentType: "text/event-stream", write: (step) => eventsOf(step).map(numbered).join(""), fail };
}
