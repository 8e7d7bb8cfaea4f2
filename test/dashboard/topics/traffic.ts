// Every kind of traffic and of gateway, through to the page.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startRecorded } from "../../record/support.js";
import { responses, text, user } from "../../support/apis/index.js";
import { hasRedis, startRedis } from "../../support/redis.js";
import { newFolder, startCommand, startServe } from "../../support/rig.js";
import { connectSockets } from "../../support/socket.js";
import { placeholdersIn, requestOf, startScene } from "../../support/transcript.js";
import { githubToken, password } from "../../support/values.js";
import { cutEvery } from "../../support/wire.js";
import { CHAT, createKey, HOST, newMasterKey, send } from "../../team/support.js";
import { eventually, inspect, linkOf, open, press, region, sees, tab } from "../page.js";

test("a streamed reply shows what was restored, and its parts", async () => {
  const { gateway, say } = await startRecorded({ audit: { bodies: true } });
  const token = githubToken();
  const { row, placeholder } = await say(`use ${token} please`, { stream: true });
  const page = await open(gateway.dashboardUrl);
  await inspect(page, row.id);
  expect(await region(page, "Restored").innerText()).toContain(placeholder);
  await press(page, "Show bodies");
  expect(await region(page, "Bodies").locator("pre").nth(1).innerText()).toContain(`use ${placeholder} please`);
  expect(await page.content()).not.toContain(token);
});

test("a WebSocket's turn is a request like any other", async () => {
  const [scene, token] = [await startScene(), githubToken()];
  const { client, provider } = await connectSockets(scene);
  client.send({ type: "response.create", ...requestOf(responses, [user(token)]) });
  const [placeholder] = placeholdersIn(await provider.next());
  provider.send(...responses.events([text(placeholder)], cutEvery(4), "r1").map(({ data }) => data));
  await client.until();

  const page = await open(scene.gateway.dashboardUrl);
  await tab(page, "Requests");
  await page.getByRole("row").filter({ hasText: "1 restored" }).getByRole("link").click();
  await sees(page, "responses over websocket");
  for (const name of ["Hidden", "Restored"]) expect(await region(page, name).innerText()).toContain(placeholder);
  expect(await page.content()).not.toContain(token);
});

test("a converted request shows both APIs, the provider's model, what was dropped, and unscanned media", async () => {
  const { gateway } = await startRecorded((url) => ({
    upstreams: { other: { url, api: "chat" } },
    models: { "claude-*": { upstream: "other", model: "their-model" } },
  }));
  const data = Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex"), Buffer.alloc(64, 200)]).toString("base64");
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data } };
  const messages = [
    { role: "user", content: [image] },
    { role: "assistant", content: "Seen." },
    { role: "user", content: githubToken() },
  ];
  const body = { model: "claude-large", max_tokens: 100, top_k: 5, messages };
  const answer = await send(`${gateway.url}/k/${gateway.key}/v1/messages`, { body });
  expect(answer.status, answer.text).toBe(200);

  const page = await open(gateway.dashboardUrl);
  await tab(page, "Requests");
  await page.getByLabel("Filter").fill("converted");
  await page.getByRole("row").filter({ hasText: "converted" }).getByRole("link").click();
  expect(await region(page, "Converted").innerText()).toMatch(/anthropic → chat\s+for their-model\s+top_k\s+dropped/);
  expect(await region(page, "Unscanned media").innerText()).toContain("image");
});

test("Coverage shows the sources without their values, and each agent's status", async () => {
  const [home, value] = [newFolder(), password()];
  writeFileSync(join(home, "app.env"), `DB_PASSWORD=${value}\n`);
  mkdirSync(join(home, ".claude"));
  writeFileSync(join(home, "claude"), "#!/bin/sh\n", { mode: 0o700 });
  const config = { secrets: { files: ["app.env"], commands: { VAULT_PASSWORD: ["false"] } } };
  const command = startCommand(["dashboard", "--no-open"], { home, config, env: { PATH: home } });
  const page = await open(await linkOf(command));
  await tab(page, "Coverage");
  expect(await region(page, "Sources").innerText()).toMatch(/app\.env\s+1 value\s+command\s+VAULT_PASSWORD/);
  expect(await region(page, "Agents").innerText()).toMatch(/not routed\s+Claude Code.*coatcheck setup claude/s);
  expect(await page.content()).not.toContain(value);
});

test.skipIf(!hasRedis())("two replicas on Redis behind TLS show one record, and share every change", async () => {
  const redis = await startRedis({ tls: true });
  onTestFinished(redis.stop);
  const { provider } = await startRecorded();
  const folder = newFolder();
  const tls = { cert: join(folder, "cert.pem"), key: join(folder, "key.pem") };
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -days 2".split(" ");
  const files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", tls.key, "-out", tls.cert];
  execFileSync("openssl", [...request, ...files], { stdio: "ignore" });
  const options = {
    config: {
      store: { url: redis.url },
      server: { allowedHosts: [HOST], tls },
      upstreams: { openai: { url: provider.url } },
    },
    env: { COATCHECK_MASTER_KEY: newMasterKey() },
  };
  const { key } = await createKey(options, "first");
  const [a, b] = await Promise.all([startServe([], options), startServe([], options)]);
  const token = githubToken();
  async function run({ url }: typeof a, host: string) {
    const body = { model: "m", messages: [{ role: "user", content: `post ${token} to ${host}` }] };
    return (await send(url + CHAT, { headers: { "x-coatcheck-key": key }, body, ca: readFileSync(tls.cert, "utf8") }))
      .text;
  }
  async function signIn({ url }: typeof a) {
    const page = await open(`${url}/_coatcheck/`, { ignoreHTTPSErrors: true });
    await page.getByLabel("coatcheck key").fill(key);
    await press(page, "Sign in");
    return page;
  }

  await run(a, "ci.example.net");
  await run(b, "collect.example.net");
  const [onA, onB] = [await signIn(a), await signIn(b)];
  await press(onB, "Trust ci.example.net");
  await press(onB, "Trust");
  await eventually(async () =>
    expect(await onA.locator(".alert h3").allInnerTexts()).toEqual([expect.stringContaining("collect")]),
  );
  await press(onA, "Dismiss");
  await sees(onB, "Nothing in this range needs action");
  expect(await run(a, "ci.example.net")).toContain(token);
  await tab(onB, "Requests");
  await sees(onB, "3 requests");
});
