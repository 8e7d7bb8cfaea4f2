import { chmodSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sendJson, startProvider } from "../support/rig.js";
import { password } from "../support/values.js";
import { newUser, startEcho } from "./run-support.js";

async function setUp(files?: Record<string, string>) {
  const user = newUser(files);
  const gateway = await startProvider((_seen, response) => sendJson(response, {}, 404));
  const doctor = (config?: object) => user.run(["doctor", "--url", gateway.url], {}, config);
  return { user, gateway, doctor };
}

test("a new home is healthy, and no key is printed", async () => {
  const { user, doctor } = await setUp();
  const { status, stdout } = await doctor();
  expect(status).toBe(0);
  for (const line of [/^ok +configuration/m, /^ok +store/m, /^ok +key/m, /^- +gateway +none/m, /^- +Codex +not on/m])
    expect(stdout).toMatch(line);
  expect(stdout).not.toContain(user.key());
});

test("a gateway that answers is reported", async () => {
  const { gateway, doctor } = await setUp();
  gateway.answer = (_seen, response) => response.end("ok");
  expect((await doctor()).stdout).toMatch(/^ok +gateway +serving/m);
});

test("an installed agent is not started, and counts as seen only once its prompt has passed", async () => {
  const [{ user, doctor }, provider] = [await setUp(), await startEcho()];
  user.install("claude", `await ask(claudeUrl() + "/v1/messages", "hello", { "user-agent": "claude-cli/2.0" });`);
  user.install("codex", `fs.writeFileSync("started", "");`);
  expect((await doctor()).stdout).toMatch(/^warn +Claude Code +the record has no request/m);
  await user.run(["run", "--upstream", provider.url, "--", "claude"]);
  const { stdout } = await doctor();
  expect(stdout).toMatch(/^ok +Claude Code +last seen .* status 200/m);
  expect(stdout).toMatch(/^warn +Codex +the record has no request/m);
  expect(user.files()).toEqual({});
});

test("an agent's own base URL is shown, and settings that cannot be read fail without being quoted", async () => {
  const secret = password();
  const { user, doctor } = await setUp({
    ".codex/config.toml": 'openai_base_url = "http://127.0.0.1:1/v1"',
    ".claude/settings.json": `{"env": {"API_KEY": ${secret}}}`,
  });
  for (const name of ["claude", "codex"]) user.install(name);
  const { status, stdout } = await doctor();
  expect(status).toBe(1);
  expect(stdout).toMatch(/^FAIL +Claude Code .*settings\.json is not valid JSON/m);
  expect(stdout).toContain("openai_base_url leads to http://127.0.0.1:1\n");
  expect(stdout).not.toContain(secret);
});

test("a configuration that hides nothing is a warning", async () => {
  const { doctor } = await setUp();
  const { status, stdout } = await doctor({ secrets: { mode: "observe" } });
  expect(status).toBe(0);
  expect(stdout).toMatch(/^warn +configuration .*nothing is hidden/m);
});

test.each([
  ["a broken configuration", "configuration", (home) => writeFileSync(join(home, "config.yaml"), "secret: 1")],
  ["a damaged store", "store", (home) => writeFileSync(join(home, "store.db"), "not a database ".repeat(100))],
  ["a lost master key", "store", (home) => rmSync(join(home, "master.key"))],
  ["a key that others can read", "key", (home) => chmodSync(join(home, "local.key"), 0o644)],
])("%s fails the check of the %s, and the other checks still run", async (_what, subject, damage) => {
  const { user, doctor } = await setUp();
  await doctor();
  damage(user.home);
  const { status, stdout } = await doctor();
  expect(status).toBe(1);
  expect(stdout).toMatch(new RegExp(`^FAIL +${subject} `, "m"));
  expect(stdout).toContain("opencode");
});

test("--repair gives up a store that was emptied, and says what that costs", async () => {
  const { user, gateway, doctor } = await setUp();
  const repair = () => user.run(["doctor", "--repair", "--url", gateway.url]);
  await doctor();
  expect((await repair()).stdout).toMatch(/^ok +repair +nothing was damaged/m);
  for (const name of ["store.db", "store.db-wal"]) writeFileSync(join(user.home, name), "");
  expect((await doctor()).status).toBe(1);
  expect(await repair()).toMatchObject({ status: 0, stdout: expect.stringMatching(/^warn +repair /m) });
});
