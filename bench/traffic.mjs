// What the benchmarks send: conversations of an agent that reads source files, and the replies to them.
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { SCRIPTED, sseOf } from "../dist/dialects/scripted.js";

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

function partOf({ type, text, thinking, signature, id, name, input }) {
  if (type === "tool_use") return { type: "call", id, name, input };
  return type === "text" ? { type, text } : { type, text: thinking, signature };
}

const scriptOf = (content) => ({ id: word(), model: "bench", parts: content.map(partOf), pieceLength: 4 });
const streamIn = (api, content) => api.events(scriptOf(content)).map(sseOf).join("");

export const message = (content) => SCRIPTED.anthropic.whole(scriptOf(content));
export const anthropicStream = (content) => streamIn(SCRIPTED.anthropic, content);
export const responsesStream = (text) => streamIn(SCRIPTED.responses, [{ type: "text", text }]);

/** The text of a reply as a client would put it together, whole or streamed. */
export function textOf(reply) {
  if (reply.startsWith("{")) return reply;
  const events = reply.match(/^data: \{.*$/gm).map((data) => JSON.parse(data.slice(6)));
  return events.map(({ delta }) => (typeof delta === "string" ? delta : (delta?.text ?? ""))).join("");
}
