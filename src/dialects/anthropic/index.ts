import { jsonFrame, pathOf } from "../common.js";
import type { Dialect } from "../dialect.js";
import { errorBody } from "./errors.js";
import { anthropicReader } from "./events.js";
import { anthropicRequest } from "./places.js";

export const anthropic: Dialect = {
  ...anthropicRequest,
  request: anthropicRequest,
  name: "anthropic",
  provider: "anthropic",
  path: /(?<!\/(?:completions|threads)\/[^/]+)\/messages(?:\/count_tokens)?$|\/publishers\/anthropic\/.*[rR]awPredict$/,
  reader: anthropicReader,
  isProse: (open) => pathOf(open) === "content.*.text",
  policyStatus: 403,
  errorBody,
  errorEvents: (failure) => [jsonFrame("error", errorBody(failure))],
};
