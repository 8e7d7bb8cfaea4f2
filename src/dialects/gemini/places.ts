import type { NameRule } from "../../tools/names/names.js";
import type { JsonNode } from "../../wire/json/node.js";
import { type PathTable, under } from "../../wire/json/paths.js";
import type { Role } from "../dialect.js";

export const GEMINI_NAMES: NameRule = { first: /[A-Za-z_]/, rest: /[\w.:-]/, maxLength: 128 };

export const BODY: PathTable<Role> = {
  model: "model",
  "{cachedContent,continuationToken,sessionId}": "sealed",
  "systemInstruction.parts.*.inlineData.data": "media",
  "toolConfig.functionCallingConfig.allowedFunctionNames.*": "reference",
  ...under("tools.*", {
    "functionDeclarations.*.name": "definition",
    computerUse: "toolset",
    "mcpServers.*.streamableHttpTransport.headers": "credential",
    "{exaAiSearch,parallelAiSearch}.apiKey": "credential",
    "googleMaps.authConfig": "credential",
    "retrieval.externalApi.{authConfig,apiAuth}": "credential",
  }),
};

export const isSigned = (part: JsonNode): boolean => part.has("thoughtSignature") || part.has("thought_signature");

export const ENTRY: PathTable<Role> = under("parts.*", {
  text: (part) => (part.has("thought") ? (isSigned(part) ? "sealed" : undefined) : "prose"),
  thoughtSignature: "sealed",
  "inlineData.data": "media",
  "{functionCall,functionResponse}.id": "sealed",
  "functionCall.name": "call",
  "functionResponse.name": "result",
  "functionResponse.parts.*.inlineData.data": "media",
});
