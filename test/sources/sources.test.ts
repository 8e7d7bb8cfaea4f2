import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { parseConfig } from "../../src/config/load.js";
import { createDetector } from "../../src/detect/detector.js";
import { Sources } from "../../src/sources/sources.js";
import { newFolder } from "../support/rig.js";

const [VALUE, OTHER] = ["Zq7K3", "Hw4T8"].map((head) => `${head}x9Lm2${head.toLowerCase()}Vb6`);

function folderWith(files, folder = newFolder()) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

async function read(given, env = {}, earlier?) {
  const { secrets } = parseConfig({ secrets: given });
  const detector = await createDetector(secrets);
  return Sources.read({ secrets, env, detector, variables: [], runsCommands: true }, earlier);
}

const readNamed = (name, content) => read({ files: [join(folderWith({ [name]: content }), name)] });
const valuesOf = (sources) => [...sources.values.keys()];

test.each([
  [".env", `PORT=8080\nREGION=eu-west-1\nEMPTY=\nTHING=${VALUE}\n`],
  [".env", Buffer.from(`\uFEFFTHING=${VALUE}\r\n`, "utf16le")],
  [".env", `THING=“${VALUE}”\n`],
  [".env", `THING="${VALUE}",\n`],
  [".env", `  - THING=${VALUE}\n  - "PORT=8080"\n`],
  [".env", `# 数据库密码位于此处\nTHING=${VALUE}\n# 使用主机地址`],
  [".env", `SEPARATOR=,\nFORMAT=%s\nHOT_KEY=!\nMAX_TOKEN=1\nTHING=${VALUE}\n`],
  ["a.json", JSON.stringify({ port: "8080", user: "ci@acme.io", url: "https://a1b2.acme.io/x", things: [VALUE] })],
  ["app.properties", `port=8080\nthing=${VALUE}\n`],
  [".npmrc", `registry=https://npm.acme.io/a1/b2c3/\n//npm.acme.io/:_authToken=${VALUE}\n`],
  [".netrc", `machine api.acme.io login bob password ${VALUE}\n`],
  [".pgpass", `db.acme.io:5432:shop:app:${VALUE}\n`],
  [".git-credentials", `https://bob:${VALUE}@git.acme.io\n`],
  [".aws/credentials", `[default]\nregion = eu-west-1\naws_secret_access_key = ${VALUE}\n`],
  [".kube/config", `current-context: prod-7f3a9c\nusers:\n- name: admin-7f3a9c\n  user:\n    token: ${VALUE}\n`],
  [".vault-token", VALUE],
  ["db", `${VALUE}\n`],
])("%s gives its secret, and none of its settings (%#)", async (name, content) => {
  const sources = await readNamed(name, content);
  expect(valuesOf(sources).filter((value) => !value.includes(VALUE))).toEqual([]);
  expect(valuesOf(sources)).toContain(VALUE);
  expect(sources.problems).toEqual([]);
});

test("a URL's password is known as it is spelled and as it is meant", async () => {
  const sources = await readNamed(".git-credentials", `https://bob:${VALUE}%40x@git.acme.io\n`);
  expect(valuesOf(sources)).toEqual([`${VALUE}%40x`, `${VALUE}@x`]);
});

test("the padding of base64 is not taken for an assignment", async () => {
  expect(valuesOf(await readNamed("key", `${VALUE}==\n`))).toEqual([`${VALUE}==`]);
});

test("Docker's file gives the password inside its base64", async () => {
  const auth = btoa(`bob:${VALUE}`);
  const sources = await readNamed(".docker/config.json", JSON.stringify({ auths: { "images.acme.io": { auth } } }));
  expect(valuesOf(sources)).toEqual(expect.arrayContaining([auth, VALUE]));
});

test.each([`${VALUE}==`, "ab7=Zq7K3x9L", "correct horse battery staple"])(
  "a file's only line counts whole",
  async (line) => {
    expect(valuesOf(await readNamed("unlock", `${line}\n`))).toContain(line);
  },
);

const wide = (text) => Buffer.from(text, "utf16le");
test.each([
  ["a UTF-16 tail", Buffer.concat([Buffer.from(`A=${OTHER.repeat(4)}\n`), wide(`THING=${VALUE}\r\n`)]), 2],
  ["a long UTF-16 tail", Buffer.concat([Buffer.from(`A=${OTHER}\n`), wide(`THING=${VALUE}\r\n`)]), 1],
  ["a UTF-8 tail", Buffer.concat([wide(`\uFEFFA=${OTHER}\r\n`), Buffer.from(`THING=${VALUE}\n`)]), 2],
  ["UTF-32", wide([...`\uFEFFTHING=${VALUE}`].map((it) => `${it}\0`).join("")), 1],
])("%s is refused with its line", async (_, content, line) => {
  await expect(readNamed(".env", content)).rejects.toThrow(`.env:${line} is not text in one encoding`);
});

test.each([`THING ${VALUE}`, `THING="${VALUE}`, `THING="${VALUE}" and more`])("an odd line is named", async (line) => {
  const { problems } = await readNamed(".env", `# note\nA="one\ntwo"\n${line}\n`);
  expect(problems).toEqual([expect.stringContaining(".env:4 is no plain NAME=value line")]);
  expect(problems.join()).not.toContain(VALUE);
});

test("what cannot protect anything is an error that shows no value", async () => {
  await expect(read({ env: ["STRIPE_KEY"] })).rejects.toThrow("not set (STRIPE_KEY)");
  await expect(read({ env: ["hush4x1"] })).rejects.toThrow("not set (entry 1)");
  await expect(readNamed("a.txt", "one hush4x1\ntwo\n")).rejects.toThrow(/a\.txt has no NAME=value line/);
  await expect(read({ files: [join(newFolder(), "a\x1b")] })).rejects.toThrow("a\\u001b: it does not exist");
  expect(valuesOf(await readNamed(".env", "# only a comment\n"))).toEqual([]);
});

test("a named variable counts, and no other", async () => {
  expect(valuesOf(await read({ env: ["A"] }, { A: "one", B_TOKEN: VALUE }))).toEqual(["one"]);
});

test("a glob finds nested files, but no template and nothing in node_modules", async () => {
  const wrong = `THING=${OTHER}\n`;
  const folder = folderWith({
    "a/b/.env.local": `THING=${VALUE}\n`,
    ".env.example": wrong,
    "node_modules/x/.env": wrong,
  });
  expect(valuesOf(await read({ files: [join(folder, "**/.env*")] }))).toEqual([VALUE]);
});

test("a glob that matches nothing is reported, unless it is optional", async () => {
  const path = join(newFolder(), "*.env");
  expect((await read({ files: [path] })).problems).toEqual([expect.stringContaining("matches no file")]);
  expect((await read({ files: [{ path, optional: true }] })).problems).toEqual([]);
});

test("a folder of mounted secrets is read through its links, and a binary file in it is only reported", async () => {
  const folder = folderWith({ "..data/password": VALUE, username: "shop", "keys.p12": Buffer.from([48, 0, 1, 0, 0]) });
  symlinkSync("..data/password", join(folder, "password"));
  symlinkSync(".", join(folder, "loop"));
  const sources = await read({ files: [folder] });
  expect(valuesOf(sources)).toEqual([VALUE]);
  expect(sources.problems).toEqual([expect.stringContaining("keys.p12:1")]);
});

test("of a project and the home folder, only what looks like a secret counts", async () => {
  const project = folderWith({ "apps/api/.env": `API_SECRET=${VALUE}\nBUILD=r2-d2.v19x\nDB_PASSWORD=postgres\n` });
  const HOME = folderWith({ ".netrc": `machine api.acme.io login bob password ${OTHER}\n` });
  expect(valuesOf(await read({ projects: [project], homeFiles: true }, { HOME })).sort()).toEqual([OTHER, VALUE]);
  expect(valuesOf(await read({}, { HOME }))).toEqual([]);
});

test("from a folder inside a repository, the repository's own .env counts, and none beyond it", async () => {
  const files = { ".env": `API_SECRET=${OTHER}`, "repo/.git/HEAD": "", "repo/.env": `API_SECRET=${VALUE}` };
  const folder = folderWith({ ...files, "repo/apps/web/index.js": "", "loose/index.js": "" });
  expect(valuesOf(await read({ projects: [join(folder, "repo/apps/web"), join(folder, "loose")] }))).toEqual([VALUE]);
});

test("changed, new and deleted files are noticed, and an old value stays known", async () => {
  const folder = folderWith({ ".env": `THING=${VALUE}\n` });
  let sources = await read({ files: [join(folder, ".env"), { path: join(folder, "a/key"), optional: true }] });
  expect(sources.staleness).toBeUndefined();
  folderWith({ "a/key": OTHER }, folder);
  expect(sources.staleness).toBe("folders");
  sources = await sources.refreshed("folders");
  rmSync(join(folder, ".env"));
  expect(sources.staleness).toBe("files");
  sources = await sources.refreshed("files");
  expect(valuesOf(sources).sort()).toEqual([OTHER, VALUE]);
  expect(sources.problems).toEqual([expect.stringContaining("it does not exist")]);
});

const node = (code, ...args) => ({ DB_PASSWORD: [process.execPath, "-e", code, ...args] });

test("a command's first line is the secret, its arguments meet no shell, and it is not asked twice", async () => {
  const marker = join(newFolder(), "asked");
  const code = `fs.writeFileSync(process.argv[2], "", { flag: "wx" }); console.log(process.argv[1] + "\\nlogin: bob")`;
  const secrets = { commands: node(code, `${VALUE}$HOME;x`, marker) };
  const sources = await read(secrets);
  expect(valuesOf(sources)).toEqual([`${VALUE}$HOME;x`]);
  expect(valuesOf(await read(secrets, {}, sources))).toEqual(valuesOf(sources));
});

test.each([
  [node(`console.error("Vault is locked. ${VALUE}"); process.exit(1)`), "seems to be locked"],
  [node(`console.log("${VALUE}"); process.exit(3)`), "failed (exit status 3)"],
  [node(""), "printed nothing"],
  [{ DB_PASSWORD: [`no-such-manager ${VALUE}`] }, "no-such-manager was not found"],
])("a command that fails is an error without its output (%#)", async (commands, cause) => {
  const { message } = await read({ commands }).catch((error) => error);
  expect(message).toContain("secrets.commands.DB_PASSWORD");
  expect(message).toContain(cause);
  expect(message).not.toContain(VALUE);
});

test("a command that waits is ended", async () => {
  await expect(read({ commands: node("setInterval(() => {}, 1000)"), commandSeconds: 1 })).rejects.toThrow(
    "no answer in 1 s",
  );
});
