// Holds the source to the table of layers in docs/architecture.md.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { expect, test } from "vitest";

const manual = readFileSync("docs/architecture.md", "utf8");
const layers = [...manual.matchAll(/^\| `([\w.]+)\/?` +\| (yes|no) /gm)].map(([, name, io]) => ({ name, io }));
const depthOf = (file: string) => layers.findIndex(({ name }) => name === file.split(sep)[0].replace(/\.js$/, ".ts"));

const IMPORT = /(?:^(?:import|export) (?!type )[^;]*? from |(?<!typeof )import\()"([^"]+)"/gm;
const IO = /^(?:node:(?:fs|https?|http2|tls|dgram|dns|child_process)|undici|ws)\b/;

const imports = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".ts"))
  .flatMap((file) => [...readFileSync(join("src", file), "utf8").matchAll(IMPORT)].map(([, from]) => ({ file, from })));

test("the table lists everything under src", () => {
  expect(layers.map(({ name }) => name).sort()).toEqual(readdirSync("src").sort());
});

test("imports point down the table", () => {
  const own = imports.filter(({ from }) => from.startsWith("."));
  expect(own.length).toBeGreaterThan(500);
  expect(own.filter(({ file, from }) => depthOf(join(dirname(file), from)) < depthOf(file))).toEqual([]);
});

test("the lower layers do no I/O", () => {
  expect(imports.filter(({ file, from }) => layers[depthOf(file)].io === "no" && IO.test(from))).toEqual([]);
});

test("the reading order names files that exist", () => {
  const files = [...manual.matchAll(/`((?:core|exchange|dialects|wall|syntax)\/[\w/-]+\.ts)`/g)].map(
    ([, file]) => file,
  );
  expect(files.length).toBeGreaterThan(10);
  expect(files.filter((file) => !existsSync(join("src", file)))).toEqual([]);
});
