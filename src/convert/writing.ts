// What the writers share.
import { randomUUID } from "node:crypto";
import { type Steps, Work } from "../steps.js";
import type { Edit } from "../wire/json/edits.js";
import type { JsonNode } from "../wire/json/node.js";
import { Joined, type Json, joinTexts, Source, type Text } from "./json.js";
import type { Call, Content, Effort, Media, Notes, Prompt, PromptTurn, Result, Sampling } from "./request.js";

/** What one part of a turn counts for in `Work`, as so many bytes. */
export const PART_WORK = 1024;

export const newId = (prefix: string): string => prefix + randomUUID().replaceAll("-", "");

export const sse = (data: object, name?: string): string =>
  `${name ? `event: ${name}\n` : ""}data: ${JSON.stringify(data)}\n\n`;

export const inputAsJson = ({ input }: Call): Json => (typeof input === "string" ? new Source(input) : input);
export const inputAsText = ({ input }: Call): string => (typeof input === "string" ? input : input.source);

export const isImage = ({ type }: Media): boolean => type.startsWith("image/");
export const urlOf = ({ type, data = "", url }: Media): Text => url ?? new Joined([`data:${type};base64,`, data]);

export function textIn(content: readonly Content[]): Text {
  const texts: Text[] = [];
  for (const part of content) if (part.kind === "text") texts.push(part.text);
  return joinTexts(texts, "\n\n");
}

export const mediaIn = (content: readonly Content[]): Media[] => content.filter((part) => part.kind === "media");

/** For an API that has no flag for a failed call. */
export const withError = ({ isError }: Result, text: Text): Text => (isError ? new Joined(["Error: ", text]) : text);

/** System text for an API that has no role for it in the middle of a conversation. */
export const asUserText = (text: Text): Text => new Joined(["<system-message>\n", text, "\n</system-message>"]);

/** For APIs in which user and model take turns: results, user text and system text in a row make one message. */
export function* alternating<Part>(
  turns: readonly PromptTurn[],
  partsOf: (turn: PromptTurn) => Part[],
): Steps<{ isModel: boolean; parts: Part[] }[]> {
  const messages: { isModel: boolean; parts: Part[] }[] = [];
  const work = new Work();
  for (const turn of turns) {
    const [isModel, last] = [turn.role === "model", messages.at(-1)];
    const parts = partsOf(
      turn.role === "system"
        ? { role: "user", parts: [{ kind: "text", text: asUserText(textIn(turn.parts)) }, ...mediaIn(turn.parts)] }
        : turn,
    );
    if (last?.isModel === isModel) for (const part of parts) last.parts.push(part);
    else messages.push({ isModel, parts });
    if (work.isDue(PART_WORK * turn.parts.length)) yield;
  }
  return messages;
}

/** The sampling settings that an API takes. The rest are noted. */
export function samplingFor<Key extends keyof Sampling>(
  { sampling, profile }: Prompt,
  taken: readonly Key[],
  notes: Notes,
): Pick<Sampling, Key> {
  const kept: Sampling = {};
  for (const [key, value] of Object.entries(sampling) as [Key, number | undefined][]) {
    if (value === undefined) continue;
    if (profile.sampling && taken.includes(key)) kept[key] = value;
    else notes.dropped(key);
  }
  return kept;
}

export function stopsFor({ stops }: Prompt, most: number, notes: Notes): Text[] | undefined {
  if (stops.length > most) notes.dropped("stop strings");
  return stops.length > 0 && most > 0 ? stops.slice(0, most) : undefined;
}

/** The one tool that must be called, if the choice comes to that. */
export const forcedTool = ({ choice }: Prompt): string | undefined =>
  choice?.mode === "required" && choice.only?.length === 1 ? choice.only[0]?.name : undefined;

export const BUDGETS: Record<Effort, number> = {
  none: 0,
  minimal: 1024,
  low: 4096,
  medium: 12_288,
  high: 24_576,
  xhigh: 24_576,
  max: 24_576,
};

/** Edits that take members or elements out of their container, each with one comma. */
export function without(container: JsonNode | undefined, isRemoved: (child: JsonNode) => boolean | undefined): Edit[] {
  if (!container) return [];
  const startOf = (child: JsonNode): number => (container.kind === "object" ? child.keyStart : child.start);
  const edits: Edit[] = [];
  let hasKept = false;
  for (const [i, child] of container.children.entries()) {
    const [before, after] = [container.children[i - 1], container.children[i + 1]];
    if (!isRemoved(child)) hasKept = true;
    else if (hasKept && before) edits.push({ start: before.end, end: child.end, text: "" });
    else edits.push({ start: startOf(child), end: after ? startOf(after) : child.end, text: "" });
  }
  return edits;
}

/** Edits that take parts out of a history's entries, and the entries that have no others. */
export function* withoutParts(
  history: JsonNode | undefined,
  member: string,
  isRemoved: (part: JsonNode) => boolean | undefined,
): Steps<Edit[]> {
  const edits: Edit[] = [];
  const emptied = new Set<JsonNode>();
  for (const entry of history?.children ?? []) {
    const parts = entry.list(member);
    if (parts.length > 0 && parts.every(isRemoved)) emptied.add(entry);
    else for (const edit of without(entry.get(member), isRemoved)) edits.push(edit);
    yield;
  }
  return edits.concat(without(history, (entry) => emptied.has(entry)));
}
