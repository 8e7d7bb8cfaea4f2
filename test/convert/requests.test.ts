// What a request's settings and media become in each API, what is noted as dropped, and what is refused.
import { describe, expect, test } from "vitest";
import { call, text } from "../support/apis/index.js";
import { json } from "../support/transcript.js";
import { githubToken } from "../support/values.js";
import { APIS, CLIENTS, hello, PAIRS, says, startConverting } from "./scene.js";

const SCHEMA = { type: "object", properties: { n: { type: "integer" } }, additionalProperties: false };
const PDF = Buffer.concat([Buffer.from("%PDF-1.7\n"), Buffer.from([0, 0xff, 0xfe, 0xfb, 0xff])]).toString("base64");
const PDF_URL = `data:application/pdf;base64,${PDF}`;

/** The same request in each API: a forced tool, an answer's schema, high effort, a cap, a stop string. */
const SETTINGS = {
  anthropic: {
    tools: [{ name: "read", input_schema: SCHEMA }],
    tool_choice: { type: "tool", name: "read" },
    output_config: { effort: "high", format: { type: "json_schema", schema: SCHEMA } },
    max_tokens: 77,
    stop_sequences: ["END"],
  },
  chat: {
    tools: [{ type: "function", function: { name: "read", parameters: SCHEMA } }],
    tool_choice: { type: "function", function: { name: "read" } },
    response_format: { type: "json_schema", json_schema: { name: "answer", schema: SCHEMA } },
    reasoning_effort: "high",
    max_tokens: 77,
    stop: ["END"],
  },
  responses: {
    tools: [{ type: "function", name: "read", parameters: SCHEMA }],
    tool_choice: { type: "function", name: "read" },
    text: { format: { type: "json_schema", name: "answer", schema: SCHEMA } },
    reasoning: { effort: "high" },
    max_output_tokens: 77,
  },
  gemini: {
    tools: [{ functionDeclarations: [{ name: "read", parametersJsonSchema: SCHEMA }] }],
    toolConfig: { functionCallingConfig: { mode: "ANY", allowedFunctionNames: ["read"] } },
    generationConfig: {
      responseMimeType: "application/json",
      responseJsonSchema: SCHEMA,
      thinkingConfig: { thinkingLevel: "HIGH" },
      maxOutputTokens: 77,
      stopSequences: ["END"],
    },
  },
  bedrock: {
    toolConfig: {
      tools: [{ toolSpec: { name: "read", inputSchema: { json: SCHEMA } } }],
      toolChoice: { tool: { name: "read" } },
    },
    outputConfig: {
      textFormat: { type: "json_schema", structure: { jsonSchema: { schema: JSON.stringify(SCHEMA) } } },
    },
    additionalModelRequestFields: { output_config: { effort: "high" } },
    inferenceConfig: { maxTokens: 77, stopSequences: ["END"] },
  },
};

const DOCUMENTS = {
  anthropic: { type: "document", source: { type: "base64", media_type: "application/pdf", data: PDF } },
  chat: { type: "file", file: { file_data: PDF_URL } },
  responses: { type: "input_file", file_data: PDF_URL },
  gemini: { inlineData: { mimeType: "application/pdf", data: PDF } },
  bedrock: { document: { format: "pdf", source: { bytes: PDF } } },
};

const withPart = (client: string, part) =>
  client === "gemini" ? { contents: [{ role: "user", parts: [part] }] } : hello(client, {}, [part]);

describe.each(PAIRS)("$client to $provider", ({ client, provider }) => {
  test("carries the tool choice, the answer's schema, effort, the cap and stop strings", async () => {
    const { send } = await startConverting(provider, {}, provider === "bedrock" ? { model: "claude-opus-5" } : {});
    const { saw, dropped } = await send(client, hello(client, SETTINGS[client]));
    const withoutStops = (key, value) => (client === "responses" && key.startsWith("stop") ? undefined : value);
    expect(saw).toMatchObject(JSON.parse(JSON.stringify(SETTINGS[provider]), withoutStops));
    expect(dropped).toEqual(provider === "responses" ? ["stop strings"] : []);
  });

  test("carries a document", async () => {
    const { saw } = await (await startConverting(provider)).send(client, withPart(client, DOCUMENTS[client]));
    const [{ content, parts }] = saw[APIS[provider].history];
    expect((content ?? parts)[0]).toMatchObject(DOCUMENTS[provider]);
  });
});

test.each([
  ["chat", '"content":"Error: gone"'],
  ["responses", '"output":"Error: gone"'],
  ["gemini", '"response":{"error":"gone"}'],
  ["bedrock", '"status":"error"'],
])("a failed result says so to %s", async (api, sign) => {
  const messages = [
    { role: "user", content: "Go." },
    { role: "assistant", content: [{ type: "tool_use", id: "a", name: "read", input: {} }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: "a", content: "gone", is_error: true }] },
  ];
  const { seen, saw } = await (await startConverting(api)).send("anthropic", { model: "large", messages });
  expect(seen.text).toContain(sign);
  // Converse rejects a history with calls and no tools.
  if (api === "bedrock") expect(APIS.bedrock.offered(saw)).toEqual(["read"]);
});

test("a number in a call keeps every digit, and arguments that are no object become one", async () => {
  const called = (id, input) => ({ id, type: "function", function: { name: "read", arguments: input } });
  const messages = [
    {
      role: "assistant",
      tool_calls: [called("a", '{"n":12345678901234567890}'), called("b", '{"cut'), called("c", "")],
    },
  ];
  const { seen, saw } = await (await startConverting("anthropic")).send("chat", { model: "large", messages });
  expect(seen.text).toContain('"input":{"n":12345678901234567890}');
  expect(saw.messages.map(({ role }) => role)).toEqual(["user", "assistant", "user"]);
  expect(saw.messages[1].content.slice(1).map(({ input }) => input)).toEqual([{ arguments: '{"cut' }, {}]);
});

describe("Gemini CLI's request to its router", () => {
  const properties = { type: { type: "STRING", nullable: true }, score: { type: "INTEGER", maximum: 100 } };
  const generationConfig = {
    temperature: 1,
    topP: 0.95,
    topK: 64,
    responseMimeType: "application/json",
    responseJsonSchema: { type: "OBJECT", properties },
  };
  const body = hello("gemini", { generationConfig });

  test("has a schema that Claude accepts, and no sampling", async () => {
    const { saw, dropped } = await (await startConverting("anthropic")).send("gemini", body);
    expect(saw.output_config.format.schema).toEqual({
      type: "object",
      properties: { type: { type: ["string", "null"] }, score: { type: "integer" } },
      additionalProperties: false,
    });
    expect(dropped).toEqual(["bounds in the answer's schema", "temperature", "top_p", "top_k"]);
  });

  test("has its schema in words for a provider that cannot enforce one", async () => {
    const { saw } = await (await startConverting("chat", {}, { model: "deepseek-chat" })).send("gemini", body);
    expect(saw).toMatchObject({ response_format: { type: "json_object" }, temperature: 1, top_p: 0.95 });
    expect(saw.messages[0].content).toContain('"score":{"type":"integer","maximum":100}');
  });
});

test("Gemini's snake_case, its own schemas and its base64 for URLs are read", async () => {
  const { saw } = await (await startConverting("chat")).send("gemini", {
    system_instruction: { parts: { text: "Be brief." } },
    contents: {
      parts: [
        { inline_data: { mime_type: "application/pdf", data: Buffer.from(PDF, "base64").toString("base64url") } },
      ],
    },
    tools: [
      {
        function_declarations: [
          { name: "read", parameters: { type: "OBJECT", min_properties: "1", property_ordering: [] } },
        ],
      },
    ],
    generation_config: { max_output_tokens: 7 },
  });
  expect(saw).toMatchObject({ messages: [{ content: "Be brief." }, { content: [DOCUMENTS.chat] }], max_tokens: 7 });
  expect(saw.tools[0].function.parameters).toEqual({ type: "object", minProperties: 1 });
});

test("a union at the root of a tool's schema is pooled for Claude", async () => {
  const parameters = { anyOf: [{ properties: { a: { type: "string" } } }, { properties: { b: { type: "string" } } }] };
  const { saw } = await (await startConverting("anthropic")).send(
    "chat",
    hello("chat", { tools: [{ type: "function", function: { name: "read", parameters } }] }),
  );
  expect(saw.tools[0].input_schema).toEqual({
    type: "object",
    properties: { a: { type: "string" }, b: { type: "string" } },
  });
});

test("a model that takes a budget gets one under its cap, but not in the middle of another model's tool loop", async () => {
  const { send } = await startConverting("anthropic", {}, { model: "claude-haiku-4-5" });
  const body = hello("responses", { reasoning: { effort: "high" }, max_output_tokens: 5000 });
  expect((await send("responses", body)).saw.thinking).toEqual({ type: "enabled", budget_tokens: 4000 });
  body.input.push(
    { type: "function_call", call_id: "a", name: "read", arguments: "{}" },
    { type: "function_call_output", call_id: "a", output: "" },
  );
  const { saw, dropped } = await send("responses", body);
  expect([saw.thinking, dropped]).toEqual([undefined, ["effort"]]);
});

test.each([
  ["anthropic", withPart("anthropic", { type: "hologram" }), "messages[0].content[0] (type hologram)"],
  [
    "anthropic",
    withPart("anthropic", { type: "image", source: { type: "file", file_id: "f" } }),
    "messages[0].content[0].source",
  ],
  [
    "anthropic",
    withPart("anthropic", { type: "image", source: { type: "url", url: "https://example.com/a.png" } }),
    "messages[0].content[0] (image/*)",
  ],
  ["anthropic", hello("anthropic", { container: "c" }), "container"],
  ["chat", hello("chat", { n: 2 }), "n cannot"],
  [
    "chat",
    withPart("chat", { type: "input_audio", input_audio: { data: "AAAA", format: "wav" } }),
    "messages[0].content[0] (audio/wav)",
  ],
  ["chat", withPart("chat", { type: "file", file: { file_id: "f" } }), "file.file_id"],
  ["responses", hello("responses", { background: true }), "background"],
  ["responses", hello("responses", { conversation: "c" }), "conversation"],
  ["responses", { model: "large", input: [{ type: "item_reference", id: "a" }] }, "input[0] (type item_reference)"],
  ["gemini", hello("gemini", { cachedContent: "c" }), "cachedContent"],
  ["gemini", hello("gemini", { generationConfig: { candidateCount: 2 } }), "candidateCount"],
  ["gemini", withPart("gemini", { fileData: { fileUri: "gs://bucket/a.pdf" } }), "contents[0].parts[0].fileData"],
])("what a %s client asks and cannot be carried is refused by name (%#)", async (client, body, field) => {
  const { status, seen, body: answer } = await (await startConverting("bedrock")).send(client, body);
  expect([status, seen]).toEqual([400, undefined]);
  expect(answer.error.message).toContain(field);
  expect(answer.error.message).toMatch(/API\. [A-Z].*\.$/);
});

test("a vendor's credentials in a body stay behind", async () => {
  const tools = [
    { type: "mcp", server_url: "https://example.com", authorization: "for-openai" },
    ...SETTINGS.responses.tools,
  ];
  const { seen, dropped } = await (await startConverting("chat")).send(
    "responses",
    hello("responses", { tools, client_metadata: { id: "for-openai" } }),
  );
  expect(seen.text).not.toContain("for-openai");
  expect(dropped).toEqual(["client_metadata", "tools[].mcp"]);
});

describe("counting tokens", () => {
  const COUNTING = {
    anthropic: "/v1/messages/count_tokens",
    responses: "/v1/responses/input_tokens",
    gemini: "/v1beta/models/large:countTokens",
  };
  const ASKED = { ...COUNTING, bedrock: "/model/large/count-tokens" };

  test.each(PAIRS.filter(({ client }) => client in COUNTING))("$client to $provider", async ({ client, provider }) => {
    const { send } = await startConverting(provider);
    const count = async (answer) => {
      const { body, seen } = await send(COUNTING[client], hello(client, {}, "x".repeat(398)), answer);
      return [body.input_tokens ?? body.totalTokens, seen?.url];
    };
    expect(await count(json({ input_tokens: 7, totalTokens: 7, inputTokens: 7 }))).toEqual([
      provider === "chat" ? 100 : 7,
      ASKED[provider],
    ]);
    expect(await count(json({}, 404))).toEqual([100, ASKED[provider]]);
  });
});

test("a list of models comes in the client's form, with the configured names and their limits", async () => {
  const { send } = await startConverting("gemini", { models: { fast: { model: "theirs", maxOutput: 5 } } });
  const theirs = json({ models: [{ name: "models/theirs", inputTokenLimit: 900, outputTokenLimit: 90 }] });
  const forClaude = await send("/v1/models", undefined, theirs, { "anthropic-version": "2023-06-01" });
  expect(forClaude.seen).toMatchObject({ method: "GET", url: "/v1beta/models?pageSize=1000" });
  expect(forClaude.body.data).toMatchObject([
    { id: "theirs", max_input_tokens: 900, max_tokens: 90 },
    { id: "fast", max_input_tokens: 900, max_tokens: 5 },
  ]);
  expect((await send("/v1/models", undefined)).body).toMatchObject({
    object: "list",
    data: [{ id: "theirs" }, { id: "fast" }],
  });
  expect((await send("/v1/models/fast", undefined)).body).toMatchObject({ object: "model", id: "fast" });

  const forGemini = await (await startConverting("chat")).send(
    "/v1beta/models",
    undefined,
    json({ data: [{ id: "a", context_length: 9 }] }),
  );
  expect(forGemini.body.models).toMatchObject([{ name: "models/a", inputTokenLimit: 9 }]);
});

test("a path that cannot be converted is refused, and nothing goes up", async () => {
  const { status, seen } = await (await startConverting("chat")).send(
    "/v1/messages/batches",
    { requests: [] },
    undefined,
    { "anthropic-version": "2023-06-01" },
  );
  expect([status, seen]).toEqual([404, undefined]);
});

test.each(CLIENTS)("a %s client is answered under the model's name that it asked for", async (client) => {
  const { send } = await startConverting("bedrock", {}, { model: "eu.vendor.theirs:0" });
  const { body, seen } = await send(client, hello(client), says("bedrock", [text("Hi.")]));
  expect([seen.url, body.model ?? body.modelVersion]).toEqual(["/model/eu.vendor.theirs%3A0/converse", "large"]);
});

test("a turn or a schema that would hold up other callers is refused with its limit", async () => {
  const { send } = await startConverting("chat");
  const inner = { type: "tool_result", tool_use_id: "a", content: new Array(150).fill(text("a")) };
  const parts = await send("anthropic", hello("anthropic", {}, new Array(150).fill(inner)));
  const generationConfig = {
    responseMimeType: "application/json",
    responseSchema: { description: "a ".repeat(300_000) },
  };
  const schema = await send("gemini", hello("gemini", { generationConfig }));
  expect([parts, schema]).toMatchObject([
    { status: 413, text: expect.stringContaining("20000 parts") },
    { status: 413, text: expect.stringContaining("524288 bytes") },
  ]);
});

test.each(["", "\xe9", "\0"])("a text file goes up as text, with its secrets hidden (odd byte: %j)", async (odd) => {
  const token = githubToken();
  const data = Buffer.from(`caf${odd}\nGITHUB_TOKEN=${token}\n`, "latin1").toString("base64");
  const { seen } = await (await startConverting("chat")).send(
    "gemini",
    withPart("gemini", { inlineData: { mimeType: "text/plain", data } }),
  );
  expect(seen.text).toMatch(/GITHUB_TOKEN=CCK/);
});

test("the messages between Codex's agents travel in the clear", async () => {
  const tools = [{ type: "namespace", name: "collaboration", tools: [{ type: "function", name: "send_message" }] }];
  const input = [{ type: "agent_message", author: "/root", content: [{ type: "input_text", text: "Your task." }] }];
  const answer = says("chat", [call("collaboration__send_message", { message: "Done." })]);
  const { saw, body } = await (await startConverting("chat")).send(
    "responses",
    { model: "large", input, tools },
    answer,
  );
  expect([saw.messages, body.output[0].encrypted_function_args]).toEqual([
    [{ role: "user", content: "Your task." }],
    [],
  ]);
});

test.each(["LE", "BE"])("a text file in UTF-16%s goes up as the same text, with its secrets hidden", async (order) => {
  const bytes = Buffer.from(`\ufeffcafé\nGITHUB_TOKEN=${githubToken()}\n`, "utf16le");
  const data = (order === "BE" ? bytes.swap16() : bytes).toString("base64");
  const { saw } = await (await startConverting("chat")).send(
    "gemini",
    withPart("gemini", { inlineData: { mimeType: "text/plain", data } }),
  );
  expect(saw.messages[0].content).toMatch(/^café\nGITHUB_TOKEN=CCK\w+\n$/);
});

test.each([
  ["anthropic", { tools: [{ name: "read", input_examples: [{}] }] }, "tools[].input_examples"],
  ["anthropic", { output_config: { effort: "low", task_budget: {} } }, "output_config.task_budget"],
  ["chat", { messages: [{ role: "user", name: "ada", content: "Hello." }] }, "messages[].name"],
  ["responses", { reasoning: { mode: "pro" } }, "reasoning.mode"],
  [
    "gemini",
    { tools: [{ functionDeclarations: [{ name: "read", response: {} }] }] },
    "functionDeclarations[].response",
  ],
  ["gemini", { toolConfig: { retrievalConfig: {} } }, "toolConfig.retrievalConfig"],
])("what is dropped inside a setting of a %s client is on the record too: %j", async (client, more, field) => {
  const { send } = await startConverting("bedrock");
  expect((await send(client, hello(client, more))).dropped).toContain(field);
});
