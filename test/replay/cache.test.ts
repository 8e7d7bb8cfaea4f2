// The cache against the plain path: the same requests must go up as the same bytes.
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { dialectFor } from "../../src/dialects/index.js";
import { begin, newPartsOf } from "../../src/exchange/cache/skim.js";
import { runNow } from "../../src/steps.js";
import { JsonReader } from "../../src/wire/json/reader.js";
import { APIS, call, model, result, text, user } from "../support/apis/index.js";
import { ASK, json, placeholdersIn, requestOf, startScene } from "../support/transcript.js";
import { githubToken } from "../support/values.js";

const TOOLS = ["fs.read", "fs_read", "list issues", "Write"];

/** Each is what a client may do between two requests. Most of the time it does nothing. */
const sometimes = (arbitrary) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, arbitrary);
const change = fc.record({
  tools: sometimes(fc.shuffledSubarray(TOOLS, { minLength: 1 })),
  stops: sometimes(fc.array(fc.nat(2), { maxLength: 2 })),
  historyAt: sometimes(fc.nat(4)),
  isIndented: sometimes(fc.boolean()),
  /** The client asks for the same turn again, changes an earlier message, goes back, or speaks before the model has. */
  step: fc.oneof({ arbitrary: fc.constant("on"), weight: 5 }, fc.constantFrom("retry", "edit", "rewind", "add")),
  at: fc.nat(12),
});

/** Two stores have two sets of placeholders, so they are numbered as they appear. */
function numbered(texts: string[]) {
  const tickets = [...new Set(placeholdersIn(texts))];
  return texts.map((one) => one.replace(/CCK\w{13}/g, (ticket) => `#${tickets.indexOf(ticket)}`));
}

async function play(scene, api, changes, values: string[], opening: string) {
  const state = { tools: TOOLS, stops: [0], historyAt: 0, isIndented: false };
  const history = [user(opening)];
  const seen: string[] = [];
  for (const [n, { step, at, ...changed }] of changes.entries()) {
    for (const [key, value] of Object.entries(changed)) state[key] = value ?? state[key];
    const ask = { ...ASK, tools: state.tools, stream: false };
    const { [api.history]: entries, ...preamble } = requestOf(api, history, ask);
    if (preamble.system === ASK.system) preamble.system = [{ type: "text", text: `Use ${values[0]}.` }];
    const members = Object.entries({ ...preamble, stop: state.stops.map((i) => values[i]) });
    const body = Object.fromEntries(members.toSpliced(state.historyAt, 0, [api.history, entries]));
    const reply = await scene.send(api.path(ask), JSON.stringify(body, null, state.isIndented ? 1 : 0), {
      caller: opening,
      answer: (request, response) => {
        const [name] = api.offered(JSON.parse(request.text));
        json(
          api.whole([text(`I made up ${values[3]}.`), call(name, { n, key: values[3] }, `call_${n}`)], `reply_${n}`),
        )(request, response);
      },
    });
    expect(reply.status).toBe(200);
    for (const value of values.slice(0, 3)) expect(reply.seen.text).not.toContain(value);
    seen.push(reply.seen.text, reply.text);
    const parts = api.readWhole(JSON.parse(reply.text));
    if (step !== "retry") history.push(model(...parts), result(state.tools[0], values[n % 4], parts.at(-1).id));
    const index = Math.min(2 * at + 2, history.length - 1);
    if (step === "edit" && history[index].role === "tool") history[index] = { ...history[index], text: values[1] };
    if (step === "rewind") history.length = index + 1;
    if (step === "add") history.splice(index + 1, 0, user(`Or ${values[2]}.`));
  }
  return numbered(seen);
}

const SETTINGS = [{}, { secrets: { notice: true }, tools: { namespace: "work" } }];

test.each(APIS.flatMap((api) => SETTINGS.map((config) => ({ api, config }))))(
  "$api.name, $config: a request goes up the same with the cache and without",
  async ({ api, config }) => {
    const [quick, plain] = [await startScene(config), await startScene(config)];
    const memo = vi.spyOn(quick.gateway.engine.memory.memos, "get");
    plain.gateway.engine.memory.memos = undefined;
    const skipTo = vi.spyOn(JsonReader.prototype, "skipTo").mockClear();
    let count = 0;
    const property = fc.asyncProperty(fc.array(change, { minLength: 7, maxLength: 10 }), async (changes) => {
      const [values, opening] = [Array.from({ length: 4 }, () => githubToken()), `talk${count++}`];
      expect(await play(quick, api, changes, values, opening)).toEqual(
        await play(plain, api, changes, values, opening),
      );
    });
    await fc.assert(property, { seed: Number(process.env.SEED ?? 3), numRuns: Number(process.env.RUNS ?? 3) });
    expect(memo.mock.results.some(({ value }) => value?.members.length > 0)).toBe(true);
    expect(skipTo).toHaveBeenCalled();
  },
);

test("a list that only looks like the history is read whole", async () => {
  const [scene, token] = [await startScene(), githubToken()];
  const turns = (count) =>
    Array.from({ length: count }, (_, i) => ({ role: i % 2 ? "model" : "user", parts: [{ text: `${i} ${token}` }] }));
  const path = "/v1beta/models/m:generateContent";
  for (const count of [7, 9]) await scene.send(path, { contents: turns(count) });
  const { seen } = await scene.send(path, { labels: { contents: turns(9) }, contents: turns(11) });
  expect(placeholdersIn(seen.text)).toHaveLength(20);
});

test("the new parts of a request are all but the rounds that its conversation's last one began with", async () => {
  const [scene, path] = [await startScene(), "/v1/messages"];
  const bodyOf = (count) => ({
    messages: Array.from({ length: count }, (_, i) => ({ role: i % 2 ? "assistant" : "user", content: `#${i}` })),
  });
  await scene.send(path, bodyOf(7));
  await vi.waitFor(() => expect(scene.rows).toHaveLength(1));
  const { memory } = scene.gateway.engine;
  const body = Buffer.from(JSON.stringify(bodyOf(9)));
  const request = {
    body,
    path,
    dialect: dialectFor(path),
    account: memory.account(scene.rows[0].caller),
    upstream: scene.provider.url,
  };
  const job = { bytes: body, contentType: "", format: request.dialect.request, request };
  expect(
    newPartsOf(body, runNow(begin(job, memory.memos)))
      .join()
      .match(/#\d/g),
  ).toEqual(["#5", "#6", "#7", "#8"]);
});

test("when another request has pinned a text first, the cache follows that pin", async () => {
  const [scene, token] = [await startScene(), githubToken()];
  const messages = ["a", "b", "c"].map((content, i) => ({ role: i % 2 ? "assistant" : "user", content }));
  const send = () => scene.send("/v1/messages", { system: `Use ${token}.`, messages });
  const { store } = scene.gateway.engine;
  const append = store.append;
  // The other request commits the same pins, with no edits, just before this one does.
  vi.spyOn(store, "append").mockImplementationOnce((caller, writes) => {
    const { record, ...log } = writes.find(({ kind }) => kind === "pins");
    const sent = JSON.parse(record).sent.map((pin) => [pin].flat()[0]);
    return append(caller, [{ ...log, record: JSON.stringify({ sent }) }, ...writes]);
  });
  await send();
  const cached = (await send()).seen.text;
  scene.gateway.engine.memory.memos = undefined;
  expect(cached).toBe((await send()).seen.text);
});
