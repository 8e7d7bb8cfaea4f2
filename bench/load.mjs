// How the gateway behaves at size: growth, stalls, many streams, limits and start-up.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { gzipSync } from "node:zlib";
import { growing, measure, unseen } from "./cost.mjs";
import { BIN, envFor, median, newHome, open, post, printTable, startCoatcheck, startProcess } from "./rig.mjs";
import { anthropicStream, conversation, listing, newSecret, setting, shownIn, textOf, userSays } from "./traffic.mjs";

const PATH = "/v1/messages";
const asking = (text) => JSON.stringify({ model: "bench", stream: true, messages: [userSays(text)] });
const answerBriefly = (_, response) => response.writeHead(200, { "content-type": "application/json" }).end("{}");

async function teach(provider, gateway, values) {
  provider.answer = answerBriefly;
  for (let sent = 0; sent < values; sent += 1000) {
    const { status } = await post(
      gateway,
      PATH,
      asking(Array.from({ length: 1000 }, () => setting(newSecret())).join("\n")),
    );
    assert.equal(status, 200);
  }
}

/** Each size runs in a new process. Memory is its peak, with the process's own share in it. */
export async function scale(provider) {
  const jobs = {
    "new requests of 1 MB, 10 MB": (gateway, n) =>
      measure(provider, gateway, { count: 8, skip: 4, start: (secret) => unseen(secret, n * 1e6) }),
    "one turn after 100, 1,000 turns": (gateway, n) =>
      measure(provider, gateway, { count: 20, skip: n * 100, start: (secret) => growing(secret, 0, 1000) }),
    async "learning 10,000, 100,000 values"(gateway, n) {
      const before = gateway.cpuMs();
      await teach(provider, gateway, n * 10_000);
      return gateway.cpuMs() - before;
    },
    async "new 1 MB with 10,000, 100,000 values known"(gateway, n) {
      await teach(provider, gateway, n * 10_000);
      return measure(provider, gateway, { count: 15, skip: 10, start: (secret) => unseen(secret, 1e6) });
    },
  };
  const rows = [["Ten times the size", "CPU ms", "at 10×", "ratio", "peak MB", "at 10×", "ratio"]];
  for (const [about, job] of Object.entries(jobs)) {
    const [ms, mb] = [[], []];
    for (const n of [1, 10]) {
      const gateway = await startCoatcheck(provider);
      ms.push(await job(gateway, n));
      mb.push(gateway.peakMb());
      await gateway.stop();
    }
    rows.push([about, ...[ms, mb].flatMap(([one, ten]) => [one, ten, ten / one].map((number) => number.toFixed(1)))]);
  }
  printTable(rows);
}

/** The longest gap in another caller's stream while `work` runs. That stream has a thread of its own at both ends. */
async function longestGap(provider, start, work) {
  const watcher = new Worker(new URL("watcher.mjs", import.meta.url));
  const next = () => new Promise((resolve) => watcher.once("message", resolve));
  const gateway = await start(await next());
  provider.answer = answerBriefly;
  await post(gateway, PATH, asking("Hello."), { authorization: "Bearer warm-up" });
  watcher.postMessage(gateway.port);
  await next();
  const { status } = await work(gateway);
  await sleep(500);
  watcher.postMessage("stop");
  const gap = await next();
  const peak = gateway.peakMb();
  await Promise.all([watcher.terminate(), gateway.stop()]);
  return [status, gap.toFixed(0), peak.toFixed(0)];
}

const startIn = (provider, home) => (ticker) => {
  const upstreams = { anthropic: { url: provider.url }, openai: { url: provider.url }, ticker: { url: ticker } };
  writeFileSync(`${home}/config.yaml`, JSON.stringify({ upstreams }));
  return startProcess((port) => [BIN, "serve", "--port", port], home);
};

function sending(text, path = PATH) {
  const body = Buffer.from(text);
  return (gateway) => post(gateway, path, body);
}

export async function stalls(provider) {
  const teacher = await startCoatcheck(provider);
  await teach(provider, teacher, 100_000);
  await teacher.stop();
  printTable([
    ["While another caller streams", "status", "longest gap, ms", "peak MB"],
    [
      "a 50 MB conversation",
      ...(await longestGap(
        provider,
        startIn(provider, newHome()),
        sending(JSON.stringify(conversation(newSecret(), 50e6))),
      )),
    ],
    [
      "one 50 MB message",
      ...(await longestGap(
        provider,
        startIn(provider, newHome()),
        sending(asking(`${listing(45e6)}${setting(newSecret())}`)),
      )),
    ],
    [
      "first load of 100,000 values",
      ...(await longestGap(provider, startIn(provider, teacher.home), sending(asking("Hello.")))),
    ],
  ]);
}

/** Inputs that are within the limit on bytes, and dear for their size. */
export async function hard(provider) {
  const times = (length, make) => Array.from({ length }, (_, i) => make(i));
  const fill = (unit, megabytes) => unit.repeat((megabytes * 1e6) / unit.length);
  const calls = () =>
    times(20, (n) => ({
      id: `c${n}`,
      function: { name: "f", arguments: JSON.stringify(times(430_000, (i) => `q${i % 10}`)) },
    }));
  const shellCall = (gateway) => {
    provider.answer = (seen) => {
      const command = `cat > a.js <<'E'\n${shownIn(seen)}\n${fill('const a = f("b.c") + c;\n', 10)}E\nnode a.js`;
      return { id: "m", parts: [{ type: "call", id: "a", name: "Bash", input: { command } }], pieceLength: 2000 };
    };
    return post(gateway, PATH, asking(setting(newSecret())));
  };
  const cases = {
    "a 20 MB log with a password on each line": () =>
      sending(asking(fill(`DB_PASSWORD=${newSecret().slice(0, 18)}\n`, 20))),
    "one short password, two million times": () => sending(asking(`DB_PASSWORD=x9Kq\n${fill("x9Kq ", 10)}`)),
    "8.6 million values in calls' arguments": () =>
      sending(JSON.stringify({ messages: [{ role: "assistant", tool_calls: calls() }] }), "/v1/chat/completions"),
    "40,000 tools": () =>
      sending(
        JSON.stringify({ messages: [], tools: times(40_000, (i) => ({ name: `my.tool ${i}`, description: "d" })) }),
      ),
    "a 10 MB shell call with a placeholder": () => shellCall,
  };
  const rows = [["While another caller streams", "status", "longest gap, ms", "peak MB"]];
  for (const [about, make] of Object.entries(cases))
    rows.push([about, ...(await longestGap(provider, startIn(provider, newHome()), make()))]);
  printTable(rows);
}

/** All 1,000 are open at once, each with a 50 KB request, and then answer over about ten seconds. */
export async function streams(provider) {
  const COUNT = 1000;
  const gateway = await startCoatcheck(provider);
  const waiting = [];
  provider.answer = (body, response) => {
    const events = anthropicStream([{ type: "text", text: `${listing(400)} ${shownIn(body)}` }]).split(/(?<=\n\n)/);
    response.writeHead(200, { "content-type": "text/event-stream" }).write(events.shift());
    waiting.push({ events, response });
  };
  const replies = [];
  for (let n = 0; n < COUNT; n++) {
    const secret = newSecret();
    const response = await open(gateway, PATH, JSON.stringify(conversation(secret, 50_000)));
    replies.push(
      response
        .setEncoding("utf8")
        .toArray()
        .then((chunks) => assert.ok(textOf(chunks.join("")).includes(secret))),
    );
  }
  while (waiting.some(({ events }) => events.length > 0)) {
    for (const { events, response } of waiting)
      if (events.length > 0) response[events.length > 1 ? "write" : "end"](events.shift());
    await sleep(80);
  }
  await Promise.all(replies);
  printTable([
    ["Concurrent streams", "peak MB"],
    [COUNT, gateway.peakMb().toFixed(0)],
  ]);
  await gateway.stop();
}

export async function limits(provider) {
  const zstdClaiming = (exponent) => Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, (exponent - 10) << 3, 9, 0, 0, 0x20]);
  const cases = {
    "129 MiB, with its length": () => [Buffer.alloc(129 << 20, " ")],
    "129 MiB, chunked": () => [Buffer.alloc(129 << 20, " "), { "transfer-encoding": "chunked" }],
    "gzip of 1 GB": () => [
      Buffer.concat(new Array(100).fill(gzipSync(Buffer.alloc(1e7, " ")))),
      { "content-encoding": "gzip" },
    ],
    "zstd that claims a 1 GB window": () => [zstdClaiming(30), { "content-encoding": "zstd" }],
    "nesting 10 million deep": () => ["[".repeat(1e7)],
    "30 million JSON values": () => [`[${"{},".repeat(3e7)}{}]`],
  };
  const rows = [["Past a limit", "status", "ms", "peak MB"]];
  provider.answer = () => assert.fail("it reached the provider");
  for (const [about, make] of Object.entries(cases)) {
    const gateway = await startCoatcheck(provider);
    const request = make();
    const began = performance.now();
    const { status } = await post(gateway, PATH, ...request);
    rows.push([about, status, (performance.now() - began).toFixed(0), gateway.peakMb().toFixed(0)]);
    await gateway.stop();
  }
  printTable(rows);
}

/** From starting a command to its first line of code, with and without `coatcheck run` in front. */
export function start(provider) {
  const command = ["-p", "Date.now()"];
  const untilFirstLine = (home, args) => {
    const began = Date.now();
    return Number(spawnSync(process.execPath, args, { cwd: home, env: envFor(home), encoding: "utf8" }).stdout) - began;
  };
  const rows = [["Start of coatcheck run", "bare node, ms", "added, ms", "added / bare"]];
  for (const config of [undefined, "wall: { unknown: withhold }\n"]) {
    const home = newHome();
    if (config) writeFileSync(`${home}/config.yaml`, config);
    const runs = Array.from({ length: 15 }, () => [
      untilFirstLine(home, command),
      untilFirstLine(home, [BIN, "run", "--upstream", provider.url, "--", process.execPath, ...command]),
    ]);
    const [bare, added] = [median(runs.map(([alone]) => alone)), median(runs.map(([alone, behind]) => behind - alone))];
    rows.push([config ? "with a configuration file" : "with none", bare, added, (added / bare).toFixed(1)]);
  }
  printTable(rows);
}
