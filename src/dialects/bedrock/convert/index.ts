// Bedrock's Converse API, as the converter sees it. It is only ever the provider's side, and has no list of models.
import type { ProviderSide } from "../../../convert/sides.js";
import { wordNames } from "../../request.js";
import { replyReader } from "./read-reply.js";
import { takes, writeRequest } from "./write-request.js";

export const provider: ProviderSide = {
  // Some of its models take only what Gemini's and OpenAI's rules have in common.
  nameRule: { ...wordNames(64), first: /[A-Za-z]/ },
  history: "messages",
  takes,
  write: writeRequest,
  reader: replyReader,
  countMember: "inputTokens",
};
