// Writes a request for a Chat provider. It keeps to what nearly every compatible host accepts.
import type { OpenAI } from "openai";
import { type Built, isBlank, joinTexts, Source, type Text, type Wire } from "../../../convert/json.js";
import { textPart } from "../../../convert/reading.js";
import type { Media, ModelTurn, Notes, Prompt, PromptTurn, Result, TextPart } from "../../../convert/request.js";
import {
  asUserText,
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

type Message = Built<OpenAI.ChatCompletionMessageParam>;
type Part = Built<OpenAI.ChatCompletionContentPart>;

const MAX_STOPS = 4;
const AUDIO_FORMATS = new Map<string, "wav" | "mp3">([
  ["audio/wav", "wav"],
  ["audio/mp3", "mp3"],
  ["audio/mpeg", "mp3"],
]);

export const takes = (media: Media): boolean =>
  isImage(media) || (media.data !== undefined && (media.type === "application/pdf" || AUDIO_FORMATS.has(media.type)));

function partOf(part: TextPart | Media): Part {
  if (part.kind === "text") return { type: "text", text: part.text };
  if (isImage(part)) return { type: "image_url", image_url: { url: urlOf(part) } };
  const format = AUDIO_FORMATS.get(part.type);
  if (format) return { type: "input_audio", input_audio: { data: part.data ?? "", format } };
  return { type: "file", file: { filename: part.name ?? "document.pdf", file_data: urlOf(part) } };
}

/** Many hosts take a list of parts only where there is more than text. */
const userMessage = (parts: readonly (TextPart | Media)[]): Message => ({
  role: "user",
  content: parts.every(({ kind }) => kind === "text") ? textIn(parts) : parts.map(partOf),
});

/** A `tool` message holds only text, so pictures and files follow all the results in a user message. */
function addResults(results: readonly Result[], messages: Message[]): void {
  const attached: (TextPart | Media)[] = [];
  for (const result of results) {
    const [id, media] = [result.id ?? "", mediaIn(result.content)];
    const text = textIn(media.length > 0 ? [...result.content, textPart("See the attachment below.")] : result.content);
    messages.push({ role: "tool", tool_call_id: id, content: withError(result, isBlank(text) ? "(no output)" : text) });
    if (media.length > 0) attached.push(textPart(`Attached to the result of ${result.name} (${id}):`));
    for (const part of media) attached.push(part);
  }
  if (attached.length > 0) messages.push(userMessage(attached));
}

function modelMessage({ parts }: ModelTurn, { profile }: Prompt): Message {
  const texts: Text[] = [];
  const calls: Built<OpenAI.ChatCompletionMessageFunctionToolCall>[] = [];
  /** Each host's reasoning goes back under the name that it came by. */
  const own: Record<string, unknown> = {};
  for (const part of parts) {
    const { field, source } = part.native ?? {};
    if (part.kind === "text") texts.push(part.text);
    else if (part.kind === "reasoning") own[field ?? "reasoning_content"] = source ? new Source(source) : part.text;
    else {
      const call = {
        id: part.id ?? "",
        type: "function",
        function: { name: part.name, arguments: inputAsText(part) },
      } as const;
      calls.push(source ? Object.assign(call, { extra_content: new Source(source) }) : call);
    }
  }
  if (calls.length > 0 && profile.reasoningField) own[profile.reasoningField] ??= "";
  const content = joinTexts(texts, "\n\n");
  // Mistral's reasoning is a part of the content.
  if (own.content) {
    const thinking = { type: "thinking", thinking: [{ type: "text", text: own.content }] };
    own.content = texts.length > 0 ? [thinking, { type: "text", text: content }] : [thinking];
  }
  return {
    role: "assistant",
    content: texts.length > 0 ? content : null,
    tool_calls: calls.length > 0 ? calls : undefined,
    ...own,
  };
}

function addTurn(turn: PromptTurn, prompt: Prompt, messages: Message[]): void {
  if (turn.role === "model") messages.push(modelMessage(turn, prompt));
  else if (turn.role === "results") addResults(turn.parts, messages);
  else if (turn.role === "user") messages.push(userMessage(turn.parts));
  else {
    const [text, media] = [textIn(turn.parts), mediaIn(turn.parts)];
    if (prompt.profile.systemRole && media.length === 0) messages.push({ role: "system", content: text });
    else messages.push(userMessage([textPart(asUserText(text)), ...media]));
  }
}

/** OpenRouter passes marks on to Claude. They need lists of parts, and a message must keep its form once unmarked. */
function markForClaude(messages: readonly Message[]): void {
  const asked = messages.filter((message) => message.role !== "assistant");
  for (const message of asked)
    if (!Array.isArray(message.content)) message.content = [{ type: "text", text: message.content as Text }];
  for (const message of [asked[0], asked.at(-1)])
    Object.assign((message?.content as Part[] | undefined)?.at(-1) ?? {}, { cache_control: { type: "ephemeral" } });
}

function choiceOf(prompt: Prompt): Wire<OpenAI.ChatCompletionToolChoiceOption> | undefined {
  const { mode, only } = prompt.choice ?? {};
  const name = forcedTool(prompt);
  if (name) return { type: "function", function: { name } };
  if (!only || mode === undefined || mode === "none") return mode;
  return {
    type: "allowed_tools",
    allowed_tools: { mode, tools: only.map((tool) => ({ type: "function", function: tool })) },
  };
}

function formatOf({ format }: Prompt): Built<OpenAI.ChatCompletionCreateParams>["response_format"] {
  if (!format?.schema) return format && { type: "json_object" };
  return {
    type: "json_schema",
    json_schema: { name: format.name ?? "answer", schema: format.schema, strict: format.isStrict ?? false },
  };
}

export function* writeRequest(prompt: Prompt, notes: Notes): Steps<{ path: string; body: object }> {
  const { model, profile, system, tools, isStreamed } = prompt;
  const messages: Message[] = system.length > 0 ? [{ role: "system", content: joinTexts(system, "\n\n") }] : [];
  const work = new Work();
  for (const turn of prompt.turns) {
    addTurn(turn, prompt, messages);
    if (work.isDue(PART_WORK * turn.parts.length)) yield;
  }
  const isClaude = model.includes("claude");
  if (profile.cacheHints && isClaude) markForClaude(messages);
  const offered = tools.map(
    ({ name, description, schema, isStrict }): Wire<OpenAI.ChatCompletionTool> => ({
      type: "function",
      function: { name, description, parameters: schema, strict: isStrict || undefined },
    }),
  );
  const body: Built<OpenAI.ChatCompletionCreateParams> = {
    model,
    messages,
    tools: offered.length > 0 ? offered : undefined,
    tool_choice: choiceOf(prompt),
    parallel_tool_calls: prompt.oneCallOnly ? false : undefined,
    response_format: formatOf(prompt),
    reasoning_effort: prompt.effort,
    [profile.capField]: prompt.maxOutput,
    stop: stopsFor(prompt, MAX_STOPS, notes),
    ...samplingFor(prompt, ["temperature", "top_p", "seed", "presence_penalty", "frequency_penalty"], notes),
    prompt_cache_key: profile.cacheHints && !isClaude ? prompt.cacheKey : undefined,
    stream: isStreamed,
    stream_options: isStreamed ? { include_usage: true } : undefined,
  };
  return { path: "/v1/chat/completions", body };
}
