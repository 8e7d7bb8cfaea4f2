// CPU time for one exchange, beside a pipe, a parsing proxy and, if it is installed, Portkey's gateway.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { median, post, printTable, startCoatcheck, startProcess, startYardstick } from "./rig.mjs";
import {
  addStep,
  anthropicStream,
  conversation,
  listing,
  message,
  modelStep,
  newSecret,
  responsesStream,
  setting,
  shownIn,
  textOf,
  userSays,
  word,
} from "./traffic.mjs";

const ROUNDS = 5;
const WARM_UP_ROUNDS = 2;
const short = (secret, more) => ({
  model: "bench",
  max_tokens: 64,
  messages: [userSays(`${word()}\n${setting(secret)}\n${more}`)],
});

/** 10,000 deltas, with the value after every 200. */
function longAnswer(stream) {
  const prose = listing(39_000).match(/.{1,780}/gsu);
  const made = new Map();
  return (shown) => made.get(shown) ?? made.set(shown, stream(prose.join(` ${shown} `))).get(shown);
}

/** Each gives a function that makes the next exchange: the body, and the reply for what the provider saw. */
export const WORKLOADS = {
  "next turn of 1 MB": { count: 50, start: (secret) => growing(secret, 0.87e6) },
  "new 1 MB": { count: 20, start: (secret) => unseen(secret, 1e6) },
  "new 2 KB": {
    count: 1000,
    start: (secret) => () => [
      JSON.stringify(short(secret, listing(1800))),
      (shown) => JSON.stringify(message([{ type: "text", text: `It is ${shown}.` }])),
    ],
  },
  "10,000 deltas, Anthropic": {
    count: 10,
    start(secret) {
      const reply = longAnswer((text) => anthropicStream([{ type: "text", text }]));
      return () => [JSON.stringify({ ...short(secret, ""), stream: true }), reply];
    },
  },
  "10,000 deltas, Responses": {
    count: 10,
    path: "/v1/responses",
    start(secret) {
      const reply = longAnswer(responsesStream);
      return () => [JSON.stringify({ model: "bench", stream: true, input: `${word()}\n${setting(secret)}` }), reply];
    },
  },
};

export function growing(secret, bytes, resultLength) {
  const body = conversation(secret, bytes);
  return () => {
    const json = JSON.stringify(body);
    const content = modelStep(`It is ${secret}.`);
    addStep(body, content, resultLength);
    return [json, (shown) => anthropicStream(content.with(1, { type: "text", text: `It is ${shown}.` }))];
  };
}

export const unseen = (secret, bytes) => () => [
  JSON.stringify(conversation(secret, bytes)),
  (shown) => anthropicStream([{ type: "text", text: shown }]),
];

/** CPU milliseconds for each exchange after the first `skip`. It checks that the secret was hidden and came back. */
export async function measure(provider, proxy, { count, start, path = "/v1/messages", skip = 1 }) {
  const secret = newSecret();
  const next = start(secret);
  let before;
  for (let n = 0; n < count + skip; n++) {
    const [body, reply] = next();
    let leaked = false;
    provider.answer = (seen, response) => {
      const text = reply(shownIn(seen));
      leaked = seen.includes(secret);
      response
        .writeHead(200, { "content-type": text.startsWith("{") ? "application/json" : "text/event-stream" })
        .end(text);
    };
    if (n === skip) before = proxy.cpuMs();
    const { status, text } = await post(proxy, path, body);
    assert.equal(status, 200);
    assert.ok(textOf(text).includes(secret), "the secret did not come back");
    assert.equal(leaked, proxy.isYardstick === true);
  }
  return (proxy.cpuMs() - before) / count;
}

async function startPortkey(provider) {
  let script;
  try {
    script = createRequire(`${process.env.PORTKEY_DIR ?? process.cwd()}/`).resolve(
      "@portkey-ai/gateway/build/start-server.js",
    );
  } catch {
    return undefined;
  }
  const proxy = await startProcess((port) => [
    "--import",
    new URL("loopback-only.mjs", import.meta.url).href,
    script,
    `--port=${port}`,
    "--headless",
  ]);
  return { ...proxy, headers: { "x-portkey-custom-host": `${provider.url}/v1` } };
}

export async function cost(provider) {
  const yardsticks = {
    pipe: await startYardstick("pipe", provider),
    parse: await startYardstick("parse", provider),
    portkey: await startPortkey(provider),
  };
  const proxies = Object.entries(yardsticks).flatMap(([name, proxy]) =>
    proxy ? [[name, { ...proxy, isYardstick: true }]] : [],
  );
  proxies.push(["coatcheck", await startCoatcheck(provider)]);
  const rows = [["CPU ms per exchange", ...proxies.map(([name]) => name), "coatcheck / parse"]];
  for (const [about, workload] of Object.entries(WORKLOADS)) {
    const rounds = [];
    for (let round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
      const ms = {};
      for (const [name, proxy] of proxies) {
        if (name === "portkey") proxy.headers["x-portkey-provider"] = workload.path ? "openai" : "anthropic";
        ms[name] = await measure(provider, proxy, workload);
      }
      if (round >= WARM_UP_ROUNDS) rounds.push(ms);
    }
    const cells = proxies.map(([name]) => median(rounds.map((ms) => ms[name])).toFixed(2));
    rows.push([about, ...cells, median(rounds.map((ms) => ms.coatcheck / ms.parse)).toFixed(2)]);
  }
  for (const [, proxy] of proxies) await proxy.stop();
  printTable(rows);
}
