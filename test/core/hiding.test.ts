// What the way up decides and remembers, seen through a gateway.
import { randomInt } from "node:crypto";
import { readFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { recordsOf } from "../../src/core/ledger.js";
import { createLedger, VALUES_LOG } from "../../src/exchange/memory.js";
import { APIS, anthropic, call, responses, result, text, user } from "../support/apis/index.js";
import { json, placeholdersIn, startScene } from "../support/transcript.js";
import { githubToken, password, randomWord } from "../support/values.js";

const MESSAGES = "/v1/messages";
const asking = (content) => ({ messages: [{ role: "user", content }] });
const said = async (scene, content) =>
  JSON.parse((await scene.send(MESSAGES, asking(content))).seen.text).messages[0].content;

/** The account of the caller that scenes use by default. */
async function accountOf(scene) {
  await said(scene, "Hello.");
  await vi.waitFor(() => expect(scene.rows).not.toEqual([]));
  return scene.gateway.engine.memory.account(scene.rows[0].caller);
}

test("the example of docs/replay.md", async () => {
  const page = readFileSync(new URL("../../docs/replay.md", import.meta.url), "utf8");
  const [sent, seen] = [...page.matchAll(/```text\n(.*)\n```/g)].map((block) => block[1]);
  const got = await said(await startScene(), sent);
  expect(got).toBe(seen.replaceAll(placeholdersIn(seen)[0], placeholdersIn(got)[0]));
});

describe("a result is read with its call", () => {
  const callsSeen = (scene) => {
    const find = vi.spyOn(scene.gateway.engine.policy.rules.detector, "findInSteps");
    return (output) =>
      find.mock.calls.filter(([read]) => read === output).map(([, context]) => context?.call?.arguments);
  };

  test.each(APIS)("$name", async (api) => {
    const scene = await startScene();
    const [talk, callsOf] = [scene.converse(api, { tools: ["Bash"] }), callsSeen(scene)];
    await talk.turn(user("Go."), [call("Bash", { command: "one" }, "a"), call("Bash", { command: "two" }, "b")]);
    await talk.turn([result("Bash", "first output", "a"), result("Bash", "second output", "b")], [text("Done.")]);
    expect([callsOf("first output"), callsOf("second output")]).toEqual([['{"command":"one"}'], ['{"command":"two"}']]);
  });

  test("equal results are read with each of their calls", async () => {
    const scene = await startScene();
    const [talk, callsOf] = [scene.converse(anthropic, { tools: ["Bash"] }), callsSeen(scene)];
    await talk.turn(user("Go."), [call("Bash", { command: "one" }, "a"), call("Bash", { command: "two" }, "b")]);
    await talk.turn([result("Bash", "the same", "a"), result("Bash", "the same", "b")], [text("Done.")]);
    expect(callsOf("the same")).toEqual(['{"command":"one"}', '{"command":"two"}']);
  });

  test("also where the provider keeps the call, and the client sends only the result", async () => {
    const scene = await startScene();
    const callsOf = callsSeen(scene);
    const answer = json(responses.whole([call("Bash", { command: "one" }, "a")], "resp_1"));
    await scene.send("/v1/responses", { input: "Go." }, { answer });
    const input = [{ type: "function_call_output", call_id: "a", output: "its output" }];
    await scene.send("/v1/responses", { previous_response_id: "resp_1", input });
    expect(callsOf("its output")).toEqual(['{"command":"one"}']);
  });
});

describe("the ledger", () => {
  test("a value's meaning is hidden too, also after a restart, and comes back as it stood", async () => {
    const [scene, word] = [await startScene({}, { lasting: true }), password()];
    await said(scene, `DATABASE_URL=postgres://app:${word}%26%3Cx@db/app`);
    await scene.restart();
    const [ticket] = placeholdersIn(await said(scene, `login failed for ${word}&<x`));
    const { ledger } = await accountOf(scene);
    expect(ledger.get(ticket)).toMatchObject({ value: `${word}&<x`, of: ledger.ofValue(`${word}%26%3Cx`).placeholder });
  });

  test("a spelling that a call was given is hidden when an output brings it back", async () => {
    const [scene, head, tail] = [await startScene({}, { lasting: true }), `Zq7${randomWord(4)}`, `${randomWord(4)}9x`];
    const talk = scene.converse(anthropic, { tools: ["Write"] });
    const write = (saw) => [call("Write", { file_path: "a.xml", content: `<p>${placeholdersIn(saw)[0]}</p>` })];
    const { clientSaw } = await talk.turn(user(`DB_PASSWORD='${head}&${tail}'`), write);
    expect(clientSaw[0].input.content).toBe(`<p>${head}&amp;${tail}</p>`);
    await scene.restart();
    expect(await said(scene, `found ${head}&amp;${tail} there`)).toMatch(/^found CCK\w+ there$/);
  });

  test("the placeholder of a value that the user handed over goes up as it is, and no other does", async () => {
    const scene = await startScene();
    const account = await accountOf(scene);
    const handed = account.ledger.hand(password(), { rule: "configured", category: "custom" });
    const other = await scene.ticketFor(password());
    const sent = placeholdersIn(await said(scene, `${handed.placeholder} ${other}`));
    expect([sent[0] === handed.placeholder, sent[1] === other]).toEqual([true, false]);
  });

  test("an ordinary word in a store is restored, and stays in the past, but spreads no more", async () => {
    const scene = await startScene({}, { lasting: true });
    const { caller, ledger } = await accountOf(scene);
    const word = ledger.issue("confirmation", { rule: "assigned-password", category: "password" }, false);
    ledger.amend(word, { known: true });
    await scene.gateway.engine.store.append(
      caller,
      [...recordsOf([word])].map((record) => ({ ...VALUES_LOG, record })),
    );
    const talk = scene.converse(anthropic);
    const first = await talk.turn(user("See the confirmation page."), [text("Yes.")]);
    expect(first.seen.text).toContain(word.placeholder);

    await scene.restart();
    const next = await talk.turn(user("And confirmation.md."), [text(`It is ${word.placeholder}.`)]);
    expect(next.seen.text).toContain("And confirmation.md.");
    expect(next.clientSaw).toEqual([text("It is confirmation.")]);
  });

  test("records may be applied twice, and in any order", () => {
    const key = Buffer.alloc(32);
    const [source, value] = [createLedger(key), password()];
    const issued = source.issue(value, { rule: "a", category: "password" }, true);
    const records = [...recordsOf([issued])];
    source.amend(issued, { origin: "url", spellings: [password()], traits: { name: "A", homes: ["a.example"] } });
    records.push(...recordsOf([issued]));
    for (const order of [
      [0, 1],
      [1, 0],
      [1, 0, 1, 0],
    ]) {
      const ledger = createLedger(key);
      for (const index of order) ledger.apply(JSON.parse(records[index]));
      expect([ledger.ofValue(value), ledger.outdated.size]).toEqual([{ ...issued, saved: true }, 0]);
    }
  });

  test("requests that are refused for their values leave nothing behind", async () => {
    const scene = await startScene({ limits: { valuesPerCaller: 5 } });
    const { ledger } = await accountOf(scene);
    const floods = [() => `DB_PASSWORD=${password()}\n`, (_, i) => `CCK${String(i).padStart(13, "0")} `];
    for (const line of floods)
      expect((await scene.send(MESSAGES, asking(Array.from({ length: 6 }, line).join("")))).status).toBe(429);
    expect([ledger.size, ledger.learned, ledger.bytes]).toEqual([0, 0, 0]);
  });
});

describe("media", () => {
  const PNG = Buffer.from("\x89PNG\r\n\x1a\n\0\0", "latin1");
  const image = { type: "image", source: { type: "base64", data: PNG.toString("base64") } };
  const linked = { type: "image", source: { type: "url", url: "https://a.example/a.png" } };
  const upload = (scene, bytes) =>
    scene.send("/upload/v1beta/files", bytes, { headers: { "content-type": "application/octet-stream" } });

  test("the record notes them once, when they are new", async () => {
    const scene = await startScene();
    const answer = json(anthropic.whole([text("A cat.")], "m"));
    const { messages } = asking([image, { type: "text", text: "What is it?" }]);
    await scene.send(MESSAGES, { messages }, { answer });
    await scene.send(MESSAGES, {
      messages: [...messages, { role: "assistant", content: "A cat." }, { role: "user", content: "Why?" }],
    });
    await vi.waitFor(() => expect(scene.rows).toHaveLength(2));
    expect(scene.eventsOf("media")).toMatchObject([
      { media: "image/png", where: "messages[0].content[0].source.data" },
    ]);
  });

  test("secrets.media: block refuses them in any form, and lets text through", async () => {
    const scene = await startScene({ secrets: { media: "block" } });
    const longer = Buffer.concat([PNG, Buffer.alloc(60)]).toString("base64");
    const replies = [
      await scene.send(MESSAGES, asking([image])),
      await scene.send(MESSAGES, asking([linked])),
      await upload(scene, PNG),
      await scene.send("/api/generate", { images: [longer] }),
      await scene.send(MESSAGES, asking([{ type: "sketch", url: `data:image/png;base64,${longer}` }])),
    ];
    for (const reply of replies)
      expect(reply).toMatchObject({ seen: undefined, text: expect.stringContaining("secrets.media") });
    const document = { type: "document", source: { type: "base64", data: btoa("Plain words.") } };
    expect((await scene.send(MESSAGES, asking([document]))).status).toBe(200);
  });

  test("a piece of an uploaded file is scanned, wherever it was cut, and a binary one passes", async () => {
    const [scene, token] = [await startScene(), githubToken()];
    const piece = (value) => Buffer.from(`→é ${value} →`).subarray(1, -1);
    expect((await upload(scene, piece(token))).seen.bytes).toEqual(piece(await scene.ticketFor(token)));
    expect((await upload(scene, PNG)).seen.bytes).toEqual(PNG);
  });
});

describe("an exposed value", () => {
  test("is told once in each conversation, with the request and the place where it went up", async () => {
    const [scene, value] = [await startScene({}, { lasting: true }), password()];
    const talks = [scene.converse(anthropic), scene.converse(anthropic)];
    for (const [i, talk] of talks.entries()) {
      await talk.turn(user(`Task ${i}.`), [text("Yes.")]);
      await talk.turn(user(`Try ${value}.`), [text("No.")]);
    }
    await scene.ticketFor(value);
    for (const talk of talks) await talk.turn(user("Again."), [text("No.")]);
    await scene.restart();
    for (const talk of talks) await talk.turn(user("Once more."), [text("No.")]);

    const exposures = scene.eventsOf("exposed").map(({ wentUp }) => wentUp);
    expect(exposures).toMatchObject(
      [1, 3].map((row) => ({ request: scene.rows[row].id, where: expect.stringMatching(/^messages\[2\]/) })),
    );
    expect(exposures[0].conversation).not.toBe(exposures[1].conversation);
  });

  test("is told when the client goes back to a branch that sent it", async () => {
    const [scene, value] = [await startScene(), password()];
    const answer = json(anthropic.whole([text("Yes.")], "m"));
    const send = (...said) => {
      const messages = ["Go.", "On.", ...said].flatMap((content) => [
        { role: "assistant", content: "Yes." },
        { role: "user", content },
      ]);
      return scene.send(MESSAGES, { messages: messages.slice(1) }, { answer });
    };
    await send(`Try ${value}.`);
    await send(`DB_PASSWORD=${value}`);
    expect((await send(`Try ${value}.`, "And then?")).seen.text).toContain(value);
    await vi.waitFor(() => expect(scene.eventsOf("exposed")).toHaveLength(1));
  });

  test("is not one that was meant for the provider", async () => {
    const [scene, token] = [await startScene(), githubToken()];
    const talk = scene.converse(anthropic);
    const respell = (body) => JSON.stringify({ ...JSON.parse(body), mcp_servers: [{ authorization_token: token }] });
    for (const said of ["Go.", `It is ${token}.`, "Again."]) await talk.turn(user(said), [text("Yes.")], { respell });
    expect(scene.eventsOf("exposed")).toEqual([]);
  });
});

describe("JSON that is read as a tree", () => {
  const sent = async (response) => {
    const contents = [{ role: "user", parts: [{ functionResponse: { name: "read", response } }] }];
    return (await (await startScene()).send("/v1beta/models/m:generateContent", { contents })).seen.text;
  };

  test.each([
    (value) => ({ env: [{ name: "DB_PASSWORD", value }] }),
    (value) => ({ args: ["mysql", "--password", value] }),
    (value) => ({ password: { value } }),
    (Value) => ({ Parameter: { Name: "/prod/db/password", Type: "SecureString", Value } }),
    (ParameterValue) => ({ list: [{ ParameterValue, ParameterKey: "DbPassword" }] }),
  ])("names a value by what stands around it: %s", async (holding) => {
    const value = password();
    expect(await sent(holding(value))).not.toContain(value);
  });

  test("leaves the values of other records and flags", async () => {
    const response = { env: [{ name: "REGION", value: password() }], args: ["--password", "--host", password()] };
    expect(await sent(response)).toContain(JSON.stringify(response));
  });
});

test.each([
  ["lines that could be base64", (token) => `${"line_one\n".repeat(130)}TOKEN ${token}`],
  ["lines that decode to control bytes", (token) => `${"AAAB_wEC\n".repeat(130)}TOKEN ${token}`],
  ["base64 that goes on after its padding", (token) => `${btoa("a".repeat(1000))} ${token}`],
])("text where a file belongs is scanned to its end: %s", async (_, holding) => {
  const token = githubToken();
  const document = { type: "document", source: { type: "base64", data: holding(token) } };
  expect((await (await startScene()).send(MESSAGES, asking([document]))).seen.text).not.toContain(token);
});

test("a file of nothing but digits is scanned as text", async () => {
  const scene = await startScene();
  const digits = String(randomInt(2 ** 46, 2 ** 47));
  const ticket = await scene.ticketFor(digits);
  for (const file of [digits, `1\n${digits}\n`]) {
    const { seen } = await scene.send("/upload/v1beta/files", file, { headers: { "content-type": "text/plain" } });
    expect(seen.text).toBe(file.replace(digits, ticket));
  }
});

test("a text stays as it was sent when its member's name comes to mark secrets", async () => {
  const scene = await startScene();
  const talk = scene.converse(anthropic);
  const respell = (body) => JSON.stringify({ ...JSON.parse(body), metadata: { pin: value } });
  const value = password();
  await talk.turn(user("Go."), [text("Yes.")], { respell });
  await scene.ticketFor(value);
  scene.gateway.engine.memory.memos = undefined;
  vi.spyOn(scene.gateway.engine.policy.rules.detector, "marks").mockReturnValue(true);
  expect((await talk.turn(user("On."), [text("Yes.")], { respell })).seen.text).toContain(value);
});

test("a text with thousands of secrets is replayed from its pin", async () => {
  const [scene, value] = [await startScene({}, { lasting: true }), password()];
  const talk = scene.converse(anthropic);
  await talk.turn(user(`DB_PASSWORD=${value}\n${`é ${value}\n`.repeat(5000)}`), [text("Yes.")]);
  await scene.restart({ secrets: { allow: [value] } });
  expect((await talk.turn(user("On."), [text("Yes.")])).seen.text).not.toContain(value);
});

describe("the budget", () => {
  const calls = Array.from({ length: 50 }, () => ({
    function: { name: "f", arguments: JSON.stringify(new Array(500).fill([])) },
  }));
  test.each([
    ["JSON values", "/v1/chat/completions", { messages: [{ role: "assistant", tool_calls: calls }] }],
    ["secrets", MESSAGES, asking(`DB_PASSWORD=x9Kq4w\n${"x9Kq4w ".repeat(10_000)}`)],
  ])("counts %s over the whole request, and is given back", async (what, path, body) => {
    const scene = await startScene({ limits: { exchangeBytes: 2 << 20 } });
    const { status, text } = await scene.send(path, body);
    expect([status, text]).toEqual([413, expect.stringMatching(`${what}.*limits.exchangeBytes`)]);
    await vi.waitFor(() => expect(scene.gateway.engine.memory.pool.bytes).toBe(0));
  });
});
