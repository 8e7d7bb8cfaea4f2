import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { configuredValues, parseDotenv } from "../../src/config/dotenv.js";
import { parseConfig } from "../../src/config/load.js";

const folder = mkdtempSync(join(tmpdir(), "coatcheck-dotenv-"));
afterAll(() => rmSync(folder, { recursive: true }));

test.each([
  ["A=one", "one"],
  ["  export A = one two  \r\n", "one two"],
  ["A: one", "one"],
  ["A=one # note", "one"],
  ["A=one#two", "one#two"],
  ["A=#one", "#one"],
  ["A= # note", ""],
  ["A=x=y$B\\n", "x=y$B\\n"],
  ["A='one # \\n' # note", "one # \\n"],
  ['A="say \\"hi\\"\\n\\\\ \\x";', 'say "hi"\n\\ \\x'],
  ['A="one\r\nB=two"\r\n', "one\nB=two"],
  ["A=`it's`", "it's"],
  ["A='it's'", "it's"],
  ['# A=no\n\nnot a line\nA="open', '"open'],
])("%j gives %j", (text, value) => {
  expect(parseDotenv(text)).toEqual([{ name: "A", value }]);
});

test("an open quote does not swallow the next variable", () => {
  expect(parseDotenv('A="one\nB="two"\n').at(-1)).toEqual({ name: "B", value: "two" });
});

function valuesOf(content: string | Buffer, names: string[] = [], env = {}) {
  const file = join(folder, ".env");
  writeFileSync(file, content);
  return configuredValues(parseConfig({ secrets: { env: names, files: [file] } }).secrets, env);
}

test("named variables come first, then the files', without the empty ones", () => {
  expect(valuesOf(Buffer.from("\uFEFFB=é\r\nC=\r\n", "utf16le"), ["A"], { A: "one", D: "other" })).toEqual([
    { name: "A", value: "one" },
    { name: "B", value: "é" },
  ]);
});

test("what cannot protect anything is an error that shows no value", () => {
  expect(() => valuesOf("", ["STRIPE_KEY"])).toThrow("not set (STRIPE_KEY)");
  expect(() => valuesOf("", ["hush4x1"])).toThrow("not set (entry 1)");
  expect(() => valuesOf('{"a": "hush4x1"}')).toThrow(/\.env has no NAME=value line/);
  expect(() => configuredValues(parseConfig({ secrets: { files: [join(folder, "a\x1b")] } }).secrets, {})).toThrow(
    "a\\u001b: it does not exist",
  );
  expect(valuesOf("# only a comment\n")).toEqual([]);
});
