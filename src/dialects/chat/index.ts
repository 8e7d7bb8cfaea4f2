import { jsonFrame, pathOf } from "../common.js";
import type { Dialect } from "../dialect.js";
import { openAiError } from "./errors.js";
import { chatReader } from "./events.js";
import { chatRequest } from "./places.js";

export const chat: Dialect = {
  ...chatRequest,
  request: chatRequest,
  name: "chat",
  provider: "openai",
  path: /\/completions$|\/chat\/completions\/[^/]+(?:\/messages)?$/,
  reader: chatReader,
  isProse: (open) => /^choices\.\*\.(?:text|message\.(?:content|refusal))$/.test(pathOf(open)),
  errorBody: openAiError,
  errorEvents: (failure) => [jsonFrame(undefined, openAiError(failure))],
};
