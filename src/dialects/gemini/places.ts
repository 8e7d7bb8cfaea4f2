// Gemini: what stands where in a request. Each member may also be written in snake_case.
import type { NameRule } from "../../tools/names/names.js";
import { appendTo } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import { compilePaths, under } from "../../wire/json/paths.js";
import { addMember, appendSentence, type Places, type RequestFormat } from "../request.js";

export const GEMINI_NAMES: NameRule = { first: /[A-Za-z_]/, rest: /[\w.:-]/, maxLength: 128 };

const MEDIA: Places = { "inlineData.data": "media", "fileData.fileUri": "media" };

export const GEMINI_BODY: Places = {
  "{cachedContent,sessionId}": "id",
  continuationToken: "encrypted",
  ...under("systemInstruction.parts.*", MEDIA),
  "toolConfig.functionCallingConfig.allowedFunctionNames.*": "reference",
  ...under("tools.*", {
    "functionDeclarations.*.name": "definition",
    computerUse: "toolset",
    "mcpServers.*.streamableHttpTransport.url": "credential",
    "mcpServers.*.streamableHttpTransport.headers.*": "credential",
    "{exaAiSearch,parallelAiSearch}.apiKey": "credential",
    "googleMaps.authConfig": "credentials",
    "retrieval.externalApi.endpoint": "credential",
    "retrieval.externalApi.{authConfig,apiAuth}": "credentials",
  }),
};

export const isSigned = (part: JsonNode): boolean => part.has("thoughtSignature") || part.has("thought_signature");

export const GEMINI_ENTRY: Places = under("parts.*", {
  ...MEDIA,
  ...under("functionResponse.parts.*", MEDIA),
  text: (part) => (part.has("thought") ? (isSigned(part) ? "signed" : undefined) : "prose"),
  thoughtSignature: "encrypted",
  "{functionCall,functionResponse}.id": "id",
  "functionCall.name": "call",
  "functionCall.args": "input",
  "functionResponse.name": "result",
  "functionResponse.response": "output",
});

export const geminiRequest: RequestFormat = {
  nameRule: GEMINI_NAMES,
  unwrap: (root) => (root.has("contents") ? undefined : (root.get("request") ?? root.get("generateContentRequest"))),
  history: "contents",
  body: compilePaths(GEMINI_BODY, true),
  entry: compilePaths(GEMINI_ENTRY, true),
  speaker: (entry) => (entry.textOf("role") === "model" ? "model" : "user"),
  modelInPath: /\/models\/([^/:]+):/d,
  splitsReplies: true,
  notice(body, text) {
    const system = body.get("systemInstruction") ?? body.get("system_instruction");
    if (!system)
      return body.has("cachedContent") ? undefined : addMember(body, "systemInstruction", { parts: [{ text }] });
    const parts = system.get("parts");
    if (parts?.kind === "array") return appendSentence(parts, text, { text });
    return system.kind === "object" && !parts ? appendTo(system, `"parts":${JSON.stringify([{ text }])}`) : undefined;
  },
};
