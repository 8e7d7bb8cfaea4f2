import { compilePaths, under } from "../../wire/json/paths.js";
import { ANTHROPIC_BODY, ANTHROPIC_ENTRY } from "../anthropic/places.js";
import { CHAT_BODY, CHAT_ENTRY } from "../chat/places.js";
import { jsonFrame, wordNames } from "../common.js";
import type { Dialect } from "../dialect.js";
import { RESPONSES_BODY, RESPONSES_ENTRY } from "../responses/places.js";
import { errorBody } from "./errors.js";
import { NOT_PROSE, reader } from "./events.js";
import { sealedIn } from "./places.js";

export const plain: Dialect = {
  name: "plain",
  path: /^/,
  nameRule: wordNames(64),
  body: compilePaths({ model: "model" }),
  entry: compilePaths({}),
  speaker: () => "other",
  modelInPath: /\/models\/([^/:]+):/d,
  reader,
  isProse: (open) => !open.some(({ member }) => NOT_PROSE.test(member)),
  errorBody,
  errorEvents: (failure) => [jsonFrame("error", errorBody(failure))],
};

export const batch: Dialect = {
  ...plain,
  name: "batch",
  path: /\/(?:batches|files|uploads\/[^/]+\/parts)$/,
  body: compilePaths(
    sealedIn({
      ...under("requests.*.params", { ...ANTHROPIC_BODY, ...under("messages.*", ANTHROPIC_ENTRY) }),
      ...under("body", {
        ...CHAT_BODY,
        ...RESPONSES_BODY,
        ...under("messages.*", CHAT_ENTRY),
        ...under("input.*", RESPONSES_ENTRY),
      }),
    }),
  ),
};
