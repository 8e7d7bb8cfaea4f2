// Ollama's own API. Its messages and tools are shaped like those of Chat Completions, and it streams JSON Lines.
import { chatCalls } from "../chat/index.js";
import { jsonFrame } from "../common.js";
import type { Dialect } from "../dialect.js";
import { ollamaReader } from "./events.js";
import { ollamaRequest } from "./places.js";

export const ollama: Dialect = {
  name: "ollama",
  path: /\/api\/(?:chat|generate)$/,
  request: ollamaRequest,
  reply: { reader: ollamaReader },
  calls: { ...chatCalls, noContent: "" },
  errorBody: ({ message }) => ({ error: message }),
  errorEvents: ({ message }) => [jsonFrame(undefined, { error: message })],
};
