// Four APIs, as a client uses them.
// `head` opens a request's body up to its history, which comes last, so that a turn only adds bytes at the end.
// `user` and `result` are history entries. `fromWhole` and `fromEvents` give a reply's entries as a client keeps them,
// and the second gives nothing for a stream that did not end. `read` gives the text and the call in such entries.

export const TOOLS = { write: "files.write", shell: "Bash" };
const string = { type: "string" };
const SCHEMAS = [
  [TOOLS.write, { type: "object", properties: { path: string, content: string } }],
  [TOOLS.shell, { type: "object", properties: { command: string } }],
];

const opened = (members, history) => `${JSON.stringify(members).slice(0, -1)},"${history}":[`;
const joined = (items, read) => items.map((item) => read(item) ?? "").join("");
const functions = SCHEMAS.map(([name, parameters]) => ({ name, parameters }));

const anthropic = {
  history: "messages",
  path: () => "/v1/messages",
  head: (model, stream) =>
    opened(
      { model, stream, max_tokens: 999, tools: SCHEMAS.map(([name, input_schema]) => ({ name, input_schema })) },
      "messages",
    ),
  user: (content) => ({ role: "user", content }),
  result: ({ id }, content) => ({ role: "user", content: [{ type: "tool_result", tool_use_id: id, content }] }),
  fromWhole: ({ content }) => [{ role: "assistant", content }],
  fromEvents(events) {
    if (events.at(-1)?.type !== "message_stop") return undefined;
    const blockOf = ({ index, content_block: block }) => {
      const of = (member) => joined(events, (event) => (event.index === index ? event.delta?.[member] : ""));
      if (block.type === "tool_use") return { ...block, input: JSON.parse(of("partial_json") || "{}") };
      if (block.type === "thinking") return { ...block, thinking: of("thinking"), signature: of("signature") };
      return block.type === "text" ? { ...block, text: block.text + of("text") } : block;
    };
    return anthropic.fromWhole({ content: events.filter((event) => event.content_block).map(blockOf) });
  },
  read([{ content }]) {
    const use = content.find(({ type }) => type === "tool_use");
    return {
      text: joined(content, (block) => block.text),
      call: use && { id: use.id, name: use.name, input: use.input },
    };
  },
};

const chat = {
  history: "messages",
  path: () => "/v1/chat/completions",
  head: (model, stream) =>
    opened({ model, stream, tools: functions.map((it) => ({ type: "function", function: it })) }, "messages"),
  user: (content) => ({ role: "user", content }),
  result: ({ id }, content) => ({ role: "tool", tool_call_id: id, content }),
  fromWhole: ({ choices: [{ message }] }) => [message],
  fromEvents(events) {
    if (events.at(-1) !== "[DONE]" || events.some((event) => event.error)) return undefined;
    const deltas = events.map((event) => event.choices?.[0]?.delta ?? {});
    const parts = deltas.flatMap((delta) => delta.tool_calls ?? []);
    const of = (member) => joined(parts, (part) => part.function?.[member]);
    const call = { id: parts[0]?.id, type: "function", function: { name: of("name"), arguments: of("arguments") } };
    return [{ role: "assistant", content: joined(deltas, (delta) => delta.content), tool_calls: parts[0] && [call] }];
  },
  read([{ content, tool_calls: [call] = [] }]) {
    return {
      text: content,
      call: call && { id: call.id, name: call.function.name, input: JSON.parse(call.function.arguments) },
    };
  },
};

const responses = {
  history: "input",
  path: () => "/v1/responses",
  head: (model, stream) =>
    opened({ model, stream, store: false, tools: functions.map((it) => ({ type: "function", ...it })) }, "input"),
  user: (content) => ({ role: "user", content }),
  result: ({ id }, output) => ({ type: "function_call_output", call_id: id, output }),
  fromWhole: ({ output }) => output,
  /** An item's text is taken from its deltas, since those are the harder to restore. */
  fromEvents(events) {
    if (events.at(-1)?.type !== "response.completed") return undefined;
    const itemOf = ({ output_index: index, item }) => {
      const text = joined(events, (event) => (event.output_index === index ? event.delta : ""));
      if (item.type === "function_call") return { ...item, arguments: text };
      return item.type === "message" ? { ...item, content: [{ ...item.content[0], text }] } : item;
    };
    return events.filter(({ type }) => type === "response.output_item.done").map(itemOf);
  },
  read(items) {
    const call = items.find(({ type }) => type === "function_call");
    return {
      text: joined(items, ({ type, content }) => (type === "message" ? joined(content, (part) => part.text) : "")),
      call: call && { id: call.call_id, name: call.name, input: JSON.parse(call.arguments) },
    };
  },
};

const gemini = {
  history: "contents",
  path: (model, stream) => `/v1beta/models/${model}:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
  head: () => opened({ tools: [{ functionDeclarations: functions }] }, "contents"),
  user: (text) => ({ role: "user", parts: [{ text }] }),
  result: ({ id, name }, output) => ({
    role: "user",
    parts: [{ functionResponse: { id, name, response: { output } } }],
  }),
  fromWhole: (answer) => gemini.fromEvents([answer]),
  fromEvents(events) {
    if (events.at(-1)?.candidates?.[0].finishReason !== "STOP") return undefined;
    const parts = events.flatMap((event) => event.candidates?.[0].content?.parts ?? []);
    const text = joined(parts, (part) => part.text);
    return [{ role: "model", parts: [{ text }, ...parts.filter((part) => part.functionCall)] }];
  },
  read([
    {
      parts: [{ text }, { functionCall: call } = {}],
    },
  ]) {
    return { text, call: call && { id: call.id, name: call.name, input: call.args } };
  },
};

export const DIALECTS = { anthropic, chat, responses, gemini };
