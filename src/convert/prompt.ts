// Fits a client's request to a provider: its tools, its history, and the settings that the model can take.
import type { Steps } from "../steps.js";
import { arrange, type Surroundings } from "./history.js";
import { sizeOf, type Text } from "./json.js";
import { cannotCarry, textPart } from "./reading.js";
import type { Content, Format, ModelPart, Prompt, Request, Result } from "./request.js";

const SUMMARISE =
  "The conversation is about to be replaced by a summary, from which you will have to go on working. Write that " +
  "summary: what the user wants, what has been done and decided, the files and exact values that matter, and what " +
  "is left to do. Call no tool, and answer with the summary alone.";

/** A tool that only the client's vendor can run may be left out, unless the request is about nothing else. */
function checkServerTools({ serverTools, tools, purpose }: Request, { notes }: Surroundings): void {
  const [first] = serverTools;
  if (first && tools.length === 0 && purpose === "reply")
    throw cannotCarry(
      first,
      "Only the client's own vendor can run that tool. Give the agent a tool of its own for it.",
    );
  for (const field of serverTools) notes.dropped(field);
}

const askedInWords = ({ schema }: Format): string =>
  `Answer with JSON and nothing else${schema ? `. It must match this schema: ${schema.source}` : ": one object."}`;

export function* promptOf(request: Request, model: string, around: Surroundings): Steps<Prompt> {
  const { toolbox, profile, notes } = around;
  checkServerTools(request, around);
  const isSummary = request.purpose === "summary";
  const asked = isSummary ? [...request.turns, { role: "user" as const, parts: [textPart(SUMMARISE)] }] : request.turns;
  const turns = yield* arrange(asked, around);

  const system: Text[] = [];
  const leading = turns.findIndex(({ role, parts }) => role !== "system" || parts.some(({ kind }) => kind !== "text"));
  for (const { parts } of turns.splice(0, leading < 0 ? turns.length : leading))
    for (const part of parts) if (part.kind === "text") system.push(part.text);

  let format = isSummary ? undefined : request.format;
  if (format && !(format.schema && profile.schemas)) {
    system.push(askedInWords(format));
    format = {};
  }

  const tools = toolbox.offered;
  const only = request.choice?.only?.map((tool) => ({ name: toolbox.wireName(tool) }));
  // The chosen tool may be one that only the client's vendor can run.
  if (only?.length === 1 && !isSummary && !tools.some(({ name }) => name === only[0]?.name))
    throw cannotCarry("tool_choice");
  const choice = isSummary ? { mode: "none" as const } : request.choice && { mode: request.choice.mode, only };
  if (request.effort && profile.effort === "none") notes.dropped("effort");
  return {
    ...request,
    model,
    profile,
    system,
    turns,
    tools,
    format,
    choice: tools.length > 0 ? choice : undefined,
    oneCallOnly: tools.length > 0 && request.oneCallOnly,
    effort: profile.effort === "none" ? undefined : request.effort,
    maxOutput: request.maxOutput && Math.min(request.maxOutput, profile.maxOutput ?? Number.POSITIVE_INFINITY),
  };
}

const BYTES_PER_TOKEN = 4;
/** About what providers charge for a picture. The size of its file says little. */
const MEDIA_TOKENS = 1500;

export const tokensIn = (bytes: number): number => Math.ceil(bytes / BYTES_PER_TOKEN);

function bytesIn(parts: readonly (Content | ModelPart | Result)[]): number {
  let bytes = 0;
  for (const part of parts) {
    if (part.kind === "media") bytes += MEDIA_TOKENS * BYTES_PER_TOKEN;
    else if (part.kind === "result") bytes += bytesIn(part.content);
    else if (part.kind === "call") bytes += part.name.length + sizeOf(part.input);
    else if (part.kind === "text") bytes += sizeOf(part.text);
  }
  return bytes;
}

/** For a provider that cannot count, or does not say. */
export function estimateTokens({ system, tools, turns }: Prompt): number {
  let bytes = 0;
  for (const text of system) bytes += sizeOf(text);
  for (const { name, description = "", schema } of tools) bytes += name.length + sizeOf(description) + sizeOf(schema);
  for (const { parts } of turns) bytes += bytesIn(parts);
  return tokensIn(bytes);
}
