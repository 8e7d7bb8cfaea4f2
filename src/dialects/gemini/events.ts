// Gemini: what each event of a reply holds.
import type { Frame } from "../../wire/framing/frame.js";
import { holdsJson } from "../../wire/json/nesting.js";
import type { JsonNode } from "../../wire/json/node.js";
import { jsonFrame } from "../common.js";
import type { MakeDelta, ReplyReader, ReplySink } from "../dialect.js";
import { isSigned } from "./places.js";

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

export function reader(out: ReplySink): ReplyReader {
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
