// Mends a Chat stream whose names are already joined. Every event is passed on, emptied of what is being held, so the
// stream stays alive. What is still held when a choice ends goes out in new chunks just before its last one.
import { CoatcheckError } from "../../errors.js";
import { type Frame, type FrameFilter, newFrame, withData } from "../../wire/framing/frame.js";
import { type Edit, setString, splice } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import { tryReadJson } from "../../wire/json/reader.js";
import { type CallPart, CallTracker, objectAt, partsOf } from "./chat-calls.js";
import { ArgumentsMender, type Offer, TextMender } from "./mending.js";

const ENVELOPE = ["id", "object", "created", "model"];

interface StreamedCall {
  mender: ArgumentsMender;
  /** A delta that continues this call. */
  delta(text: string): string;
}

interface Choice {
  index: number;
  text: TextMender;
  tracker: CallTracker<StreamedCall>;
  calls: StreamedCall[];
  state: "open" | "finished" | "recovered";
}

/** Whether a `finish_reason` says that the model was stopped. */
export const isTruncated = (reason: string | undefined): boolean =>
  /^(?:length|content_filter|error)$/.test(reason ?? "");

function check({ failed }: ArgumentsMender): void {
  if (failed)
    throw new CoatcheckError(
      "provider",
      "the model's tool call is cut off or is not JSON, and cannot be mended. Try again, or raise the output token limit.",
    );
}

function continuation({ kind, node }: CallPart): StreamedCall["delta"] {
  const index = node.numberOf("index");
  return (text) => {
    const call = { arguments: text };
    return JSON.stringify(kind === "legacy" ? { function_call: call } : { tool_calls: [{ index, function: call }] });
  };
}

export function createStreamMender(offer: Offer): FrameFilter {
  const choices = new Map<number, Choice>();
  /** The members that new chunks copy from the provider's. */
  let envelope = "";

  function chunkFor({ index }: Choice, delta: string, reason = "null"): Frame {
    return newFrame(
      undefined,
      `{${envelope}"choices":[{"index":${index},"delta":${delta},"finish_reason":${reason}}]}`,
    );
  }

  const textChunks = (choice: Choice, content: string): Frame[] =>
    content ? [chunkFor(choice, JSON.stringify({ content }))] : [];

  function choiceAt(index: number): Choice {
    const known = choices.get(index);
    if (known) return known;
    const calls: StreamedCall[] = [];
    const tracker = new CallTracker((part) => {
      const call = { mender: new ArgumentsMender(offer, part.name), delta: continuation(part) };
      if (part.kind !== "custom") calls.push(call);
      return call;
    });
    const choice: Choice = { index, text: new TextMender(offer), tracker, calls, state: "open" };
    choices.set(index, choice);
    return choice;
  }

  /** `content` is text that is due before anything held. */
  function finish(choice: Choice, truncated: boolean, content = ""): Frame[] {
    const { text, calls } = truncated ? { text: choice.text.giveUp(), calls: [] } : choice.text.finish(true);
    choice.state = calls.length > 0 ? "recovered" : "finished";
    const frames = textChunks(choice, content + text);
    if (calls.length > 0) frames.push(chunkFor(choice, `{"tool_calls":[${calls.join(",")}]}`));
    for (const { mender, delta } of choice.calls) {
      const rest = mender.finish(truncated);
      check(mender);
      if (rest) frames.push(chunkFor(choice, delta(rest)));
    }
    return frames;
  }

  /** Returns the new frames that go before this one. */
  function mendChoice(node: JsonNode, edits: Edit[]): Frame[] {
    const choice = choiceAt(node.numberOf("index") ?? 0);
    const reason = node.has("finish_reason") ? node.get("finish_reason") : undefined;
    const change = (field: JsonNode | undefined, text: string): void => {
      if (field?.kind === "string" && field.text !== text) edits.push(setString(field, text));
    };
    let before: Frame[] = [];

    if (choice.state === "open") {
      const delta = objectAt(node, "delta");
      const parts = partsOf(delta);
      if (parts.length > 0) before = textChunks(choice, choice.text.giveUp());
      for (const part of parts) {
        const { mender } = choice.tracker.callOf(part, delta);
        if (part.kind === "custom" || part.input?.kind !== "string") continue;
        // The call may begin in this very chunk, so its last text cannot go in an earlier one.
        change(
          part.input,
          mender.push(part.input.text ?? "") + (reason ? mender.finish(isTruncated(reason.text)) : ""),
        );
        check(mender);
      }
      const content = choice.text.push(delta);
      const movesContent = reason !== undefined && choice.text.isHolding;
      change(delta?.get("content"), movesContent ? "" : content);
      if (reason) before = [...before, ...finish(choice, isTruncated(reason.text), movesContent ? content : "")];
    }
    if (choice.state === "recovered") change(reason, "tool_calls");
    return before;
  }

  /** For streams that never send a `finish_reason`. A broken one gives up its text, and drops its unfinished calls. */
  function end(broken: boolean): Frame[] {
    const open = [...choices.values()].filter(({ state }) => state === "open");
    return open.flatMap((choice) => {
      if (broken) {
        choice.state = "finished";
        return textChunks(choice, choice.text.giveUp());
      }
      const frames = finish(choice, false);
      return choice.state === "recovered" ? [...frames, chunkFor(choice, "{}", '"tool_calls"')] : frames;
    });
  }

  return {
    push(frame) {
      const chunk = tryReadJson(frame.data);
      if (!chunk) return frame.data.includes("[DONE]") ? [...end(false), frame] : [frame];
      if (chunk.has("error")) return [...end(true), frame];
      const nodes = chunk.list("choices");
      if (nodes.length > 0)
        envelope ||= ENVELOPE.map((key) => (chunk.get(key) ? `"${key}":${chunk.get(key)?.source},` : "")).join("");
      const edits: Edit[] = [];
      const before = nodes.flatMap((node) => mendChoice(node, edits));
      return [...before, withData(frame, splice(frame.data, edits))];
    },
    end,
  };
}
