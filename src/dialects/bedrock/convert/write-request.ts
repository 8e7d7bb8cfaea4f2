// Writes a request for Bedrock's Converse API.
import type * as Bedrock from "@aws-sdk/client-bedrock-runtime";
import { type Built, isBlank, Source, type Wire } from "../../../convert/json.js";
import type { Media, ModelPart, ModelTurn, Notes, Prompt, PromptTurn, TextPart } from "../../../convert/request.js";
import { closed, NO_INPUT, withPlainRoot } from "../../../convert/schema.js";
import { alternating, forcedTool, inputAsJson, isImage, samplingFor } from "../../../convert/writing.js";
import type { Steps } from "../../../steps.js";
import { capOf, thinkingOf } from "../../anthropic/convert/thinking.js";

type Block = Built<Bedrock.ContentBlock>;
type PlainBlock = Built<Bedrock.ToolResultContentBlock> & Block;

const CACHE_POINT = { cachePoint: { type: "default" } } as const;

export const takes = ({ type, data }: Media): boolean =>
  data !== undefined && /^(?:image\/(?:jpeg|png|gif|webp)|application\/pdf)$/.test(type);

/** Each document of a request needs a name of its own, from a small alphabet, so they are numbered. */
function blockWriter(): (turn: PromptTurn) => Block[] {
  let documents = 0;
  function plainBlock(part: TextPart | Media): PlainBlock {
    if (part.kind === "text") return { text: part.text };
    const source = { bytes: part.data ?? "" };
    if (isImage(part)) return { image: { format: part.type.slice("image/".length) as Bedrock.ImageFormat, source } };
    return { document: { format: "pdf", name: `Document ${++documents}`, source } };
  }
  return (turn) => {
    if (turn.role === "model") return acceptedParts(turn).map(modelBlock);
    if (turn.role !== "results") return turn.parts.map(plainBlock);
    return turn.parts.map(({ id, content, isError }) => {
      const blocks = content.filter((part) => part.kind !== "reference").map(plainBlock);
      return {
        toolResult: {
          toolUseId: id,
          content: blocks.length > 0 ? blocks : [{ text: "(no output)" }],
          status: isError ? "error" : undefined,
        },
      };
    });
  };
}

/** Bedrock rejects blank text even where its own model wrote it. A signed turn must stay as it is, though. */
const acceptedParts = ({ parts }: ModelTurn): ModelPart[] =>
  parts.some(({ native }) => native) ? parts : parts.filter((part) => part.kind !== "text" || !isBlank(part.text));

function modelBlock(part: ModelPart): Block {
  if (part.kind === "text") return { text: part.text };
  if (part.kind === "call") return { toolUse: { toolUseId: part.id, name: part.name, input: inputAsJson(part) } };
  const { redacted, signature } = part.native ?? {};
  return {
    reasoningContent: redacted ? { redactedContent: redacted } : { reasoningText: { text: part.text, signature } },
  };
}

/** A history with calls is rejected unless tools are offered, so without any, the ones that it calls stand in. */
function toolsOf({
  tools,
  turns,
}: Prompt): Pick<Prompt["tools"][number], "name" | "description" | "schema" | "isStrict">[] {
  if (tools.length > 0) return tools;
  const called = turns.flatMap((turn) => (turn.role === "results" ? turn.parts.map(({ name = "" }) => name) : []));
  return [...new Set(called)].map((name) => ({
    name,
    description: "No longer available. Do not call it.",
    schema: NO_INPUT,
  }));
}

function* toolConfigOf(prompt: Prompt, notes: Notes): Steps<Wire<Bedrock.ToolConfiguration> | undefined> {
  const { choice } = prompt;
  const tools: Wire<Bedrock.Tool>[] = [];
  for (const { name, description, schema, isStrict } of toolsOf(prompt)) {
    if (isStrict) notes.dropped("tools[].strict");
    const json = withPlainRoot(schema, () => notes.dropped("a union at the root of a tool's schema"));
    tools.push({
      toolSpec: {
        name,
        description: description && !isBlank(description) ? description : undefined,
        inputSchema: { json },
      },
    });
    yield;
  }
  const name = forcedTool(prompt);
  if (choice?.mode === "none" || (choice?.only && !name)) notes.dropped("tool_choice");
  if (prompt.oneCallOnly) notes.dropped("parallel_tool_calls");
  const toolChoice = name ? { tool: { name } } : choice?.mode === "required" ? { any: {} } : undefined;
  return tools.length > 0 ? { tools, toolChoice } : undefined;
}

function outputOf({ format }: Prompt, notes: Notes): Wire<Bedrock.OutputConfig> | undefined {
  if (!format?.schema) return undefined;
  const { source } = closed(format.schema, () => notes.dropped("bounds in the answer's schema"));
  return {
    textFormat: { type: "json_schema", structure: { jsonSchema: { name: format.name ?? "answer", schema: source } } },
  };
}

export function* writeRequest(prompt: Prompt, notes: Notes): Steps<{ path: string; body: object }> {
  const messages = yield* alternating(prompt.turns, blockWriter());
  const system: Wire<Bedrock.SystemContentBlock>[] = prompt.system.map((text) => ({ text }));
  if (prompt.profile.cacheHints) {
    if (system.length > 0) system.push(CACHE_POINT);
    for (const message of [messages.at(-1), messages.at(-3)]) message?.parts.push(CACHE_POINT);
  }
  const counted: Built<Bedrock.ConverseTokensRequest> = {
    system: system.length > 0 ? system : undefined,
    toolConfig: yield* toolConfigOf(prompt, notes),
    messages: messages.map(({ isModel, parts }) => ({ role: isModel ? "assistant" : "user", content: parts })),
  };
  const at = `/model/${encodeURIComponent(prompt.model)}`;
  if (prompt.purpose === "count") return { path: `${at}/count-tokens`, body: { input: { converse: counted } } };

  // Effort goes in each model's own fields, and only Claude's are known.
  const isClaude = prompt.model.includes("claude");
  const { thinking, effort } = isClaude ? thinkingOf(prompt, notes) : {};
  if (prompt.effort && !isClaude) notes.dropped("effort");
  const { temperature, top_p } = samplingFor(
    prompt,
    thinking ? [] : isClaude ? ["temperature"] : ["temperature", "top_p"],
    notes,
  );
  const body: Built<Omit<Bedrock.ConverseRequest, "modelId">> = {
    ...counted,
    inferenceConfig: {
      maxTokens: isClaude ? capOf(prompt) : prompt.maxOutput,
      stopSequences: prompt.stops.length > 0 ? prompt.stops : undefined,
      temperature: temperature && Math.min(temperature, 1),
      topP: top_p,
    },
    outputConfig: outputOf(prompt, notes),
    additionalModelRequestFields:
      thinking || effort ? new Source(JSON.stringify({ thinking, output_config: effort && { effort } })) : undefined,
  };
  return { path: `${at}/${prompt.isStreamed ? "converse-stream" : "converse"}`, body };
}
