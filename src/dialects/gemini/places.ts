import type { NameRule } from "../../tools/names/names.js";
import { appendTo } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import { compilePaths, type PathTable, under } from "../../wire/json/paths.js";
import type { RequestFormat, Role } from "../request.js";
import { addMember, appendSentence } from "../request.js";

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

export const geminiRequest: RequestFormat = {
  nameRule: GEMINI_NAMES,
  unwrap: (root) => (root.has("contents") ? undefined : (root.get("request") ?? root.get("generateContentRequest"))),
  history: "contents",
  body: compilePaths(BODY, true),
  entry: compilePaths(ENTRY, true),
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
