import { execFileSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startInProcess } from "../support/rig.js";
import { githubToken } from "../support/values.js";
import { newUser, startEcho } from "./run-support.js";

async function setUp(files?: Record<string, string>) {
  const [provider, user] = [await startEcho(), newUser(files)];
  const gateway = await startInProcess({}, { home: user.home, upstream: provider.url });
  return { provider, user, gateway, command: ["env", "--url", gateway.url] };
}

const evaluated = (script: string, name: string) =>
  execFileSync("/bin/sh", ["-c", `${script}\nprintf %s "$${name}"`], { env: {}, encoding: "utf8" });

test("what a shell evaluates leads through the gateway, and evaluating it twice changes nothing", async () => {
  const { provider, user, command } = await setUp();
  const { status, stdout } = await user.run(command);
  expect(status).toBe(0);
  const [base, token] = [evaluated(stdout, "OPENAI_BASE_URL"), githubToken()];
  const body = JSON.stringify({ messages: [{ role: "user", content: token }] });
  const headers = { "content-type": "application/json" };
  expect(await (await fetch(`${base}/chat/completions`, { method: "POST", body, headers })).text()).toContain(token);
  expect(provider.seen[0].text).not.toContain(token);
  expect((await user.run(command, { OPENAI_BASE_URL: base })).stdout).toBe(stdout);
});

test("quotes and dollars in a value survive the shell", async () => {
  const { user, command } = await setUp();
  const username = `it's "$HOME" \`id\` \\`;
  const env = { OPENCODE_CONFIG_CONTENT: JSON.stringify({ username }) };
  const { stdout } = await user.run([...command, "opencode"], env);
  expect(JSON.parse(evaluated(stdout, "OPENCODE_CONFIG_CONTENT"))).toMatchObject({ username });
});

test.each([
  [[], { SHELL: "/usr/bin/fish" }, "set -gx ANTHROPIC_BASE_URL '"],
  [["--shell", "powershell"], {}, "$env:ANTHROPIC_BASE_URL = '"],
])("with %j and %j, the syntax is that shell's", async (args, env, start) => {
  const { user, gateway, command } = await setUp();
  const { stdout } = await user.run([...command, ...args], env);
  expect(stdout.split("\n")[0]).toBe(`${start}${gateway.url}/k/${user.key()}/anthropic'`);
});

test("Claude Code gets a private settings file, so the key stays out of its arguments", async () => {
  const { user, command } = await setUp();
  const { stderr } = await user.run([...command, "claude"]);
  const file = join(user.home, "claude-settings.json");
  expect(stderr).toContain(`claude '--settings' '${file}'`);
  expect(stderr).not.toContain(user.key());
  expect(JSON.parse(readFileSync(file, "utf8")).env.ANTHROPIC_BASE_URL).toContain(user.key());
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test("Codex gets lines to add to its configuration, which is not edited", async () => {
  const files = { ".codex/config.toml": 'model = "mine"\n' };
  const { user, gateway, command } = await setUp(files);
  const { stdout, stderr } = await user.run([...command, "codex"]);
  expect(stdout).toBe(`# openai_base_url="${gateway.url}/k/${user.key()}/openai/v1"\n`);
  expect(stderr).toContain("config.toml");
  expect(user.files()).toEqual(files);
});

test("the user's base URL must be one of the gateway's upstreams", async () => {
  const { provider, user, command } = await setUp();
  const env = { OPENAI_BASE_URL: `${provider.url}/v1` };
  const unknown = await user.run(command, env);
  expect([unknown.status, unknown.stdout]).toEqual([2, ""]);
  expect(unknown.stderr).toContain("Add it to upstreams");
  const known = await user.run(command, env, { upstreams: { mine: { url: provider.url } } });
  expect(evaluated(known.stdout, "OPENAI_BASE_URL")).toMatch(/\/mine\/v1$/);
});

test("it says so when nothing is serving", async () => {
  const { user, gateway, command } = await setUp();
  await gateway.close();
  expect((await user.run(command)).stderr).toContain(`nothing is serving at ${gateway.url}`);
});

test("a key that is not one, and a URL with a path, are refused", async () => {
  const { user, gateway, command } = await setUp();
  expect(await user.run(command, { COATCHECK_KEY: "made-up" })).toMatchObject({ status: 2, stdout: "" });
  expect((await user.run(["env", "--url", `${gateway.url}/v1`])).stderr).toContain("without a path");
});
