import { eventStream, invokeStream } from "../wire.js";
import { anthropic } from "./anthropic.js";
import { type Api, assembly, call, SCHEMA, SIGNATURE, sourceOf, text, thinking } from "./api.js";

function block(part) {
  if (part.type === "call") return { toolUse: { toolUseId: part.id, name: part.name, input: part.input } };
  if (part.type === "text") return { text: part.text };
  return { reasoningContent: { reasoningText: { text: part.text, signature: SIGNATURE } } };
}

function partOf({ toolUse, reasoningContent, text: said }) {
  if (toolUse) return call(toolUse.name, toolUse.input, toolUse.toolUseId);
  return reasoningContent ? thinking(reasoningContent.reasoningText.text) : text(said);
}

const DELTAS = {
  text: (text) => ({ text }),
  thinking: (text) => ({ reasoningContent: { text } }),
  call: (input) => ({ toolUse: { input } }),
};
const usage = { inputTokens: 11, outputTokens: 7 };

export const converse: Api = {
  name: "Converse",
  wire: eventStream,
  history: "messages",
  path: ({ model, stream }) => `/model/${model}/converse${stream ? "-stream" : ""}`,
  preamble: ({ system, tools }) => ({
    system: [{ text: system }],
    toolConfig: { tools: tools.map((name) => ({ toolSpec: { name, inputSchema: { json: SCHEMA } } })) },
  }),
  entries({ role, parts, id, text }) {
    if (role === "model") return [{ role: "assistant", content: parts.map(block) }];
    return [{ role: "user", content: [id ? { toolResult: { toolUseId: id, content: [{ text }] } } : { text }] }];
  },
  offered: (request) => request.toolConfig.tools.map(({ toolSpec }) => toolSpec.name),

  whole: (parts) => ({
    output: { message: { role: "assistant", content: parts.map(block) } },
    stopReason: "end_turn",
    usage,
  }),
  events: (parts, cut) => [
    { name: "messageStart", data: { role: "assistant" } },
    ...parts.flatMap((part, contentBlockIndex) => {
      const event = (name, members = {}) => ({ name, data: { contentBlockIndex, ...members } });
      const start = { toolUse: { toolUseId: part.id, name: part.name } };
      return [
        ...(part.type === "call" ? [event("contentBlockStart", { start })] : []),
        ...cut(sourceOf(part)).map((piece) => event("contentBlockDelta", { delta: DELTAS[part.type](piece) })),
        event("contentBlockStop"),
      ];
    }),
    { name: "messageStop", data: { stopReason: "end_turn" } },
    { name: "metadata", data: { usage } },
  ],
  readWhole: (answer) => answer.output.message.content.map(partOf),
  readEvents(events) {
    const { start, add, parts } = assembly();
    for (const { contentBlockIndex: index, start: head, delta } of events.map(({ data }) => data)) {
      if (head) start(index, partOf(head));
      add(index, "text", delta?.text ?? delta?.toolUse?.input);
      add(index, "thinking", delta?.reasoningContent?.text);
    }
    return parts();
  },
};

export const invokeClaude: Api = {
  ...anthropic,
  name: "InvokeModel with Claude",
  wire: invokeStream,
  path: ({ model, stream }) => `/model/${model}/invoke${stream ? "-with-response-stream" : ""}`,
  preamble: (ask) => ({
    ...anthropic.preamble(ask),
    model: undefined,
    stream: undefined,
    anthropic_version: "bedrock-2023-05-31",
  }),
};
