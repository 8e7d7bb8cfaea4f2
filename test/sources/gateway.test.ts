// Sources as a user meets them: through a running gateway, and the command line.
import { appendFileSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { parse } from "yaml";
import { FileWatch } from "../../src/sources/watch.js";
import { anthropic, call, result, text, user } from "../support/apis/index.js";
import { newFolder, runCommand, startProvider, startServe } from "../support/rig.js";
import { placeholdersIn, startScene } from "../support/transcript.js";
import { password, privateKey } from "../support/values.js";

/** Longer than the gateway waits before it looks at files again. */
const pause = () => sleep(150);
const sentUp = async (scene, value) =>
  (await scene.send("/v1/embeddings", { input: `It printed ${value}.` })).seen.text;

test("a value is hidden in the first request after it is saved, in an old file or a new one", async () => {
  const folder = newFolder();
  const [first, second, third] = [password(), password(), password()];
  writeFileSync(join(folder, ".env"), `THING=${first}\n`);
  const warnings = [];
  const scene = await startScene(
    { secrets: { files: [join(folder, "**/.env")] } },
    { warn: (it) => warnings.push(it) },
  );

  writeFileSync(join(folder, ".env"), `THING=${second}\n`);
  mkdirSync(join(folder, "apps/api"), { recursive: true });
  writeFileSync(join(folder, "apps/api/.env"), `THING=${third}\n`);
  await pause();
  expect(await sentUp(scene, second)).not.toContain(second);
  await vi.waitFor(() => expect(scene.gateway.engine.policy.sources.report).toHaveLength(2));
  for (const value of [first, third]) expect(await sentUp(scene, value)).not.toContain(value);

  appendFileSync(join(folder, ".env"), Buffer.from("OTHER=x\r\n", "utf16le"));
  await pause();
  expect(await sentUp(scene, second)).not.toContain(second);
  expect(warnings).toEqual([expect.stringMatching(/\.env:\d is not text in one encoding/)]);
});

test("a value that a file already held gains the home that the file gives it later", async () => {
  const file = join(newFolder(), ".env");
  const value = password();
  writeFileSync(file, `DB_PASSWORD=${value}\n`);
  const scene = await startScene({ secrets: { files: [file] } });
  appendFileSync(file, `DATABASE_URL=postgres://app:${value}@db.acme.io/app\n`);
  await pause();
  const [placeholder] = placeholdersIn(await sentUp(scene, value));
  await vi.waitFor(() => expect(scene.rows).toHaveLength(1));
  const { ledger } = scene.gateway.engine.memory.account(scene.rows[0].caller);
  expect(ledger.get(placeholder).traits.homes).toEqual(["db.acme.io"]);
});

test("a watched file is followed through an editor's replacements, and from before it exists", async () => {
  const [file, next] = ["config.yaml", "next"].map((name) => join(newFolder(), name));
  const seen = [];
  const watch = new FileWatch(file, async () => void seen.push(readFileSync(file, "utf8")));
  writeFileSync(file, "one");
  await watch.check();
  for (const content of ["two", "three"]) {
    writeFileSync(next, content);
    renameSync(next, file);
    await vi.waitFor(() => expect(seen.at(-1)).toBe(content), 10_000);
  }
  watch.close();
  expect(seen).toEqual(["one", "two", "three"]);
});

test("the manual's example works", async () => {
  const home = newFolder();
  const values = [password(), password(), password(), password(), password()];
  const files = {
    "work/shop/apps/api/.env": `API_SECRET=${values[0]}\n`,
    ".pgpass": `db:5432:shop:app:${values[1]}\n`,
    "work/secrets/db_password": `${values[2]}\n`,
    "bin/pass": `#!/bin/sh\necho ${values[3]}\n`,
  };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(join(home, path, ".."), { recursive: true });
    writeFileSync(join(home, path), content, { mode: 0o700 });
  }
  const config = parse(/```yaml\n(.*?)```/s.exec(readFileSync("docs/sources.md", "utf8"))[1]);
  const provider = await startProvider();
  const env = { PATH: `${join(home, "bin")}:${process.env.PATH}`, STRIPE_KEY: values[4] };
  const { url } = await startServe(["--upstream", provider.url], { home, config, env });
  await fetch(`${url}/v1/embeddings`, { method: "POST", body: JSON.stringify({ input: values.join(" and ") }) });
  expect(placeholdersIn(provider.seen[0].text)).toHaveLength(values.length);
});

async function startOwned() {
  const scene = await startScene({}, { lasting: true });
  const { home, key } = scene.gateway;
  const add = (input, ...args) => runCommand(["secrets", "add", "DB_PASSWORD", ...args], { home, input });
  return { scene, add, talk: scene.converse(anthropic, { caller: key, tools: ["Bash"] }) };
}

test("an added secret's placeholder hands the value to a tool, and only for its home", async () => {
  const { add, talk } = await startOwned();
  const value = password();
  const added = await add(`${value}\r\n`, "--home", "db.acme.io");
  const placeholder = added.stdout.trim();
  expect(placeholdersIn(placeholder)).toEqual([placeholder]);
  expect(added.stderr).toContain("to db.acme.io.");

  const login = (it, host, id) => call("Bash", { command: `PGPASSWORD=${it} psql -h ${host}` }, id);
  const first = await talk.turn(user(`Log in with ${placeholder}.`), [login(placeholder, "db.acme.io", "a")]);
  expect(first.seen.text).toContain(`Log in with ${placeholder}.`);
  expect(first.clientSaw).toEqual([login(value, "db.acme.io", "a")]);
  const second = await talk.turn(result("Bash", `ok ${value}`, "a"), [login(placeholder, "db.example.net", "b")]);
  expect(second.seen.text + JSON.stringify(second.clientSaw)).not.toContain(value);
});

test("an added word, a URL's password and a key's lines are all hidden", async () => {
  const { add, talk } = await startOwned();
  const [inner, key] = [password(), privateKey()];
  await add("confirmation");
  await add(`postgres://app:${inner}@db/shop`);
  const { stdout } = await add(key);
  expect(stdout).toMatch(/^-----BEGIN PRIVATE KEY-----\n(?:CCK\w+\n)+-----END PRIVATE KEY-----\n$/);
  const values = ["confirmation", inner, key.split("\n")[2]];
  const { seen } = await talk.turn(user(values.join(" and ")), [text("Done.")]);
  for (const value of values) expect(seen.text).not.toContain(value);
});

test.each([
  [["DB_PASSWORD"], "", "under 6 characters"],
  [["DB_PASSWORD"], Buffer.from("hush4x1hush", "utf16le"), "not UTF-8"],
  [["DB_PASSWORD=hush4x1"], "", "give only a name"],
  [["DB_PASSWORD", "--home", "com"], "hush4x1", "public suffix"],
])("secrets add %j is refused without its input (%#)", async (args, input, message) => {
  const { status, stdout, stderr } = await runCommand(["secrets", "add", ...args], { input });
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toContain(message);
  expect(stderr).not.toContain("hush");
});
