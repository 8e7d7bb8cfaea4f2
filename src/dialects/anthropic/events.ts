// Anthropic Messages: what each event of a reply holds.
import type { JsonNode } from "../../wire/json/node.js";
import { jsonFrame } from "../common.js";
import type { LaneForm, MakeDelta, ReplyReader, ReplySink } from "../dialect.js";

const deltaOf =
  (type: string, field: string): MakeDelta =>
  (text, sample) =>
    jsonFrame("content_block_delta", {
      type: "content_block_delta",
      index: sample.numberOf("index"),
      delta: { type, [field]: text },
    });
const textDelta = deltaOf("text_delta", "text");
const jsonDelta = deltaOf("input_json_delta", "partial_json");
const thinkingDelta = deltaOf("thinking_delta", "thinking");

export function anthropicReader(out: ReplySink): ReplyReader {
  /** By index. A stopped block's index may be used again, so each block gets a key of its own. */
  const blocks = new Map<number | undefined, { part: string; input: LaneForm }>();
  let count = 0;

  function readBlock(block: JsonNode, streamed: boolean): { part: string; input: LaneForm } {
    const part = String(count++);
    const type = block.textOf("type");
    if (type === "text") {
      if (streamed) out.piece(part, "", block.get("text"), "prose", textDelta);
      else out.whole(part, "", block.get("text"), "prose");
      out.whole(part, "citations", block.get("citations"), "text");
    } else if (type === "tool_use") {
      const name = block.get("name");
      out.call(part, { id: block.textOf("id"), ...(block.has("toolset_name") ? { builtIn: name?.text } : { name }) });
      out.whole(part, "input", block.get("input"), "text");
      out.whole(part, "", block.get("partial_json"), "json");
      return { part, input: "json" };
    } else if (type === "thinking" || type === "redacted_thinking") {
      if (streamed) out.piece(part, "", block.get("thinking"), "verbatim", thinkingDelta);
      else if (!block.has("signature")) out.whole(part, "", block.get("thinking"), "verbatim");
      out.ignore(block);
    } else {
      for (const reference of block.get("content")?.list("tool_references") ?? [])
        out.reference(reference.get("tool_name"));
      out.whole(part, "block", block, "verbatim");
    }
    return { part, input: "verbatim" };
  }

  function readMessage(message: JsonNode | undefined): void {
    if (!message) return;
    out.identify(message.textOf("id"));
    out.model(message.get("model"));
    out.usage(message.get("usage"));
    out.transformations(message.get("input_transformations"));
    for (const block of [...message.list("content"), ...message.list("incomplete_content")])
      out.close(readBlock(block, false).part);
  }

  function readDelta(index: number | undefined, delta: JsonNode): void {
    // A resumed stream may begin inside a block.
    const block = blocks.get(index) ?? { part: String(count++), input: "verbatim" };
    blocks.set(index, block);
    const type = delta.textOf("type");
    if (type === "text_delta") out.piece(block.part, "", delta.get("text"), "prose", textDelta);
    else if (type === "input_json_delta") out.piece(block.part, "", delta.get("partial_json"), block.input, jsonDelta);
    else if (type === "thinking_delta") out.piece(block.part, "", delta.get("thinking"), "verbatim", thinkingDelta);
    else if (type === "citations_delta") out.whole(block.part, `citation${count++}`, delta.get("citation"), "text");
    else if (type === "compaction_delta") out.whole(block.part, "", delta.get("content"), "verbatim");
    else if (type === "signature_delta") out.ignore(delta);
  }

  return {
    whole: readMessage,
    event(root) {
      const type = root.textOf("type");
      const index = root.numberOf("index");
      const inner = root.get(type === "content_block_start" ? "content_block" : "delta");
      if (type === "content_block_delta" && inner) readDelta(index, inner);
      else if (type === "content_block_start" && inner) blocks.set(index, readBlock(inner, true));
      else if (type === "content_block_stop") out.close(blocks.get(index)?.part ?? "");
      else if (type === "message_start") readMessage(root.get("message"));
      else if (type === "message_delta") {
        out.usage(root.get("usage"));
        out.transformations(root.get("input_transformations") ?? inner?.get("input_transformations"));
        if (inner?.has("stop_reason")) out.end();
      } else if (type === "message_stop") out.end();
      else if (type === "error") out.fail();
    },
  };
}
