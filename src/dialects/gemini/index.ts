import { appendTo } from "../../wire/json/edits.js";
import { compilePaths } from "../../wire/json/paths.js";
import { addMember, appendSentence, jsonFrame } from "../common.js";
import type { Dialect } from "../dialect.js";
import { googleError } from "./errors.js";
import { reader } from "./events.js";
import { BODY, ENTRY, GEMINI_NAMES } from "./places.js";

export const gemini: Dialect = {
  name: "gemini",
  provider: "gemini",
  path: /:(?:generateContent|streamGenerateContent|countTokens|computeTokens)$|\/cachedContents$/,
  nameRule: GEMINI_NAMES,
  unwrap: (root) => (root.has("contents") ? undefined : (root.get("request") ?? root.get("generateContentRequest"))),
  history: "contents",
  body: compilePaths(BODY, true),
  entry: compilePaths(ENTRY, true),
  speaker: (entry) => (entry.textOf("role") === "model" ? "model" : "user"),
  modelInPath: /\/models\/([^/:]+):/d,
  notice(body, text) {
    const system = body.get("systemInstruction") ?? body.get("system_instruction");
    if (!system)
      return body.has("cachedContent") ? undefined : addMember(body, "systemInstruction", { parts: [{ text }] });
    const parts = system.get("parts");
    if (parts?.kind === "array") return appendSentence(parts, text, { text });
    return system.kind === "object" && !parts ? appendTo(system, `"parts":${JSON.stringify([{ text }])}`) : undefined;
  },
  reader,
  // `thought` comes after `text`, so no text is known to be prose until its part is complete.
  isProse: () => false,
  errorBody: googleError,
  errorEvents: (failure) => [jsonFrame(undefined, googleError(failure))],
  splitsReplies: true,
  endsWithBareError: true,
};
