import { jsonFrame } from "../common.js";
import type { Dialect } from "../dialect.js";
import { googleError } from "../gemini/errors.js";
import { reader } from "./events.js";
import { interactionsRequest } from "./places.js";

export const interactions: Dialect = {
  ...interactionsRequest,
  request: interactionsRequest,
  name: "interactions",
  provider: "gemini",
  path: /\/interactions(?:\/[^/]+){0,2}$/,
  reader,
  isProse: (open) =>
    open.length === 5 && open[2]?.member === "content" && open[4]?.member === "text" && open[2].type === "model_output",
  errorBody: googleError,
  errorEvents: (failure) => [jsonFrame("error", { event_type: "error", ...googleError(failure) })],
};
