// Ollama's own API: what each line of a reply says. A whole answer has the shape of one line.
import type { Frame } from "../../wire/framing/frame.js";
import type { JsonNode } from "../../wire/json/node.js";
import { appendContent, jsonFrame, onItsOwnLine } from "../common.js";
import { otherMembers } from "../members.js";
import type { AddText, Events, ReplyReader } from "../reply.js";
import { delta, END, FAIL, model, skip, whole } from "../reply.js";

/** `/api/generate` has its text at the top, where `/api/chat` has a message. */
function line(sample: JsonNode | undefined, content: string): Frame {
  const text = sample?.get("response") ? { response: content } : { message: { role: "assistant", content } };
  const envelope = { model: sample?.textOf("model"), created_at: sample?.textOf("created_at") };
  return jsonFrame(undefined, { ...envelope, ...text, done: false });
}

export function ollamaReader(): ReplyReader {
  let count = 0;
  let last: JsonNode | undefined;

  function* read(root: JsonNode, isStreamed: boolean): Events {
    last = root;
    const text = isStreamed ? delta : whole;
    const message = root.get("message");
    yield model(root.get("model"));
    yield text("message", "content", message?.get("content") ?? root.get("response"), "prose", (more, sample) =>
      line(sample, more),
    );
    yield text("message", "thinking", root.get("thinking"), "kept");
    yield skip(root.get("logprobs"));
    if (message) yield* otherMembers("message", message, ["role", "content", "tool_calls"], isStreamed);
    for (const call of message?.list("tool_calls") ?? []) {
      const part = String(count++);
      yield { type: "flush", part: "message" };
      yield { type: "call", part, id: call.textOf("id"), name: call.get("function")?.get("name") };
      yield whole(part, "", call.get("function")?.get("arguments"), "json");
      yield { type: "close", part };
    }
    if (root.has("error")) yield FAIL;
    else if (root.has("done") || !isStreamed) {
      const tokens = { input: root.numberOf("prompt_eval_count"), output: root.numberOf("eval_count") };
      const addText: AddText = (added) =>
        isStreamed || !message
          ? { before: [line(root, onItsOwnLine(added))] }
          : { edits: appendContent(message, onItsOwnLine(added)) };
      yield* [{ type: "usage", tokens }, { type: "finish", choice: "", addText }, END] as const;
    }
  }

  return { whole: (root) => read(root, false), frame: (root) => read(root, true), keepAlive: () => line(last, "") };
}
