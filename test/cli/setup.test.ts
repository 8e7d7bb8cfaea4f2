import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { startServe } from "../support/rig.js";
import { githubToken, password } from "../support/values.js";
import { chat, freePort, newUser, startEcho } from "./run-support.js";

const CLAUDE = ".claude/settings.json";
const MINE = "http://127.0.0.1:1/mine";

/** Every client, with settings as people keep them. */
const FILES = {
  [CLAUDE]: `\uFEFF{\r\n    "model": "opus", // for now\r\n    "env": { "ANTHROPIC_BASE_URL": "${MINE}" }\r\n}`,
  ".codex/config.toml": `# mine\nmodel = "m"\n\n[model_providers.own]\nbase_url = '${MINE}/v1' # work\n`,
  ".codex/fast.config.toml": `openai_base_url = "${MINE}/v1"`,
  ".gemini/settings.json": '{"security":{"auth":{"selectedType":"oauth-personal"}}}',
  ".bashrc": "case $- in *i*) ;; *) return ;; esac\nalias l=ls",
  ".config/opencode/opencode.jsonc": '{\n  // mine\n  "provider": { "anthropic": {}, },\n}\n',
  ".qwen/settings.json": `{"modelProviders":{"openai":[{"id":"a"},{"id":"b","baseUrl":"${MINE}/v1"}]}}`,
  ".pi/agent/auth.json": '{"anthropic":{}}',
  ".aider.conf.yml": "# mine\nset-env:\n  - A=1\n",
  ".cline/data/settings/providers.json": '{"providers":{"anthropic":{"settings":{"model":"m"}}}}',
  ".continue/config.yaml":
    "name: mine\nmodels:\n  - name: a # first\n    provider: anthropic\n  - name: b\n    provider: groq\n",
  ".config/zed/settings.json": '// Zed\n{\n  "theme": "One"\n}\n',
};

async function setUp(files?: Record<string, string>) {
  const [user, port] = [newUser(files), await freePort()];
  const command = ["setup", "--no-service", "--port", port];
  return {
    user,
    port,
    command,
    setup: (args: string[] = [], env = {}) => user.run([...command, "--yes", ...args], { SHELL: "/bin/bash", ...env }),
    undo: (...args: string[]) => user.run(["setup", "--undo", "--yes", ...args]),
    serve: () => startServe(["--port", port], { home: user.home }),
    base: () => `http://127.0.0.1:${port}/k/${user.key()}`,
    config: () => parseYaml(readFileSync(join(user.home, "config.yaml"), "utf8")),
  };
}

test("every client is routed, a second run changes nothing, and --undo gives each byte back", async () => {
  const { user, setup, undo, base, config } = await setUp(FILES);
  const paths = () => readdirSync(user.folder, { recursive: true }).sort();
  const before = paths();
  const first = await setup();
  expect([first.status, first.stderr]).toEqual([0, ""]);
  expect(first.stdout).not.toContain(user.key());
  expect(first.stdout).toContain("coatcheck serve --port");

  const [files, mine] = [user.files(), `${base()}/at-127-0-0-1`];
  expect(config().upstreams).toEqual({
    "at-127-0-0-1": { url: MINE },
    "at-opencode-ai": { url: "https://opencode.ai/zen/v1" },
    "at-api-groq-com": { url: "https://api.groq.com/openai/v1" },
  });
  expect(files[CLAUDE]).toContain(`"opus", // for now\r\n    "env": { "ANTHROPIC_BASE_URL": "${mine}", `);
  expect(files[".codex/config.toml"]).toBe(
    `openai_base_url = "${base()}/openai/v1"\n# mine\nmodel = "m"\n\n[model_providers.own]\nbase_url = "${mine}/v1" # work\n`,
  );
  expect(files[".codex/fast.config.toml"]).toBe(`openai_base_url = "${mine}/v1"`);
  expect(files[".config/opencode/opencode.jsonc"]).toContain(`"baseURL": "${base()}/anthropic/v1"`);
  expect(JSON.parse(files[".qwen/settings.json"]).modelProviders.openai).toEqual([
    { id: "a", baseUrl: `${base()}/openai/v1` },
    { id: "b", baseUrl: `${mine}/v1` },
  ]);
  expect(JSON.parse(files[".pi/agent/models.json"])).toEqual({
    providers: { anthropic: { baseUrl: `${base()}/anthropic` } },
  });
  expect(parseYaml(files[".aider.conf.yml"])).toEqual({
    "openai-api-base": `${base()}/openai/v1`,
    "set-env": ["A=1", `ANTHROPIC_API_BASE=${base()}/anthropic`, `GEMINI_API_BASE=${base()}/gemini/v1beta`],
  });
  expect(files[".cline/data/settings/providers.json"]).toContain(`"baseUrl": "${base()}/anthropic/v1"`);
  expect(files[".continue/config.yaml"]).toContain(`provider: anthropic\n    apiBase: ${base()}/anthropic/v1\n`);
  expect(files[".config/zed/settings.json"]).toContain(`"api_url": "${base()}/gemini"`);
  for (const [name, text] of Object.entries(files))
    if (text.includes(user.key())) expect([name, statSync(join(user.folder, name)).mode & 0o077]).toEqual([name, 0]);

  expect((await setup()).stdout).toContain("Nothing to change.");
  expect(user.files()).toEqual(files);

  expect((await undo()).status).toBe(0);
  expect(user.files()).toEqual(FILES);
  expect(paths()).toEqual(before);
  expect(statSync(join(user.folder, CLAUDE)).mode).toBe(statSync(join(user.folder, ".pi/agent/auth.json")).mode);
  expect(readdirSync(user.home)).toEqual(["local.key"]);
});

test("in files that have changed since, --undo takes out only what setup put in", async () => {
  const { user, setup, undo } = await setUp(FILES);
  await setup();
  const change = (name: string, text: string) =>
    name.endsWith("continue/config.yaml")
      ? text.replace("models:\n", "models:\n  - name: new\n")
      : `${text.trimEnd()}\n${/\.jsonc?$/.test(name) ? "//" : "#"} later\n`;
  for (const name of Object.keys(FILES)) user.write(name, change(name, user.files()[name]));
  expect((await undo()).status).toBe(0);
  const files = user.files();
  const loosely = (text: string) => text.replace(/\s+/g, "").replaceAll("'", '"');
  for (const [name, text] of Object.entries(FILES)) expect(loosely(files[name])).toBe(loosely(change(name, text)));
  expect(Object.keys(files).sort()).toEqual(Object.keys(FILES).sort());
});

test("a base URL that the user has set since is theirs, and a later setup makes it the upstream", async () => {
  const { user, setup, undo, config } = await setUp({ ".codex/config.toml": "" });
  await setup();
  const later = `openai_base_url = "${MINE}/v1"\n`;
  user.write(".codex/config.toml", later);
  await setup();
  expect(config().upstreams).toEqual({ "at-127-0-0-1": { url: `${MINE}/v1` } });
  await undo();
  expect(user.files()).toEqual({ ".codex/config.toml": later });
});

test("a request goes to the user's own base URL with the project's secrets hidden, and status tells of it", async () => {
  const [provider, secret] = [await startEcho(), password()];
  const { user, setup, serve } = await setUp({
    [CLAUDE]: JSON.stringify({ env: { ANTHROPIC_BASE_URL: `${provider.url}/team` } }),
    "project/apps/api/.env": `DB_PASSWORD=${secret}\n`,
    ".cursor/argv.json": "{}",
  });
  expect(await user.run(["status", "--json"]).then(({ stdout }) => JSON.parse(stdout).agents[0].state)).toBe(
    "not-routed",
  );
  await setup(["--project", "."]);
  expect(await user.run(["status"])).toMatchObject({ status: 1, stdout: expect.stringContaining("DOWN") });

  await serve();
  const reply = await chat(`${JSON.parse(user.files()[CLAUDE]).env.ANTHROPIC_BASE_URL}/v1/messages`, `try ${secret}`);
  expect(await reply.text()).toContain(secret);
  expect(provider.seen.map(({ url, text }) => [url, text.includes(secret)])).toEqual([["/team/v1/messages", false]]);
  await expect
    .poll(async () => (await user.run(["status"])).stdout, { timeout: 20_000 })
    .toMatch(/routed +last request/);
  const { status, stdout } = await user.run(["status"]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/^Cursor +cannot be routed$/m);
  expect(stdout).toContain("Claude's desktop app");
  expect((await user.run(["status", "cursor"])).status).toBe(1);

  expect((await user.run(["status"], { HTTPS_PROXY: "http://127.0.0.1:1" })).stdout).toContain("NO_PROXY");
  user.write("project/.claude/settings.json", JSON.stringify({ env: { ANTHROPIC_BASE_URL: MINE } }));
  expect(await user.run(["status"])).toMatchObject({ status: 1, stdout: expect.stringContaining("partly routed") });
});

test("after setup, run takes the service's place, also while that is down", async () => {
  const provider = await startEcho();
  const { user, setup } = await setUp({
    [CLAUDE]: JSON.stringify({ env: { ANTHROPIC_BASE_URL: `${provider.url}/team` } }),
  });
  user.install("claude", `print((await ask(claudeUrl() + "/v1/messages", "hello")).status);`);
  await setup();
  expect((await user.run(["run", "--", "claude"])).stdout).toBe("200");
  expect(provider.seen[0].url).toBe("/team/v1/messages");
});

test("after setup, run still follows the base URL in a project of Gemini CLI's", async () => {
  const provider = await startEcho();
  const { user, setup, base } = await setUp({ "project/.env": `GOOGLE_GEMINI_BASE_URL=${provider.url}/own\n` });
  user.install("gemini", `await ask(env.GOOGLE_GEMINI_BASE_URL + "/v1beta/models/m:countTokens", "hello");`);
  await setup();
  await user.run(
    ["run", "--", "gemini", "--skip-trust"],
    { GOOGLE_GEMINI_BASE_URL: `${base()}/gemini` },
    {
      upstreams: { gemini: { url: `${provider.url}/usual` } },
    },
  );
  expect(provider.seen.map(({ url }) => url)).toEqual(["/own/v1beta/models/m:countTokens"]);
});

test("after setup, a base URL in the terminal is reported by status and followed by run", async () => {
  const [provider, { user, setup }] = [await startEcho(), await setUp()];
  user.install("claude", `await ask(claudeUrl() + "/v1/messages", "hello");`);
  await setup();
  const env = { ANTHROPIC_BASE_URL: `${provider.url}/own` };
  expect((await user.run(["status"], env)).stdout).toContain("This terminal sets ANTHROPIC_BASE_URL");
  await user.run(["run", "--", "claude"], env, { upstreams: { anthropic: { url: `${provider.url}/usual` } } });
  expect(provider.seen.map(({ url }) => url)).toEqual(["/own/v1/messages"]);
});

test("aider's base URL in ~/.env becomes the upstream", async () => {
  const { user, setup, base } = await setUp({ ".env": `OPENAI_API_BASE=${MINE}/v1\n` });
  await setup(["aider"]);
  expect(parseYaml(user.files()[".aider.conf.yml"])["openai-api-base"]).toBe(`${base()}/at-127-0-0-1/v1`);
});

test("a login shell gets Gemini CLI's variables, with no key in a profile, and a sign-in method is chosen", async () => {
  const { user, setup, base, config } = await setUp({ ".bashrc": FILES[".bashrc"] });
  await setup(["gemini"], { GEMINI_API_KEY: "made-up", GOOGLE_GEMINI_BASE_URL: MINE });
  // A later setup from a shell without the user's own URL keeps it.
  expect((await setup(["gemini"])).stdout).toContain("Nothing to change.");
  const script = '. "$HOME/.profile"; printf %s "$GOOGLE_GEMINI_BASE_URL"';
  expect(execFileSync("/bin/sh", ["-c", script], { env: { HOME: user.folder } }).toString()).toBe(
    `${base()}/at-127-0-0-1`,
  );
  expect(config().upstreams["at-127-0-0-1"].url).toBe(MINE);
  expect(JSON.stringify(user.files())).not.toContain(user.key());
  expect(JSON.parse(user.files()[".gemini/settings.json"]).security.auth.selectedType).toBe("gemini-api-key");
});

test("a link into a dotfiles repository stays a link, and is warned of; the receipt copies no API key", async () => {
  const token = githubToken();
  const { user, setup } = await setUp({
    "dots/.git/HEAD": "",
    "dots/claude.json": `{"env":{"TOKEN":"${token}"}}`,
    ".claude/x": "",
  });
  symlinkSync(join(user.folder, "dots/claude.json"), join(user.folder, CLAUDE));
  const { stdout } = await setup();
  expect(stdout).toMatch(/WARNING: it will hold a key, and lies in the git repository .*dots\./);
  expect(lstatSync(join(user.folder, CLAUDE)).isSymbolicLink()).toBe(true);
  expect(stdout + readFileSync(join(user.home, "setup.json"), "utf8")).not.toContain(token);
});

test.each([
  ["n\n", 1, false],
  ["", 2, false],
  ["y\n", 0, true],
])("it shows the changes and asks: the answer %j gives status %i", async (answer, expected, isChanged) => {
  const { user, command } = await setUp({ [CLAUDE]: "{}" });
  const { status, stdout } = await user.answer(command, answer);
  expect(stdout).toMatch(/\+ env\.ANTHROPIC_BASE_URL: .*Make these changes\?/s);
  expect([status, user.files()[CLAUDE] !== "{}", existsSync(join(user.home, "config.yaml"))]).toEqual([
    expected,
    isChanged,
    isChanged,
  ]);
});

test.each([
  ["broken JSON", '{\n"env": {', "not valid JSON at line 2"],
  ["UTF-16", Buffer.from("\uFEFF{}", "utf16le"), "Save it as UTF-8"],
  [
    "a cloud with no base URL",
    '{"env":{"CLAUDE_CODE_USE_MANTLE":"1"}}',
    "ANTHROPIC_BEDROCK_MANTLE_BASE_URL is not set",
  ],
])("with %s, that agent is left as it is, and the others are set up", async (_what, text, message) => {
  const { user, setup } = await setUp({ ".codex/config.toml": "" });
  user.write(CLAUDE, text);
  const { status, stdout } = await setup();
  expect([status, stdout.includes(message)]).toEqual([1, true]);
  expect(readFileSync(join(user.folder, CLAUDE))).toEqual(Buffer.from(text));
  expect(user.files()[".codex/config.toml"]).toContain("openai_base_url");
});

test("an editor extension counts as the agent, and its own base URL is never lost", async () => {
  const variables = [{ name: "ANTHROPIC_BASE_URL", value: MINE }];
  const files = {
    ".vscode/extensions/anthropic.claude-code-2.1.0/package.json": "{}",
    ".vscode/extensions/openai.chatgpt-1.0.0/package.json": "{}",
    ".config/Code/User/settings.json": JSON.stringify({ "claudeCode.environmentVariables": variables }),
  };
  const alone = await setUp(files);
  await alone.setup();
  expect(alone.user.files()[CLAUDE]).toContain(`${alone.base()}/at-127-0-0-1"`);
  expect(alone.user.files()[".codex/config.toml"]).toContain(alone.base());

  const shared = await setUp(files);
  shared.user.install("claude");
  expect((await shared.setup(["claude"])).stdout).toContain("Move that variable and its token");
  expect(shared.user.files()).toEqual(files);
});

test("a new port moves every agent, and --undo can take one agent or all", async () => {
  const files = { [CLAUDE]: FILES[CLAUDE], ".codex/config.toml": FILES[".codex/config.toml"] };
  const { user, setup, undo, config } = await setUp(files);
  await setup();
  const port = await freePort();
  await setup(["claude", "--port", port]);
  for (const text of Object.values(user.files())) expect(text).toContain(`:${port}/k/${user.key()}/at-127-0-0-1`);
  await undo("codex");
  expect(user.files()[".codex/config.toml"]).toBe(files[".codex/config.toml"]);
  expect(Object.keys(config().upstreams)).toEqual(["at-127-0-0-1"]);
  await undo();
  expect(user.files()).toEqual(files);
});

test("a port that another home's gateway has is refused, and so are an unknown agent and Cursor", async () => {
  const { user, port, setup } = await setUp({ [CLAUDE]: "{}" });
  expect((await setup(["claud"])).stderr).toContain("Choose from claude, codex");
  expect((await setup(["cursor"])).stderr).toContain("Cursor cannot be covered");
  await startServe(["--port", port]);
  expect(await setup()).toMatchObject({ status: 2, stderr: expect.stringContaining("something else is serving") });
  expect(user.files()).toEqual({ [CLAUDE]: "{}" });
});

test("a file that holds the key is made private again", async () => {
  const { user, setup } = await setUp({ [CLAUDE]: "{}" });
  await setup();
  chmodSync(join(user.folder, CLAUDE), 0o644);
  expect((await setup()).stdout).toContain("Only you will be able to read it.");
  expect(statSync(join(user.folder, CLAUDE)).mode & 0o777).toBe(0o600);
});
