// The neutral form of a request. A client's reader gives a `Request`; `prompt.ts` makes a `Prompt` of it, which any
// provider's writer can take. All of its text has been through hiding.
import type { JsonNode } from "../wire/json/node.js";
import type { Json, Text } from "./json.js";
import type { FullProfile } from "./profile.js";

/** What only the provider that wrote a part can read. It goes back to that provider and to no other. */
export interface Native {
  signature?: string;
  /** Reasoning that came encrypted. */
  redacted?: string;
  /** The id and the phase of a Responses item. */
  id?: string;
  phase?: string;
  /** The member of a Chat message in which it came. */
  field?: string;
  /** JSON that goes back as it came. */
  source?: string;
}

export interface TextPart {
  kind: "text";
  text: Text;
  native?: Native;
}

export interface Media {
  kind: "media";
  /** A media type. For an address, it may be as vague as `image/*`. */
  type: string;
  /** Base64, or else an address that the provider fetches. */
  data?: Text;
  url?: Text;
  name?: Text;
  /** Its place in the client's request, for a refusal. */
  where: string;
}

export interface ToolName {
  name: string;
  /** Responses' namespace. */
  group?: string;
}

/** Says that a tool has been loaded. */
interface Reference extends ToolName {
  kind: "reference";
}

export interface Reasoning {
  kind: "reasoning";
  text: string;
  native?: Native;
}

export interface Call extends ToolName {
  kind: "call";
  id: string | undefined;
  /** An object, or text that should hold one. In a prompt it does. */
  input: JsonNode | string;
  native?: Native;
}

export interface Result {
  kind: "result";
  /** Of its call. Some clients give only the name. */
  id: string | undefined;
  name?: string;
  content: Content[];
  isError: boolean;
}

/** The sealed summary that stands for the turns before a compaction. */
export interface Summary {
  kind: "summary";
  sealed: string;
}

export type Content = TextPart | Media | Reference;
export type ModelPart = TextPart | Reasoning | Call;

export interface ModelTurn {
  role: "model";
  parts: ModelPart[];
  /** The sealed record that the client carried with it. */
  record?: string;
  /** The provider that is being asked wrote it, and these are its own parts. */
  isOwn?: boolean;
}

export type Turn = ModelTurn | { role: "system" | "user"; parts: (Content | Result | Summary)[] };

export interface Tool extends ToolName {
  /** A `custom` tool takes free text, and `search` is the tool with which Codex finds others. */
  form: "function" | "custom" | "search";
  description?: Text;
  schema?: Json;
  isStrict?: boolean;
  /** The model finds other tools with it. */
  isSearch?: boolean;
  /** A search added it in the course of the conversation. */
  isFound?: boolean;
  /** The converter's own tool, through which the model calls those that were found. */
  isRelay?: boolean;
}

export interface ToolChoice {
  mode: "auto" | "none" | "required";
  /** The tools that may be called, if not all. */
  only?: ToolName[];
}

export const EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

export const SAMPLING = ["temperature", "top_p", "top_k", "seed", "presence_penalty", "frequency_penalty"] as const;
export type Sampling = Partial<Record<(typeof SAMPLING)[number], number>>;

/** The answer must be JSON; with no schema, any object. */
export interface Format {
  schema?: Json;
  name?: string;
  isStrict?: boolean;
}

export interface Settings {
  /** A `summary` is the answer to a request for compaction. */
  purpose: "reply" | "count" | "summary";
  model: string;
  isStreamed: boolean;
  choice?: ToolChoice;
  oneCallOnly?: boolean;
  format?: Format;
  effort?: Effort;
  showsReasoning: boolean;
  maxOutput?: number;
  stops: Text[];
  sampling: Sampling;
  /** What tells this conversation from others, for the provider's cache. */
  cacheKey?: string;
}

/** What the entries of a client's history come to. */
export interface History {
  /** System text comes first, and may also come later. */
  turns: Turn[];
  tools: Tool[];
  /** The fields that offer tools which only the client's own vendor can run. */
  serverTools: string[];
  /** An entry asks for compaction. */
  wantsSummary?: boolean;
}

export interface Request extends Settings, History {
  /** The client wants its API's other form of the reply: Chat's stream with usage, Gemini's as an array, or a compaction. */
  variant?: "usage" | "array" | "compaction";
}

/** A model's turn with calls is followed by all their results, and always by something. */
export type PromptTurn =
  ModelTurn | { role: "results"; parts: Result[] } | { role: "system" | "user"; parts: (TextPart | Media)[] };

/** A request that fits its provider. Every tool is a function under its wire name, and every call id is legal. */
export interface Prompt extends Settings {
  profile: FullProfile;
  system: Text[];
  turns: PromptTurn[];
  tools: (Tool & { schema: Json })[];
}

/** Hears of what a conversion leaves out. */
export interface Notes {
  dropped(field: string): void;
}
