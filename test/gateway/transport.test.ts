import { once } from "node:events";
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { anthropic, call, chat, chunk, text, user } from "../support/apis/index.js";
import { startProvider } from "../support/rig.js";
import { events, held, json, raw, requestOf, startScene } from "../support/transcript.js";
import { githubToken, password } from "../support/values.js";
import { cutEvery, sse } from "../support/wire.js";

const PATH = "/v1/chat/completions";
const REQUEST = requestOf(chat, [user("Go")]);
const beginStream = (response) => response.writeHead(200, { "content-type": sse.type });

test("the client's headers and query go up, and the provider's status and headers come down", async () => {
  const scene = await startScene();
  const up = { "user-agent": "agent/1", "anthropic-beta": "a,b", "x-api-key": "made-up" };
  const down = { "retry-after": "7", "x-ratelimit-remaining-tokens": "0", "content-type": "application/json" };
  const reply = await scene.send(`/k/${scene.gateway.key}${PATH}?beta=true&a=%2F`, REQUEST, {
    headers: up,
    answer: (_, response) => response.writeHead(429, down).end('{ "error": {} }'),
  });
  expect(reply.seen).toMatchObject({ url: `${PATH}?beta=true&a=%2F`, headers: up });
  expect(JSON.stringify(reply.seen.headers)).not.toContain(scene.gateway.key);
  expect(reply).toMatchObject({ status: 429, text: '{ "error": {} }' });
  expect(Object.fromEntries(reply.headers)).toMatchObject(down);
});

test("the gateway's own key is a known value", async () => {
  const scene = await startScene();
  expect((await scene.converse(chat).turn(user(scene.gateway.key), [])).seen.text).not.toContain(scene.gateway.key);
});

test("a compressed reply, a stream that does not say it is one, and an error's message are all restored", async () => {
  const [scene, secret] = [await startScene(), password()];
  const ticket = await scene.ticketFor(secret);
  const stream = Buffer.concat(chat.events([text(ticket)], cutEvery(3), "").map(sse.encode));
  const compressed = (_, to) =>
    to.writeHead(200, { "content-type": sse.type, "content-encoding": "gzip" }).end(gzipSync(stream));
  for (const answer of [compressed, raw("application/json", stream), raw("text/plain", stream)])
    expect(chat.readEvents(sse.decode((await scene.send(PATH, REQUEST, { answer })).bytes))).toEqual([text(secret)]);
  expect((await scene.send(PATH, REQUEST, { answer: json({ error: { message: ticket } }, 400) })).text).toContain(
    secret,
  );
});

test("a redirect is not passed on, since the client would follow it with its secrets", async () => {
  const [scene, elsewhere] = [await startScene(), await startProvider()];
  const reply = await scene.send(PATH, REQUEST, {
    answer: (_, to) => to.writeHead(307, { location: elsewhere.url }).end(),
  });
  expect([reply.status, reply.headers.get("location"), elsewhere.seen]).toEqual([502, null, []]);
});

test.each([{ host: "elsewhere.example" }, { origin: "https://elsewhere.example" }])("%o gets 403", async (headers) => {
  const { gateway, provider } = await startScene();
  const [response] = await once(request(gateway.url + PATH, { method: "POST", headers }).end("{}"), "response");
  expect([response.resume().statusCode, provider.seen]).toEqual([403, []]);
});

describe("a provider that fails", () => {
  test("before its answer gives 502", async () => {
    const scene = await startScene();
    expect((await scene.send(PATH, REQUEST, { answer: (_, response) => response.destroy() })).status).toBe(502);
  });

  test("inside a whole answer never gives a complete one", async () => {
    const scene = await startScene();
    const half = (response) => response.writeHead(200, { "content-type": "application/json" }).write('{"choices":[{"a');
    const quickly = await scene.send(PATH, REQUEST, {
      answer: (_, response) => [half(response), response.socket.end()],
    });
    expect(quickly.status === 502 || quickly.broken).toBe(true);
    const provider = held(half);
    const slowly = await scene.open(PATH, REQUEST, provider);
    provider.response.destroy();
    await expect(slowly.text()).rejects.toThrow();
  });

  test("by silence gives 504, or an error event", async () => {
    const scene = await startScene({ limits: { silenceSeconds: 1 } });
    const [before, during] = await Promise.all([
      scene.send(PATH, REQUEST, { answer: () => {} }),
      scene.send(PATH, REQUEST, { answer: (_, response) => beginStream(response).write(sse.encode(chunk({}))) }),
    ]);
    expect(before.status).toBe(504);
    expect(sse.decode(during.bytes).at(-1).data.error.message).toContain("silent");
  });

  test("with an event or a held call past the limit ends the reply with an error", async () => {
    const [scene, secret] = [await startScene({ limits: { eventBytes: 4000 } }), password()];
    const content = (await scene.ticketFor(secret)).padEnd(5000);
    for (const [part, size] of [
      [text(content), 9000],
      [call("Write", { content }), 500],
    ]) {
      const reply = await scene.send(PATH, REQUEST, { answer: events(chat.events([part], cutEvery(size), "")) });
      expect(sse.decode(reply.bytes).at(-1).data.error.message).toContain("limits.eventBytes");
      expect(reply.text).not.toContain(secret);
    }
  });
});

describe("a client that leaves", () => {
  test("while it sends has nothing forwarded", async () => {
    const { gateway, provider, rows } = await startScene();
    const sending = request(gateway.url + PATH, { method: "POST" }).on("error", () => {});
    sending.write("{}", () => sending.socket.end());
    await expect.poll(() => rows).toHaveLength(1);
    expect(provider.seen).toEqual([]);
  });

  test.each([
    ["before the answer", undefined],
    ["in a stream", (response) => beginStream(response).write(sse.encode(chunk({ content: "C" })))],
    ["in a whole answer", (response) => response.writeHead(200, { "content-type": "application/json" }).write("{ ")],
  ])("%s takes the provider's request with it", async (_, begin) => {
    const [scene, controller] = [await startScene(), new AbortController()];
    let closed;
    function answer(_, response) {
      closed = once(response, "close");
      if (begin) begin(response);
      else controller.abort();
    }
    await scene.open(PATH, REQUEST, { answer, signal: controller.signal }).catch(() => {});
    controller.abort();
    await closed;
    await expect.poll(() => scene.rows).toMatchObject([{ status: begin ? 200 : 499 }]);
  });

  test("in a stream can go on with what it has, as the model wrote it", async () => {
    const [scene, own] = [await startScene(), githubToken()];
    const sent = anthropic.events([text(`Try ${own}.`)], (whole) => [whole], "r1").slice(0, 3);
    const answer = (_, response) => beginStream(response).write(Buffer.concat(sent.map(sse.encode)));
    const response = await scene.open("/v1/messages", requestOf(anthropic, [user("Go")]), { answer });
    for await (const bytes of response.body) if (Buffer.from(bytes).includes(own)) break;
    await expect.poll(() => scene.rows).toHaveLength(1);
    const talk = scene.converse(anthropic);
    talk.history = [user("Go"), { role: "model", parts: [text(`Try ${own}.`)] }];
    expect((await talk.turn(user("Go on"), [])).seen.text).toContain(own);
  });
});

test.each([
  ["HEAD", 200],
  ["DELETE", 204],
  ["GET", 304],
])("an answer without a body, to %s with status %i, comes back without one", async (method, status) => {
  const scene = await startScene();
  const answer = (_, response) => response.writeHead(status, { etag: "a" }).end();
  const reply = await scene.send("/v1/files/1", undefined, { method, answer });
  expect([reply.status, reply.headers.get("etag"), reply.text, reply.broken]).toEqual([status, "a", "", false]);
});

test("headers and each event are passed on before the next one comes", async () => {
  const scene = await startScene();
  const begun = held((to) => beginStream(to).flushHeaders());
  const response = await scene.open(PATH, REQUEST, begun);
  const provider = begun.response;
  const reader = response.body.getReader();
  for (const bytes of [Buffer.from(": waiting\n\n"), sse.encode(chunk({ content: "Hello" }))]) {
    provider.write(bytes);
    expect(Buffer.from((await reader.read()).value)).toEqual(bytes);
  }
});

test("a client that does not read holds the provider back, and then gets everything", async () => {
  const scene = await startScene();
  const event = sse.encode(chunk({ content: "a ".repeat(1 << 16) }));
  const last = sse.encode(chunk({}, "stop"));
  const begun = held((to) => beginStream(to).flushHeaders());
  const response = await scene.open(PATH, REQUEST, begun);
  const provider = begun.response;
  let sent = 0;
  for (let flows = true; flows && sent < 60 << 20; sent += event.length)
    flows = provider.write(event) || (await Promise.race([once(provider, "drain"), sleep(300, false)]));
  expect(sent).toBeLessThan(60 << 20);
  provider.end(last);
  expect((await response.arrayBuffer()).byteLength).toBe(sent + last.length);
});

test("an upstream with hide: false sees secrets, and its neighbour does not", async () => {
  const [{ url, seen }, token] = [await startProvider(), githubToken()];
  const scene = await startScene(
    { upstreams: { local: { url, hide: false }, remote: { url } } },
    { upstream: undefined },
  );
  const history = [user("Hi"), { role: "model", parts: [text("Hello!")] }, user(token)];
  for (const name of ["local", "remote", "local"]) await scene.send(`/${name}${PATH}`, requestOf(chat, history));
  expect(seen.map(({ text }) => text.includes(token))).toEqual([true, false, true]);
});
