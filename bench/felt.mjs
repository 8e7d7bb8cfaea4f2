// What a person notices: the wait for the first token, and what a service costs while nothing happens.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { growing } from "./cost.mjs";
import { median, open, post, printTable, startCoatcheck } from "./rig.mjs";
import { newSecret, shownIn } from "./traffic.mjs";

const PATH = "/v1/messages";
const CONVERSATIONS = 40;
const TURNS = 10;
/** A service gives memory back a minute after its last request. */
const SETTLE_MS = 80_000;
const IDLE_MS = 30_000;

/** From sending a request to the first delta of its answer. The provider sends the rest only after that has arrived. */
async function untilFirstToken(provider, target, [body, reply]) {
  let finish;
  let thinkingMs;
  provider.answer = (seen, response) => {
    const began = performance.now();
    const events = reply(shownIn(seen));
    const cut = events.indexOf("\n\n", events.indexOf("content_block_delta")) + 2;
    thinkingMs = performance.now() - began;
    response.writeHead(200, { "content-type": "text/event-stream" }).write(events.slice(0, cut));
    finish = () => response.end(events.slice(cut));
  };
  const bytes = Buffer.from(body);
  const began = performance.now();
  const response = await open(target, PATH, bytes);
  assert.equal(response.statusCode, 200);
  await new Promise((resolve) => response.on("data", (chunk) => chunk.includes("content_block_delta") && resolve()));
  const ms = performance.now() - began - thinkingMs;
  finish();
  await once(response, "end");
  return ms;
}

/** Each turn goes to the provider directly, and then through the gateway. The first half of them warm it up. */
export async function latency(provider) {
  const [gateway, direct] = [await startCoatcheck(provider), { port: new URL(provider.url).port }];
  const delays = [];
  for (let n = 0; n < CONVERSATIONS; n++) {
    const next = growing(newSecret(), 80_000);
    for (let turn = 0; turn < TURNS; turn++) {
      const exchange = next();
      const alone = await untilFirstToken(provider, direct, exchange);
      const through = await untilFirstToken(provider, gateway, exchange);
      if (n >= CONVERSATIONS / 2 && turn > 0) delays.push(through - alone);
    }
  }
  await gateway.stop();
  const slowest = delays.toSorted((a, b) => a - b)[Math.floor(delays.length * 0.9)];
  printTable([
    ["Delay of the first token", "median, ms", "90th percentile"],
    ["a warm turn of about 100 KB", median(delays).toFixed(2), slowest.toFixed(2)],
  ]);
}

const field = (file, name) => Number.parseInt(readFileSync(file, "utf8").split(`\n${name}:`)[1], 10);

export async function idle(provider) {
  const [unused, used] = [await startCoatcheck(provider), await startCoatcheck(provider)];
  const next = growing(newSecret(), 80_000);
  for (let turn = 0; turn < TURNS; turn++) {
    const [body, reply] = next();
    provider.answer = (seen, response) =>
      response.writeHead(200, { "content-type": "text/event-stream" }).end(reply(shownIn(seen)));
    assert.equal((await post(used, PATH, body)).status, 200);
  }
  const services = { "never used": unused, "after ten turns": used };
  /** A thread gives up the processor once each time that it has woken. */
  const wakeUps = ({ pid }) =>
    readdirSync(`/proc/${pid}/task`).reduce(
      (sum, id) => sum + field(`/proc/${pid}/task/${id}/status`, "voluntary_ctxt_switches"),
      0,
    );
  await sleep(SETTLE_MS);
  const before = Object.values(services).map(wakeUps);
  await sleep(IDLE_MS);
  const rows = [["An idle service", "resident MB", "of that, its own", `wake-ups in ${IDLE_MS / 1000} s`]];
  for (const [i, [about, service]] of Object.entries(services).entries()) {
    // The rest is the code of Node and its libraries, which other processes share and the system can drop.
    const megabytes = ["VmRSS", "RssAnon"].map((name) =>
      (field(`/proc/${service.pid}/status`, name) / 1024).toFixed(0),
    );
    rows.push([about, ...megabytes, wakeUps(service) - before[i]]);
    await service.stop();
  }
  printTable(rows);
}
