import { compilePaths } from "../../wire/json/paths.js";
import { jsonFrame, noticeIn, pathOf, speakerByRole, wordNames } from "../common.js";
import type { Dialect } from "../dialect.js";
import { errorBody } from "./errors.js";
import { anthropicReader } from "./events.js";
import { ANTHROPIC_BODY, ANTHROPIC_ENTRY } from "./places.js";

export const anthropic: Dialect = {
  name: "anthropic",
  provider: "anthropic",
  path: /(?<!\/(?:completions|threads)\/[^/]+)\/messages(?:\/count_tokens)?$|\/publishers\/anthropic\/.*[rR]awPredict$/,
  nameRule: wordNames(128),
  history: "messages",
  body: compilePaths(ANTHROPIC_BODY),
  entry: compilePaths(ANTHROPIC_ENTRY),
  speaker: speakerByRole,
  isStateful: (body) => body.has("thread"),
  continues: (body) => body.get("thread")?.textOf("previous_message_id"),
  modelInPath: /\/publishers\/anthropic\/models\/([^/:]+):/d,
  notice: noticeIn("system"),
  reader: anthropicReader,
  isProse: (open) => pathOf(open) === "content.*.text",
  policyStatus: 403,
  errorBody,
  errorEvents: (failure) => [jsonFrame("error", errorBody(failure))],
};
