import { sse } from "../wire.js";
import { type Api, assembly, call, SCHEMA, SIGNATURE, sourceOf, text, thinking, typed } from "./api.js";

const toolCall = (part, source = sourceOf(part)) => ({
  id: part.id,
  type: "function",
  function: { name: part.name, arguments: source },
});

function assistant(parts) {
  const calls = parts.filter(({ type }) => type === "call").map((part) => toolCall(part));
  const said = (kind) => parts.find(({ type }) => type === kind)?.text;
  return {
    role: "assistant",
    reasoning_content: said("thinking"),
    content: said("text") ?? null,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}

export const chunk = (delta, finish_reason = null, index = 0) => ({
  data: { id: "c1", object: "chat.completion.chunk", model: "large", choices: [{ index, delta, finish_reason }] },
});

/** A Chat message has room for one thought and one text, before its calls. */
export const chat: Api = {
  name: "Chat",
  wire: sse,
  history: "messages",
  path: () => "/v1/chat/completions",
  preamble: ({ model, system, tools, stream }) => ({
    model,
    stream,
    messages: [{ role: "system", content: system }],
    tools: tools.map((name) => ({ type: "function", function: { name, parameters: SCHEMA } })),
  }),
  entries: (message) => [
    message.role === "model"
      ? assistant(message.parts)
      : { role: message.role, tool_call_id: message.id, content: message.text },
  ],
  offered: (request) => request.tools.map((tool) => tool.function.name),

  whole: (parts, id) => ({
    id,
    object: "chat.completion",
    model: "large",
    choices: [{ index: 0, message: assistant(parts), finish_reason: "stop" }],
    usage: { prompt_tokens: 11, completion_tokens: 7 },
  }),
  events: (parts, cut) => [
    chunk({ role: "assistant", content: "" }),
    ...parts.flatMap((part) => {
      const pieces = cut(sourceOf(part));
      if (part.type !== "call")
        return pieces.map((piece) => chunk({ [part.type === "text" ? "content" : "reasoning_content"]: piece }));
      const index = parts.filter(({ type }) => type === "call").indexOf(part);
      const deltas = [toolCall(part, ""), ...pieces.map((piece) => ({ function: { arguments: piece } }))];
      return deltas.map((delta) => chunk({ tool_calls: [{ index, ...delta }] }));
    }),
    chunk({}, "stop"),
    { data: "[DONE]" },
  ],
  readWhole: ({ choices: [{ message }] }) => [
    ...(message.reasoning_content ? [thinking(message.reasoning_content)] : []),
    ...(message.content ? [text(message.content)] : []),
    ...(message.tool_calls ?? []).map(({ id, function: f }) => call(f.name, JSON.parse(f.arguments), id)),
  ],
  readEvents(events) {
    const { start, add, parts } = assembly();
    for (const { delta } of events.flatMap(({ data }) => data.choices ?? [])) {
      add("thinking", "thinking", delta.reasoning_content);
      add("text", "text", delta.content);
      for (const { index, id, function: f } of delta.tool_calls ?? []) {
        if (id) start(index, { type: "call", id });
        if (f?.name) start(index, { type: "call", id, name: f.name });
        add(index, "call", f?.arguments);
      }
    }
    return parts();
  },
};

const outputText = (text) => ({ type: "output_text", text, annotations: [] });

function item(part, source = sourceOf(part)) {
  const id = `item_${part.id ?? part.type}`;
  if (part.type === "call") return { type: "function_call", id, call_id: part.id, name: part.name, arguments: source };
  if (part.type === "text")
    return { type: "message", id, role: "assistant", content: source ? [outputText(source)] : [] };
  const content = source ? [{ type: "reasoning_text", text: source }] : [];
  return { type: "reasoning", id, summary: [], content, encrypted_content: SIGNATURE };
}

const STEMS = { text: "output_text", thinking: "reasoning_text", call: "function_call_arguments" };

function itemEvents(part, output_index, cut) {
  const source = sourceOf(part);
  const done = item(part);
  const content = done.content?.[0];
  const place = { item_id: done.id, output_index, content_index: content && 0 };
  return [
    typed("response.output_item.added", { output_index, item: item(part, "") }),
    ...(content ? [typed("response.content_part.added", { ...place, part: { ...content, text: "" } })] : []),
    ...cut(source).map((delta) => typed(`response.${STEMS[part.type]}.delta`, { ...place, delta })),
    typed(`response.${STEMS[part.type]}.done`, { ...place, [content ? "text" : "arguments"]: source }),
    ...(content ? [typed("response.content_part.done", { ...place, part: content })] : []),
    typed("response.output_item.done", { output_index, item: done }),
  ];
}

function partOf({ type, name, call_id, content, arguments: source }) {
  if (type === "function_call") return call(name, JSON.parse(source || "{}"), call_id);
  return (type === "message" ? text : thinking)(content[0]?.text ?? "");
}

export const responses: Api = {
  name: "Responses",
  wire: sse,
  history: "input",
  path: () => "/v1/responses",
  preamble: ({ model, system, tools, stream }) => ({
    model,
    stream,
    instructions: system,
    tools: tools.map((name) => ({ type: "function", name, parameters: SCHEMA })),
  }),
  entries(message) {
    if (message.role === "model") return message.parts.map((part) => item(part));
    if (message.role === "user") return [{ role: "user", content: [{ type: "input_text", text: message.text }] }];
    return [{ type: "function_call_output", call_id: message.id, output: message.text }];
  },
  offered: (request) => request.tools.map(({ name }) => name),

  whole: (parts, id) => ({
    id,
    object: "response",
    model: "large",
    status: "completed",
    output: parts.map((part) => item(part)),
    usage: { input_tokens: 11, output_tokens: 7 },
  }),
  events: (parts, cut, id) =>
    [
      typed("response.created", { response: { ...responses.whole([], id), status: "in_progress" } }),
      ...parts.flatMap((part, index) => itemEvents(part, index, cut)),
      typed("response.completed", { response: responses.whole(parts, id) }),
    ].map(({ name, data }, sequence_number) => ({ name, data: { ...data, sequence_number } })),
  readWhole: (answer) => answer.output.map(partOf),
  readEvents(events) {
    const { start, add, parts } = assembly();
    for (const { type, output_index, item, delta } of events.map(({ data }) => data)) {
      if (type === "response.output_item.added") start(output_index, partOf(item));
      add(output_index, "text", delta);
    }
    const repeated = events.find(({ data }) => data.type === "response.completed")?.data.response;
    if (
      repeated &&
      JSON.stringify(responses.readWhole(repeated).map(sourceOf)) !== JSON.stringify(parts().map(sourceOf))
    )
      throw new Error("the last event does not repeat what the deltas said");
    return parts();
  },
};
