import { expect, test } from "vitest";
import { newUser } from "./run-support.js";

const BUNDLED = [
  { slug: "gpt-7", tool_mode: "code_mode_only", apply_patch_tool_type: "freeform" },
  { slug: "gpt-5.5", apply_patch_tool_type: "freeform", base_instructions: "An agent based on GPT-5. Work." },
];

/** The catalog that Codex is given, or null. `listed` is what it prints when asked for its own. */
async function catalogFor(model: string, api: string, listed = JSON.stringify({ models: BUNDLED }), files = {}) {
  const user = newUser(files);
  user.install(
    "codex",
    `if (args[0] === "debug") return fs.writeSync(1, ${JSON.stringify(listed)});
    print(args.join().includes("model_catalog_json") ? JSON.parse(fs.readFileSync(codexSetting("model_catalog_json"))) : null);`,
  );
  const line = `run --upstream http://127.0.0.1:1 --api ${api} --model ${model} -- codex`;
  return JSON.parse((await user.run(line.split(" "))).stdout);
}

test("--model adds a model that Codex does not know to its catalog, so that it has apply_patch", async () => {
  const [added, ...rest] = (await catalogFor("deepseek-chat", "chat")).models;
  expect(rest).toEqual(BUNDLED);
  expect(added).toMatchObject({
    slug: "deepseek-chat",
    apply_patch_tool_type: "freeform",
    base_instructions: "An agent. Work.",
    context_window: 128_000,
  });
});

test.each([
  ["Codex knows the model", "gpt-5.5-2026", "chat"],
  ["nothing is converted", "qwen3", "responses"],
  ["Codex cannot list its models", "qwen3", "chat", "unknown command"],
  ["the user has a catalog", "qwen3", "chat", undefined, { ".codex/config.toml": 'model_catalog_json="mine.json"' }],
])("Codex's catalog is left alone if %s", async (_why, ...given) => {
  expect(await catalogFor(...given)).toBeNull();
});
