// A reply, `{ id, pieces }` or `{ id, call }`, as the events of each API. Text and arguments come in small pieces, so
// that placeholders are split.

export const inPieces = (text) => text.match(/.{1,5}/gs);

export function messages({ id, pieces, call }) {
  const usage = { input_tokens: 10, output_tokens: 10 };
  const message = { id: `msg_${id}`, type: "message", role: "assistant", model: "scripted", content: [], usage };
  const stop_reason = call ? "tool_use" : "end_turn";
  const use = call && { type: "tool_use", id: `toolu_${id}`, name: call.name };
  const deltas = call
    ? inPieces(JSON.stringify(call.input)).map((partial_json) => ({ type: "input_json_delta", partial_json }))
    : pieces.map((text) => ({ type: "text_delta", text }));
  const block = (input, text) => (call ? { ...use, input } : { type: "text", text });
  return {
    whole: { ...message, content: [block(call?.input, pieces?.join(""))], stop_reason },
    events: [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block({}, "") },
      ...deltas.map((delta) => ({ type: "content_block_delta", index: 0, delta })),
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason }, usage },
      { type: "message_stop" },
    ],
  };
}

function outputItem({ id, pieces, call }) {
  if (!call) {
    const content = [{ type: "output_text", text: pieces.join(""), annotations: [] }];
    const item = { type: "message", id: `msg_${id}`, role: "assistant", content };
    return { item, blank: { content: [] }, lane: "output_text", pieces };
  }
  const isScript = typeof call.input === "string";
  const [type, field] = isScript ? ["custom_tool_call", "input"] : ["function_call", "arguments"];
  const text = isScript ? call.input : JSON.stringify(call.input);
  const item = { type, id: `item_${id}`, call_id: `call_${id}`, name: call.name, [field]: text };
  return { item, blank: { [field]: "" }, lane: `${type}_${field}`, pieces: inPieces(text) };
}

export function responses(reply) {
  const { item, blank, lane, pieces } = outputItem(reply);
  const head = { id: `resp_${reply.id}`, object: "response", created_at: 1, model: "scripted" };
  const done = { ...item, status: "completed" };
  const usage = { input_tokens: 10, output_tokens: 10, total_tokens: 20 };
  const whole = { ...head, status: "completed", output: [done], usage };
  const place = { output_index: 0, item_id: item.id, ...(reply.call ? {} : { content_index: 0 }) };
  const events = [
    { type: "response.created", response: { ...head, status: "in_progress", output: [] } },
    { type: "response.output_item.added", output_index: 0, item: { ...item, ...blank } },
    ...pieces.map((delta) => ({ type: `response.${lane}.delta`, ...place, delta })),
    { type: "response.output_item.done", output_index: 0, item: done },
    { type: "response.completed", response: whole },
  ];
  return { whole, events: events.map((event, sequence_number) => ({ ...event, sequence_number })) };
}

export function generateContent({ pieces, call }) {
  const chunk = (parts, finishReason) => ({ candidates: [{ content: { role: "model", parts }, finishReason }] });
  const parts = call ? [{ functionCall: { name: call.name, args: call.input } }] : pieces.map((text) => ({ text }));
  return {
    whole: chunk(call ? parts : [{ text: pieces.join("") }], "STOP"),
    events: parts.map((part) => chunk([part], part === parts.at(-1) ? "STOP" : undefined)),
  };
}
