// A scripted model's reply as each API writes it. The demo, the benchmarks, the soak and the tests of real agents all
// answer with these. They share nothing with the converter's writers, so that the one can check the other.

export type Part =
  | { type: "text"; text: string }
  /** Only Anthropic's form is written; the other APIs leave this part out. */
  | { type: "thinking"; text: string; signature: string }
  /** An input that is text makes a call to a custom tool, which only Responses has. */
  | { type: "call"; id: string; name: string; input: object | string };

export interface Script {
  id: string;
  parts: readonly Part[];
  model?: string;
  tokens?: { input: number; output: number };
  /** How many characters a delta holds. The default splits every placeholder. */
  pieceLength?: number;
}

/** A string is sent as it is. */
export type ScriptedEvent = Record<string, unknown> | string;

export interface ScriptedApi {
  path: RegExp;
  /** The reply as it stands in the next request's history. */
  turn(script: Script): object[];
  whole(script: Script): object;
  events(script: Script): ScriptedEvent[];
}

type Call = Extract<Part, { type: "call" }>;

const TOKENS = { input: 10, output: 10 };

const piecesOf = (text: string, { pieceLength = 5 }: Script): string[] =>
  text.match(new RegExp(`.{1,${pieceLength}}`, "gsu")) ?? [];
const callsOf = ({ parts }: Script): Call[] => parts.filter((part) => part.type === "call");
const textOf = ({ parts }: Script): string => parts.map((part) => (part.type === "text" ? part.text : "")).join("");
const sourceOf = (part: Part): string =>
  part.type !== "call" ? part.text : typeof part.input === "string" ? part.input : JSON.stringify(part.input);

function blockOf(part: Part): object {
  if (part.type === "call") return { type: "tool_use", id: part.id, name: part.name, input: part.input };
  return part.type === "text" ? part : { type: "thinking", thinking: part.text, signature: part.signature };
}

function blockEvents(part: Part, index: number, script: Script): ScriptedEvent[] {
  const [type, member, empty] = {
    text: ["text_delta", "text", { text: "" }] as const,
    thinking: ["thinking_delta", "thinking", { thinking: "", signature: "" }] as const,
    call: ["input_json_delta", "partial_json", { input: {} }] as const,
  }[part.type];
  const deltas: object[] = piecesOf(sourceOf(part), script).map((piece) => ({ type, [member]: piece }));
  if (part.type === "thinking") deltas.push({ type: "signature_delta", signature: part.signature });
  return [
    { type: "content_block_start", index, content_block: { ...blockOf(part), ...empty } },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
}

function messageOf(script: Script): { stop_reason: string; usage: object } & Record<string, unknown> {
  const { id, parts, model = "scripted", tokens = TOKENS } = script;
  const usage = { input_tokens: tokens.input, output_tokens: tokens.output };
  const stop_reason = callsOf(script).length > 0 ? "tool_use" : "end_turn";
  return {
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model,
    content: parts.map(blockOf),
    stop_reason,
    usage,
  };
}

const anthropic: ScriptedApi = {
  path: /\/messages(?:\?|$)/,
  turn: ({ parts }) => [{ role: "assistant", content: parts.map(blockOf) }],
  whole: messageOf,
  events(script) {
    const message = messageOf(script);
    return [
      { type: "message_start", message: { ...message, content: [], stop_reason: null } },
      ...script.parts.flatMap((part, index) => blockEvents(part, index, script)),
      { type: "message_delta", delta: { stop_reason: message.stop_reason }, usage: message.usage },
      { type: "message_stop" },
    ];
  },
};

const chatCall = ({ id, name }: Call, text: string): object => ({
  id,
  type: "function",
  function: { name, arguments: text },
});

function completion(script: Script, object: string, choice: object, isLast: boolean): Record<string, unknown> {
  const { id, model = "scripted", tokens: { input, output } = TOKENS } = script;
  const reason = callsOf(script).length > 0 ? "tool_calls" : "stop";
  const usage = isLast ? { prompt_tokens: input, completion_tokens: output, total_tokens: input + output } : undefined;
  const choices = [{ index: 0, ...choice, finish_reason: isLast ? reason : null }];
  return { id: `chatcmpl-${id}`, object, created: 1, model, choices, usage };
}

const chat: ScriptedApi = {
  path: /\/chat\/completions(?:\?|$)/,
  turn(script) {
    const calls = callsOf(script).map((call) => chatCall(call, sourceOf(call)));
    return [{ role: "assistant", content: textOf(script), tool_calls: calls.length > 0 ? calls : undefined }];
  },
  whole: (script) => completion(script, "chat.completion", { message: chat.turn(script)[0] }, true),
  events(script) {
    const calls = callsOf(script).flatMap((call, index) => [
      { index, ...chatCall(call, "") },
      ...piecesOf(sourceOf(call), script).map((piece) => ({ index, function: { arguments: piece } })),
    ]);
    const words = piecesOf(textOf(script), script).map((content) => ({ content }));
    const deltas = [{ role: "assistant" }, ...words, ...calls.map((call) => ({ tool_calls: [call] })), {}];
    const chunks = deltas.map((delta) =>
      completion(script, "chat.completion.chunk", { delta }, delta === deltas.at(-1)),
    );
    return [...chunks, "[DONE]"];
  },
};

/** Each item, what it is before its deltas, the name of their events, and the member that they fill. */
function itemsOf({
  id,
  parts,
}: Script): { item: { id: string }; empty: object; lane: string; member: string; text: string }[] {
  return parts
    .filter(({ type }) => type !== "thinking")
    .map((part, index) => {
      const text = sourceOf(part);
      if (part.type !== "call") {
        const content = [{ type: "output_text", text, annotations: [] }];
        const item = { type: "message", id: `msg_${id}_${index}`, role: "assistant", content };
        return { item, empty: { content: [] }, lane: "output_text", member: "text", text };
      }
      const [type, member] =
        typeof part.input === "string" ? ["custom_tool_call", "input"] : ["function_call", "arguments"];
      const item = { type, id: `fc_${id}_${index}`, call_id: part.id, name: part.name, [member]: text };
      return { item, empty: { [member]: "" }, lane: `${type}_${member}`, member, text };
    });
}

const responses: ScriptedApi = {
  path: /\/responses(?:\?|$)/,
  turn: (script) => itemsOf(script).map(({ item }) => ({ ...item, status: "completed" })),
  whole(script) {
    const { id, model = "scripted", tokens: { input, output } = TOKENS } = script;
    const usage = { input_tokens: input, output_tokens: output, total_tokens: input + output };
    return {
      id: `resp_${id}`,
      object: "response",
      created_at: 1,
      model,
      status: "completed",
      output: responses.turn(script),
      usage,
    };
  },
  events(script) {
    const items = itemsOf(script).flatMap(({ item, empty, lane, member, text }, output_index) => {
      const place = { item_id: item.id, output_index, ...(member === "text" && { content_index: 0 }) };
      // Real deltas are padded to a length that differs from one to the next.
      const deltas = piecesOf(text, script).map((delta, n) => ({
        ...place,
        delta,
        obfuscation: "x".repeat(1 + (n % 15)),
      }));
      return [
        { type: "response.output_item.added", output_index, item: { ...item, ...empty } },
        ...deltas.map((delta) => ({ type: `response.${lane}.delta`, ...delta })),
        { type: `response.${lane}.done`, ...place, [member]: text },
        { type: "response.output_item.done", output_index, item: { ...item, status: "completed" } },
      ];
    });
    const response = responses.whole(script);
    return [
      { type: "response.created", response: { ...response, status: "in_progress", output: [], usage: null } },
      ...items,
      { type: "response.completed", response },
    ].map((event, sequence_number) => ({ ...event, sequence_number }));
  },
};

const geminiParts = (script: Script, texts: string[]): object[] => [
  ...texts.filter((text) => text !== "").map((text) => ({ text })),
  ...callsOf(script).map(({ id, name, input }) => ({ functionCall: { id, name, args: input } })),
];

const candidate = (parts: object[], isLast: boolean): Record<string, unknown> => ({
  candidates: [{ index: 0, content: { role: "model", parts }, finishReason: isLast ? "STOP" : undefined }],
});

const gemini: ScriptedApi = {
  path: /:(?:streamG|g)enerateContent/,
  turn: (script) => [{ role: "model", parts: geminiParts(script, [textOf(script)]) }],
  whole: (script) => candidate(geminiParts(script, [textOf(script)]), true),
  events: (script) =>
    geminiParts(script, piecesOf(textOf(script), script)).map((part, n, all) =>
      candidate([part], n === all.length - 1),
    ),
};

export const SCRIPTED = { anthropic, chat, responses, gemini };

export function sseOf(event: ScriptedEvent): string {
  if (typeof event === "string") return `data: ${event}\n\n`;
  return `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
}

export const asksForStream = (url: string, body: Buffer): boolean =>
  url.includes(":streamGenerateContent") || /"stream"\s*:\s*true/.test(body.toString("latin1"));
