// Random conversations. `Conversation.turn` checks each request against what the provider saw and wrote before.
import fc from "fast-check";
import { expect, test } from "vitest";
import { APIS, call, result, text, thinking, user } from "../support/apis/index.js";
import { newFolder } from "../support/rig.js";
import { placeholdersIn, startScene } from "../support/transcript.js";
import { githubToken, password } from "../support/values.js";
import { cutEvery } from "../support/wire.js";

const SEED = Number(process.env.SEED ?? 8);
const TOOLS = ["fs.read", "list-issues", "Write"];

const step = fc.record({
  /** What the client says: a value that nothing marks, or the line that marks it. */
  says: fc.array(fc.record({ value: fc.nat(3), marked: fc.boolean() }), { maxLength: 3 }),
  /** What the model says: a placeholder, a value in the clear, or a credential of its own. */
  writes: fc.array(fc.nat(8), { maxLength: 3 }),
  calls: fc.array(fc.record({ tool: fc.nat(2), drift: fc.nat(3) }), { maxLength: 3 }),
  thinks: fc.boolean(),
  speaks: fc.boolean(),
  stream: fc.boolean(),
  size: fc.integer({ min: 3, max: 30 }),
  mishap: fc.constantFrom("", "", "", "retry", "abort", "edit", "respell", "restart"),
  share: fc.integer({ min: 0, max: 10 }),
});

const DRIFTS = [
  String,
  (name) => `functions.${name}`,
  (name) => `mcp__work__${name}`,
  (name) => name.replace(/.$/, (last) => last.toUpperCase()),
];
const isLegal = (name) => /^[\w-]+$/.test(name);

/** Plays the steps, and returns every request as the provider saw it. */
async function play(scene, api, steps, values, opening: string, restart: (step) => boolean) {
  const talk = scene.converse(api, { tools: TOOLS, caller: opening });
  const marked = new Set();
  const bodies = [];
  let sends = [];
  let pending = [];

  for (const [n, step] of steps.entries()) {
    if (restart(step)) await scene.restart();
    if (n > 1 && (step.mishap === "edit" || step.mishap === "retry")) {
      const index = talk.history.findLastIndex(({ role }) => role === "model");
      if (index > 1) talk.rewind(step.mishap === "retry" ? index : index - 1);
      pending = [];
    }
    const said = step.says.map(({ value, marked }) => `${marked ? "DB_PASSWORD=" : ""}${values[value]}`);
    const line = `${opening} ${n}\n${said.join("\n")}`;
    for (const { value } of step.says.filter((one) => one.marked)) marked.add(values[value]);
    sends = pending.length > 0 ? pending.map(({ name, id }) => result(name, line, id)) : [user(line)];

    const answer = (saw) => {
      const pool = [...placeholdersIn(saw).slice(-4), ...values];
      const words = `Seen ${step.writes.map((pick) => pool[pick % pool.length]).join(", ")}.`;
      const calls = step.calls.map(({ tool, drift }, i) => {
        const drifted = DRIFTS[drift](api.offered(saw)[tool]);
        return call(isLegal(drifted) ? drifted : api.offered(saw)[tool], { content: words }, `call_${i}`);
      });
      return [
        ...(step.thinks ? [thinking(words)] : []),
        ...(step.speaks || calls.length === 0 ? [text(words)] : []),
        ...calls,
      ];
    };
    const options = { stream: step.stream, cut: cutEvery(step.size) };
    if (step.mishap === "respell") options.respell = (body) => JSON.stringify(JSON.parse(body), null, 1);
    if (step.mishap === "abort") {
      const length = talk.history.length + sends.length;
      bodies.push((await talk.turn(sends, answer, { ...options, stream: true, breakAt: step.share / 10 })).seen.text);
      talk.rewind(length);
    }
    const { seen, providerSaw, clientSaw } = await talk.turn(step.mishap === "abort" ? [] : sends, answer, options);
    bodies.push(seen.text);
    for (const value of marked)
      expect(JSON.stringify(providerSaw[api.history].at(-1))).not.toContain(value.slice(0, 18));
    pending = clientSaw.filter(({ type }) => type === "call");
    expect(pending.map(({ name }) => name)).toEqual(step.calls.map(({ tool }) => TOOLS[tool]));
    expect(placeholdersIn(clientSaw.filter(({ type }) => type !== "thinking"))).toEqual([]);
  }
  return bodies;
}

const newValues = () => [password(), password(), `${password()}\\x`, password(), githubToken()];

test.each(APIS)("$name: random conversations stay append-only", async (api) => {
  const scene = await startScene({ tools: { namespace: "work" } }, { lasting: true });
  let count = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 2, maxLength: 8 }), async (steps) => {
    await play(scene, api, steps, newValues(), `talk${count++}`, ({ mishap }) => mishap === "restart");
  });
  await fc.assert(property, { seed: SEED, numRuns: Number(process.env.RUNS ?? 10) });
});

test.each(APIS)("$name: a gateway that stays up sends the same as one that restarts before every turn", async (api) => {
  const env = { COATCHECK_MASTER_KEY: Buffer.alloc(32, 1).toString("base64") };
  const start = () => startScene({ tools: { namespace: "work" } }, { lasting: true, home: newFolder(), env });
  const [steady, restarting] = [await start(), await start()];
  /** Two stores have two sets of placeholders, so they are numbered as they appear. */
  const numbered = (bodies) => {
    const tickets = [...new Set(placeholdersIn(bodies))];
    return bodies.map((body) => body.replace(/CCK\w{13}/g, (ticket) => `#${tickets.indexOf(ticket)}`));
  };
  let count = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 6 }), async (steps) => {
    const [values, opening] = [newValues(), `talk${count++}`];
    expect(numbered(await play(steady, api, steps, values, opening, () => false))).toEqual(
      numbered(await play(restarting, api, steps, values, opening, () => true)),
    );
  });
  await fc.assert(property, { seed: SEED, numRuns: Number(process.env.RUNS ?? 2) });
});
