// Reads a Gemini provider's reply into neutral events. A whole answer is read as one chunk.
import { problemOf } from "../../../convert/problems.js";
import { objectAt, wordOf } from "../../../convert/reading.js";
import type { ReplyEvent } from "../../../convert/reply.js";
import type { ReplyReader } from "../../../convert/sides.js";
import type { JsonNode } from "../../../wire/json/node.js";
import { PartialArgs } from "./partial-args.js";

const BLOCKED = /SAFETY|RECITATION|BLOCKLIST|PROHIBITED|SPII|LANGUAGE/;

/** Gemini counts thoughts apart from the rest of the output. */
function readUsage(usage: JsonNode): ReplyEvent {
  const count = (key: string): number => usage.numberOf(key) ?? 0;
  const reasoning = count("thoughtsTokenCount");
  const [input, output] = [count("promptTokenCount"), count("candidatesTokenCount") + reasoning];
  return {
    type: "usage",
    usage: { input, cacheRead: count("cachedContentTokenCount"), cacheWrite: 0, output, reasoning },
  };
}

function readFinish(reason: string): ReplyEvent {
  if (reason === "STOP" || reason === "MAX_TOKENS")
    return { type: "stop", reason: reason === "STOP" ? "end" : "length" };
  if (BLOCKED.test(reason)) return { type: "stop", reason: "blocked" };
  // Such as MALFORMED_FUNCTION_CALL, which a second try mostly cures.
  return { type: "problem", problem: problemOf(`The model stopped with ${wordOf(reason)}.`, 502) };
}

export function replyReader(): ReplyReader {
  let key = 0;
  /** The kind of text that the next part would continue. A signed part is never joined with another. */
  let run: "text" | "reasoning" | undefined;
  let pieces: { key: number; args: PartialArgs } | undefined;

  function endPieces(events: ReplyEvent[]): void {
    if (pieces)
      events.push({ type: "input", key: pieces.key, text: pieces.args.source }, { type: "called", key: pieces.key });
    pieces = undefined;
  }

  function readCall(call: JsonNode, signature: string | undefined, events: ReplyEvent[]): void {
    const name = call.textOf("name");
    if (name) {
      endPieces(events);
      events.push({ type: "call", key: ++key, id: call.textOf("id"), name, native: { signature } });
      const args = objectAt(call, "args");
      if (args) events.push({ type: "input", key, text: args.source }, { type: "called", key });
      else pieces = { key, args: new PartialArgs() };
    }
    for (const piece of call.list("partialArgs")) pieces?.args.add(piece);
    if (!call.has("willContinue")) endPieces(events);
  }

  function readPart(part: JsonNode, events: ReplyEvent[]): void {
    const [call, text, signature] = [part.get("functionCall"), part.textOf("text"), part.textOf("thoughtSignature")];
    const other = part.children.find((member) => !/^(?:text|thought|thoughtSignature)$/.test(member.key));
    if (text === undefined && other) {
      run = undefined;
      if (call) readCall(call, signature, events);
      else events.push({ type: "dropped", field: wordOf(other.key) });
    } else if (text || signature) {
      const type = part.has("thought") ? "reasoning" : "text";
      if (signature || type !== run) key++;
      run = signature ? undefined : type;
      events.push({ type, key, text: text ?? "", native: { signature } });
    }
  }

  function read(root: JsonNode | undefined): ReplyEvent[] {
    if (!root) return [];
    if (root.kind === "array") return root.children.flatMap((chunk) => (chunk.kind === "object" ? read(chunk) : []));
    if (root.has("error")) return [{ type: "problem", problem: problemOf(root) }];
    const events: ReplyEvent[] = [];
    const [candidate] = root.list("candidates");
    for (const part of candidate?.get("content")?.list("parts") ?? []) readPart(part, events);
    const [usage, reason] = [root.get("usageMetadata"), candidate?.textOf("finishReason")];
    if (usage?.has("promptTokenCount")) events.push(readUsage(usage));
    // The part that closes a streamed call is sometimes missing.
    if (reason === "STOP") endPieces(events);
    if (reason) events.push(readFinish(reason));
    else if (root.get("promptFeedback")?.has("blockReason")) events.push({ type: "stop", reason: "blocked" });
    return events;
  }

  return { whole: read, event: read };
}
