import { openAiError } from "../chat/errors.js";
import { jsonFrame, pathOf } from "../common.js";
import type { Dialect } from "../dialect.js";
import { responsesReader } from "./events.js";
import { conversationsRequest, responsesRequest } from "./places.js";

export const responses: Dialect = {
  ...responsesRequest,
  request: responsesRequest,
  name: "responses",
  provider: "openai",
  path: /\/responses(?:\/[^/]+){0,2}$/,
  reader: responsesReader,
  isProse: (open) => pathOf(open) === "output.*.content.*.text" && open.at(-1)?.type === "output_text",
  errorBody: openAiError,
  errorEvents({ status, message }, previous) {
    // Codex stops at `invalid_prompt`, and tries again after `server_error`.
    const error = { code: status < 500 ? "invalid_prompt" : "server_error", message };
    const place = { sequence_number: previous?.numberOf("sequence_number"), stream_id: previous?.textOf("stream_id") };
    const response = { object: "response", status: "failed", output: [], error };
    // The SDKs throw only for an `error` member at the top.
    return [jsonFrame("response.failed", { type: "response.failed", ...place, response, error })];
  },
};

/** Items kept by the provider have the shape of Responses' input, under another name. */
export const conversations: Dialect = {
  ...responses,
  ...conversationsRequest,
  request: conversationsRequest,
  name: "conversations",
  path: /\/conversations(?:\/[^/]+){0,3}$/,
};
