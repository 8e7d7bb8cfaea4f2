// Ollama's own API: what stands where in a request.
import { compilePaths } from "../../wire/json/paths.js";
import { CHAT_BODY, CHAT_ENTRY, chatRequest } from "../chat/places.js";
import type { RequestFormat } from "../request.js";

export const ollamaRequest: RequestFormat = {
  ...chatRequest,
  body: compilePaths({ ...CHAT_BODY, "images.*": "media" }),
  entry: compilePaths({ ...CHAT_ENTRY, "images.*": "media", "[role=tool].tool_name": "result" }),
  modelInPath: undefined,
};
