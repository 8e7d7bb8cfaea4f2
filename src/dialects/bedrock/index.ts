import { compilePaths } from "../../wire/json/paths.js";
import { ANTHROPIC_BODY, ANTHROPIC_ENTRY } from "../anthropic/places.js";
import { CHAT_BODY, CHAT_ENTRY } from "../chat/places.js";
import { jsonFrame, noticeIn, pathOf, speakerByRole, wordNames } from "../common.js";
import type { Dialect } from "../dialect.js";
import { exceptionFor } from "./errors.js";
import { converseReader, invokeReader } from "./events.js";
import { BODY, converseNotice, ENTRY } from "./places.js";

export const converse: Dialect = {
  name: "converse",
  provider: "bedrock",
  path: /\/model\/.+\/(?:converse|converse-stream|count-tokens)$/,
  nameRule: wordNames(64),
  unwrap: (root) => root.get("input")?.get("converse"),
  history: "messages",
  body: compilePaths(BODY),
  entry: compilePaths(ENTRY),
  speaker: speakerByRole,
  modelInPath: /\/model\/(.+)\/[^/]+$/d,
  notice: (body, text) => (body.has("messages") ? converseNotice(body, text) : undefined),
  reader: (out) => converseReader(out),
  isProse: (open) => pathOf(open) === "output.message.content.*.text",
  errorBody: ({ message }) => ({ message }),
  errorHeaders: (failure) => ({ "x-amzn-errortype": exceptionFor(failure) }),
  errorEvents: ({ status, message }) => [
    jsonFrame(status < 500 ? "validationException" : "modelStreamErrorException", { message }),
  ],
};

export const invoke: Dialect = {
  ...converse,
  name: "invoke",
  path: /\/model\/.+\/(?:invoke|invoke-with-response-stream)$/,
  body: compilePaths({ ...CHAT_BODY, ...ANTHROPIC_BODY, ...BODY }),
  entry: compilePaths({ ...CHAT_ENTRY, ...ANTHROPIC_ENTRY, ...ENTRY }),
  notice: (body, text) =>
    body.has("anthropic_version") && body.has("messages") ? noticeIn("system")(body, text) : undefined,
  reader: invokeReader,
  isProse: (open) => /^(?:output\.message\.)?content\.\*\.text$/.test(pathOf(open)),
};
