import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterAll, expect, test } from "vitest";
import { homeFolder } from "../../src/config/home.js";
import { loadConfig, parseConfig } from "../../src/config/load.js";

const home = mkdtempSync(join(tmpdir(), "coatcheck-config-"));
const file = join(home, "config.yaml");
afterAll(() => rmSync(home, { recursive: true }));

function load(content: string | Buffer) {
  writeFileSync(file, content);
  return loadConfig({ home });
}

test("no file, an empty file and an empty section all mean the defaults", async () => {
  expect(await loadConfig({ home: join(home, "none") })).toEqual(parseConfig(undefined));
  for (const text of ["", "# nothing yet\n", "secrets:\n  # mode: block\n  allow:\ntools:\n"])
    expect(await load(text)).toEqual(parseConfig({}));
});

test("a file that was asked for must be there", async () => {
  await expect(loadConfig({ file: join(home, "other.yaml"), home })).rejects.toThrow(
    /other\.yaml: it does not exist\. Check --config/,
  );
  await expect(loadConfig({ file: home, home })).rejects.toThrow(/it is a folder/);
});

test("a file is read as editors save it", async () => {
  const text = "secrets:\r\n  allow: [café]\r\n";
  const utf16 = Buffer.from(`\uFEFF${text}`, "utf16le");
  for (const content of [
    `\uFEFF${text}`,
    utf16,
    utf16.subarray(2),
    Buffer.from(utf16).swap16(),
    Buffer.from(text, "latin1"),
    text.replaceAll("\n", ""),
  ]) {
    expect((await load(content)).secrets.allow).toEqual(["café"]);
  }
});

test("paths are relative to the file", async () => {
  const config = await load(
    "secrets: { files: [.env, ~/a.env] }\nplugins: [a.mjs, { path: b.mjs }]\nserver: { tls: { cert: c, key: k } }",
  );
  expect(config.secrets.files).toEqual([join(home, ".env"), join(homedir(), "a.env")]);
  expect(config.plugins).toEqual([join(home, "a.mjs"), { path: join(home, "b.mjs") }]);
  expect(config.server.tls).toEqual({ cert: join(home, "c"), key: join(home, "k") });
});

test.each([
  ["tools: {}\nsecrets:\n  alow: [hush4x1]", ":3: unknown key secrets.alow"],
  ["tols:", ":1: unknown key tols"],
  ["secrets:\n  hush4x1:", ":2: unknown key secrets.(not shown)"],
  ["secrets:\n  mode: hush4x1", ":2: secrets.mode must be one of: hide, observe, block"],
  ["secrets:\n  allow: hush4x1", ":2: secrets.allow must be a list"],
  ["secrets:\n  allow:\n    - a\n    - 41", ":4: secrets.allow[1] must be text"],
  ["secrets:\n  rules:\n    - pattern: hush4x1", ":3: secrets.rules[0].name is missing"],
  ["upstreams:\n  a:\n    url: hush4x1", ":3: upstreams.a.url must be a URL"],
  ["plugins:\n  - path: a\n    reveal: hush4x1", ":3: plugins[0].reveal must be true or false"],
  ["store:\n  pinDays: 0", ":2: store.pinDays must be more than 0"],
  ["secrets:\n\tallow: [hush4x1]", ":2: a tab"],
  ["```yaml\nsecrets:\n  allow: [hush4x1]\n```", ":1: this line is a Markdown code fence"],
  ["secrets:\n  mode:\u00a0hide\n  allow: [hush4x1]", ":2: this line has a no-break space"],
  ["tools: {}\ntools: hush4x1", ":2: a key appears twice"],
  ['secrets:\n  allow: ["\\hush4x1"]', ":2: a backslash"],
  ["secrets:\n  allow: [*hush4x1]", ":2: a value starts with *"],
  ["secrets:\n  allow:\n    - !hush4x1", ":3: a value starts with !"],
  ["secrets:\n  allow: [hush4x1", ":2: this is not valid YAML"],
  ["hush4x1", ":1: the top level must be a map"],
])("%j is refused with its line and without its value", async (text, message) => {
  const error = await load(text).catch((thrown) => thrown);
  expect(error).toMatchObject({ kind: "config", message: expect.stringContaining(file + message) });
  expect(error.message).not.toContain("hush");
});

test("an object is checked in the same way", () => {
  expect(() => parseConfig({ secrets: { mode: 1 } })).toThrow("configuration: secrets.mode must be one of");
});

test("the home folder is COATCHECK_HOME, or under the user's own", () => {
  expect(homeFolder({ COATCHECK_HOME: "state" })).toBe(resolve("state"));
  expect(homeFolder({ COATCHECK_HOME: "~/state", HOME: home, USERPROFILE: home })).toBe(join(home, "state"));
  const fallback = homeFolder({ HOME: home, USERPROFILE: home, XDG_DATA_HOME: "relative" });
  expect(fallback.startsWith(home) && fallback.endsWith("coatcheck")).toBe(true);
});
