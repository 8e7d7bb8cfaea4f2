// Gemini's generateContent, on the Gemini API, on Vertex and in the wrapper that a Google login uses.
import type { Frame } from "../framing/frame.js";
import { appendTo } from "../json/edits.js";
import { holdsJson } from "../json/nesting.js";
import type { JsonNode } from "../json/node.js";
import { compilePaths, type PathTable, under } from "../json/paths.js";
import type { NameRule } from "../tools/names.js";
import { addMember, appendSentence, jsonFrame } from "./common.js";
import type { Dialect, Failure, MakeDelta, ReplyReader, ReplySink, Role } from "./dialect.js";

export const GEMINI_NAMES: NameRule = { first: /[A-Za-z_]/, rest: /[\w.:-]/, maxLength: 128 };

const BODY: PathTable<Role> = {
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

const isSigned = (part: JsonNode): boolean => part.has("thoughtSignature") || part.has("thought_signature");

const ENTRY: PathTable<Role> = under("parts.*", {
  text: (part) => (part.has("thought") ? (isSigned(part) ? "sealed" : undefined) : "prose"),
  thoughtSignature: "sealed",
  "inlineData.data": "media",
  "{functionCall,functionResponse}.id": "sealed",
  "functionCall.name": "call",
  "functionResponse.name": "result",
  "functionResponse.parts.*.inlineData.data": "media",
});

function chunk(sample: JsonNode, index: number, part: object): Frame {
  const response = { candidates: [{ content: { role: "model", parts: [part] }, index }] };
  return jsonFrame(undefined, sample.has("response") ? { response } : response);
}

interface Candidate {
  index: number;
  /** The part that holds all of its text. Each run of text between other parts is a field. */
  message: string;
  runs: string[];
  inRun: boolean;
  /** The call whose arguments are still arriving. */
  call: string | undefined;
  finished: boolean;
}

function reader(out: ReplySink): ReplyReader {
  const candidates = new Map<number, Candidate>();
  let streamed = false;
  let count = 0;

  function readText(candidate: Candidate, part: JsonNode): void {
    const { index, message, runs } = candidate;
    if (!candidate.inRun) runs.push(`text${runs.length}`);
    candidate.inRun = streamed;
    const field = runs.at(-1) as string;
    if (streamed)
      out.piece(message, field, part.get("text"), "prose", (text, sample) => chunk(sample, index, { text }));
    else out.whole(message, field, part.get("text"), "prose");
  }

  function readCall(candidate: Candidate, call: JsonNode): void {
    if (call.has("name") || !candidate.call) {
      if (candidate.call) out.close(candidate.call);
      candidate.call = `${candidate.index}/${count++}`;
    }
    const part = candidate.call;
    out.call(part, { id: call.textOf("id"), name: call.get("name") });
    out.whole(part, "args", call.get("args"), "text");
    for (const piece of call.list("partialArgs")) {
      const jsonPath = piece.textOf("jsonPath") ?? "$";
      const makeDelta: MakeDelta = (stringValue, sample) => {
        const functionCall = { partialArgs: [{ jsonPath, stringValue, willContinue: true }], willContinue: true };
        return chunk(sample, candidate.index, stringValue ? { functionCall } : { text: "" });
      };
      out.piece(
        part,
        jsonPath,
        piece.get("stringValue"),
        holdsJson(jsonPath.replace(/.*\./, "")) ? "json" : "text",
        makeDelta,
      );
      if (!piece.has("willContinue")) out.flush(part, jsonPath);
    }
    if (call.has("willContinue")) return;
    out.close(part);
    candidate.call = undefined;
  }

  function readPart(candidate: Candidate, part: JsonNode): void {
    const call = part.get("functionCall");
    const isThought = part.has("thought");
    if (part.get("text") && !isThought) {
      readText(candidate, part);
      return;
    }
    // A thought, or a signature by itself, may come in the middle of a word.
    if (!isThought && !(isSigned(part) && part.children.length === 1)) {
      out.flush(candidate.message);
      candidate.inRun = false;
    }
    if (call) readCall(candidate, call);
    else {
      if (isThought && streamed)
        out.piece(candidate.message, "thought", part.get("text"), "verbatim", (_, sample) =>
          chunk(sample, candidate.index, { text: "" }),
        );
      out.whole(candidate.message, `other${count++}`, part, "verbatim");
    }
  }

  function readOffsets({ message, runs }: Candidate, node: JsonNode): void {
    const citations = node.get("citationMetadata");
    const segments = (node.get("groundingMetadata")?.list("groundingSupports") ?? []).map((support) =>
      support.get("segment"),
    );
    for (const span of [
      ...segments,
      ...(citations?.list("citations") ?? []),
      ...(citations?.list("citationSources") ?? []),
    ])
      for (const key of ["startIndex", "endIndex"]) out.offset(message, runs, span?.get(key), "byte");
  }

  function read(outer: JsonNode): void {
    const root = outer.get("response") ?? outer;
    out.model(root.get("modelVersion"));
    out.usage(root.get("usageMetadata"));
    for (const node of root.list("candidates")) {
      const index = node.numberOf("index") ?? 0;
      const candidate = candidates.get(index) ?? {
        index,
        message: `${index}/message`,
        runs: [],
        inRun: false,
        call: undefined,
        finished: false,
      };
      candidates.set(index, candidate);
      for (const part of node.get("content")?.list("parts") ?? []) readPart(candidate, part);
      out.ignore(node.get("logprobsResult"));
      candidate.finished ||= node.has("finishReason");
      if (node.has("finishReason")) out.closeAll(`${index}/`);
      readOffsets(candidate, node);
    }
    const isBlocked = root.get("promptFeedback")?.has("blockReason");
    if (outer.has("error")) out.fail();
    else if (isBlocked || (candidates.size > 0 && [...candidates.values()].every(({ finished }) => finished)))
      out.end();
  }

  return {
    whole: read,
    event(root) {
      streamed = true;
      read(root);
    },
  };
}

const STATUSES: Record<number, string> = {
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  500: "INTERNAL",
  504: "DEADLINE_EXCEEDED",
};

export function googleError({ status, message }: Failure): { error: object } {
  return {
    error: { code: status, message, status: STATUSES[status] ?? (status < 500 ? "INVALID_ARGUMENT" : "UNAVAILABLE") },
  };
}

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
