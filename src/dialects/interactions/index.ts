// Gemini's Interactions API.
import { jsonFrame, ofType } from "../common.js";
import type { CallFormat, Dialect } from "../dialect.js";
import { googleError } from "../gemini/errors.js";
import { interactionsReader } from "./events.js";
import { interactionsRequest } from "./places.js";

const calls: CallFormat = {
  callsIn: (entry) =>
    ofType([entry, ...entry.list("content")], "function_call").map((step) => ({
      id: step.textOf("id"),
      name: step.get("name"),
      input: step.get("arguments"),
    })),
  resultsIn: (entry) =>
    ofType([entry, ...entry.list("content")], "function_result").map((holder) => ({
      id: holder.textOf("call_id"),
      name: holder.get("name"),
      holder,
    })),
  failure: (message) => ["result", message],
  keptPast: ['"previous_interaction_id"'],
};

export const interactions: Dialect = {
  name: "interactions",
  provider: "gemini",
  path: /\/interactions(?:\/[^/]+){0,2}$/,
  request: interactionsRequest,
  reply: { reader: interactionsReader },
  calls,
  errorBody: googleError,
  errorEvents: (failure) => [jsonFrame("error", { event_type: "error", ...googleError(failure) })],
};
