// Gemini, also on Vertex and behind a Google login.
import type { JsonNode } from "../../wire/json/node.js";
import { jsonFrame, membersOf } from "../common.js";
import type { CallFormat, Dialect } from "../dialect.js";
import { googleError } from "./errors.js";
import { geminiReader } from "./events.js";
import { geminiRequest } from "./places.js";

/** A request may have a member in either case. */
const partsWith = (entry: JsonNode, ...keys: string[]): JsonNode[] =>
  keys.flatMap((key) => membersOf(entry.list("parts"), key));

const calls: CallFormat = {
  callsIn: (entry) =>
    partsWith(entry, "functionCall", "function_call").map((call) => ({
      id: call.textOf("id"),
      name: call.get("name"),
      input: call.get("args"),
    })),
  resultsIn: (entry) =>
    partsWith(entry, "functionResponse", "function_response").map((holder) => ({
      id: holder.textOf("id"),
      name: holder.get("name"),
      holder,
    })),
  failure: (error) => ["response", { error }],
};

export const gemini: Dialect = {
  name: "gemini",
  provider: "gemini",
  path: /:(?:generateContent|streamGenerateContent|countTokens|computeTokens)$|\/cachedContents$/,
  request: geminiRequest,
  reply: { reader: geminiReader, arrayPath: /streamGenerateContent/ },
  calls,
  errorBody: googleError,
  errorEvents: (failure) => [jsonFrame(undefined, googleError(failure))],
  endsWithBareError: true,
};
