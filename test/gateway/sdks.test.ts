// The built gateway, driven by the official SDKs.
import { createHash, createHmac } from "node:crypto";
import { ConverseCommand, InvokeModelWithResponseStreamCommand } from "@aws-sdk/client-bedrock-runtime";
import { expect, test } from "vitest";
import { converse, gemini, text } from "../support/apis/index.js";
import { startProvider, startServe } from "../support/rig.js";
import { brokenStreams, roundTrip } from "../support/sdk-scenarios.js";
import { bedrock, collect, forConverse, google, parseBytes, SDKS } from "../support/sdks.js";
import { events, json, placeholdersIn, startScene } from "../support/transcript.js";
import { githubToken, randomWord } from "../support/values.js";
import { cutEvery, invokeStream } from "../support/wire.js";

async function start(options = {}) {
  const provider = await startProvider();
  return { provider, gateway: await startServe(["--upstream", provider.url], options) };
}

test("every SDK gets its secrets and tool names back, and raises on a broken stream", async () => {
  const { provider, gateway } = await start();
  for (const sdk of SDKS) await roundTrip(sdk, provider, gateway);
  for (const sdk of SDKS.filter(({ stream }) => stream)) await brokenStreams(sdk, provider, gateway);
  expect(provider.seen.at(-1).headers.authorization).toBe("Bearer made-up");
});

test("every SDK shows the reason for a refusal, and nothing goes up", async () => {
  const { provider, gateway } = await start({ config: { secrets: { mode: "block" } } });
  for (const { name, ask } of SDKS)
    await expect(ask(gateway, githubToken()), name).rejects.toThrow(/coatcheck: .*block/);
  expect(provider.seen).toEqual([]);
});

test("Nova's text is restored across its one-fragment blocks", async () => {
  const { provider, gateway } = await startScene();
  const token = githubToken();
  provider.answer = (seen, response) => {
    const blocks = cutEvery(4)(`Use ${placeholdersIn(seen.text)[0]} CC`).flatMap((text, contentBlockIndex) => [
      { contentBlockDelta: { delta: { text }, contentBlockIndex } },
      { contentBlockStop: { contentBlockIndex } },
    ]);
    const all = [{ messageStart: { role: "assistant" } }, ...blocks, { messageStop: { stopReason: "end_turn" } }];
    events(
      all.map((data) => ({ data })),
      invokeStream,
    )(seen, response);
  };
  const body = JSON.stringify({ messages: [{ role: "user", content: [{ text: token }] }] });
  const reply = await bedrock(gateway).send(new InvokeModelWithResponseStreamCommand({ modelId: "nova", body }));
  const got = (await collect(reply.body)).map(({ chunk }) => parseBytes(chunk.bytes));
  expect(got.map((event) => event.contentBlockDelta?.delta.text ?? "").join("")).toBe(`Use ${token} CC`);
  expect(got.at(-1)).toHaveProperty("messageStop");
});

test("a Gemini chat, which keeps each streamed chunk as an entry of its own, stays append-only", async () => {
  const scene = await startScene();
  const [token, late] = [githubToken(), randomWord(20)];
  let wrote = "";
  scene.provider.answer = (seen, response) => {
    wrote ||= `I will use ${placeholdersIn(seen.text)[0]} for that.`;
    events(gemini.events([text(wrote)], cutEvery(14), "r1"))(seen, response);
  };
  const chat = google(scene.gateway).chats.create({ model: "large" });
  for (const message of [`${token} and ${late}`, `DB_PASSWORD=${late}`])
    await collect(await chat.sendMessageStream({ message }));
  const [first, second] = scene.provider.seen.map((seen) => JSON.parse(seen.text).contents);
  expect(second[0]).toEqual(first[0]);
  expect(
    second
      .slice(1, -1)
      .flatMap(({ parts }) => parts.map((part) => part.text))
      .join(""),
  ).toBe(wrote);
});

const awsKey = () => ({ accessKeyId: `TEST${randomWord(12).toUpperCase()}`, secretAccessKey: randomWord(40) });

/** The signature that AWS would expect, from its published recipe. */
function signatureOf({ method, url, headers, bytes }, secret: string): string {
  const [, scope, names] = /Credential=\w+\/(\S+), ?SignedHeaders=(\S+),/.exec(headers.authorization);
  const digest = (data) => createHash("sha256").update(data).digest("hex");
  const path = url.split("/").map(encodeURIComponent).join("/");
  const lines = names.split(";").map((name) => `${name}:${headers[name]}`);
  const canonical = [method, path, "", ...lines, "", names, digest(bytes)].join("\n");
  let key = Buffer.from(`AWS4${secret}`);
  for (const part of [
    ...scope.split("/"),
    ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, digest(canonical)].join("\n"),
  ])
    key = createHmac("sha256", key).update(part).digest();
  return key.toString("hex");
}

test("a SigV4 request is signed again with the gateway's own credentials", async () => {
  const [own, token] = [awsKey(), githubToken()];
  const env = { AWS_ACCESS_KEY_ID: own.accessKeyId, AWS_SECRET_ACCESS_KEY: own.secretAccessKey };
  const { provider, gateway } = await startScene({}, { env });
  provider.answer = (seen, response) => json(converse.whole([text(placeholdersIn(seen.text)[0])], ""))(seen, response);
  const client = bedrock({ url: gateway.url, credentials: { ...awsKey(), sessionToken: "the-clients-own" } });
  const modelId = "arn:aws:bedrock:eu-west-1:000000000000:inference-profile/large:0";
  const reply = await client.send(new ConverseCommand({ ...forConverse(token), modelId }));

  const [seen] = provider.seen;
  expect(converse.readWhole(reply)).toEqual([text(token)]);
  expect(seen.headers.authorization).toMatch(new RegExp(`${own.accessKeyId}/\\d+/eu-west-1/bedrock/aws4_request`));
  expect(seen.headers.authorization).toContain(`Signature=${signatureOf(seen, own.secretAccessKey)}`);
  expect(seen.headers["x-amz-security-token"]).toBeUndefined();
});

test("without credentials of its own, the gateway refuses SigV4 and says how to supply them", async () => {
  const { provider, gateway } = await startScene();
  const sent = bedrock({ url: gateway.url, credentials: awsKey() }).send(new ConverseCommand(forConverse("Go")));
  await expect(sent).rejects.toThrow(/coatcheck: .*AWS_ACCESS_KEY_ID/);
  expect(provider.seen).toEqual([]);
});
