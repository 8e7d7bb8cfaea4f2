import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BIN } from "../support/rig.js";
import { githubToken, PLACEHOLDER, password, randomWord } from "../support/values.js";
import { newUser, startEcho } from "./run-support.js";

const ASK = `print(await ask(env.ANTHROPIC_BASE_URL + "/v1/messages", args[0], { "x-api-key": "made-up" }));`;

async function setUp(script: string, files?: Record<string, string>) {
  const [provider, user] = [await startEcho(), newUser(files)];
  user.install("tool", script);
  return { provider, user, command: ["run", "--upstream", provider.url, "--", "tool"] };
}

test("a secret is hidden, restored and counted, and the command's API key goes up as it came", async () => {
  const { provider, user, command } = await setUp(ASK);
  const token = githubToken();
  const { status, stdout, stderr } = await user.run([...command, `use ${token}`]);
  expect(status).toBe(0);
  expect(JSON.parse(stdout).text).toContain(`use ${token}`);
  expect(provider.seen).toMatchObject([{ url: "/v1/messages", headers: { "x-api-key": "made-up" } }]);
  expect(provider.seen[0].text).not.toContain(token);
  expect(stderr).toMatch(/^coatcheck: 1 request; hid 1 value \(.+\); restored 1 value \(.+\)\.\n$/);
  expect(stderr).not.toContain(token);
});

test("a value has the same placeholder in the next run, with a configuration or without", async () => {
  const { provider, user, command } = await setUp(ASK);
  const token = githubToken();
  await user.run([...command, token]);
  await user.run([...command, token], {}, { secrets: { mode: "hide" } });
  const [first, second] = provider.seen.map(({ text }) => text.match(PLACEHOLDER));
  expect(first).toHaveLength(1);
  expect(second).toEqual(first);
});

test("secrets in .env files and the environment are known in the first request, and templates are not", async () => {
  const [inFile, inLocal, inEnvironment, inExample] = [password(), password(), password(), password()];
  const { provider, user, command } = await setUp(ASK, {
    "project/.env": `DB_PASSWORD=${inFile}\n`,
    "project/.env.local": `export APP_SECRET="${inLocal}"\r\n`,
    "project/.env.example": `DB_PASSWORD=${inExample}\n`,
  });
  const text = [inFile, inLocal, inEnvironment, inExample].join(" and ");
  const { stdout } = await user.run([...command, text], { DEPLOY_TOKEN: inEnvironment });
  expect(provider.seen[0].text.replace(PLACEHOLDER, "X")).toContain(`X and X and X and ${inExample}`);
  expect(stdout).toContain(text);
});

test("the command gets its arguments and standard input, and nothing is printed until it ends", async () => {
  const { user, command } = await setUp(`
    await ask(env.ANTHROPIC_BASE_URL + "/v1/messages", args[0]);
    await fetch(env.ANTHROPIC_BASE_URL + "/v1/messages", { method: "POST", body: "{", headers: { "content-type": "application/json" } });
    print([args.slice(1), fs.readFileSync(0, "utf8")]);
    fs.writeSync(2, "last words\\n");`);
  const args = ["--help", "two words", "", "$HOME"];
  const running = user.start([...command, githubToken(), ...args]);
  running.child.stdin.end("typed");
  await running.closed;
  expect(running.stdout).toBe(JSON.stringify([args, "typed"]));
  expect(running.stderr).toMatch(/^last words\ncoatcheck: 2 requests; hid 1 value.*\ncoatcheck: warning: .*JSON/);
});

test("the exit status is the command's, and a run without a request is called out", async () => {
  const { user, command } = await setUp("process.exit(7);");
  const { status, stdout, stderr } = await user.run(command);
  expect([status, stdout]).toEqual([7, ""]);
  expect(stderr).toContain("NO REQUEST CAME THROUGH THE GATEWAY");
});

test("a list of models does not count as a prompt", async () => {
  const { provider, user, command } = await setUp(`await fetch(env.OPENAI_BASE_URL + "/models");`);
  provider.answer = (_seen, response) => response.end();
  expect((await user.run(command)).stderr).toContain("NO PROMPT CAME THROUGH THE GATEWAY");
});

test.each(["SIGINT", "SIGTERM", "SIGHUP"] as const)("%s reaches the command, which can still ask", async (signal) => {
  const { provider, user, command } = await setUp(`
    process.on("${signal}", () => ask(env.ANTHROPIC_BASE_URL + "/v1/messages", "bye").then(() => process.exit(5)));
    process.stdin.resume();
    print("ready");`);
  const running = user.start(command);
  await once(running.child.stdout, "data");
  expect(await running.kill(signal)).toBe(5);
  expect(provider.seen).toHaveLength(1);
});

test("a command that a signal ends is reported as a shell would", async () => {
  const { user, command } = await setUp(`process.kill(process.pid, "SIGKILL");`);
  expect((await user.run(command)).status).toBe(128 + constants.signals.SIGKILL);
});

test("a command that is not installed gives 127", async () => {
  const { user, command } = await setUp("");
  const { status, stderr } = await user.run([...command.slice(0, -1), "missing"]);
  expect(status).toBe(127);
  expect(stderr).toMatch(/^coatcheck: cannot start missing \(ENOENT\).*\n$/);
});

test("the command gets no key that outlives the run, and no proxy stands before the gateway", async () => {
  const { user, command } = await setUp("print(env);");
  const masterKey = Buffer.from(randomWord(32)).toString("base64");
  const env = { COATCHECK_MASTER_KEY: masterKey, HTTP_PROXY: "http://127.0.0.1:1", NO_PROXY: "wiki.test" };
  const { stdout } = await user.run(command, env);
  expect(JSON.parse(stdout)).toMatchObject({ NO_PROXY: "wiki.test,127.0.0.1", no_proxy: "wiki.test,127.0.0.1" });
  expect(stdout).not.toContain(masterKey);
  expect(stdout).not.toContain(user.key());
});

test("the key in the command's base URL is hidden if the command sends it as text", async () => {
  const { provider, user, command } = await setUp(
    `await ask(env.ANTHROPIC_BASE_URL + "/v1/messages", "see " + env.ANTHROPIC_BASE_URL.split("/")[4]);`,
  );
  await user.run(command);
  expect(provider.seen[0].text.replace(PLACEHOLDER, "X")).toContain('"see X"');
});

test("a run inside a run passes both gateways", async () => {
  const { provider, user, command } = await setUp(ASK);
  const token = githubToken();
  const inner = [process.execPath, BIN, "run", "--", "tool", token];
  const { stdout, stderr } = await user.run([...command.slice(0, -1), ...inner]);
  expect(JSON.parse(stdout).text).toContain(token);
  expect(provider.seen[0].text).not.toContain(token);
  expect(stderr.match(/coatcheck: 1 request;/g)).toHaveLength(2);
});

test.each([
  ["a damaged store", "store.db", "not a database ".repeat(100), /store is damaged/],
  ["a damaged key", "local.key", "short", /local\.key/],
  ["an unknown setting", "config.yaml", "secrets:\n  mood: hide\n", /config\.yaml:2: unknown key secrets\.mood/],
  ["a missing plugin", "config.yaml", "plugins: [./gone.mjs]\n", /gone/],
  ["an unknown kind of store", "config.yaml", "store: { url: postgres://127.0.0.1 }\n", /store\.url/],
])("with %s, the command is never started", async (_what, file, text, message) => {
  const { user, command } = await setUp(`print("started");`);
  writeFileSync(join(user.home, file), text, { mode: 0o600 });
  const { status, stdout, stderr } = await user.run(command);
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toMatch(message);
  expect(stderr).not.toContain("was ended");
});

test("if the gateway fails after the command has started, the command is ended and nothing goes up", async () => {
  const { provider, user, command } = await setUp(`${ASK} process.stdin.resume();`);
  // The gateway is the only HTTP server in that process.
  const fault = join(user.temporary, "fault.cjs");
  writeFileSync(fault, `require("node:http").createServer = () => { throw new Error("no server"); };`);
  const { status, stdout, stderr } = await user.run([...command, githubToken()], { NODE_OPTIONS: `-r ${fault}` });
  expect([status, stdout, provider.seen]).toEqual([2, "", []]);
  expect(stderr).toContain("the gateway could not start, so tool was ended");
});

test("an upstream with a password is refused, and the password is not repeated", async () => {
  const { provider, user } = await setUp(`print("started");`);
  const secret = password();
  const upstream = provider.url.replace("//", `//me:${secret}@`);
  const { status, stdout, stderr } = await user.run(["run", "--upstream", upstream, "--", "tool"]);
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toContain("--upstream cannot be an upstream");
  expect(stderr).not.toContain(secret);
});
