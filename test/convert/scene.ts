// A gateway that converts, with a scripted provider behind it and the official SDKs in front.
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { expect, vi } from "vitest";
import { anthropic, chat, converse, gemini, type Part, responses, text } from "../support/apis/index.js";
import { newFolder, sendJson, startInProcess, startProvider } from "../support/rig.js";
import { collect } from "../support/sdks.js";
import { type Answer, events } from "../support/transcript.js";
import { cutEvery, sse } from "../support/wire.js";

export const APIS = { anthropic, chat, responses, gemini, bedrock: converse };
export const PATHS = {
  anthropic: "/v1/messages",
  chat: "/v1/chat/completions",
  responses: "/v1/responses",
  gemini: "/v1beta/models/large:generateContent",
};
export const CLIENTS = Object.keys(PATHS);
export const PAIRS = CLIENTS.flatMap((client) =>
  Object.keys(APIS).flatMap((provider) => (provider === client ? [] : [{ client, provider }])),
);
export const CLIENT_KEY = "the-clients-own-key";

/** The provider says these parts, streamed if it was asked to. */
export const says =
  (api: string, parts: Part[] | ((saw) => Part[])): Answer =>
  (seen, response) => {
    const saw = JSON.parse(seen.text);
    const said = typeof parts === "function" ? parts(saw) : parts;
    if (saw.stream || /stream/.test(seen.url))
      return events(APIS[api].events(said, cutEvery(4), "reply_1"), APIS[api].wire)(seen, response);
    return sendJson(response, APIS[api].whole(said, "reply_1"));
  };

/** A request of one user text, in the client's API. */
export function hello(client: string, more = {}, said = "Hello.") {
  if (client === "gemini") return { contents: [{ role: "user", parts: [{ text: said }] }], ...more };
  const history = client === "responses" ? "input" : "messages";
  return { model: "large", [history]: [{ role: "user", content: said }], ...more };
}

/** Everything goes to one provider of this API. With `home`, the store is a file that other gateways can share. */
export async function startConverting(api: string | undefined, config = {}, options = {}) {
  const provider = options.provider ?? (await startProvider(says(api ?? "chat", [text("Hi.")])));
  const store = options.home ? {} : { url: "memory:" };
  const gateway = await startInProcess(
    { store, ...config },
    { upstream: provider.url, api, home: newFolder(), ...options },
  );
  const rows = [];
  gateway.engine.listeners.add((row) => rows.push(row));
  let sent = 0;

  async function send(path: string, body, answer?: Answer, headers = {}) {
    if (answer) provider.answer = answer;
    const before = provider.seen.length;
    const response = await fetch(gateway.url + (PATHS[path] ?? path), {
      method: body ? "POST" : "GET",
      body: body && (typeof body === "string" ? body : JSON.stringify(body)),
      headers: { "content-type": "application/json", authorization: `Bearer ${CLIENT_KEY}`, ...headers },
    });
    const got = await response.text().catch(() => "(broken)");
    sent++;
    await vi.waitFor(() => expect(rows.length).toBeGreaterThanOrEqual(sent), { interval: 2, timeout: 10_000 });
    const seen = provider.seen.length > before ? provider.seen.at(-1) : undefined;
    const isStream = response.headers.get("content-type")?.includes("event-stream");
    return {
      status: response.status,
      headers: response.headers,
      text: got,
      body: isStream || got === "(broken)" ? undefined : JSON.parse(got),
      events: isStream ? sse.decode(Buffer.from(got)).map(({ data }) => data) : [],
      seen,
      saw: seen?.text ? JSON.parse(seen.text) : undefined,
      row: rows.at(-1),
      dropped: rows.at(-1).events.flatMap(({ type, where }) => (type === "dropped" ? [where] : [])),
    };
  }
  return { provider, gateway, rows, send };
}

const SCHEMA = { type: "object", properties: { path: { type: "string" } } };

/** Each sends a history through its SDK, and gives the entries that an agent would add to it. */
const SDKS = {
  async anthropic(url, messages, names, stream, model) {
    const sdk = new Anthropic({ baseURL: url, apiKey: CLIENT_KEY, authToken: null, maxRetries: 0 }).messages;
    const body = {
      model,
      max_tokens: 999,
      system: "Be brief.",
      messages,
      tools: names.map((name) => ({ name, input_schema: SCHEMA })),
    };
    const answer = await (stream ? sdk.stream(body).finalMessage() : sdk.create(body));
    return { parts: anthropic.readWhole(answer), entries: [{ role: "assistant", content: answer.content }] };
  },
  async chat(url, history, names, stream, model) {
    const sdk = new OpenAI({ baseURL: `${url}/v1`, apiKey: CLIENT_KEY, maxRetries: 0 }).chat.completions;
    const tools = names.map((name) => ({ type: "function", function: { name, parameters: SCHEMA } }));
    const body = { model, messages: [{ role: "system", content: "Be brief." }, ...history], tools };
    const chunks = stream ? await collect(await sdk.create({ ...body, stream })) : undefined;
    const parts = chunks ? chat.readEvents(chunks.map((data) => ({ data }))) : chat.readWhole(await sdk.create(body));
    return { parts, entries: chat.entries({ role: "model", parts }) };
  },
  async responses(url, input, names, stream, model) {
    const sdk = new OpenAI({ baseURL: `${url}/v1`, apiKey: CLIENT_KEY, maxRetries: 0 }).responses;
    const tools = names.map((name) => ({ type: "function", name, parameters: SCHEMA }));
    const body = { model, instructions: "Be brief.", input, tools };
    const { output } = await (stream ? sdk.stream(body).finalResponse() : sdk.create(body));
    return {
      parts: responses.readWhole({ output: output.filter(({ type }) => type !== "reasoning") }),
      entries: output,
    };
  },
  async gemini(url, contents, names, stream, model) {
    const sdk = new GoogleGenAI({
      apiKey: CLIENT_KEY,
      vertexai: false,
      httpOptions: { baseUrl: url, retryOptions: { attempts: 1 } },
    }).models;
    const tools = [{ functionDeclarations: names.map((name) => ({ name, parametersJsonSchema: SCHEMA })) }];
    const body = {
      model,
      contents,
      config: { systemInstruction: "Be brief.", tools, thinkingConfig: { includeThoughts: true } },
    };
    const chunks = stream ? await collect(await sdk.generateContentStream(body)) : [await sdk.generateContent(body)];
    // As the SDK's own chat does, every chunk is kept as an entry.
    return {
      parts: gemini.readEvents(chunks.map((data) => ({ data }))),
      entries: chunks.map(({ candidates }) => candidates[0].content),
    };
  },
};

/** A client that keeps its history. `ask` gives the reply's text and calls. */
export function agentOf(client: string, { stream = true, tools = ["read", "files.write"] } = {}) {
  const history = [];
  return {
    history,
    async ask(url: string, messages, model = "large") {
      history.push(...[messages].flat().flatMap(APIS[client].entries));
      const { parts, entries } = await SDKS[client](url, history, tools, stream, model);
      history.push(...entries);
      return parts.filter(({ type }) => type !== "thinking");
    },
  };
}

/** What a provider saw, as the list that must only ever grow at its end. Cache marks may move. */
export function pastOf(api: string, sent: string): unknown[] {
  const unmarked = (key, value) =>
    key === "cache_control" ? undefined : Array.isArray(value) ? value.filter((one) => !one?.cachePoint) : value;
  const { [APIS[api].history]: history, ...preamble } = JSON.parse(sent, unmarked);
  return [preamble, ...history];
}

export function expectToGrow(api: string, seen: { text: string }[]): void {
  const pasts = seen.map(({ text }) => pastOf(api, text));
  for (const [i, later] of pasts.slice(1).entries()) expect(later.slice(0, pasts[i].length)).toEqual(pasts[i]);
}
