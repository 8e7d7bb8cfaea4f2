// Bedrock: what each event of a reply holds.
import type { JsonNode } from "../../wire/json/node.js";
import { anthropicReader } from "../anthropic/events.js";
import { chatReader } from "../chat/events.js";
import { jsonFrame } from "../common.js";
import type { MakeDelta, ReplyReader, ReplySink } from "../dialect.js";
import { isServerCall } from "./places.js";

const deltaOf =
  (shape: (text: string) => object): MakeDelta =>
  (text, sample) => {
    const wrapped = sample.get("contentBlockDelta");
    const event = { contentBlockIndex: (wrapped ?? sample).numberOf("contentBlockIndex"), delta: shape(text) };
    return jsonFrame("contentBlockDelta", wrapped ? { contentBlockDelta: event } : event);
  };
const textDelta = deltaOf((text) => ({ text }));
const inputDelta = deltaOf((input) => ({ toolUse: { input } }));

/** `spansBlocks`: Nova's own stream gives each fragment of text a block of its own. */
export function converseReader(out: ReplySink, spansBlocks = false): ReplyReader {
  const calls = new Set<string>();
  let count = 0;

  function readCall(part: string, toolUse: JsonNode | undefined): boolean {
    if (!toolUse || isServerCall(toolUse)) return false;
    calls.add(part);
    out.call(part, { id: toolUse.textOf("toolUseId"), name: toolUse.get("name") });
    out.whole(part, "input", toolUse.get("input"), "text");
    return true;
  }

  function readDelta(part: string, delta: JsonNode): void {
    const [toolUse, reasoning] = [delta.get("toolUse"), delta.get("reasoningContent")];
    if (delta.get("text")) out.piece(spansBlocks ? "text" : part, "", delta.get("text"), "prose", textDelta);
    else if (toolUse) out.piece(part, "", toolUse.get("input"), calls.has(part) ? "json" : "verbatim", inputDelta);
    else if (reasoning) out.piece(part, "", reasoning.get("text"), "verbatim", textDelta);
    else out.whole(part, `delta${count++}`, delta, delta.has("citation") ? "text" : "verbatim");
  }

  return {
    whole(root) {
      out.usage(root.get("usage"));
      for (const [n, block] of (root.get("output")?.get("message")?.list("content") ?? []).entries()) {
        const part = String(n);
        if (block.get("text")) out.whole(part, "", block.get("text"), "prose");
        else if (!readCall(part, block.get("toolUse")))
          out.whole(part, "block", block, block.has("citationsContent") ? "text" : "verbatim");
      }
    },
    event(root, name) {
      const part = String(root.numberOf("contentBlockIndex"));
      const delta = root.get("delta");
      if (name === "contentBlockDelta" && delta) readDelta(part, delta);
      else if (name === "contentBlockStart") {
        if (readCall(part, root.get("start")?.get("toolUse"))) out.flush("text");
      } else if (name === "contentBlockStop") out.close(part);
      else if (name === "metadata") out.usage(root.get("usage"));
      else if (name === "messageStop") out.end();
      else if (name === "exception") out.fail();
    },
  };
}

const TEXT_MEMBERS = ["outputText", "generation", "completion"];

export function invokeReader(out: ReplySink): ReplyReader {
  const [claude, nova, chat] = [anthropicReader(out), converseReader(out, true), chatReader(out)];
  return {
    whole(root) {
      if (root.has("content")) claude.whole(root);
      else if (root.has("choices")) chat.whole(root);
      else nova.whole(root);
    },
    event(root, name) {
      const [first] = root.children;
      const member = TEXT_MEMBERS.find((key) => root.get(key));
      if (name === "exception") out.fail();
      else if (member)
        out.piece("text", "", root.get(member), "prose", (text) => jsonFrame("chunk", { [member]: text }));
      else if (root.has("type")) claude.event(root, name);
      else if (root.has("choices")) chat.event(root, name);
      else if (root.has("outputs"))
        out.piece("text", "", root.list("outputs")[0]?.get("text"), "prose", (text) =>
          jsonFrame("chunk", { outputs: [{ text }] }),
        );
      else if (first) nova.event(first, first.key);
      if (root.has("amazon-bedrock-invocationMetrics")) out.end();
    },
  };
}
