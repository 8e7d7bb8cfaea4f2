// Writes a request for an Anthropic provider.
import type { Anthropic } from "@anthropic-ai/sdk";
import type { Built, Wire } from "../../../convert/json.js";
import type { Content, Media, ModelPart, Notes, Prompt, PromptTurn, TextPart } from "../../../convert/request.js";
import { closed, withPlainRoot } from "../../../convert/schema.js";
import { alternating, forcedTool, inputAsJson, isImage, samplingFor } from "../../../convert/writing.js";
import type { Steps } from "../../../steps.js";
import { capOf, thinkingOf } from "./thinking.js";

type BlockParam = Built<Anthropic.ContentBlockParam>;
type ImageType = Anthropic.Base64ImageSource["media_type"];

const CACHED = { type: "ephemeral" } as const;

export const takes = ({ type }: Media): boolean => /^(?:image\/(?:jpeg|png|gif|webp|\*)|application\/pdf)$/.test(type);

function plainBlock(
  part: TextPart | Media,
): Built<Anthropic.TextBlockParam | Anthropic.ImageBlockParam | Anthropic.DocumentBlockParam> {
  if (part.kind === "text") return { type: "text", text: part.text };
  const { type, data = "", url, name } = part;
  const address = url && ({ type: "url", url } as const);
  if (isImage(part))
    return { type: "image", source: address || { type: "base64", media_type: type as ImageType, data } };
  return { type: "document", source: address || { type: "base64", media_type: "application/pdf", data }, title: name };
}

const resultBlock = (part: Content) =>
  part.kind === "reference" ? ({ type: "tool_reference", tool_name: part.name } as const) : plainBlock(part);

function modelBlocks(part: ModelPart): BlockParam[] {
  if (part.kind === "text") return [{ type: "text", text: part.text }];
  if (part.kind === "call") return [{ type: "tool_use", id: part.id ?? "", name: part.name, input: inputAsJson(part) }];
  const { redacted, signature = "" } = part.native ?? {};
  return [
    redacted ? { type: "redacted_thinking", data: redacted } : { type: "thinking", thinking: part.text, signature },
  ];
}

function blocksOf(turn: PromptTurn): BlockParam[] {
  if (turn.role === "model") return turn.parts.flatMap(modelBlocks);
  if (turn.role !== "results") return turn.parts.map(plainBlock);
  return turn.parts.map(({ id = "", content, isError }) => ({
    type: "tool_result",
    tool_use_id: id,
    content: content.length > 0 ? content.map(resultBlock) : undefined,
    is_error: isError || undefined,
  }));
}

function choiceOf(prompt: Prompt, notes: Notes): Wire<Anthropic.ToolChoice> | undefined {
  const { choice, oneCallOnly } = prompt;
  const [name, parallel] = [forcedTool(prompt), { disable_parallel_tool_use: oneCallOnly || undefined }];
  if (name) return { type: "tool", name, ...parallel };
  if (choice?.only) notes.dropped("tool_choice.allowed_tools");
  if (choice?.mode === "none") return { type: "none" };
  return choice || oneCallOnly ? { type: choice?.mode === "required" ? "any" : "auto", ...parallel } : undefined;
}

function* toolsOf({ tools, profile }: Prompt, notes: Notes): Steps<Built<Anthropic.Tool>[]> {
  const written: Built<Anthropic.Tool>[] = [];
  for (const { name, description, schema, isStrict, isFound } of tools) {
    if (isStrict) notes.dropped("tools[].strict");
    const input_schema = withPlainRoot(schema, () => notes.dropped("a union at the root of a tool's schema"));
    // Signed thinking is bound to the tools before it, but not to deferred ones that nothing referred to yet.
    written.push({ name, description, input_schema, defer_loading: (isFound && profile.deferredTools) || undefined });
    yield;
  }
  return written;
}

export function* writeRequest(prompt: Prompt, notes: Notes): Steps<{ path: string; body: object }> {
  const messages = yield* alternating(prompt.turns, blocksOf);
  const tools = yield* toolsOf(prompt, notes);
  const system = prompt.system.map((text): Built<Anthropic.TextBlockParam> => ({ type: "text", text }));
  if (prompt.profile.cacheHints) {
    // The mark before the last is where the previous request ended, so its entry is found however long the turn was.
    const ends = [messages.at(-1), messages.at(-3)].map((message) => message?.parts.at(-1));
    for (const block of [system.at(-1) ?? tools.findLast((tool) => !tool.defer_loading), ...ends])
      if (block) Object.assign(block, { cache_control: CACHED });
  }

  const { thinking, effort } = thinkingOf(prompt, notes);
  const schema =
    prompt.format?.schema && closed(prompt.format.schema, () => notes.dropped("bounds in the answer's schema"));
  const counted: Built<Anthropic.MessageCountTokensParams> = {
    model: prompt.model,
    system: system.length > 0 ? system : undefined,
    tools: tools.length > 0 ? tools : undefined,
    tool_choice: choiceOf(prompt, notes),
    messages: messages.map(({ isModel, parts }) => ({ role: isModel ? "assistant" : "user", content: parts })),
    thinking,
    output_config: effort || schema ? { effort, format: schema && { type: "json_schema", schema } } : undefined,
  };
  if (prompt.purpose === "count") return { path: "/v1/messages/count_tokens", body: counted };

  // The models that still take a temperature take it only up to 1, alone, and while they do not think.
  const { temperature } = samplingFor(prompt, thinking ? [] : ["temperature"], notes);
  const body: Built<Anthropic.MessageCreateParams> & { temperature?: number } = {
    ...counted,
    max_tokens: capOf(prompt),
    stop_sequences: prompt.stops.length > 0 ? prompt.stops : undefined,
    temperature: temperature && Math.min(temperature, 1),
    stream: prompt.isStreamed,
  };
  return { path: "/v1/messages", body };
}
