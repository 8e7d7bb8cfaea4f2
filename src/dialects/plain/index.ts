import { jsonFrame } from "../common.js";
import type { Dialect } from "../dialect.js";
import { errorBody } from "./errors.js";
import { NOT_PROSE, reader } from "./events.js";
import { batchRequest, plainRequest } from "./places.js";

export const plain: Dialect = {
  ...plainRequest,
  request: plainRequest,
  name: "plain",
  path: /^/,
  reader,
  isProse: (open) => !open.some(({ member }) => NOT_PROSE.test(member)),
  errorBody,
  errorEvents: (failure) => [jsonFrame("error", errorBody(failure))],
};

export const batch: Dialect = {
  ...plain,
  ...batchRequest,
  request: batchRequest,
  name: "batch",
  path: /\/(?:batches|files|uploads\/[^/]+\/parts)$/,
};
