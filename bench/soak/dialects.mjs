// Four APIs, from both ends. A reply is `{ text, call }`, and a call is `{ id, name, args }` with `args` as JSON text.
// `head` opens a request's body up to its history, which comes last, so that a turn only adds bytes at the end.
// `said` gives a reply's history entries, and `asked` the entry that follows them.
// `events` and `whole` are the provider's answers; `fromEvents` and `fromWhole` read them, and say whether they ended.

export const TOOL = "files.write";
const SCHEMA = { type: "object", properties: { path: { type: "string" }, content: { type: "string" } } };

const opened = (members, history) => `${JSON.stringify(members).slice(0, -1)},"${history}":[`;
const present = (...items) => items.filter(Boolean);
const joined = (events, read) => events.map((event) => read(event) ?? "").join("");
/** Shorter than a placeholder, so that each is split. */
const pieces = (text) => text.match(/.{1,13}/gs);

const anthropic = {
  path: () => "/v1/messages",
  head: (stream) => opened({ model: "m", stream, tools: [{ name: TOOL, input_schema: SCHEMA }] }, "messages"),
  asked: (content, call) => ({
    role: "user",
    content: call ? [{ type: "tool_result", tool_use_id: call.id, content }] : content,
  }),
  said: ({ text, call }) => [
    {
      role: "assistant",
      content: present(
        { type: "text", text },
        call && { type: "tool_use", id: call.id, name: call.name, input: JSON.parse(call.args) },
      ),
    },
  ],
  whole: (reply) => ({ type: "message", ...anthropic.said(reply)[0], stop_reason: "end_turn" }),
  fromWhole: ({ content: [{ text }, use] }) => ({
    text,
    call: use && { id: use.id, name: use.name, args: JSON.stringify(use.input) },
  }),
  events({ text, call }) {
    const block = (index, content_block, deltas) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ];
    const words = pieces(text).map((piece) => ({ type: "text_delta", text: piece }));
    const json = call && pieces(call.args).map((partial_json) => ({ type: "input_json_delta", partial_json }));
    return [
      { type: "message_start", message: { type: "message", role: "assistant", content: [] } },
      ...block(0, { type: "text", text: "" }, words),
      ...(call ? block(1, { type: "tool_use", id: call.id, name: call.name, input: {} }, json) : []),
      { type: "message_delta", delta: { stop_reason: "end_turn" } },
      { type: "message_stop" },
    ];
  },
  fromEvents(events) {
    const use = events.find((event) => event.content_block?.type === "tool_use")?.content_block;
    return {
      text: joined(events, (event) => event.delta?.text),
      call: use && { id: use.id, name: use.name, args: joined(events, (event) => event.delta?.partial_json) },
      hasEnded: events.at(-1)?.type === "message_stop",
    };
  },
};

const chatCall = ({ id, name, args }) => ({ id, type: "function", function: { name, arguments: args } });

const chat = {
  path: () => "/v1/chat/completions",
  head: (stream) =>
    opened(
      { model: "m", stream, tools: [{ type: "function", function: { name: TOOL, parameters: SCHEMA } }] },
      "messages",
    ),
  asked: (content, call) => (call ? { role: "tool", tool_call_id: call.id, content } : { role: "user", content }),
  said: ({ text, call }) => [{ role: "assistant", content: text, tool_calls: call && [chatCall(call)] }],
  whole: (reply) => ({ choices: [{ index: 0, message: chat.said(reply)[0], finish_reason: "stop" }] }),
  fromWhole({ choices: [{ message }] }) {
    const call = message.tool_calls?.[0];
    return {
      text: message.content,
      call: call && { id: call.id, name: call.function.name, args: call.function.arguments },
    };
  },
  events({ text, call }) {
    const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
    const calls = call
      ? [chatCall({ ...call, args: "" }), ...pieces(call.args).map((it) => ({ function: { arguments: it } }))]
      : [];
    return [
      ...pieces(text).map((content) => chunk({ content })),
      ...calls.map((part) => chunk({ tool_calls: [{ index: 0, ...part }] })),
      chunk({}, "stop"),
      "[DONE]",
    ];
  },
  fromEvents(events) {
    const deltas = events.map((event) => event.choices?.[0]?.delta ?? {});
    const parts = deltas.flatMap((delta) => delta.tool_calls ?? []);
    const of = (member) => joined(parts, (part) => part.function?.[member]);
    return {
      text: joined(deltas, (delta) => delta.content),
      call: parts[0] && { id: parts[0].id, name: of("name"), args: of("arguments") },
      hasEnded: events.at(-1) === "[DONE]" && !events.some((event) => event.error),
    };
  },
};

const responses = {
  path: () => "/v1/responses",
  head: (stream) =>
    opened(
      { model: "m", stream, store: false, tools: [{ type: "function", name: TOOL, parameters: SCHEMA }] },
      "input",
    ),
  asked: (text, call) =>
    call ? { type: "function_call_output", call_id: call.id, output: text } : { role: "user", content: text },
  said: ({ text, call }) =>
    present(
      { type: "message", role: "assistant", content: [{ type: "output_text", text }] },
      call && { type: "function_call", call_id: call.id, name: call.name, arguments: call.args },
    ),
  whole: (reply) => ({ object: "response", status: "completed", output: responses.said(reply) }),
  fromWhole: ({ output: [message, call] }) => ({
    text: message.content[0].text,
    call: call && { id: call.call_id, name: call.name, args: call.arguments },
  }),
  events(reply) {
    const item = (output_index, done, empty, lane, member, text, place) => [
      { type: "response.output_item.added", output_index, item: { ...done, ...empty } },
      ...pieces(text).map((delta) => ({ type: `response.${lane}.delta`, output_index, ...place, delta })),
      { type: `response.${lane}.done`, output_index, ...place, [member]: text },
      { type: "response.output_item.done", output_index, item: done },
    ];
    const [message, call] = responses.said(reply);
    return [
      { type: "response.created", response: { status: "in_progress", output: [] } },
      ...item(0, message, { content: [] }, "output_text", "text", reply.text, { content_index: 0 }),
      ...(call ? item(1, call, { arguments: "" }, "function_call_arguments", "arguments", call.arguments) : []),
      { type: "response.completed", response: responses.whole(reply) },
    ].map((event, sequence_number) => ({ ...event, sequence_number }));
  },
  fromEvents(events) {
    const lane = (name) => joined(events, (event) => (event.type === `response.${name}.delta` ? event.delta : ""));
    const call = events.find((event) => event.item?.type === "function_call")?.item;
    return {
      text: lane("output_text"),
      call: call && { id: call.call_id, name: call.name, args: lane("function_call_arguments") },
      hasEnded: events.at(-1)?.type === "response.completed",
    };
  },
};

const candidate = (parts, finishReason) => ({
  candidates: [{ index: 0, content: { role: "model", parts }, finishReason }],
});

const gemini = {
  path: (stream) => `/v1beta/models/m:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
  head: () => opened({ tools: [{ functionDeclarations: [{ name: TOOL, parameters: SCHEMA }] }] }, "contents"),
  asked: (text, call) => ({
    role: "user",
    parts: [call ? { functionResponse: { id: call.id, name: call.name, response: { output: text } } } : { text }],
  }),
  said: ({ text, call }) => [
    {
      role: "model",
      parts: present({ text }, call && { functionCall: { id: call.id, name: call.name, args: JSON.parse(call.args) } }),
    },
  ],
  whole: (reply) => candidate(gemini.said(reply)[0].parts, "STOP"),
  fromWhole: (answer) => gemini.fromEvents([answer]),
  events: (reply) => [
    ...pieces(reply.text).map((text) => candidate([{ text }])),
    candidate([gemini.said(reply)[0].parts[1] ?? { text: "" }], "STOP"),
  ],
  fromEvents(events) {
    const parts = events.flatMap((event) => event.candidates?.[0].content.parts ?? []);
    const call = parts.find((part) => part.functionCall)?.functionCall;
    return {
      text: joined(parts, (part) => part.text),
      call: call && { id: call.id, name: call.name, args: JSON.stringify(call.args) },
      hasEnded: events.at(-1)?.candidates?.[0].finishReason === "STOP",
    };
  },
};

export const DIALECTS = { anthropic, chat, responses, gemini };
