// Anthropic Messages, also as Vertex serves it.
import { jsonFrame, ofType } from "../common.js";
import type { CallFormat, Dialect } from "../dialect.js";
import { errorBody } from "./errors.js";
import { anthropicReader } from "./events.js";
import { anthropicRequest } from "./places.js";

export const anthropicCalls: CallFormat = {
  callsIn: (entry) =>
    ofType(entry.list("content"), "tool_use").map((block) => ({
      id: block.textOf("id"),
      name: block.get("name"),
      input: block.get("input"),
    })),
  resultsIn: (entry) =>
    ofType(entry.list("content"), "tool_result").map((holder) => ({ id: holder.textOf("tool_use_id"), holder })),
  failure: (message) => ["content", message],
  keptPast: ['"previous_message_id"'],
};

export const anthropic: Dialect = {
  name: "anthropic",
  provider: "anthropic",
  path: /(?<!\/(?:completions|threads)\/[^/]+)\/messages(?:\/count_tokens)?$|\/publishers\/anthropic\/.*[rR]awPredict$/,
  request: anthropicRequest,
  reply: { reader: anthropicReader },
  calls: anthropicCalls,
  policyStatus: 403,
  errorBody,
  errorEvents: (failure) => [jsonFrame("error", errorBody(failure))],
};
