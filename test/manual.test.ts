// The manual's links, keys and examples.
import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { jsonSchema } from "../src/config/json-schema.js";
import { parseConfig } from "../src/config/load.js";
import { newFolder, runCommand, sendJson, startProvider } from "./support/rig.js";
import { placeholdersIn, startScene } from "./support/transcript.js";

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
