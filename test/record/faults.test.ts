// What must not reach the record, and what must not stop it from being read.
import { expect, test } from "vitest";
import { parseConfig } from "../../src/config/load.js";
import { VALUES_LOG } from "../../src/exchange/memory.js";
import { logId } from "../../src/store/backend.js";
import { rewriteLog, withVault } from "../../src/store/vault.js";
import { apiOf, startShared } from "../dashboard/support.js";
import { sendJson } from "../support/rig.js";
import { githubToken, password, randomWord } from "../support/values.js";
import { startRecorded } from "./support.js";

test.each([
  [401, "authorization", "Bearer "],
  [403, "api-key", ""],
  [400, "x-gateway-token", ""],
])("a key that a %i echoes from %s is neither kept nor shown", async (status, header, scheme) => {
  const { gateway, provider } = await startRecorded({ audit: { bodies: true } });
  const [head, tail] = [randomWord(6), randomWord(7)];
  const key = `${head}/+${tail}`;
  provider.answer = (_, response) => {
    const body = JSON.stringify({ error: { message: `Not for ${key}, or ${encodeURIComponent(key)}` } });
    response.writeHead(status, { "content-type": "application/json" }).end(body.replace("/", "\\/"));
  };
  const finished = new Promise((resolve) => gateway.engine.listeners.add(resolve));
  const answer = await fetch(`${gateway.url}/v1/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json", "x-coatcheck-key": gateway.key, [header]: scheme + key },
    body: JSON.stringify({ messages: [{ role: "user", content: `It refused ${key} and ${githubToken()}` }] }),
  });
  expect((await answer.json()).error.message).toContain(key);
  const { id } = await finished;
  const { recorder, store } = gateway.engine;
  await recorder.flush();

  const stored = JSON.stringify([await store.bodies.after(0, 9), await store.requests.after(0, 9)]);
  const shown = await apiOf(gateway.dashboardUrl)(`requests/${id}/bodies`);
  expect(shown.json.request).toContain("It refused ***");
  expect(shown.json.reply.includes("Not for ***")).toBe(status !== 401);
  for (const part of [head, tail]) expect(stored + shown.text).not.toContain(part);
});

test("a 401's reply that an older version kept is not shown", async () => {
  const { gateway, provider, say } = await startRecorded();
  provider.answer = (_, response) => sendJson(response, {}, 401);
  const [{ row }, key] = [await say("hello"), randomWord(20)];
  const bodies = { id: "old", caller: row.caller, path: "/", headers: {}, request: "{}", reply: key, truncated: false };
  gateway.engine.record({ ...row, id: "old" }, bodies);
  await gateway.engine.recorder.flush();
  expect((await apiOf(gateway.dashboardUrl)("requests/old/bodies")).json).toMatchObject({ request: "{}", reply: "" });
});

test("a bad entry or row costs only itself, in log, secrets list and the dashboard", async () => {
  const { gateway, say, run } = await startRecorded();
  const before = await say(githubToken());
  const mixed = JSON.stringify([null, { id: "half" }, { ...before.row, id: "whole" }]);
  await gateway.engine.store.requests.append(['[{"id":"cut', "7", mixed]);
  const after = await say("hello");

  const { status, stdout, stderr } = await run(["log", "--json"]);
  expect(status).toBe(0);
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).id),
  ).toEqual([before.row.id, "whole", after.row.id]);
  expect(stderr).toMatch(/^coatcheck: a part of the store is damaged.*\n$/);
  expect((await run(["secrets", "list"])).stdout).toContain(before.placeholder);
  expect((await apiOf(gateway.dashboardUrl)("requests")).json).toMatchObject({ matching: 3, damaged: 3 });
});

test("a caller whose values are damaged loses its text, and hides no other caller", async () => {
  const { gateway, say, run, keys } = await startShared();
  const [hurt, sound] = [
    await say(`near ${githubToken()}`, { key: keys.first }),
    await say(`beside ${githubToken()}`, { key: keys.second }),
  ];
  await gateway.close();
  await withVault({ home: gateway.home, config: parseConfig({}).store, env: {} }, (vault) =>
    rewriteLog(vault, logId("first", VALUES_LOG), (records) => records.map((sealed) => sealed.subarray(0, -1))),
  );

  const [log, list] = [await run(["log", "--verbose"]), await run(["secrets", "list"])];
  for (const { status, stdout, stderr } of [log, list]) {
    expect({ status, stderr }).toEqual({ status: 0, stderr: expect.stringMatching(/^[^\n]*damaged[^\n]*\n$/) });
    expect(stdout).toContain(sound.placeholder);
  }
  expect(log.stdout).toContain(hurt.row.id);
  expect([log.stdout.includes("near"), log.stdout.includes("beside")]).toEqual([false, true]);
});

test("log marks a value that went up in the clear, and a request that was not scanned", async () => {
  const { say, run } = await startRecorded((url) => ({ upstreams: { openai: { url }, local: { url, hide: false } } }));
  const late = password();
  const first = await say(`box takes ${late} and ${githubToken()}`);
  const { placeholder } = await say(`DB_PASSWORD=${late}`);
  await say("hello", { via: "/local" });
  const { stdout } = await run(["log", "--verbose"]);
  expect(stdout).toContain(`box takes ${placeholder}[went up in the clear] and ${first.placeholder}\n`);
  expect(stdout).toContain(`DB_PASSWORD=${placeholder}\n`);
  expect(stdout.match(/not scanned/g)).toHaveLength(1);
});

test("forget erases spellings that an older store does not link, from either end, and keeps other trust", async () => {
  const { gateway, say, run } = await startRecorded();
  const api = apiOf(gateway.dashboardUrl);
  const value = `${password()}&/=`;
  const { row, placeholder } = await say(`DB_PASSWORD='${value}'`);
  const other = await say(githubToken());
  const traits = { rule: "assigned-password", category: "password" };
  const values = [encodeURIComponent(value), Buffer.from(value).toString("base64")].map((spelling, i) => ({
    placeholder: placeholder.slice(0, -4) + String(i).repeat(4),
    ...{ value: spelling, traits, known: false, firstSeen: 1 },
  }));
  await gateway.engine.store.append(row.caller, [{ ...VALUES_LOG, record: JSON.stringify({ values }) }]);
  await api("trust/grant", { hosts: ["ci.example.net"], placeholders: [placeholder, other.placeholder] });

  const { stdout } = await run(["secrets", "forget", values[0].placeholder]);
  expect(stdout).toContain("goes to the provider in the clear");
  expect(stdout.match(/another spelling/g)).toHaveLength(2);
  expect((await api("secrets")).json.secrets).toMatchObject([{ placeholder: other.placeholder }]);
  expect((await api("trust")).json.grants).toMatchObject([{ placeholder: other.placeholder }]);
});

test("a label that was clean is masked as soon as it is known to be a secret", async () => {
  const { say } = await startRecorded();
  const model = password();
  expect((await say("hello", { model })).row.model).toBe(model);
  const { row, placeholder } = await say(`DB_PASSWORD=${model}`, { model });
  expect(row.model).toBe(placeholder);
});
