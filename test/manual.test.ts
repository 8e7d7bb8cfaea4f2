// The manual's links, keys and examples.
import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test, vi } from "vitest";
import { parse } from "yaml";
import { jsonSchema } from "../src/config/json-schema.js";
import { parseConfig } from "../src/config/load.js";
import { chat, freePort, newUser, startEcho } from "./cli/run-support.js";
import { anthropic, call, user } from "./support/apis/index.js";
import { newFolder, runCommand, sendJson, startCommand, startProvider, startServe } from "./support/rig.js";
import { placeholdersIn, startScene } from "./support/transcript.js";
import { githubToken } from "./support/values.js";

const PAGES = ["README.md", ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []))];
const read = (page: string) => readFileSync(page, "utf8");
const blocks = (page: string, language: string) =>
  [...read(page).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms"))].map(([, code]) => code);

const anchorsOf = (page: string) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every link leads somewhere, and the README leads to every page", () => {
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!\w+:)([\w./-]*)(?:#([\w-]+))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page} ${link}`;
    }),
  );
  expect(broken).toEqual([]);
  expect(PAGES.slice(1).filter((page) => !read("README.md").includes(`(${page}`))).toEqual([]);
});

test("every example of a configuration is valid", () => {
  const sections = Object.keys(jsonSchema().properties);
  const examples = PAGES.flatMap((page) => blocks(page, "yaml").map((code) => parse(code))).filter((example) =>
    Object.keys(example).some((key) => sections.includes(key)),
  );
  expect(examples.length).toBeGreaterThan(8);
  for (const example of examples) expect(() => parseConfig(example), JSON.stringify(example)).not.toThrow();
});

test("the reference lists every key, and the schema describes each", () => {
  const reference = read("docs/configuration.md");
  const keys = Object.entries(jsonSchema().properties).flatMap(([section, { properties = {} }]) =>
    Object.entries(properties).map(([key, { description }]) => ({ name: `${section}.${key}`, key, description })),
  );
  expect(keys.filter(({ name, key }) => ![name, key].some((it) => reference.includes(`\`${it}\``)))).toEqual([]);
  expect(keys.filter(({ description }) => !description).map(({ name }) => name)).toEqual([]);
});

test("the help of every command has an example", async () => {
  const without = [];
  async function visit(path) {
    const { stdout } = await runCommand([...path, "--help"]);
    const inner = [...(stdout.split("\nCommands:\n")[1]?.split("\n\n")[0] ?? "").matchAll(/^ {2}(?!help)([\w-]+)/gm)];
    if (inner.length === 0 && !/^Examples?:/m.test(stdout)) without.push(path.join(" "));
    for (const [, name] of inner) await visit([...path, name]);
  }
  await visit([]);
  expect(without).toEqual([]);
});

test("the configuration's example hides a ticket, and names a model", async () => {
  const scene = await startScene(parse(blocks("docs/configuration.md", "yaml")[0]));
  const messages = [{ role: "user", content: "ACME-20240611 is from support@acme.io" }];
  const { seen } = await scene.send("/v1/messages", { model: "fast", messages });
  expect(JSON.parse(seen.text).model).toBe("claude-haiku-4-5");
  expect(placeholdersIn(seen.text)).toHaveLength(2);
});

test("the library's example runs", async () => {
  const provider = await startProvider((seen, response) => {
    const message = { role: "assistant", content: `Hello, ${placeholdersIn(seen.text)}` };
    sendJson(response, { object: "chat.completion", choices: [{ index: 0, message, finish_reason: "stop" }] });
  });
  const env = { COATCHECK_HOME: newFolder(), OPENAI_BASE_URL: provider.url, OPENAI_API_KEY: "made-up" };
  const code = blocks("docs/library.md", "js")[0];
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", code], { env });
  expect(stdout).toBe("Hello, support@acme.io\n");
  expect(provider.seen[0].text).not.toContain("support@");
});

/** The arguments of each `coatcheck` line in one of a page's shell examples. */
const commandsIn = (page: string, block = 0) =>
  [...blocks(page, "sh")[block].matchAll(/^coatcheck (.*?)(?: +#.*)?$/gm)].map(([, line]) => line.split(" "));

/** A user whose `claude` asks a provider to repeat the token in the project's .env file. */
async function userWithClaude() {
  const [token, provider] = [githubToken(), await startEcho()];
  const person = newUser({ "project/.env": `GITHUB_TOKEN=${token}`, "code/shop/.env": "" });
  person.install("claude", `print(await ask(claudeUrl() + "/v1/messages", "${token}"))`);
  const run = (args) => person.run(args, { ANTHROPIC_BASE_URL: provider.url });
  return { token, provider, person, run };
}

test("the README's demo runs", async () => {
  const [demo] = commandsIn("README.md");
  expect(await runCommand(demo)).toMatchObject({ status: 0, stdout: expect.stringMatching(/GITHUB_TOKEN=CCK/) });
});

test("the example of run prints the summary that its page shows, and the record's examples tell of it", async () => {
  const { token, provider, run } = await userWithClaude();
  const [command] = commandsIn("docs/agents.md");
  expect(commandsIn("README.md", 1)[0]).toEqual(command);
  const { stdout, stderr } = await run(command);
  expect([stdout.includes(token), provider.seen[0].text.includes(token)]).toEqual([true, false]);
  expect(stderr).toBe(blocks("docs/agents.md", "text")[0]);

  const [placeholder] = placeholdersIn(provider.seen[0].text);
  const printed = [];
  for (const line of commandsIn("docs/record.md")) printed.push(await run(line));
  expect(printed.map(({ status, stdout }) => [status, stdout.includes(placeholder)])).toEqual([
    [0, false],
    [0, true],
    [0, true],
  ]);
});

test("after the example of setup, status shows the agent's last request", async () => {
  const { token, provider, person, run } = await userWithClaude();
  const [[setup, status], port] = [commandsIn("docs/setup.md"), await freePort()];
  expect((await run([...setup, "--yes", "--port", port])).status).toBe(0);
  await startServe(["--port", port], { home: person.home, env: { HOME: person.folder } });
  await chat(`${JSON.parse(person.files()[".claude/settings.json"]).env.ANTHROPIC_BASE_URL}/v1/messages`, token);
  expect(placeholdersIn(provider.seen[0].text)).toHaveLength(1);
  const general = (text) => text.replace(/:\d+:|\d+ \w+ ago/g, "");
  await vi.waitFor(
    async () => expect(general((await run(status)).stdout)).toContain(general(blocks("docs/setup.md", "text")[0])),
    10_000,
  );
});

test("the dashboard's example prints a link to the page", async () => {
  // With nothing on the PATH, no browser is started.
  const command = startCommand(commandsIn("docs/dashboard.md")[0], { env: { PATH: newFolder() } });
  await vi.waitFor(() => expect(command.stdout).toContain("\n"), 20_000);
  expect(await (await fetch(command.stdout.trim())).text()).toContain("<title>coatcheck");
});

test("the example of storage brings a store's keys back", async () => {
  const [backup, restore] = commandsIn("docs/storage.md");
  const [cwd, env] = [newFolder(), { COATCHECK_MASTER_KEY: Buffer.alloc(32, 1).toString("base64") }];
  const [lost, next] = [newFolder(), newFolder()].map((home) => (args) => runCommand(args, { home, cwd, env }));
  await lost(["keys", "create", "ada"]);
  await lost(backup);
  await next(restore);
  expect((await next(["keys", "list"])).stdout).toContain("ada");
});

test("the wall does with each command what its page and the threat model say", async () => {
  const [first, second] = blocks("docs/threat-model.md", "sh")[0].trim().split("\n");
  const rows = [...read("docs/wall.md").matchAll(/^\| `(.*)` +\| (runs|is stopped) +\|$/gm)].map((row) => row.slice(1));
  expect(rows).toHaveLength(5);
  const scene = await startScene();
  const ticket = await scene.ticketFor(githubToken());
  for (const [written, fate] of [...rows, [first, "is stopped"], [second, "runs"]]) {
    const command = written.replace(/CCK(?:…|\w+)/, ticket);
    const talk = scene.converse(anthropic, { tools: ["Bash"] });
    const { clientSaw } = await talk.turn(user(written.replace(/CCK/, "")), [call("Bash", { command })]);
    expect(JSON.stringify(clientSaw).includes("coatcheck_stopped") ? "is stopped" : "runs", written).toBe(fate);
  }
});
