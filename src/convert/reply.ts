// The neutral form of a reply. A provider's reader gives `ReplyEvent`s, for a whole answer as for a stream;
// `assembler.ts` turns them into `BlockEvent`s, one block at a time, which any client's writer can take.
import type { Native, Tool, ToolName } from "./request.js";

/** `input` includes what was read from the cache or written to it, and `output` includes reasoning. */
export interface Usage {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
  reasoning: number;
}

export const NO_USAGE: Usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0, reasoning: 0 };

export type StopReason = "end" | "length" | "blocked";

/** An error of the provider's, sorted by what a client should do about it. */
export interface Problem {
  kind: "overflow" | "rate" | "overload" | "auth" | "invalid" | "server";
  status: number;
  message: string;
  retrySeconds?: number;
}

/** A `key` tells a part from the others of its reply. A part begins with the first event that has its key. */
export type ReplyEvent =
  | { type: "text" | "reasoning"; key: string | number; text: string; native?: Native }
  | { type: "call"; key: string | number; id: string | undefined; name: string; native?: Native }
  | { type: "input"; key: string | number; text: string; native?: Native }
  /** The call has all its input. */
  | { type: "called"; key: string | number }
  | { type: "usage"; usage: Usage }
  | { type: "stop"; reason: StopReason; stopString?: string }
  /** Nothing follows. Without this, the end of the stream says so. */
  | { type: "done" }
  | { type: "dropped"; field: string }
  | { type: "problem"; problem: Problem };

export interface CallBlock extends ToolName {
  kind: "call";
  id: string;
  form: Tool["form"];
  text: string;
  /** The model ran out of tokens in the middle of it. */
  isCut?: boolean;
}

/** The text of a `record` or a `summary` is sealed, and comes with no `add`. */
export type Block = CallBlock | { kind: "text" | "reasoning" | "record" | "summary"; text: string };

export interface Ending {
  reason: StopReason;
  stopString?: string;
  usage: Usage;
  /** All that the client got, but for a call that was cut off. */
  blocks: Block[];
}

export type BlockEvent =
  | { type: "begin" | "keepalive" }
  | { type: "open" | "close"; block: Block }
  | { type: "add"; block: Block; text: string }
  | { type: "end"; ending: Ending };

export interface ModelInfo {
  id: string;
  window?: number;
  maxOutput?: number;
}
