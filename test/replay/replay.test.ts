// `Conversation.turn` fails whenever the provider's view of the past changes, so many turns here need no more checks.
import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { describe, expect, test } from "vitest";
import { Memory } from "../../src/exchange/memory.js";
import {
  APIS,
  anthropic,
  call,
  chat,
  gemini,
  interactions,
  model,
  responses,
  result,
  text,
  thinking,
  user,
} from "../support/apis/index.js";
import { startServe } from "../support/rig.js";
import { events, json, placeholdersIn, requestOf, startScene } from "../support/transcript.js";
import { githubToken, password } from "../support/values.js";
import { cutEvery } from "../support/wire.js";

const DONE = [text("Done.")];
const SPELLINGS = [
  "list_issues",
  "List_Issues",
  "LIST_ISSUES",
  "List-Issues",
  "LIST-ISSUES",
  "list-Issues",
  "List-issues",
  "list_Issues",
];
const tools = ["list-issues"];

describe.each(APIS)("$name", (api) => {
  test("a value that is recognised late stays as it was sent, and the exposure is said once", async () => {
    const [scene, secret] = [await startScene({}, { lasting: true }), password()];
    const talk = scene.converse(api);
    await talk.turn(user(`Log in with ${secret}`), [thinking("Hm"), text(`Trying ${secret}`)]);
    const { providerSaw } = await talk.turn(user(`DB_PASSWORD=${secret}`), DONE);
    expect(JSON.stringify(providerSaw[api.history].at(-1))).not.toContain(secret);
    await talk.turn(user("Go on"), DONE);
    await scene.restart();
    await talk.turn(user("Go on"), DONE);
    expect(scene.eventsOf("exposed")).toMatchObject([{ advice: expect.stringContaining("Rotate") }]);
  });

  test("a rule that is added leaves the past alone", async () => {
    const scene = await startScene({}, { lasting: true });
    const talk = scene.converse(api, { system: "Work on ACME-12345678." });
    await talk.turn(user("See ACME-12345678"), DONE);
    await scene.restart({ secrets: { rules: [{ name: "ticket", pattern: "ACME-[0-9]{8}" }] } });
    const { seen } = await talk.turn(user("See ACME-12345678"), DONE);
    expect(seen.text.match(/ACME/g)).toHaveLength(2);
    expect(scene.eventsOf("exposed")).toHaveLength(1);
  });

  test("a new conversation that begins like an old one does not inherit what that sent in the clear", async () => {
    const [scene, secret] = [await startScene(), password()];
    const options = { system: `The staging login is ${secret}.` };
    await scene.converse(api, options).turn(user("Hi"), [text("Hello!")]);
    await scene.ticketFor(secret);
    const talk = scene.converse(api, options);
    await talk.turn(user("Hi"), [text("Hello!")]);
    expect((await talk.turn(user("Go on"), DONE)).seen.text).not.toContain(secret);
  });

  test("text that the client changed is scanned afresh", async () => {
    const [scene, secret] = [await startScene(), password()];
    const talk = scene.converse(api);
    await talk.turn(user("Hi"), [text("Hello!")]);
    await talk.turn(user(`Use ${secret}`), DONE);
    talk.rewind(2);
    await scene.ticketFor(secret);
    expect((await talk.turn(user(`Do use ${secret}`), DONE)).seen.text).not.toContain(secret);
  });

  test("what the client kept of a broken reply goes back as the model wrote it", async () => {
    const [scene, own] = [await startScene(), githubToken()];
    const ticket = await scene.ticketFor(password());
    const talk = scene.converse(api);
    const wrote = `Try ${own} or ${ticket}, `;
    const cut = (whole) => [wrote, ...whole.slice(wrote.length)];
    await talk.turn(user("Go"), [text(wrote + "and so on ".repeat(4))], { cut, breakAt: 0.3 });
    expect((await talk.turn(user("Go on"), DONE)).seen.text).toContain(wrote);
  });

  test("a call id that is used again never inherits an older spelling", async () => {
    const scene = await startScene();
    const talk = scene.converse(api, { tools });
    await talk.turn(user("Go"), [call("List_Issues", {})]);
    talk.rewind(1);
    await talk.turn([], [call("list-issues", {})]);
    await talk.turn(result("list-issues", "none"), [call("LIST_ISSUES", {})]);
    await talk.turn(result("list-issues", "none"), [call("list-issues", {})]);
    await talk.turn(result("list-issues", "none"), DONE);
    const other = scene.converse(api, { tools });
    other.history = [user("Other"), model(call("list-issues", {}))];
    expect((await other.turn(result("list-issues", "none"), DONE)).seen.text).not.toMatch(/List_Issues|LIST_ISSUES/);
  });
});

test("eight callers restore and replay one call id at once", async () => {
  const scene = await startScene({}, { lasting: true });
  await Promise.all(
    SPELLINGS.map(async (spelling) => {
      const [talk, token] = [scene.converse(anthropic, { tools, caller: spelling }), githubToken()];
      await scene.ticketFor(token, spelling);
      const ticket = await scene.ticketFor(token, spelling);
      const { clientSaw } = await talk.turn(user("Go"), [call(spelling, { ticket })]);
      expect(clientSaw).toEqual([call("list-issues", { ticket: token })]);
      const { providerSaw } = await talk.turn(result("list-issues", "none"), DONE);
      expect(providerSaw.messages[1].content).toMatchObject([{ name: spelling, input: { ticket } }]);
    }),
  );
});

test("nobody has no records", async () => {
  const talk = (await startScene()).converse(anthropic, { tools, caller: "" });
  await talk.turn(user("Go"), [call("List_Issues", {})]);
  talk.history.push(...talk.rewind(1));
  expect((await talk.turn(result("list-issues", "none"), DONE)).seen.text).not.toContain("List_Issues");
});

test("restoring sixteen replies of 1 MiB keeps none of them alive", async () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const scene = await startScene({}, { lasting: true });
  const ticket = await scene.ticketFor(password());
  async function restore(n: number) {
    const content = `${ticket} ${String(n).padEnd(1 << 20, " and so on")}`;
    const parts = [call("List_Issues", { content }, `call_with_a_long_id_${n}`)];
    const talk = scene.converse(n % 4 < 2 ? chat : responses, { tools, stream: n % 2 === 0 });
    expect((await talk.turn(user(`Go ${n}`), parts, { cut: (whole) => [whole] })).bytes.includes(ticket)).toBe(false);
  }
  async function used() {
    for (let pass = 0; pass < 3; pass++) await setImmediate(collect());
    const { heapUsed, external } = process.memoryUsage();
    return heapUsed + external;
  }
  for (let n = 16; n < 20; n++) await restore(n);
  const before = await used();
  for (let n = 0; n < 16; n++) await restore(n);
  expect((await used()) - before).toBeLessThan(3 << 20);
});

test("eviction loses nothing", async () => {
  const scene = await startScene();
  const { engine } = scene.gateway;
  engine.memory = new Memory(engine.store, 10_000);
  const talks = SPELLINGS.map(() => scene.converse(anthropic, { tools }));
  for (let round = 0; round < 3; round++)
    for (const [n, talk] of talks.entries())
      await talk.turn(user(`Go ${n}`), [call(SPELLINGS[n], { own: githubToken() })]);
  expect(scene.eventsOf("hidden")).toEqual([]);
});

test("a gateway that is killed as the reply ends has saved its pins", async () => {
  const scene = await startScene();
  scene.gateway = await startServe(["--upstream", scene.provider.url]);
  const talk = scene.converse(anthropic, { tools });
  await talk.turn(user(githubToken()), (saw) => [call("List_Issues", { a: placeholdersIn(saw)[0], b: githubToken() })]);
  await scene.gateway.kill();
  scene.gateway = await startServe(["--upstream", scene.provider.url], { home: scene.gateway.home });
  expect((await talk.turn(result("list-issues", "none"), DONE)).seen.text).toContain("List_Issues");
});

describe("a client that writes its history differently", () => {
  /** After one turn, sends the history through `rewrite`. */
  async function replay(api, rewrite) {
    const [scene, late, own] = [await startScene(), password(), githubToken()];
    const ticket = await scene.ticketFor(`${password()}"é`);
    const talk = scene.converse(api, { tools });
    await talk.turn(user(`Use ${late}`), [call("List_Issues", { a: ticket, b: own })]);
    const request = requestOf(api, [...talk.history, result("list-issues", `DB_PASSWORD=${late}`)], { tools });
    const rewritten = JSON.stringify(request, (key, value) => rewrite(key, value));
    const { seen } = await scene.send(api.path({ model: "large" }), rewritten);
    for (const kept of [`Use ${late}`, "List_Issues", ticket, own]) expect(seen.text).toContain(kept);
    expect(seen.text).not.toContain(`=${late}`);
  }

  test("a string becomes a block, and cache_control moves", () =>
    replay(anthropic, (key, value) =>
      key === "content" && typeof value === "string"
        ? [{ ...text(value), cache_control: { type: "ephemeral" } }]
        : value,
    ));
  test.each([chat, responses])("$name arguments are reordered, spaced and escaped", (api) =>
    replay(api, (key, value) => {
      if (key !== "arguments") return value;
      const { a, b } = JSON.parse(value);
      return JSON.stringify({ b, added: true, a }, null, 1).replace("é", "\\u00e9");
    }),
  );
  test.each([gemini, responses])("$name ids are dropped", (api) =>
    replay(api, (key, value) => (key === "id" ? undefined : value)),
  );
});

test("of two equal texts in one turn, each keeps its own past when the client respells only the second", async () => {
  const [scene, secret] = [await startScene(), password()];
  const ticket = await scene.ticketFor(secret);
  const talk = scene.converse(responses, { tools });
  await talk.turn(user("Hi"), [text("Hello!")]);
  await talk.turn(user("Go"), [call("list-issues", { a: ticket }), call("list-issues", { a: secret }, "call_2")]);
  await talk.turn(user("Go on"), DONE);
  await talk.turn(user("Go on"), DONE, { respell: (body) => body.replace('"item_call_2"', ' "item_call_2"') });
});

describe.each([
  [responses, (id) => ({ previous_response_id: id })],
  [interactions, (id) => ({ previous_interaction_id: id })],
  [anthropic, (id) => ({ thread: id ? { type: "continue", previous_message_id: id } : { type: "create" } })],
])("state that the provider keeps: %#", (api, continuing) => {
  test("a request that names a reply continues its names and pins, and the whole history may follow", async () => {
    const [scene, late, own] = [await startScene(), password(), githubToken()];
    const path = api.path({});
    const [history, bound] = [[], []];
    const turns = [
      [user(`Use ${late}`), [call("List_Issues", { own })]],
      [result("list-issues", `again ${late}`), [call("LIST_ISSUES", { own }, "call_2")]],
      [result("list-issues", `DB_PASSWORD=${late}`, "call_2"), [text(own)]],
    ];
    for (const [n, [sends, wrote]] of turns.entries()) {
      const request = {
        ...requestOf(api, [sends], { tools: n === 0 ? tools : [] }),
        ...continuing(n ? `r${n - 1}` : undefined),
      };
      const { seen, bytes } = await scene.send(path, request, {
        answer: events(api.events(wrote, cutEvery(9), `r${n}`)),
      });
      history.push(sends, model(...api.readEvents(api.wire.decode(bytes))));
      bound.push(...JSON.parse(seen.text)[api.history], ...api.entries(model(...wrote)));
    }
    expect(history[3].parts[0].name).toBe("list-issues");
    const { seen } = await scene.send(path, requestOf(api, [...history, user("Go on")], { tools }));
    expect(JSON.parse(seen.text)[api.history].slice(0, -1)).toEqual(bound);
  });
});

test("a changed prefix is passed on untouched, and logged with whether the conversation was known", async () => {
  const scene = await startScene();
  const talk = scene.converse(anthropic);
  await talk.turn(user("Hi"), [text("Hello!")]);
  const error = { type: "error", error: { message: "The block is bound to a different conversation." } };
  const dropped = { ...responses.whole(DONE, "r1"), input_transformations: [{ reason: "prefix_mismatch" }] };
  const foreign = [user("Elsewhere"), model(text("Yes")), user("Go on")];
  for (const [api, history, body, status] of [
    [anthropic, [...talk.history, user("Go on")], error, 400],
    [anthropic, foreign, error, 400],
    [responses, foreign.with(0, user("Another")), dropped, 200],
  ]) {
    const reply = await scene.send(api.path({}), requestOf(api, history), { answer: json(body, status) });
    expect(reply).toMatchObject({ status, text: JSON.stringify(body) });
  }
  expect(scene.eventsOf("prefix").map(({ rule }) => rule)).toEqual(["known", "unknown", "unknown"]);
});
