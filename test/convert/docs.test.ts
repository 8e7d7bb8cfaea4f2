// What the package shows of the converter: the examples in its manual, and its declarations.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { profileKeys } from "../../src/config/keys/profile.js";
import { call, text, user } from "../support/apis/index.js";
import { startProvider } from "../support/rig.js";
import { agentOf, hello, says, startConverting } from "./scene.js";

const pageOf = (name: string) => readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), "utf8");
const configOf = (page: string) => parse(/```yaml\n(.*?)```/s.exec(page)[1]);

test("the model that the first command names gets Claude Code's request in Chat, with its own key", async () => {
  const [, variable, model] = /export (\w+)=.*\ncoatcheck run --model (\S+)/.exec(pageOf("converting"));
  const provider = await startProvider(says("chat", [text("Hi.")]));
  const upstreams = { deepseek: { url: provider.url, api: "chat", apiKeyEnv: variable } };
  const { gateway, send } = await startConverting(
    undefined,
    { upstreams },
    { provider, upstream: undefined, model, env: { [variable]: "its-own-key" } },
  );
  const { body, saw, seen } = await send(`/k/${gateway.key}/v1/messages`, hello("anthropic"));
  expect([body.content[0].text, saw.model, seen.headers.authorization]).toEqual([
    "Hi.",
    "deepseek-chat",
    "Bearer its-own-key",
  ]);
});

test("the configuration sends Claude Code's small requests to the local model", async () => {
  const config = configOf(pageOf("converting"));
  const provider = await startProvider(says("chat", [text("Hi.")]));
  config.upstreams = {
    local: { ...config.upstreams.local, url: provider.url },
    anthropic: { url: `${provider.url}/usual` },
  };
  const { send } = await startConverting(undefined, config, { provider, upstream: undefined });
  const ask = (model) => send("anthropic", hello("anthropic", { model, max_tokens: 32_000 }));
  expect((await ask("claude-haiku-4-5")).saw).toMatchObject({ model: "qwen3", max_tokens: 4096 });
  expect((await ask("claude-opus-5")).seen.url).toBe("/usual/v1/messages");
});

test("every key of a profile is described", () => {
  for (const key of Object.keys(profileKeys)) expect(pageOf("converting")).toContain(`| \`${key}\``);
});

test.each(["chat", "responses"])("the call that the page on tools shows is mended for a %s client", async (client) => {
  const page = pageOf("tools");
  const { gateway, provider } = await startConverting("chat", configOf(page));
  provider.answer = says("chat", [text(/`(<tool_call>.*?)`/.exec(page)[1])]);
  expect(await agentOf(client).ask(gateway.url, user("Go."))).toEqual([
    call("read", { path: "a" }, expect.any(String)),
  ]);
});

test("the SDKs that type the converter appear in nothing that is published", () => {
  const dist = new URL("../../dist/dialects/", import.meta.url);
  const built = readdirSync(dist, { recursive: true }).filter((name) => /convert.*\.(?:js|ts)$/.test(name));
  const importsSdk = (name) =>
    /from "(?:openai|@anthropic-ai|@google|@aws-sdk)/.test(readFileSync(new URL(name, dist), "utf8"));
  expect([built.length > 0, built.filter(importsSdk)]).toEqual([true, []]);
});
