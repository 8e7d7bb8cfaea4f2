import { compilePaths } from "../../wire/json/paths.js";
import { openAiError } from "../chat/errors.js";
import { jsonFrame, noticeIn, pathOf, wordNames } from "../common.js";
import type { Dialect } from "../dialect.js";
import { responsesReader } from "./events.js";
import { RESPONSES_BODY, RESPONSES_ENTRY, speaker } from "./places.js";

export const responses: Dialect = {
  name: "responses",
  provider: "openai",
  path: /\/responses(?:\/[^/]+){0,2}$/,
  nameRule: { ...wordNames(64), maxInGroup: 128 },
  history: "input",
  body: compilePaths(RESPONSES_BODY),
  entry: compilePaths(RESPONSES_ENTRY),
  speaker,
  isStateful: () => true,
  continues: (body) => body.textOf("previous_response_id"),
  replyInPath: /\/responses\/([^/]+)/,
  notice: (body, sentence) =>
    /^response\.(?!create$)/.test(body.textOf("type") ?? "") ? undefined : noticeIn("instructions")(body, sentence),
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
  name: "conversations",
  path: /\/conversations(?:\/[^/]+){0,3}$/,
  history: "items",
  isStateful: undefined,
  replyInPath: undefined,
  notice: undefined,
};
