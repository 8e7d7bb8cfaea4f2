// What the readers of clients' requests share.
import { CoatcheckError } from "../errors.js";
import type { JsonNode } from "../wire/json/node.js";
import { Slice, type Text } from "./json.js";
import type { TextPart, Turn } from "./request.js";
import { EFFORTS, type Effort, type Media, type ModelPart, type Notes, SAMPLING, type Sampling } from "./request.js";

const OWN_API = "Leave it out, or use a provider of the client's own API.";
export const SEND_HISTORY = "The provider keeps no state for this client, so send the whole conversation.";
export const SEND_INLINE = "A stored file exists only at its own vendor, so send the content inline.";
export const ONE_ANSWER = "Ask for one answer at a time.";

export const cannotCarry = (field: string, next = OWN_API): CoatcheckError =>
  new CoatcheckError("unreadable", `${field} cannot be converted to the provider's API. ${next}`);

/** A client's word for a type or a member, if it is fit to stand in a message. */
export const wordOf = (text: string | undefined): string =>
  text && /^[\w.:/+*-]{1,64}$/.test(text) ? text : "unknown";

export const unknownType = (node: JsonNode, where: string): CoatcheckError =>
  cannotCarry(`${where} (type ${wordOf(node.textOf("type"))})`);

export function stringAt(node: JsonNode | undefined, key: string): JsonNode | undefined {
  const member = node?.get(key);
  return member?.kind === "string" ? member : undefined;
}

export function objectAt(node: JsonNode | undefined, key: string): JsonNode | undefined {
  const member = node?.get(key);
  return member?.kind === "object" ? member : undefined;
}

export const isFalse = (node: JsonNode | undefined): boolean => node?.kind === "scalar" && node.source === "false";

export function required<T>(value: T | undefined, field: string): T {
  if (value !== undefined) return value;
  throw new CoatcheckError("unreadable", `${field} is missing or has the wrong type. Correct the request.`);
}

export const textPart = (text: Text): TextPart => ({ kind: "text", text });

/** A member that is one string or a list of them. */
export function stringsAt(node: JsonNode | undefined, key: string): JsonNode[] {
  const one = stringAt(node, key);
  return one ? [one] : (node?.list(key) ?? []).filter(({ kind }) => kind === "string");
}

/** Refuses the members in `refused`, each with its next step, and notes those that are not `carried`. */
export function sortMembers(
  node: JsonNode | undefined,
  carried: readonly string[],
  refused: Record<string, string | undefined>,
  notes: Notes,
  prefix = "",
): void {
  for (const member of node?.children ?? []) {
    const { key } = member;
    if (carried.includes(key) || (member.kind === "scalar" && /^(?:null|false)$/.test(member.source))) continue;
    if (Object.hasOwn(refused, key)) throw cannotCarry(prefix + key, refused[key]);
    notes.dropped(prefix + wordOf(key));
  }
}

export function samplingOf(numberOf: (key: string) => number | undefined): Sampling {
  const sampling: Sampling = {};
  for (const key of SAMPLING) sampling[key] = numberOf(key);
  return sampling;
}

export const effortNamed = (name: string | undefined): Effort | undefined =>
  EFFORTS.find((effort) => effort === name?.toLowerCase());

export const effortOfBudget = (tokens: number): Effort =>
  tokens <= 4096 ? "low" : tokens <= 16_384 ? "medium" : "high";

const MAX_HEADER_BYTES = 256;

/** Reads a `data:` URL without decoding its data. Any other URL is an address, of the given type. */
export function mediaAt(url: JsonNode, type: string, where: string): Media {
  const { bytes, start, end } = url;
  const header = bytes.toString("latin1", start + 1, Math.min(end, start + MAX_HEADER_BYTES));
  if (!/^data:/i.test(header)) return { kind: "media", type, url, where };
  const [lead, written] = /^data:([^;,]*)[^,]*;base64,/i.exec(header) ?? [];
  if (!lead) throw cannotCarry(where, "Send its data in base64.");
  const data = new Slice(bytes.subarray(start + 1 + lead.length, end - 1));
  const given = written?.replaceAll("\\", "").replace(/u002b/gi, "+").toLowerCase();
  return { kind: "media", type: given || type, data, where };
}

/** A file of OpenAI's APIs, whose data may be bare base64. */
export function fileIn(file: JsonNode | undefined, where: string): Media {
  const [data, url] = [stringAt(file, "file_data"), stringAt(file, "file_url")];
  const source = data ?? url;
  if (!source) throw cannotCarry(`${where}.file_id`, SEND_INLINE);
  const media = { ...mediaAt(source, "application/pdf", where), name: stringAt(file, "filename") };
  return data && media.url ? { ...media, data, url: undefined } : media;
}

/** An entry is read and written without a pause, so it may have only this many parts, with those inside them. */
const MAX_PARTS = 20_000;
const HOLDS_PARTS = /^(?:content|parts|output|tool_calls|source|function_?[rR]esponse)$/;

const tooManyParts = (): CoatcheckError =>
  new CoatcheckError(
    "too-large",
    `one turn has more than ${MAX_PARTS} parts, the most that can be converted. Send fewer at once.`,
  );

function partsIn({ kind, children }: JsonNode): number {
  let count = kind === "array" ? children.length : 0;
  for (const child of children)
    if (child.children.length > 0 && count <= MAX_PARTS && (kind === "array" || HOLDS_PARTS.test(child.key)))
      count += partsIn(child);
  return count;
}

/** Each part takes at least two bytes, so a small entry need not be counted. */
export function checkParts(entry: JsonNode | undefined): void {
  if (entry && entry.end - entry.start > 2 * MAX_PARTS && partsIn(entry) > MAX_PARTS) throw tooManyParts();
}

/** One reply may come back as several entries, so they are joined until a record closes the turn. */
export function addModelTurn(turns: Turn[], parts: ModelPart[], record?: string): void {
  const last = turns.at(-1);
  if (last?.role !== "model" || last.record) turns.push({ role: "model", parts, record });
  else {
    for (const part of parts) last.parts.push(part);
    last.record = record;
    if (last.parts.length > MAX_PARTS) throw tooManyParts();
  }
}

/** The input of a call to a custom tool, as that of the function of one string that stands for it. */
export const wrapped = (text: string | undefined): string => JSON.stringify({ input: text ?? "" });
