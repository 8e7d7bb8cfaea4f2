import { expect, test } from "vitest";
import { newFolder, runCommand, startServe } from "../support/rig.js";
import { githubToken, PLACEHOLDER, password } from "../support/values.js";
import { newUser, startEcho } from "./run-support.js";

/** Each stand-in asks with the login that `run` gave it, and prints the window that it was told. */
const AGENTS = [
  {
    name: "claude",
    api: "anthropic",
    script: `await ask(claudeUrl() + "/v1/messages", "hello", { authorization: "Bearer " + env.ANTHROPIC_AUTH_TOKEN });
      print([env.ANTHROPIC_MODEL, Number(env.CLAUDE_CODE_MAX_CONTEXT_TOKENS)]);`,
  },
  {
    name: "codex",
    api: "responses",
    script: `const [, url, key] = /base_url="(.*?)",env_key="(.*?)"/.exec(args.join(" "));
      await ask(url + "/responses", "hello", { authorization: "Bearer " + env[key] });
      print([codexSetting("model"), codexSetting("model_context_window")]);`,
  },
  {
    name: "opencode",
    api: "chat",
    script: `const { options, models } = opencodeConfig().provider.coatcheck;
      await ask(options.baseURL + "/chat/completions", "hello", { authorization: "Bearer " + options.apiKey });
      print(Object.entries(models).flatMap(([name, { limit }]) => [name, limit.context]));`,
  },
];

test.each(AGENTS)(
  "--model: $name needs no login, and is told the model and its window",
  async ({ name, api, script }) => {
    const [provider, user] = [await startEcho(), newUser()];
    user.install(name, script);
    const config = {
      upstreams: { mine: { url: provider.url, api, apiKeyEnv: "MY_KEY" } },
      models: { small: { upstream: "mine", model: "org/tiny", window: 32000 } },
    };
    const { stdout } = await user.run(
      ["run", "--model", "mine/org/tiny", "--", name],
      { MY_KEY: "made-up-key" },
      config,
    );
    expect(JSON.parse(stdout)).toEqual(["org/tiny", 32000]);
    expect(provider.seen.map(({ text }) => JSON.parse(text).model)).toEqual(["org/tiny"]);
    expect(JSON.stringify(provider.seen[0].headers)).toContain("made-up-key");
    expect(JSON.stringify(provider.seen[0].headers)).not.toContain("cck_");
  },
);

test.each([
  ["--model deepseek/deepseek-chat -- claude", {}, "the upstream deepseek has no key. Set DEEPSEEK_API_KEY."],
  ["--model nowhere/m -- claude", {}, "--model names no upstream"],
  ["--api chat -- claude", {}, "Add --upstream"],
  ["--upstream http://127.0.0.1:1 --key-env made-up-key -- claude", {}, "Set the variable named for it."],
  [
    "--model ollama/m -- gemini",
    { ".gemini/settings.json": '{"security":{"auth":{"selectedType":"oauth-personal"}}}' },
    "Google login",
  ],
])("run %s is refused before the agent starts", async (line, files, message) => {
  const user = newUser(files);
  for (const name of ["claude", "gemini"]) user.install(name, `print("started");`);
  const { status, stdout, stderr } = await user.run(["run", ...line.split(" ")]);
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toContain(message);
});

test("doctor says what a model lacks", async () => {
  const user = newUser();
  const command = ["doctor", "--url", "http://127.0.0.1:1", "--model", "deepseek/deepseek-chat"];
  expect(await user.run(command)).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^FAIL +model .*DEEPSEEK_API_KEY/m),
  });
  expect((await user.run(command, { DEEPSEEK_API_KEY: "made-up" })).stdout).toMatch(/^ok +model .*window of 128000/m);
});

async function startTeam() {
  const [provider, home] = [await startEcho(), newFolder()];
  const key = /cck_[\w-]+/.exec((await runCommand(["keys", "create", "dev"], { home })).stdout)[0];
  const config = { server: { allowedHosts: ["team.test"] }, upstreams: { anthropic: { url: provider.url } } };
  const { url } = await startServe([], { home, config });
  return { provider, home, key, url };
}

test("--url: the developer's own values are hidden first, and the team's gateway gets the rest with their key", async () => {
  const [{ provider, home, key, url }, secret, token] = [await startTeam(), password(), githubToken()];
  const user = newUser({ "project/.env": `DB_PASSWORD=${secret}\n` });
  user.install(
    "tool",
    `const keyless = env.ANTHROPIC_BASE_URL.replace(/\\/k\\/[^/]+/, "");
     print([await ask(env.ANTHROPIC_BASE_URL + "/v1/messages", args[0]), await ask(keyless + "/v1/messages", "hello"), env]);`,
  );
  const elsewhere = { models: { "*": { upstream: "mine" } }, upstreams: { mine: { url: "http://127.0.0.1:1" } } };
  const { stdout } = await user.run(
    ["run", "--url", url, "--", "tool", `${secret} ${token}`],
    { COATCHECK_KEY: key },
    elsewhere,
  );
  const [reply, stranger] = JSON.parse(stdout);
  expect(reply.text).toContain(`${secret} ${token}`);
  expect(stranger.status).toBe(401);
  expect(provider.seen.map(({ text }) => text.match(PLACEHOLDER).length)).toEqual([2]);
  expect(stdout + JSON.stringify(provider.seen[0].headers)).not.toContain(key);
  const record = async () => (await runCommand(["log", "--json"], { home })).stdout;
  await expect.poll(record, { timeout: 20_000 }).toContain('"callerName":"dev"');
  expect(await record()).not.toContain('"hidden"');
});

test("--url: a revoked key stops run before the command starts, and fails doctor", async () => {
  const [{ home, key, url }, user] = [await startTeam(), newUser()];
  user.install("tool", `print("started");`);
  const env = { COATCHECK_KEY: key };
  expect((await user.run(["doctor", "--url", url], env)).stdout).toMatch(/^ok +gateway .*takes your key/m);
  const [, id] = /"id":\s*"(\w+)"/.exec((await runCommand(["keys", "list", "--json"], { home })).stdout);
  await runCommand(["keys", "revoke", id], { home });
  expect((await user.run(["doctor", "--url", url], env)).status).toBe(1);
  const refused = await user.run(["run", "--url", url, "--", "tool"], env);
  expect(refused).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining("revoked") });
  expect((await user.run(["run", "--url", url, "--", "tool"])).stderr).toContain("COATCHECK_KEY");
});
