import { anthropic } from "./anthropic.js";
import { converse, invokeClaude } from "./bedrock.js";
import { gemini, interactions } from "./google.js";
import { chat, responses } from "./openai.js";

export * from "./api.js";
export { candidate } from "./google.js";
export { chunk } from "./openai.js";
export { anthropic, chat, converse, gemini, interactions, invokeClaude, responses };

export const APIS = [anthropic, chat, responses, gemini, interactions, converse, invokeClaude];

/** Every API, streamed and whole. */
export const FORMS = APIS.flatMap((api) =>
  [true, false].map((stream) => ({ api, stream, form: `${api.name}, ${stream ? "streamed" : "whole"}` })),
);
