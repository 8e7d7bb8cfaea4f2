// Stepping over what the last request held, against reading all of it.
import fc from "fast-check";
import { expect, test, vi } from "vitest";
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
  dropsTurn: fc.boolean(),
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
  for (const [n, { dropsTurn, ...changed }] of changes.entries()) {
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
        json(api.whole([text("Reading."), call(name, { n }, `call_${n}`)], `reply_${n}`))(request, response);
      },
    });
    expect(reply.status).toBe(200);
    for (const value of values) expect(reply.seen.text).not.toContain(value);
    seen.push(reply.seen.text, reply.text);
    const parts = api.readWhole(JSON.parse(reply.text));
    if (!dropsTurn) history.push(model(...parts), result(state.tools[0], values[n % 3], parts.at(-1).id));
  }
  return numbered(seen);
}

const SETTINGS = [{}, { secrets: { notice: true }, tools: { strict: true, repair: true } }];

test.each(APIS.flatMap((api) => SETTINGS.map((config) => ({ api, config }))))(
  "$api.name, $config: a request goes up the same with the last one at hand and without",
  async ({ api, config }) => {
    const [quick, plain] = [await startScene(config), await startScene(config)];
    const memo = vi.spyOn(quick.gateway.engine.memory.memos, "get");
    plain.gateway.engine.memory.memos = undefined;
    let count = 0;
    const property = fc.asyncProperty(fc.array(change, { minLength: 4, maxLength: 7 }), async (changes) => {
      const [values, opening] = [[githubToken(), githubToken(), githubToken()], `talk${count++}`];
      expect(await play(quick, api, changes, values, opening)).toEqual(
        await play(plain, api, changes, values, opening),
      );
    });
    await fc.assert(property, { seed: Number(process.env.SEED ?? 3), numRuns: Number(process.env.RUNS ?? 6) });
    expect(memo.mock.results.some(({ value }) => value?.members.length > 0)).toBe(true);
  },
);
