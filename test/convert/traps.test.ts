// The ways in which converters between these APIs are known to fail, worst first.
import { once } from "node:events";
import { expect, test } from "vitest";
import WebSocket from "ws";
import { anthropic, call, candidate, chat, chunk, text, thinking } from "../support/apis/index.js";
import { newFolder } from "../support/rig.js";
import { events, json, placeholdersIn } from "../support/transcript.js";
import { githubToken } from "../support/values.js";
import { cutEvery } from "../support/wire.js";
import { APIS, CLIENTS, expectToGrow, hello, PAIRS, PATHS, says, startConverting } from "./scene.js";

const OBJECT = { type: "object" };
const READ = { name: "read", input_schema: OBJECT };
const GO = { role: "user", content: "Go." };
const PNG = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0xff, 1, 2, 3]).toString("base64");

const claude = (messages, more = {}) => ({ model: "large", max_tokens: 99, tools: [READ], messages, ...more });
const codex = (input, more = {}) => ({ model: "large", input, ...more });
const use = (id, name = "read") => ({ type: "tool_use", id, name, input: {} });
const results = (...pairs) => ({
  role: "user",
  content: pairs.map(([id, content]) => ({ type: "tool_result", tool_use_id: id, content })),
});
const answered = ({ content }) => [
  { role: "assistant", content },
  results(...content.filter(({ id }) => id).map(({ id }) => [id, "done"])),
];
const streaming = (client: string) =>
  client === "gemini"
    ? ["/v1beta/models/large:streamGenerateContent?alt=sse", hello(client)]
    : [client, hello(client, { stream: true })];

test("1: Gemini gets the signature of its call back, and the stand-in only for another model's", async () => {
  const { send } = await startConverting("gemini");
  const parts = [
    { functionCall: { name: "read", args: {} }, thoughtSignature: "c2lnbmVk" },
    { functionCall: { name: "read", args: { n: 2 } } },
  ];
  const history = [GO, ...answered({ content: [use("a"), use("b")] })];
  const { body } = await send("anthropic", claude(history), json(candidate(parts, { finishReason: "STOP" })));
  const { contents } = (await send("anthropic", claude([...history, ...answered(body)]))).saw;
  expect(contents[1].parts.map((part) => part.thoughtSignature)).toEqual([
    "skip_thought_signature_validator",
    undefined,
  ]);
  expect(contents[3].parts).toEqual(parts);
  expect(contents[4].parts).toEqual(
    parts.map(() => ({ functionResponse: { name: "read", response: { output: "done" } } })),
  );
});

test.each([
  ["reasoning_content", [{ reasoning_content: "Hm" }, { reasoning_content: "m." }], { reasoning_content: "Hmm." }],
  ["reasoning", [{ reasoning: "Hmm." }], { reasoning: "Hmm." }],
  [
    "reasoning_details",
    [{ text: "Hm", signature: "" }, { text: "m." }, { signature: "c2ln" }].map((piece) => ({
      reasoning_details: [{ type: "reasoning.text", index: 0, ...piece }],
    })),
    { reasoning_details: [{ type: "reasoning.text", index: 0, text: "Hmm.", signature: "c2ln" }] },
  ],
  [
    "a part of the content",
    [{ content: [{ type: "thinking", thinking: [text("Hmm.")] }] }],
    { content: [{ type: "thinking", thinking: [text("Hmm.")] }, text("Hi.")] },
  ],
])("2: reasoning that came as %s goes back as that", async (_name, deltas, members) => {
  const { send } = await startConverting("chat");
  const { body } = await send(
    "anthropic",
    claude([GO]),
    events([...deltas.map((delta) => chunk(delta)), chunk({ content: "Hi." }, "stop")]),
  );
  const { saw } = await send("anthropic", claude([GO, { role: "assistant", content: body.content }, GO]));
  expect(saw.messages[1]).toEqual({ role: "assistant", content: "Hi.", ...members });
});

test("2: a provider that needs reasoning on every turn with calls gets the member on another model's too", async () => {
  const { send } = await startConverting("chat", {}, { model: "deepseek-reasoner" });
  expect(
    (await send("anthropic", claude([GO, ...answered({ content: [use("a")] })]))).saw.messages[1].reasoning_content,
  ).toBe("");
});

const ENDS = /message_stop|response\.completed|\[DONE\]|finishReason/;

test.each(PAIRS)("3: a stream that is cut is an error, from $provider to $client", async ({ client, provider }) => {
  const { send } = await startConverting(provider);
  const all = APIS[provider].events([text("One, two, three, four.")], cutEvery(3), "r");
  const reply = await send(...streaming(client), events(all.slice(0, 6), APIS[provider].wire));
  expect(reply.text).not.toMatch(ENDS);
  expect(reply.text).toMatch(client === "gemini" ? "(broken)" : "ended before the reply was complete");
});

test.each(["anthropic", "responses", "gemini"])(
  "3: a call that is cut never reaches a %s client as a finished one",
  async (client) => {
    const { send } = await startConverting("chat");
    const half = chunk({ tool_calls: [{ index: 0, id: "c0", function: { name: "read", arguments: '{"path":"/ho' } }] });
    const claimed = await send(...streaming(client), events([half, chunk({}, "tool_calls"), { data: "[DONE]" }]));
    expect(claimed.text).not.toMatch(/content_block_stop|output_item\.done|functionCall/);
    expect(claimed.row.error.message).toMatch(/tool call is cut off/);

    const admitted = events([half, chunk({}, "length"), { data: "[DONE]" }]);
    for (const reply of [await send(...streaming(client), admitted), await send(client, hello(client), admitted)]) {
      expect(reply.text).toMatch(/"max_tokens"|"reason":"max_output_tokens"|MAX_TOKENS/);
      expect(reply.text).not.toMatch(/output_item\.done|functionCall|"stop_reason":"tool_use"/);
    }
  },
);

test("4: Codex's compaction gets one item, whose sealed summary the next provider is told", async () => {
  const home = newFolder();
  const { send } = await startConverting("anthropic", {}, { home });
  const tools = [{ type: "function", name: "read", parameters: OBJECT }];
  const asked = await send(
    "responses",
    codex([GO, { type: "compaction_trigger" }], { tools, stream: true }),
    says("anthropic", [thinking("Hm."), text("We read a.")]),
  );
  expect(JSON.stringify(asked.saw.messages.at(-1))).toContain("summary");
  expect(asked.saw.tool_choice).toEqual({ type: "none" });
  const items = asked.events.filter(({ type }) => type === "response.output_item.done").map(({ item }) => item);
  expect(items.map(({ type }) => type)).toEqual(["compaction"]);
  expect(asked.text).not.toContain("We read a.");

  const next = codex([GO, ...items, GO]);
  expect((await send("responses", next)).seen.text).toContain("We read a.");
  const unconverted = await startConverting(undefined, {}, { home });
  expect((await unconverted.send("responses", next)).saw.input[1]).toMatchObject({
    role: "user",
    content: [{ text: expect.stringContaining("We read a.") }],
  });

  const elsewhere = await (await startConverting("anthropic")).send("responses", next);
  const foreign = await send("responses", codex([GO, { type: "compaction", encrypted_content: "Z0FBQUE=" }]));
  for (const { status, seen, text } of [elsewhere, foreign])
    expect([status, seen, text]).toEqual([400, undefined, expect.stringMatching(/compaction.*new conversation/)]);
});

test("4: a summary by a model that was shown secrets is hidden from one that is not", async () => {
  const [home, token] = [newFolder(), githubToken()];
  const local = await startConverting("chat", { secrets: { mode: "observe" } }, { home });
  const { body } = await local.send(
    "/v1/responses/compact",
    codex([GO]),
    says("chat", [text(`GITHUB_TOKEN=${token}`)]),
  );
  expect(body.object).toBe("response.compaction");
  const { seen, saw } = await (await startConverting("anthropic", {}, { home })).send("responses", codex(body.output));
  expect(seen.text).not.toContain(token);
  expect(placeholdersIn(saw)).toHaveLength(1);
});

test("5: a custom tool is a function of one string, with its grammar, and comes back as a custom call", async () => {
  const { send, provider } = await startConverting("anthropic");
  const token = githubToken();
  const tools = [
    {
      type: "custom",
      name: "apply_patch",
      description: "Edits.",
      format: { type: "grammar", syntax: "lark", definition: "start: patch" },
    },
  ];
  const patch = (value) => `*** Begin Patch\n*** Add File: a.txt\n+${value}\n*** End Patch\n`;
  const input = [{ role: "user", content: `GITHUB_TOKEN=${token}` }];
  const first = await send(
    "responses",
    codex(input, { tools, stream: true }),
    says("anthropic", (saw) => [call("apply_patch", { input: patch(placeholdersIn(saw)[0]) })]),
  );
  expect(first.saw.tools[0]).toMatchObject({
    description: expect.stringMatching(/^Edits\..*start: patch$/s),
    input_schema: { required: ["input"] },
  });
  const { output } = first.events.at(-1).response;
  expect(output[0]).toMatchObject({ type: "custom_tool_call", name: "apply_patch", input: patch(token) });

  const done = { type: "custom_tool_call_output", call_id: output[0].call_id, output: "done" };
  const { seen } = await send("responses", codex([...input, ...output, done], { tools, stream: true }));
  expect(seen.text).not.toContain(token);
  expectToGrow("anthropic", provider.seen);
});

test("6: namespaces are flattened without a clash, and a call gets both of its names back", async () => {
  const { send } = await startConverting("chat");
  const tool = (name) => ({ type: "function", name, parameters: OBJECT });
  const groups = [
    { type: "namespace", name: "functions", tools: [{ type: "custom", name: "exec" }] },
    { type: "namespace", name: "mcp__srv", description: "A server.", tools: [tool("look_up")] },
  ];
  const { saw, body } = await send(
    "responses",
    codex([{ type: "additional_tools", role: "developer", tools: groups }, GO], { tools: [tool("mcp__srv__look_up")] }),
    says("chat", (saw) => chat.offered(saw).map((name, i) => call(name, { input: "1 + 1" }, `c${i}`))),
  );
  expect(new Set(chat.offered(saw)).size).toBe(3);
  expect(saw.tools[2].function.description).toContain("A server.");
  expect(body.output.slice(0, 3).map(({ namespace, name }) => [namespace, name])).toEqual([
    [undefined, "mcp__srv__look_up"],
    ["functions", "exec"],
    ["mcp__srv", "look_up"],
  ]);
});

const OVERFLOWS = [
  { type: "error", error: { type: "invalid_request_error", message: "prompt is too long: 9 tokens > 8 maximum" } },
  { error: { code: "context_length_exceeded", message: "Too much." } },
  {
    error: { code: 400, type: "exceed_context_size_error", message: "the request exceeds the available context size" },
  },
  { object: "error", message: "This model's maximum context length is 8 tokens." },
  [{ error: { code: 400, message: "The input token count (9) exceeds the maximum number of tokens allowed (8)." } }],
  { message: "Input is too long for requested model." },
];
const COMPACTS_ON = {
  anthropic: "prompt is too long",
  chat: '"code":"context_length_exceeded"',
  responses: '"code":"context_length_exceeded"',
  gemini: "input token count",
};

test.each(CLIENTS)("7: every provider's overflow has the words on which a %s client compacts", async (client) => {
  const { send } = await startConverting("bedrock");
  for (const overflow of OVERFLOWS)
    expect(await send(client, hello(client), json(overflow, 400))).toMatchObject({
      status: 400,
      text: expect.stringContaining(COMPACTS_ON[client]),
    });
});

test("7: an overflow that comes as an event gets a status, and one that would be silent is caught by the window", async () => {
  const { send } = await startConverting("responses", { models: { small: { window: 100 } } });
  const failed = { type: "response.failed", response: { status: "failed", error: OVERFLOWS[1].error } };
  const late = await send(
    ...streaming("anthropic"),
    events([{ data: { type: "response.created" } }, { data: failed }]),
  );
  const silent = await send("anthropic", hello("anthropic", { model: "small" }, "word ".repeat(200)));
  for (const reply of [late, silent])
    expect(reply).toMatchObject({ status: 400, text: expect.stringContaining("prompt is too long") });
  expect(silent.seen).toBeUndefined();
});

test.each(PAIRS.filter(({ client }) => client === "chat" || client === "anthropic"))(
  "8: later system text keeps its place, from $client to $provider",
  async ({ client, provider }) => {
    const { send } = await startConverting(provider);
    const messages = ["system", "user", "system", "assistant", "user"].map((role, i) => ({
      role,
      content: `text ${i}`,
    }));
    const { saw } = await send(client, { model: "large", messages });
    const history = JSON.stringify(saw[APIS[provider].history]);
    expect(history).toMatch(/text 1.*(?:"system"|"developer"|<system-message>).*text 2.*text 3.*text 4/);
    expect(history.includes("text 0")).toBe(provider === "chat");
  },
);

test("9: ids that a provider reuses are unique for the client, and its own again for the provider", async () => {
  const { send } = await startConverting("chat");
  const history = [GO];
  const ids = ["functions.read:0", "the-same-long-id-each-time"];
  let saw;
  for (let turn = 0; turn < 3; turn++) {
    const reply = await send(
      "anthropic",
      claude(history),
      says(
        "chat",
        ids.map((id) => call("read", { turn }, id)),
      ),
    );
    history.push(...answered(reply.body));
    saw = reply.saw;
  }
  const given = JSON.stringify(history).match(/(?<="tool_use_id":")[\w-]+(?=")/g);
  expect(new Set(given).size).toBe(6);
  expect(saw.messages.flatMap((message) => message.tool_call_id ?? [])).toEqual([...ids, ...ids]);
});

test("9: another model's ids are made legal and distinct, the same way each time", async () => {
  const { send, provider } = await startConverting("chat", {}, { model: "mistral-large" });
  const round = answered({ content: [use("toolu_01")] });
  await send("anthropic", claude([GO, ...round]));
  const ids = (await send("anthropic", claude([GO, ...round, ...round]))).saw.messages.flatMap(
    (message) => message.tool_call_id ?? [],
  );
  expect(ids).toEqual([expect.stringMatching(/^[A-Za-z\d]{9}$/), expect.stringMatching(/^[A-Za-z\d]{9}$/)]);
  expect(ids[0]).not.toBe(ids[1]);
  expectToGrow("chat", provider.seen);
});

test("10: a result's picture stays a picture, which for Chat follows all the results", async () => {
  const picture = { type: "image", source: { type: "base64", media_type: "image/png", data: PNG } };
  const body = claude([
    GO,
    { role: "assistant", content: [use("a"), use("b")] },
    results(["a", [picture]], ["b", "text"]),
  ]);
  const saw = async (api) => (await (await startConverting(api)).send("anthropic", body)).saw;
  const url = `data:image/png;base64,${PNG}`;
  const { messages } = await saw("chat");
  expect(messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "tool", "user"]);
  expect([messages[2].content.includes(PNG), messages[4].content[1]]).toEqual([
    false,
    { type: "image_url", image_url: { url } },
  ]);
  expect((await saw("responses")).input[3].output).toMatchObject([{ type: "input_image", image_url: url }]);
  expect((await saw("gemini")).contents[2].parts[0].functionResponse.parts).toEqual([
    { inlineData: { mimeType: "image/png", data: PNG } },
  ]);
  expect((await saw("bedrock")).messages[2].content[0].toolResult.content).toEqual([
    { image: { format: "png", source: { bytes: PNG } } },
  ]);
});

test("11: the items of one turn make one message, and nothing comes between its calls and their results", async () => {
  const { send } = await startConverting("chat");
  const called = (call_id) => ({ type: "function_call", call_id, name: "read", arguments: "{}" });
  const output = (call_id) => ({ type: "function_call_output", call_id, output: call_id });
  const input = [
    GO,
    { type: "reasoning", summary: [] },
    called("a"),
    { role: "assistant", content: "And:" },
    called("b"),
    called("c"),
  ];
  const { messages } = (
    await send(
      "responses",
      codex([...input, output("b"), { role: "developer", content: "Approved." }, output("a"), output("z")]),
    )
  ).saw;
  expect(messages.map(({ role, content }) => `${role}: ${content}`)).toEqual([
    "user: Go.",
    "assistant: And:",
    "tool: a",
    "tool: b",
    "tool: Error: This call was interrupted, and has no result.",
    "system: Approved.",
    "user: The result of an earlier call:\n\nz",
  ]);
});

test.each(["chat", "responses", "gemini", "bedrock"])(
  "12: Anthropic's reasoning and signature never reach %s",
  async (api) => {
    const { send } = await startConverting(api);
    const content = [
      { type: "thinking", thinking: "private", signature: "private" },
      { type: "redacted_thinking", data: "private" },
      text("Hi."),
    ];
    const { seen, dropped } = await send(
      "anthropic",
      claude([GO, { role: "assistant", content }, GO], { metadata: { user_id: "private" } }),
    );
    expect(seen.text).not.toContain("private");
    expect(dropped).toEqual(expect.arrayContaining(["another model's reasoning", "metadata"]));
  },
);

const COUNTED = {
  anthropic: {
    usage: { input_tokens: 30, cache_read_input_tokens: 60, cache_creation_input_tokens: 10, output_tokens: 9 },
  },
  chat: { usage: { prompt_tokens: 100, prompt_cache_hit_tokens: 60, completion_tokens: 9 } },
  responses: { usage: { input_tokens: 100, input_tokens_details: { cached_tokens: 60 }, output_tokens: 9 } },
  gemini: {
    usageMetadata: {
      promptTokenCount: 100,
      cachedContentTokenCount: 60,
      candidatesTokenCount: 5,
      thoughtsTokenCount: 4,
    },
  },
  bedrock: { usage: { inputTokens: 30, cacheReadInputTokens: 60, cacheWriteInputTokens: 10, outputTokens: 9 } },
};
const COUNTS = {
  anthropic: ({ usage: u }) => [
    u.input_tokens + u.cache_read_input_tokens + u.cache_creation_input_tokens,
    u.cache_read_input_tokens,
    u.output_tokens,
  ],
  chat: ({ usage: u }) => [u.prompt_tokens, u.prompt_tokens_details.cached_tokens, u.completion_tokens],
  responses: ({ usage: u }) => [u.input_tokens, u.input_tokens_details.cached_tokens, u.output_tokens],
  gemini: ({ usageMetadata: u }) => [
    u.promptTokenCount,
    u.cachedContentTokenCount,
    u.candidatesTokenCount + u.thoughtsTokenCount,
  ],
};

test.each(PAIRS)("13: cached tokens count once, from $provider to $client", async ({ client, provider }) => {
  const { send } = await startConverting(provider);
  const { body } = await send(
    client,
    hello(client),
    json({ ...APIS[provider].whole([text("Hi.")], "r"), ...COUNTED[provider] }),
  );
  expect(COUNTS[client](body)).toEqual([100, 60, 9]);
});

test("14: Claude gets cache marks where this request and the last one end, and OpenAI a stable key", async () => {
  const messages = [
    { role: "system", content: "Be brief." },
    ...[0, 1, 2, 3, 4].map((i) => ({ role: i % 2 ? "assistant" : "user", content: `text ${i}` })),
  ];
  const sent = async (api, options?) =>
    (await (await startConverting(api, {}, options)).send("chat", { model: "large", messages })).seen.text;
  expect((await sent("anthropic")).match(/[\w .]+(?=","cache_control")/g)).toEqual(["Be brief.", "text 2", "text 4"]);
  expect((await sent("bedrock")).match(/[\w .]+(?="\},\{"cachePoint")/g)).toEqual(["Be brief.", "text 2", "text 4"]);
  expect(await sent("bedrock", { model: "meta.llama4" })).not.toContain("cachePoint");

  const { send } = await startConverting("responses");
  const keyOf = async (history) => (await send("anthropic", claude(history))).saw.prompt_cache_key;
  const key = await keyOf([GO]);
  expect([key.length, await keyOf([GO, { role: "assistant", content: "Hi." }, GO])]).toEqual([24, key]);
  expect(await keyOf([{ role: "user", content: "Another." }])).not.toBe(key);
});

test("15: Claude Code's billing line is dropped, so that it cannot change the past", async () => {
  const { send } = await startConverting("chat");
  for (const system of [
    [text("x-anthropic-billing-header: cch=1;"), text("Be brief.")],
    "x-anthropic-billing-header: cch=2;\nBe brief.",
  ])
    expect((await send("anthropic", claude([GO], { system }))).saw.messages[0]).toEqual({
      role: "system",
      content: "Be brief.",
    });
});

test("16: the output cap is clamped by model, in the field that the model takes", async () => {
  const { send } = await startConverting("chat", { models: { mine: { maxOutput: 500 }, small: { window: 8000 } } });
  const capOf = async (model) =>
    (await send("anthropic", claude([GO], { model, max_tokens: 128_000 }))).seen.text.match(/"max_\w+":\d+/g);
  const caps = [await capOf("mine"), await capOf("small"), await capOf("deepseek-chat"), await capOf("o3")];
  expect(caps.flat()).toEqual([
    '"max_tokens":500',
    '"max_tokens":2000',
    '"max_tokens":8192',
    '"max_completion_tokens":100000',
  ]);
  const refused = await send(
    "anthropic",
    claude([GO]),
    json({ error: { message: "max_tokens must be at most 9" } }, 400),
  );
  expect(refused.body.error.message).toMatch(/at most 9.*maxOutput/);
});

test("17: Gemini gets a schema as JSON Schema, with every byte", async () => {
  const { send } = await startConverting("gemini");
  const schema =
    '{"$schema":"x", "type":"object","properties":{"n":{"exclusiveMinimum":9007199254740993}},"additionalProperties":false}';
  const { seen } = await send("anthropic", JSON.stringify(claude([GO])).replace(JSON.stringify(OBJECT), schema));
  expect(seen.text).toContain(`{"name":"read","parametersJsonSchema":${schema}}`);
});

test("18: Responses is always told whether a tool is strict", async () => {
  const { send } = await startConverting("responses");
  const { saw } = await send("anthropic", claude([GO], { tools: [READ, { ...READ, name: "write", strict: true }] }));
  expect(saw.tools.map(({ strict }) => strict)).toEqual([false, true]);
});

test("19: a socket is sent to HTTP, where a request that relies on a socket's history is refused", async () => {
  const { gateway, provider, send } = await startConverting("anthropic");
  const refused = await send("responses", codex([GO], { previous_response_id: "resp_1" }));
  expect([refused.status, refused.body.error.message]).toEqual([
    400,
    expect.stringMatching(/previous_response_id.*whole conversation/),
  ]);
  const socket = new WebSocket(gateway.url.replace("http", "ws") + PATHS.responses).on("error", () => {});
  const [, response] = await once(socket, "unexpected-response");
  socket.terminate();
  expect([response.statusCode, provider.seen]).toEqual([426, []]);
});

test("20: without a search, deferred tools are offered outright, and a reference to one becomes text", async () => {
  const { send } = await startConverting("chat");
  const tools = [
    { ...READ, name: "find" },
    { ...READ, defer_loading: true },
  ];
  const history = [
    GO,
    { role: "assistant", content: [use("a", "find")] },
    results(["a", [{ type: "tool_reference", tool_name: "read" }]]),
  ];
  const { saw, seen } = await send("anthropic", claude(history, { tools }));
  expect([chat.offered(saw), saw.messages[2].content]).toEqual([["find", "read"], "The tool read is available."]);
  expect(seen.text).not.toContain("defer_loading");
});

test.each(["chat", "responses", "gemini", "bedrock"])(
  "20: a tool that Claude Code loads is called through a relay, so that the tools of %s do not grow",
  async (api) => {
    const { send, provider } = await startConverting(api);
    const [history, tools] = [[GO], [{ ...READ, name: "ToolSearch" }]];
    async function turn(said, answer) {
      const { content } = (await send("anthropic", claude(history, { tools }), says(api, [said]))).body;
      history.push({ role: "assistant", content }, results([content[0].id, answer]));
      return content[0];
    }
    await turn(call("ToolSearch", {}, "c0"), [{ type: "tool_reference", tool_name: "read" }]);
    tools.unshift({ ...READ, description: "Reads a file.", defer_loading: true });
    const path = { path: "a" };
    for (const said of [
      call("call_found_tool", { name: "read", arguments: path }, "c1"),
      call("call_found_tool", { name: "functions.read", arguments: JSON.stringify(path) }, "c2"),
      call("read", path, "c3"),
    ])
      expect(await turn(said, "done")).toMatchObject({ name: "read", input: path });
    expectToGrow(api, provider.seen);
    const last = provider.seen.at(-1).text;
    expect(APIS[api].offered(JSON.parse(last))).toEqual(["ToolSearch", "call_found_tool"]);
    expect(last).toMatch(/Call it through call_found_tool.+Reads a file.+object.+functions\.read/);
  },
);

test("20: a custom tool that Codex's search finds comes back through the relay as itself, in a stream too", async () => {
  const { send } = await startConverting("chat");
  const tools = [{ type: "tool_search", execution: "client", parameters: OBJECT }];
  const found = { type: "namespace", name: "srv", tools: [{ type: "custom", name: "run" }] };
  const history = [
    GO,
    { type: "tool_search_call", call_id: "a", execution: "client", arguments: {} },
    { type: "tool_search_output", call_id: "a", execution: "client", tools: [found] },
  ];
  const said = call("call_found_tool", { name: "run", arguments: { input: 'say "hi"' } });
  const { saw, events } = await send("responses", codex(history, { tools, stream: true }), says("chat", [said]));
  const item = { type: "custom_tool_call", namespace: "srv", name: "run" };
  expect(chat.offered(saw)).toEqual(["tool_search", "call_found_tool"]);
  expect(events.find(({ type }) => type === "response.output_item.added").item).toMatchObject(item);
  expect(events.at(-1).response.output[0]).toMatchObject({ ...item, input: 'say "hi"' });
});

test("20: the tools that Codex's search finds are deferred for Claude, whose thinking is bound to the others", async () => {
  const { send } = await startConverting("anthropic");
  const tools = [{ type: "tool_search", execution: "client", description: "Finds tools.", parameters: OBJECT }];
  const { body } = await send(
    "responses",
    codex([GO], { tools }),
    says("anthropic", [call("tool_search", { query: "look" })]),
  );
  expect(body.output[0]).toMatchObject({ type: "tool_search_call", execution: "client", arguments: { query: "look" } });
  const found = {
    type: "namespace",
    name: "srv",
    tools: [{ type: "function", name: "look", defer_loading: true, parameters: OBJECT }],
  };
  const output = { type: "tool_search_output", call_id: body.output[0].call_id, execution: "client", tools: [found] };
  const next = await send(
    "responses",
    codex([GO, ...body.output, output], { tools }),
    says("anthropic", [call("srv__look", {})]),
  );
  expect([anthropic.offered(next.saw), next.saw.tools[1].defer_loading]).toEqual([["tool_search", "srv__look"], true]);
  expect(next.saw.messages[2].content[0].content).toEqual([{ type: "tool_reference", tool_name: "srv__look" }]);
  expect(next.body.output[0]).toMatchObject({ namespace: "srv", name: "look" });
});

test("21: a web search is refused where the request needs it, and noted where it is only offered", async () => {
  const { send } = await startConverting("bedrock");
  const search = { type: "web_search_20250305", name: "web_search" };
  const tools = [{ type: "web_search" }, { type: "function", name: "read" }];
  for (const [client, body, field] of [
    ["anthropic", claude([GO], { tools: [search] }), "tools[].web_search_20250305"],
    [
      "anthropic",
      claude([GO], { tools: [search, READ], tool_choice: { type: "tool", name: "web_search" } }),
      "tool_choice",
    ],
    ["responses", codex([GO], { tools, tool_choice: { type: "web_search" } }), "tool_choice"],
    ["chat", hello("chat", { web_search_options: {} }), "web_search_options"],
    ["gemini", hello("gemini", { tools: [{ googleSearch: {} }] }), "tools[].googleSearch"],
  ])
    expect(await send(client, body)).toMatchObject({
      status: 400,
      seen: undefined,
      text: expect.stringContaining(field),
    });
  expect(await send("responses", codex([GO], { tools }))).toMatchObject({
    status: 200,
    dropped: ["tools[].web_search"],
  });
});
