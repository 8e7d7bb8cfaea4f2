// Amazon Bedrock: Converse, and InvokeModel, which takes the body of whichever API the model's maker has.
import { anthropicCalls } from "../anthropic/index.js";
import { chatCalls } from "../chat/index.js";
import { jsonFrame, membersOf } from "../common.js";
import type { CallFormat, Dialect } from "../dialect.js";
import { exceptionFor } from "./errors.js";
import { converseReader, invokeReader } from "./events.js";
import { converseRequest, invokeRequest } from "./places.js";

const converseCalls: CallFormat = {
  callsIn: (entry) =>
    membersOf(entry.list("content"), "toolUse").map((call) => ({
      id: call.textOf("toolUseId"),
      name: call.get("name"),
      input: call.get("input"),
    })),
  resultsIn: (entry) =>
    membersOf(entry.list("content"), "toolResult").map((holder) => ({ id: holder.textOf("toolUseId"), holder })),
  failure: (text) => ["content", [{ text }]],
};

const FAMILIES = [anthropicCalls, chatCalls, converseCalls];

export const converse: Dialect = {
  name: "converse",
  provider: "bedrock",
  path: /\/model\/.+\/(?:converse|converse-stream|count-tokens)$/,
  request: converseRequest,
  reply: { reader: () => converseReader() },
  calls: converseCalls,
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
  request: invokeRequest,
  reply: { reader: invokeReader },
  calls: {
    callsIn: (entry) => FAMILIES.flatMap((family) => family.callsIn(entry)),
    resultsIn: (entry) => FAMILIES.flatMap((family) => family.resultsIn(entry)),
    failure: (message, result) => (result.has("toolUseId") ? converseCalls : anthropicCalls).failure(message, result),
  },
};
