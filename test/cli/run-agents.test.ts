import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { recognise } from "../../src/cli/agents/index.js";
import { githubToken } from "../support/values.js";
import { newUser, startEcho } from "./run-support.js";

/** Each way in which a user has set a base URL, and how the stand-in then finds its own. */
const CASES = [
  {
    name: "claude",
    where: "settings.json",
    files: (url) => ({ ".claude/settings.json": JSON.stringify({ env: { ANTHROPIC_BASE_URL: url } }) }),
    target: `claudeUrl() + "/v1/messages"`,
    path: "/v1/messages",
  },
  {
    name: "codex",
    where: "openai_base_url",
    files: (url) => ({ ".codex/config.toml": `openai_base_url = "${url}/v1" # mine\n` }),
    target: `codexSetting("openai_base_url") + "/chat/completions"`,
    headers: `{ "openai-project": env.OPENAI_PROJECT }`,
    path: "/v1/chat/completions",
  },
  {
    name: "codex",
    where: "its own provider",
    files: (url) => ({ ".codex/config.toml": `model_provider = "own"\n[model_providers.own]\nbase_url = '${url}/v1'` }),
    target: `codexSetting("model_providers.own.base_url") + "/chat/completions"`,
    headers: `{ "x-coatcheck-key": env[codexSetting("model_providers.own.env_http_headers.x-coatcheck-key")] }`,
    path: "/v1/chat/completions",
  },
  {
    name: "gemini",
    where: "its .env file",
    files: (url) => ({ ".gemini/.env": `GOOGLE_GEMINI_BASE_URL=${url}\n` }),
    env: () => ({ GEMINI_CLI_TRUST_WORKSPACE: "true" }),
    target: `env.GOOGLE_GEMINI_BASE_URL + "/v1beta/models/m:countTokens"`,
    path: "/v1beta/models/m:countTokens",
  },
  {
    name: "opencode",
    where: "opencode.jsonc",
    files: (url) => ({ "project/opencode.jsonc": `{"provider":{"own":{"options":{"baseURL":"${url}/v1",}}}} // mine` }),
    target: `opencodeConfig().provider.own.options.baseURL + "/chat/completions"`,
    path: "/v1/chat/completions",
  },
  {
    name: "tool",
    where: "the environment",
    files: () => ({}),
    env: (url) => ({ OPENAI_API_BASE: `${url}/v1/` }),
    target: `env.OPENAI_BASE_URL + "/chat/completions"`,
    path: "/v1/chat/completions",
  },
];

test.each(CASES)("$name: a base URL in $where becomes the upstream, and no file is edited", async (it) => {
  const [provider, token] = [await startEcho(), githubToken()];
  const own = `${provider.url}/team`;
  const user = newUser(it.files(own));
  user.install(it.name, `print({ args, ...(await ask(${it.target}, "${token}", ${it.headers ?? "{}"})) });`);
  const { stdout } = await user.run(["run", "--", it.name], it.env?.(own));

  const { args, status } = JSON.parse(stdout);
  expect(status).toBe(200);
  expect(provider.seen.map(({ url }) => url)).toEqual([`/team${it.path}`]);
  expect(provider.seen[0].text).not.toContain(token);
  expect(JSON.stringify([args, provider.seen[0].headers])).not.toMatch(/cck_|coatcheck-run-[\w-]{32}/);
  expect(user.files()).toEqual(it.files(own));
  expect(readdirSync(user.temporary)).toEqual([]);
  expect(JSON.parse((await user.run(["log", "--json"])).stdout).callerName).toBe("local");
});

test("claude: the user's own --settings are kept, in a file that only the user can read", async () => {
  const [provider, user] = [await startEcho(), newUser()];
  user.install("claude", `print([args.slice(2), fs.statSync(args[1]).mode & 0o777, require(args[1])]);`);
  const command = ["claude", "--settings", '{"model":"mine","env":{"A":"1"}}', "-p", "hello"];
  const { stdout } = await user.run(["run", "--upstream", provider.url, "--", ...command]);
  expect(JSON.parse(stdout)).toMatchObject([
    ["-p", "hello"],
    0o600,
    { model: "mine", env: { A: "1", ENABLE_TOOL_SEARCH: "true" } },
  ]);
});

test("codex: the provider gets the user's own project in place of the ticket", async () => {
  const [provider, user] = [await startEcho(), newUser()];
  user.install("codex", `await ask(${CASES[1].target}, "hello", ${CASES[1].headers});`);
  await user.run(["run", "--upstream", provider.url, "--", "codex"], { OPENAI_PROJECT: "mine" });
  expect(provider.seen[0].headers["openai-project"]).toBe("mine");
});

test.each([
  ["{}", true],
  ['{"security":{"auth":{"selectedType":"oauth-personal"}}}', false],
])("gemini: with the settings %s, the note about a sign-in method is %s", async (settings, isShown) => {
  const [provider, user] = [await startEcho(), newUser({ ".gemini/settings.json": settings })];
  user.install("gemini");
  const { stderr } = await user.run(["run", "--upstream", provider.url, "--", "gemini"], { GEMINI_API_KEY: "made-up" });
  expect(stderr.includes("needs a sign-in method")).toBe(isShown);
});

test("opencode: a provider that cannot be routed is turned off, with a note", async () => {
  const [provider, user] = [await startEcho(), newUser({ "project/opencode.json": '{"provider":{"odd":{}}}' })];
  user.install("opencode", "print(opencodeConfig().enabled_providers);");
  const command = ["run", "--upstream", provider.url, "--", "opencode"];
  const { stdout, stderr } = await user.run(command, { ANTHROPIC_API_KEY: "made-up" });
  expect(JSON.parse(stdout)).toEqual(["anthropic", "opencode"]);
  expect(stderr).toMatch(/turned off in opencode.*: odd\./);
});

test.each([
  ["claude --cloud", {}, "runs outside this command"],
  ["claude", { ".claude/settings.json": "{ broken" }, "settings.json is not valid JSON"],
  ["claude", { "project/.claude/settings.json": '{"env":{"ANTHROPIC_BASE_URL":"http://127.0.0.1:1"}}' }, "not trust"],
  ["codex", { ".codex/config.toml": 'model_provider = "gone"' }, "provider gone has no base_url"],
  ["codex --oss", {}, "--local-provider"],
  ["gemini", { ".gemini/settings.json": '{"tools":{"sandbox":"docker"}}' }, "GEMINI_SANDBOX=false"],
  ["opencode attach", {}, "already running"],
  ["opencode -m odd/model", {}, "provider.odd.options.baseURL is not set"],
])("%s with %j is refused, not started unprotected", async (line, files, message) => {
  const user = newUser(files);
  user.install(line.split(" ")[0], `print("started");`);
  const { status, stdout, stderr } = await user.run(["run", "--", ...line.split(" ")]);
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toContain(message);
});

test.each([
  ["/opt/bin/claude -p x", "claude", ["-p", "x"]],
  ["npx -y @openai/codex@latest exec", "codex", ["exec"]],
  ["pnpm dlx opencode-ai run", "opencode", ["run"]],
  ["C:\\npm\\gemini.cmd", "gemini", []],
  ["python claude", undefined, ["claude"]],
])("%s is read as %s", (line, name, args) => {
  const found = recognise(line.split(" "));
  expect([found.agent?.name, found.args]).toEqual([name, args]);
});
