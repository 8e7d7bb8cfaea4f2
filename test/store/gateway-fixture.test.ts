// A store that an earlier version wrote through the gateway. What was in it must still mean the same: placeholders,
// pins, produced names and the record. Add fixtures, and never rewrite one.
// To write this version's, run this file with SAVE_FIXTURE=test/store/fixtures/vN-gateway.
import { createHash } from "node:crypto";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { findBodies, findRow } from "../../src/audit/reader.js";
import { newFolder, sendJson, startInProcess, startProvider } from "../support/rig.js";
import { PLACEHOLDER } from "../support/values.js";

/** Only fixed functions make these values, so that no change to a shared helper can change them. */
const digest = (label: string) => createHash("sha256").update(`fixture ${label}`).digest();
const word = (label: string, length: number) =>
  digest(label).toString("base64url").replace(/\W|_/g, "").slice(0, length);

const env = { COATCHECK_MASTER_KEY: digest("master").toString("base64") };
const KEY = ["cck", digest("caller").toString("base64url")].join("_");
const TOKEN = ["ghp", word("token", 36)].join("_");
const MADE_BY_MODEL = ["ghp", word("made", 36)].join("_");
const PASSWORD = `${word("password", 14)}"7`;
const MARKED_LATE = word("late", 20);

/** Pins belong to an upstream's URL, so it must not change with the provider's port. Nothing is sent there. */
const UPSTREAM = "http://provider.invalid";

interface Saved {
  time: number;
  /** Of the token, the password and the value that was marked late. */
  placeholders: string[];
  firstRow: string;
}

const user = (content: string) => ({ role: "user", content });
const call = (name: string, text: string) => ({
  role: "assistant",
  content: null,
  tool_calls: [{ id: "call_1", type: "function", function: { name, arguments: JSON.stringify({ text }) } }],
});

/** No fresh scan gives the wire's form: it has a known value and a credential in the clear, and a name that drifted. */
function conversation(tool: string, called: string, [token, password, late]: string[]) {
  return {
    model: "m",
    tools: [{ type: "function", function: { name: tool } }],
    messages: [
      user(`use ${token} and ${MARKED_LATE}\nDB_PASSWORD='${password}'`),
      call(called, `${password} ${MADE_BY_MODEL}`),
      { role: "tool", tool_call_id: "call_1", content: `ADMIN_PASSWORD=${late}` },
      { role: "assistant", content: `Saved ${token}.` },
      user(`and ${late}?`),
    ],
  };
}
const CLIENT = conversation("notes.write", "notes.write", [TOKEN, PASSWORD, MARKED_LATE]);
const wireOf = (placeholders: string[]) => conversation("notes__write", "Notes__Write", placeholders);

async function start(home: string) {
  writeFileSync(join(home, "local.key"), KEY, { mode: 0o600 });
  const provider = await startProvider();
  const gateway = await startInProcess({ audit: { bodies: true } }, { home, env, upstream: UPSTREAM });
  const { providers } = gateway.door;
  const sender = providers.sender.bind(providers);
  providers.sender = (route, ...rest) =>
    sender({ ...route, upstream: { ...route.upstream, url: provider.url } }, ...rest);
  /** `reply` is given the placeholders that went up. */
  async function ask(messages: object[], reply: (placeholders: string[]) => object) {
    provider.answer = ({ text }, response) => {
      const message = reply([...new Set(text.match(PLACEHOLDER))]);
      sendJson(response, { choices: [{ index: 0, message, finish_reason: "stop" }] });
    };
    const response = await fetch(`${gateway.url}/v1/chat/completions`, {
      method: "POST",
      headers: { "content-type": "application/json", "x-coatcheck-key": KEY },
      body: JSON.stringify({ ...CLIENT, messages }),
    });
    return { got: (await response.json()).choices[0].message, sent: provider.seen.at(-1)?.text ?? "" };
  }
  return { gateway, ask };
}

async function write(home: string): Promise<Saved> {
  const { gateway, ask } = await start(home);
  const rows: string[] = [];
  gateway.engine.listeners.add(({ id }) => rows.push(id));
  await ask(CLIENT.messages.slice(0, 1), (seen) => wireOf(seen).messages[1]);
  const { sent } = await ask(CLIENT.messages.slice(0, 3), (seen) => wireOf(seen).messages[3]);
  await gateway.close();
  return { time: Date.now(), placeholders: [...new Set(sent.match(PLACEHOLDER))], firstRow: rows[0] };
}

async function expectSameMeaning(home: string, { time, placeholders, firstRow }: Saved) {
  // Or else it would be swept as idle.
  vi.setSystemTime(time);
  onTestFinished(() => void vi.useRealTimers());
  const { gateway, ask } = await start(home);
  const quoting = () => ({ role: "assistant", content: placeholders.join(" ") });
  expect((await ask([user("a new conversation")], quoting)).got.content).toBe(`${TOKEN} ${PASSWORD} ${MARKED_LATE}`);
  expect((await ask(CLIENT.messages, quoting)).sent).toBe(JSON.stringify(wireOf(placeholders)));

  const row = await findRow(gateway.engine.store, firstRow);
  expect(row).toMatchObject({ callerName: "local", status: 200, counts: { hidden: 2, restored: 1, resolved: 1 } });
  expect(row?.events).toContainEqual(expect.objectContaining({ rule: "github-pat", placeholder: placeholders[0] }));
  const bodies = row && (await findBodies(gateway.engine.store, row));
  expect(bodies?.request).toContain(JSON.stringify(wireOf(placeholders).messages[0]));
}

test("a store that this version writes means the same after a restart", async () => {
  const home = newFolder();
  const saved = await write(home);
  const { SAVE_FIXTURE } = process.env;
  if (SAVE_FIXTURE) {
    writeFileSync(`${SAVE_FIXTURE}.json`, `${JSON.stringify(saved)}\n`, { flag: "wx" });
    copyFileSync(join(home, "store.db"), `${SAVE_FIXTURE}.db`);
  }
  await expectSameMeaning(home, saved);
});

test.each(["v1-gateway"])(
  "%s restores its placeholders, replays its conversation and shows its record",
  async (name) => {
    const [home, fixture] = [newFolder(), fileURLToPath(new URL(`fixtures/${name}`, import.meta.url))];
    copyFileSync(`${fixture}.db`, join(home, "store.db"));
    await expectSameMeaning(home, JSON.parse(readFileSync(`${fixture}.json`, "utf8")));
  },
);
