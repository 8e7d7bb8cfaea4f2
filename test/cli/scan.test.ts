import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { scan } from "../../src/cli/scan.js";
import { githubToken, randomSource } from "../detect/support.js";

const random = randomSource("scan");
const [token, password] = [githubToken(random), `q7${random.alnum(14)}`];
let home: string;

beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), "coatcheck-scan-"));
  vi.stubEnv("COATCHECK_HOME", home);
});

afterEach(() => {
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
  rmSync(home, { recursive: true });
});

function file(name: string, content: string | Buffer) {
  writeFileSync(join(home, name), content);
  return join(home, name);
}

async function run(files: string[], options = {}, { input = "", isTTY = false } = {}) {
  const written = { out: "", err: "" };
  const stream = (name: "out" | "err") => ({
    isTTY,
    listenerCount: () => 1,
    write(text: string, done?: () => void) {
      written[name] += text;
      done?.();
    },
  });
  vi.stubGlobal("process", {
    ...process,
    stdin: Readable.from([Buffer.from(input)]),
    stdout: stream("out"),
    stderr: stream("err"),
  });
  const status = await scan(files, options);
  vi.unstubAllGlobals();
  expect(written.out + written.err).not.toMatch(new RegExp(`${token}|${password}`));
  return { status, ...written, out: written.out.replace(/CCK\w{13}/g, "CCK…") };
}

test("standard input comes out as the model would see it, and nothing is stored", async () => {
  const input = `PASSWORD=${password}\r\n\\u0041 ${password}`;
  expect(await run([], {}, { input })).toEqual({ status: 1, out: "PASSWORD=CCK…\r\n\\u0041 CCK…", err: "" });
  expect(await run([], {}, { input: "nothing here\n" })).toEqual({ status: 0, out: "nothing here\n", err: "" });
  expect(readdirSync(home)).toEqual([]);
});

test("findings have a line and a column, and a value from one file is known in another", async () => {
  const notes = file("notes", `one\r😀 ${password}`);
  const settings = file("settings", Buffer.from(`\uFEFFA=1\r\nCI=${token}\r\nPASSWORD=${password}`, "utf16le"));
  expect((await run([notes, settings], { findings: true })).out).toBe(
    `${notes}:2:3: assigned-password (PASSWORD)\n${settings}:2:4: github-pat (CI)\n${settings}:3:10: assigned-password (PASSWORD)\n`,
  );
  expect(JSON.parse((await run([settings], { json: true })).out)[0]).toEqual({
    file: settings,
    line: 2,
    column: 4,
    length: 40,
    rule: "github-pat",
    category: "token",
    name: "CI",
  });
});

test("configured values are hidden, but not the plain settings in a listed file", async () => {
  vi.stubEnv("CODENAME", "heron");
  file("app.env", `PORT=8080\nMODE=production\nDB_PASSWORD=postgres\nOTHER=${password}\n`);
  const config = file("other.yaml", "secrets: { env: [CODENAME], files: [app.env] }");
  expect((await run([], { config }, { input: `heron ${password} 8080 production postgres` })).out).toBe(
    "CCK… CCK… 8080 production postgres",
  );
});

test("a file that cannot be read is reported, and the rest are scanned", async () => {
  file("config.yaml", "limits: { requestBytes: 100 }");
  const { status, out, err } = await run([
    join(home, "none"),
    home,
    file("large", "a".repeat(101)),
    file("small", token),
  ]);
  expect([status, out]).toEqual([2, `==> ${join(home, "small")} <==\nCCK…\n`]);
  expect(err).toMatch(/none: it does not exist.*\n.*it is a folder.*\n.*large: it is larger than limits.requestBytes/);
});

test("control characters do not reach a terminal", async () => {
  const input = "a\x1b]0;title\x07\r\x9b\tb\r\n";
  expect((await run([], {}, { input, isTTY: true })).out).toBe("a\\u001b]0;title\\u0007\\u000d\\u009b\tb\r\n");
  expect((await run([], {}, { input })).out).toBe(input);
  const odd = file("a\x9b\u202e", token);
  for (const options of [{ findings: true }, { json: true }])
    expect((await run([odd], options)).out).toContain("a\\u009b\\u202e");
});

test("--explain gives the evidence for and against, and no value", async () => {
  const input = `DB_PASSWORD=${password}\nAPI_TOKEN=your-token-here\nit was ${password}\n`;
  const { out } = await run([], { explain: true }, { input });
  expect(out).toContain("-:1:13: assigned-password (DB_PASSWORD)\n  hidden: it scores 13, and a secret needs 4\n");
  expect(out).toMatch(/-:2:11: assigned-token\n {2}left: .*\n(?:.*\n)* +-10 {2}it is an example\n/);
  expect(out).toContain("hidden: it is a known value");
  expect(out).not.toMatch(new RegExp(`${password}|your-token`));
});

test("a file in several encodings, or in UTF-32, is never passed in silence", async () => {
  const line = `TOKEN=${token}\r\n`;
  const files = {
    tail: Buffer.concat([Buffer.from("A=1\n"), Buffer.from(line, "utf16le")]),
    head: Buffer.concat([Buffer.from("\ufeffA=1\r\n", "utf16le"), Buffer.from(line)]),
    wide: Buffer.from(Uint32Array.from(`\ufeff${line}`, (it) => it.charCodeAt(0)).buffer),
  };
  for (const [name, bytes] of Object.entries(files)) {
    const { status, err } = await run([file(name, bytes)], { findings: true });
    expect(status).toBe(new RegExp(`${name}:\\d is not text in one encoding`).test(err) ? 2 : 1);
  }
});

test("the manual's example prints what the manual says", async () => {
  const { out } = await run([], { explain: true }, { input: "DB_PASSWORD=walrus42\n" });
  const page = readFileSync(new URL("../../docs/detection.md", import.meta.url), "utf8");
  expect(page).toContain(`$ echo 'DB_PASSWORD=walrus42' | coatcheck scan --explain\n${out}\`\`\``);
});
