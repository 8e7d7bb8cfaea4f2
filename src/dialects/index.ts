import { anthropic } from "./anthropic.js";
import { converse, invoke } from "./bedrock.js";
import { chat } from "./chat.js";
import type { Dialect } from "./dialect.js";
import { gemini } from "./gemini.js";
import { interactions } from "./interactions.js";
import { batch, plain } from "./plain.js";
import { conversations, responses } from "./responses.js";

const DIALECTS = [anthropic, chat, responses, conversations, gemini, interactions, converse, invoke, batch];

/** `path` is without its query. */
export function dialectFor(path: string): Dialect {
  const bare = path.replace(/%3A(?=\w+\/?$)/i, ":").replace(/\/$/, "");
  return DIALECTS.find((dialect) => dialect.path.test(bare)) ?? plain;
}
