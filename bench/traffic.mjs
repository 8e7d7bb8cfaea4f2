// What the benchmarks send: conversations of an agent that reads source files, and the replies to them.
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const FOLDER = fileURLToPath(new URL("../node_modules/undici/lib/", import.meta.url));
const SOURCE = readdirSync(FOLDER, { recursive: true })
  .filter((name) => name.endsWith(".js") && !name.includes("wasm"))
  .flatMap((name) => readFileSync(FOLDER + name, "utf8").split("\n"));
let line = 0;

export const word = (length = 12) => randomBytes(length).toString("hex").slice(0, length);
export const newSecret = () => `Zq${word(18)}`;
export const setting = (secret) => `DATABASE_URL=postgres://app:${secret}@db/app`;
/** What the provider saw in the secret's place. */
export const shownIn = (body) => /postgres:\/\/app:(\w+)@db/.exec(body.toString("latin1", 0, 1 << 17))?.[1];

/** Real code, with line numbers that make each listing new. */
export function listing(length) {
  let text = "";
  while (text.length < length) text += `${++line}\t${SOURCE[line % SOURCE.length]}\n`;
  return text;
}

const SYSTEM = listing(12_000);
const TOOLS = ["Read", ...Array.from({ length: 19 }, (_, n) => `Tool${n}`)].map((name) => ({
  name,
  description: listing(1500),
  input_schema: { type: "object", properties: { path: { type: "string" } } },
}));

export const userSays = (text) => ({ role: "user", content: [{ type: "text", text }] });

export function modelStep(text, id = `toolu_${word()}`) {
  return [
    { type: "thinking", thinking: "The next file may have it.", signature: randomBytes(150).toString("base64") },
    { type: "text", text },
    { type: "tool_use", id, name: "Read", input: { path: `lib/${word()}.js` } },
  ];
}

export function addStep({ messages }, content, resultLength = 4200) {
  const result = { type: "tool_result", tool_use_id: content.at(-1).id, content: listing(resultLength) };
  messages.push({ role: "assistant", content }, { role: "user", content: [result] });
}

export function conversation(secret, bytes) {
  const body = {
    model: "bench",
    max_tokens: 1024,
    stream: true,
    messages: [userSays(`${word()}\n${setting(secret)}`)],
    system: SYSTEM,
    tools: TOOLS,
  };
  for (let size = 48_000; size < bytes; size += 5100) addStep(body, modelStep("On to the next file."));
  return body;
}

export const sse = (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
const deltas = (text) => text.match(/.{1,4}/gsu) ?? [];
export const message = (content) => ({
  id: "msg_1",
  type: "message",
  role: "assistant",
  model: "bench",
  content,
  stop_reason: "end_turn",
  usage: { input_tokens: 9, output_tokens: 9 },
});

export function anthropicStream(content) {
  const events = [{ type: "message_start", message: { ...message([]), stop_reason: null } }];
  for (const [index, block] of content.entries()) {
    const [type, field, text, empty] = {
      thinking: ["thinking_delta", "thinking", block.thinking, { thinking: "", signature: "" }],
      text: ["text_delta", "text", block.text, { text: "" }],
      tool_use: ["input_json_delta", "partial_json", JSON.stringify(block.input), { input: {} }],
    }[block.type];
    events.push({ type: "content_block_start", index, content_block: { ...block, ...empty } });
    for (const piece of deltas(text))
      events.push({ type: "content_block_delta", index, delta: { type, [field]: piece } });
    if (block.signature)
      events.push({
        type: "content_block_delta",
        index,
        delta: { type: "signature_delta", signature: block.signature },
      });
    events.push({ type: "content_block_stop", index });
  }
  events.push(
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 9 } },
    { type: "message_stop" },
  );
  return events.map(sse).join("");
}

/** With the sequence numbers and random padding that make each real event differ from the last. */
export function responsesStream(text) {
  const item = {
    id: "msg_1",
    type: "message",
    role: "assistant",
    content: [{ type: "output_text", text, annotations: [] }],
  };
  const place = { item_id: item.id, output_index: 0, content_index: 0 };
  return [
    { type: "response.created", response: { id: "resp_1", output: [] } },
    { type: "response.output_item.added", output_index: 0, item: { ...item, content: [] } },
    ...deltas(text).map((delta, n) => ({
      type: "response.output_text.delta",
      ...place,
      delta,
      logprobs: [],
      obfuscation: word(1 + (n % 15)),
    })),
    { type: "response.output_text.done", ...place, text },
    { type: "response.output_item.done", output_index: 0, item },
    { type: "response.completed", response: { id: `resp_${word()}`, status: "completed", output: [item] } },
  ]
    .map((event, sequence_number) => sse({ ...event, sequence_number }))
    .join("");
}

/** The text of a reply as a client would put it together, whole or streamed. */
export function textOf(reply) {
  if (reply.startsWith("{")) return reply;
  const events = reply.match(/^data: \{.*$/gm).map((data) => JSON.parse(data.slice(6)));
  return events.map(({ delta }) => (typeof delta === "string" ? delta : (delta?.text ?? ""))).join("");
}
