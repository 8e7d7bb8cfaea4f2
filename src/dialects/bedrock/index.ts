import { jsonFrame, pathOf } from "../common.js";
import type { Dialect } from "../dialect.js";
import { exceptionFor } from "./errors.js";
import { converseReader, invokeReader } from "./events.js";
import { converseRequest, invokeRequest } from "./places.js";

export const converse: Dialect = {
  ...converseRequest,
  request: converseRequest,
  name: "converse",
  provider: "bedrock",
  path: /\/model\/.+\/(?:converse|converse-stream|count-tokens)$/,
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
  ...invokeRequest,
  request: invokeRequest,
  name: "invoke",
  path: /\/model\/.+\/(?:invoke|invoke-with-response-stream)$/,
  reader: invokeReader,
  isProse: (open) => /^(?:output\.message\.)?content\.\*\.text$/.test(pathOf(open)),
};
