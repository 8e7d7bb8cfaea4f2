// Writes a request for a Responses provider. Nothing is stored there: reasoning comes back encrypted, and goes up again.
import type { OpenAI } from "openai";
import { type Built, joinTexts, Source, type Wire } from "../../../convert/json.js";
import type { Content, Media, ModelPart, Notes, Prompt, PromptTurn, Result } from "../../../convert/request.js";
import {
  forcedTool,
  inputAsText,
  isImage,
  mediaIn,
  PART_WORK,
  samplingFor,
  stopsFor,
  textIn,
  urlOf,
  withError,
} from "../../../convert/writing.js";
import { type Steps, Work } from "../../../steps.js";

type Item = Wire<OpenAI.Responses.ResponseInputItem>;
type Body = Built<OpenAI.Responses.ResponseCreateParams>;

const LEAST_CAP = 16;

export const takes = (media: Media): boolean => isImage(media) || media.type.startsWith("application/");

function partOf(part: Content): Built<OpenAI.Responses.ResponseInputContent> {
  if (part.kind !== "media") return { type: "input_text", text: textIn([part]) };
  if (isImage(part)) return { type: "input_image", image_url: urlOf(part), detail: "auto" };
  if (part.url) return { type: "input_file", file_url: part.url };
  return { type: "input_file", filename: part.name ?? "document.pdf", file_data: urlOf(part) };
}

function modelItems(part: ModelPart): Item[] {
  const { id, phase, source } = part.native ?? {};
  if (part.kind === "reasoning") return source ? [new Source(source)] : [];
  if (part.kind === "call")
    return [{ type: "function_call", id, call_id: part.id ?? "", name: part.name, arguments: inputAsText(part) }];
  const message = { type: "message", role: "assistant", phase: phase as "commentary" | undefined } as const;
  if (!id) return [{ ...message, content: part.text }];
  return [
    { ...message, id, status: "completed", content: [{ type: "output_text", text: part.text, annotations: [] }] },
  ];
}

function resultItem(result: Result): Item {
  const [text, media] = [withError(result, textIn(result.content)), mediaIn(result.content)];
  const said = result.isError || media.length < result.content.length ? [{ type: "input_text", text } as const] : [];
  return {
    type: "function_call_output",
    call_id: result.id ?? "",
    output: media.length > 0 ? [...said, ...media.map(partOf)] : text,
  };
}

function itemsOf(turn: PromptTurn): Item[] {
  if (turn.role === "model") return turn.parts.flatMap(modelItems);
  if (turn.role === "results") return turn.parts.map(resultItem);
  return [{ type: "message", role: turn.role === "user" ? "user" : "developer", content: turn.parts.map(partOf) }];
}

function choiceOf(prompt: Prompt): Body["tool_choice"] {
  const { mode, only } = prompt.choice ?? {};
  const name = forcedTool(prompt);
  if (name) return { type: "function", name };
  if (!only || mode === undefined || mode === "none") return mode;
  return { type: "allowed_tools", mode, tools: only.map((tool) => ({ type: "function", name: tool.name })) };
}

function formatOf({ format }: Prompt): Body["text"] {
  if (!format?.schema) return format && { format: { type: "json_object" } };
  return {
    format: {
      type: "json_schema",
      name: format.name ?? "answer",
      schema: format.schema,
      strict: format.isStrict ?? false,
    },
  };
}

export function* writeRequest(prompt: Prompt, notes: Notes): Steps<{ path: string; body: object }> {
  const { profile, system, effort, format, maxOutput } = prompt;
  // JSON mode is refused unless the input itself, apart from the instructions, speaks of JSON.
  const input: Item[] = format && !format.schema ? [{ role: "developer", content: "Answer in JSON." }] : [];
  const work = new Work();
  for (const turn of prompt.turns) {
    for (const item of itemsOf(turn)) input.push(item);
    if (work.isDue(PART_WORK * turn.parts.length)) yield;
  }
  // Without `strict`, the provider may make every optional argument required.
  const tools = prompt.tools.map(
    ({ name, description, schema, isStrict = false }): Wire<OpenAI.Responses.FunctionTool> => ({
      type: "function",
      name,
      description,
      parameters: schema,
      strict: isStrict,
    }),
  );
  const counted = {
    model: prompt.model,
    instructions: system.length > 0 ? joinTexts(system, "\n\n") : undefined,
    input,
    tools: tools.length > 0 ? tools : undefined,
    tool_choice: choiceOf(prompt),
    parallel_tool_calls: prompt.oneCallOnly ? false : undefined,
    text: formatOf(prompt),
    reasoning: effort && { effort, summary: prompt.showsReasoning ? "auto" : undefined },
  } satisfies Body;
  if (prompt.purpose === "count") return { path: "/v1/responses/input_tokens", body: counted };

  stopsFor(prompt, 0, notes);
  const body: Body = {
    ...counted,
    max_output_tokens: maxOutput && Math.max(maxOutput, LEAST_CAP),
    ...samplingFor(prompt, effort && effort !== "none" ? [] : ["temperature", "top_p"], notes),
    prompt_cache_key: profile.cacheHints ? prompt.cacheKey : undefined,
    store: false,
    include: profile.effort === "none" ? undefined : ["reasoning.encrypted_content"],
    stream: prompt.isStreamed,
  };
  return { path: "/v1/responses", body };
}
