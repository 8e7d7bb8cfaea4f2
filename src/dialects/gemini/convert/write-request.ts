// Writes a request for a Gemini provider.
import type * as Google from "@google/genai";
import type { Built, Wire } from "../../../convert/json.js";
import type { Media, ModelTurn, Notes, Prompt, PromptTurn, Result, TextPart } from "../../../convert/request.js";
import { alternating, BUDGETS, inputAsJson, mediaIn, samplingFor, stopsFor, textIn } from "../../../convert/writing.js";
import type { Steps } from "../../../steps.js";
import { FOREIGN_SIGNATURE } from "./members.js";

type Part = Built<Google.Part>;

/** The SDK has no type for the body itself, only for its members. */
interface Body {
  contents: Google.Content[];
  systemInstruction?: Google.Content;
  tools?: Google.Tool[];
  toolConfig?: Google.ToolConfig;
  generationConfig?: Google.GenerationConfig;
}

const MAX_STOPS = 5;
const MODES = { auto: "AUTO", none: "NONE", required: "ANY" } as const;
const LEVELS = {
  none: "LOW",
  minimal: "LOW",
  low: "LOW",
  medium: "MEDIUM",
  high: "HIGH",
  xhigh: "HIGH",
  max: "HIGH",
} as const;

export const takes = ({ type }: Media): boolean => /^(?:image|audio|video)\/|^application\/pdf$/.test(type);

function mediaPart({ type, data, url }: Media): Part {
  return url
    ? { fileData: { fileUri: url, mimeType: type.endsWith("*") ? undefined : type } }
    : { inlineData: { mimeType: type, data } };
}

const plainPart = (part: TextPart | Media): Part => (part.kind === "text" ? { text: part.text } : mediaPart(part));

function modelParts({ parts, isOwn }: ModelTurn): Part[] {
  const firstCall = parts.find(({ kind }) => kind === "call");
  return parts.map((part) => {
    const thoughtSignature = part.native?.signature ?? (part === firstCall && !isOwn ? FOREIGN_SIGNATURE : undefined);
    if (part.kind === "call")
      return { functionCall: { id: part.id, name: part.name, args: inputAsJson(part) }, thoughtSignature };
    return { text: part.text, thought: part.kind === "reasoning" || undefined, thoughtSignature };
  });
}

/** Only the models that take a thinking level take media inside a response. For the others it follows the responses. */
function resultParts(results: readonly Result[], { profile }: Prompt): Part[] {
  const isInside = (media: Media): boolean => profile.effort === "level" && media.data !== undefined;
  const responses = results.map(({ id, name, content, isError }): Part => {
    const inside = mediaIn(content).filter(isInside);
    const parts =
      inside.length > 0 ? inside.map(({ type, data }) => ({ inlineData: { mimeType: type, data } })) : undefined;
    return { functionResponse: { id, name, response: { [isError ? "error" : "output"]: textIn(content) }, parts } };
  });
  return responses.concat(
    results.flatMap(({ content }) => mediaIn(content).filter((media) => !isInside(media))).map(mediaPart),
  );
}

function thinkingOf({
  effort,
  profile,
  showsReasoning,
}: Prompt): Wire<Google.GenerationConfigThinkingConfig> | undefined {
  if (!effort) return undefined;
  const amount = profile.effort === "level" ? { thinkingLevel: LEVELS[effort] } : { thinkingBudget: BUDGETS[effort] };
  return { ...amount, includeThoughts: showsReasoning };
}

function toolConfigOf({ choice }: Prompt): Wire<Google.ToolConfig> | undefined {
  const names = choice?.mode === "none" ? undefined : choice?.only?.map(({ name }) => name);
  // Names may be given only with a mode that checks the calls.
  return (
    choice && {
      functionCallingConfig: {
        mode: names && choice.mode === "auto" ? "VALIDATED" : MODES[choice.mode],
        allowedFunctionNames: names,
      },
    }
  );
}

function configOf(prompt: Prompt, notes: Notes): Wire<Google.GenerationConfig> {
  const { temperature, top_p, top_k, seed } = samplingFor(prompt, ["temperature", "top_p", "top_k", "seed"], notes);
  return {
    maxOutputTokens: prompt.maxOutput,
    stopSequences: stopsFor(prompt, MAX_STOPS, notes),
    temperature,
    topP: top_p,
    topK: top_k,
    seed,
    responseMimeType: prompt.format && "application/json",
    responseJsonSchema: prompt.format?.schema,
    thinkingConfig: thinkingOf(prompt),
  };
}

export function* writeRequest(prompt: Prompt, notes: Notes): Steps<{ path: string; body: object }> {
  const { system, tools } = prompt;
  const partsOf = (turn: PromptTurn): Part[] =>
    turn.role === "model"
      ? modelParts(turn)
      : turn.role === "results"
        ? resultParts(turn.parts, prompt)
        : turn.parts.map(plainPart);
  const contents = yield* alternating(prompt.turns, partsOf);
  // `parameters` knows only a few keywords, and rejects the rest.
  const functionDeclarations = tools.map(({ name, description, schema }) => ({
    name,
    description,
    parametersJsonSchema: schema,
  }));
  if (prompt.oneCallOnly) notes.dropped("parallel_tool_calls");
  if (tools.some(({ isStrict }) => isStrict)) notes.dropped("tools[].strict");
  const body: Built<Body> = {
    contents: contents.map(({ isModel, parts }) => ({ role: isModel ? "model" : "user", parts })),
    systemInstruction: system.length > 0 ? { parts: system.map((text) => ({ text })) } : undefined,
    tools: tools.length > 0 ? [{ functionDeclarations }] : undefined,
    toolConfig: toolConfigOf(prompt),
    generationConfig: configOf(prompt, notes),
  };
  const model = prompt.model.replace(/^models\//, "");
  const at = `/v1beta/models/${encodeURIComponent(model)}`;
  if (prompt.purpose === "count")
    return { path: `${at}:countTokens`, body: { generateContentRequest: { model: `models/${model}`, ...body } } };
  return { path: prompt.isStreamed ? `${at}:streamGenerateContent?alt=sse` : `${at}:generateContent`, body };
}
