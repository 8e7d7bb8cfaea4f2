// The converter's side of each API. This is loaded only when something is converted.
import type { Api } from "../config/apis.js";
import type { ClientSide, ProviderSide } from "../convert/sides.js";
import * as anthropic from "./anthropic/convert/index.js";
import * as bedrock from "./bedrock/convert/index.js";
import * as chat from "./chat/convert/index.js";
import * as gemini from "./gemini/convert/index.js";
import * as responses from "./responses/convert/index.js";

export const CLIENTS: Partial<Record<Api | "openai", ClientSide>> = {
  anthropic: anthropic.client,
  chat: chat.client,
  openai: chat.client,
  responses: responses.client,
  gemini: gemini.client,
};

export const PROVIDERS: Record<Api, ProviderSide> = {
  anthropic: anthropic.provider,
  chat: chat.provider,
  responses: responses.provider,
  gemini: gemini.provider,
  bedrock: bedrock.provider,
};
