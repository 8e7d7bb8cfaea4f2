import { sse } from "../wire.js";
import { type Api, assembly, call, SCHEMA, SIGNATURE, sourceOf, text, thinking } from "./api.js";

function wirePart(part) {
  if (part.type === "call") return { functionCall: { id: part.id, name: part.name, args: part.input } };
  return part.type === "text" ? { text: part.text } : { text: part.text, thought: true };
}

function partOf({ functionCall: f, thought, text: said }) {
  return f ? call(f.name, f.args, f.id) : (thought ? thinking : text)(said);
}

export const candidate = (parts, more = {}) => ({
  candidates: [{ content: { role: "model", parts }, index: 0, ...more }],
  modelVersion: "large",
});

export const gemini: Api = {
  name: "Gemini",
  wire: sse,
  history: "contents",
  path: ({ model, stream }) =>
    `/v1beta/models/${model}:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
  preamble: ({ system, tools }) => ({
    systemInstruction: { parts: [{ text: system }] },
    tools: [{ functionDeclarations: tools.map((name) => ({ name, parametersJsonSchema: SCHEMA })) }],
  }),
  entries({ role, parts, id, name, text }) {
    if (role === "model") return [{ role, parts: parts.map(wirePart) }];
    return [
      { role: "user", parts: [name ? { functionResponse: { id, name, response: { output: text } } } : { text }] },
    ];
  },
  offered: (request) => request.tools[0].functionDeclarations.map(({ name }) => name),

  whole: (parts) => candidate(parts.map(wirePart), { finishReason: "STOP" }),
  events: (parts, cut) => [
    ...parts
      .flatMap((part) => (part.type === "call" ? [part] : cut(part.text).map((text) => ({ ...part, text }))))
      .map((part) => ({ data: candidate([wirePart(part)]) })),
    { data: candidate([{ text: "" }], { finishReason: "STOP" }) },
  ],
  readWhole: (answer) => answer.candidates[0].content.parts.map(partOf),
  readEvents(events) {
    const parts = [];
    for (const part of events.flatMap(({ data }) => (data.candidates ? gemini.readWhole(data) : [])))
      if (part.type !== "call" && parts.at(-1)?.type === part.type) parts.at(-1).text += part.text;
      else if (part.text !== "") parts.push(part);
    return parts;
  },
};

function step(part) {
  if (part.type === "call") return { type: "function_call", id: part.id, name: part.name, arguments: part.input };
  const content = part.text ? [text(part.text)] : [];
  return part.type === "text"
    ? { type: "model_output", content }
    : { type: "thought", summary: content, signature: SIGNATURE };
}

function partOfStep({ type, id, name, arguments: input, content, summary }) {
  if (type === "function_call") return call(name, input, id);
  return type === "thought" ? thinking(summary[0]?.text ?? "") : text(content[0]?.text ?? "");
}

const DELTAS = {
  text,
  thinking: (piece) => ({ type: "thought_summary", content: text(piece) }),
  call: (piece) => ({ type: "arguments_delta", arguments: piece }),
};
const event = (name, members) => ({ name, data: { ...members, event_type: name } });

export const interactions: Api = {
  name: "Interactions",
  wire: sse,
  history: "input",
  path: () => "/v1beta/interactions",
  preamble: ({ model, system, tools, stream }) => ({
    model,
    stream,
    system_instruction: system,
    tools: tools.map((name) => ({ type: "function", name, parameters: SCHEMA })),
  }),
  entries(message) {
    if (message.role === "model") return message.parts.map(step);
    if (message.role === "user") return [{ type: "user_input", content: [text(message.text)] }];
    return [{ type: "function_result", call_id: message.id, name: message.name, result: message.text }];
  },
  offered: (request) => request.tools.map(({ name }) => name),

  whole: (parts, id) => ({ id, model: "large", status: "completed", steps: parts.map(step) }),
  events: (parts, cut, id) => [
    event("interaction.created", { interaction: { id, model: "large", status: "in_progress" } }),
    ...parts.flatMap((part, index) => [
      event("step.start", { index, step: step({ ...part, text: "", input: {} }) }),
      ...cut(sourceOf(part)).map((piece) => event("step.delta", { index, delta: DELTAS[part.type](piece) })),
      event("step.stop", { index }),
    ]),
    event("interaction.completed", { interaction: { id, model: "large", status: "completed" } }),
  ],
  readWhole: (answer) => answer.steps.map(partOfStep),
  readEvents(events) {
    const { start, add, parts } = assembly();
    for (const { index, step, delta } of events.map(({ data }) => data)) {
      if (step) start(index, partOfStep(step));
      add(index, "text", delta?.text ?? delta?.content?.text ?? delta?.arguments);
    }
    return parts();
  },
};
