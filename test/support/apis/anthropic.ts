import { sse } from "../wire.js";
import { type Api, assembly, call, SCHEMA, SIGNATURE, sourceOf, text, thinking, typed } from "./api.js";

function block(part) {
  if (part.type === "call") return { type: "tool_use", id: part.id, name: part.name, input: part.input };
  return part.type === "text" ? part : { type: "thinking", thinking: part.text, signature: SIGNATURE };
}

function partOf(block) {
  if (block.type === "tool_use") return call(block.name, block.input, block.id);
  return block.type === "text" ? text(block.text) : thinking(block.thinking);
}

const DELTAS = {
  text: ["text_delta", "text"],
  thinking: ["thinking_delta", "thinking"],
  call: ["input_json_delta", "partial_json"],
};

const message = (id, content, stop_reason) => ({
  id,
  type: "message",
  role: "assistant",
  model: "large",
  content,
  stop_reason,
  usage: { input_tokens: 11, output_tokens: 7 },
});

export const anthropic: Api = {
  name: "Anthropic",
  wire: sse,
  history: "messages",
  path: () => "/v1/messages",
  preamble: ({ model, system, tools, stream }) => ({
    model,
    stream,
    system,
    tools: tools.map((name) => ({ name, input_schema: SCHEMA })),
  }),
  entries(message) {
    if (message.role === "model") return [{ role: "assistant", content: message.parts.map(block) }];
    if (message.role === "user") return [{ role: "user", content: message.text }];
    return [{ role: "user", content: [{ type: "tool_result", tool_use_id: message.id, content: message.text }] }];
  },
  offered: (request) => request.tools.map(({ name }) => name),

  whole: (parts, id) => message(id, parts.map(block), "end_turn"),
  events: (parts, cut, id) => [
    typed("message_start", { message: message(id, [], null) }),
    ...parts.flatMap((part, index) => {
      const [type, field] = DELTAS[part.type];
      const deltas = cut(sourceOf(part)).map((piece) => ({ type, [field]: piece }));
      if (part.type === "thinking") deltas.push({ type: "signature_delta", signature: SIGNATURE });
      const empty = block(part.type === "call" ? { ...part, input: {} } : { ...part, text: "" });
      return [
        typed("content_block_start", { index, content_block: empty }),
        ...deltas.map((delta) => typed("content_block_delta", { index, delta })),
        typed("content_block_stop", { index }),
      ];
    }),
    typed("message_delta", { delta: { stop_reason: "end_turn" }, usage: { output_tokens: 7 } }),
    typed("message_stop"),
  ],
  readWhole: (answer) => answer.content.map(partOf),
  readEvents(events) {
    const { start, add, parts } = assembly();
    for (const { index, content_block, delta } of events.map(({ data }) => data)) {
      if (content_block) start(index, partOf(content_block));
      add(index, "text", delta?.text ?? delta?.thinking ?? delta?.partial_json);
    }
    return parts();
  },
};
