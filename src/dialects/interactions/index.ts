import { compilePaths } from "../../wire/json/paths.js";
import { jsonFrame, noticeIn } from "../common.js";
import type { Dialect } from "../dialect.js";
import { googleError } from "../gemini/errors.js";
import { GEMINI_NAMES } from "../gemini/places.js";
import { reader } from "./events.js";
import { BODY, STEP, speaker } from "./places.js";

export const interactions: Dialect = {
  name: "interactions",
  provider: "gemini",
  path: /\/interactions(?:\/[^/]+){0,2}$/,
  nameRule: GEMINI_NAMES,
  history: "input",
  body: compilePaths(BODY),
  entry: compilePaths(STEP),
  speaker,
  isStateful: () => true,
  continues: (body) => body.textOf("previous_interaction_id"),
  replyInPath: /\/interactions\/([^/]+)/,
  notice: noticeIn("system_instruction"),
  reader,
  isProse: (open) =>
    open.length === 5 && open[2]?.member === "content" && open[4]?.member === "text" && open[2].type === "model_output",
  errorBody: googleError,
  errorEvents: (failure) => [jsonFrame("error", { event_type: "error", ...googleError(failure) })],
};
