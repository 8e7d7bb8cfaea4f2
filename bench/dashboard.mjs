// Measures the dashboard over 100,000 requests in SQLite, and how long it holds up the gateway's event loop.
// Run `npm run build`, then `node --expose-gc bench/dashboard.mjs`.
// Each row is a journal entry of its own, as with slow traffic: the costliest case to read.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { rowsBefore } from "../dist/audit/reader.js";
import { openStage } from "../dist/cli/demo-stage.js";
import { fillWithTraffic } from "../dist/cli/demo-traffic.js";
import { parseConfig } from "../dist/config/load.js";
import { startGateway } from "../dist/server/gateway.js";

const ROWS = 100_000;
const ROUNDS = 11;

if (!globalThis.gc) throw new Error("Run it with node --expose-gc, so that the heap can be measured.");

const stage = await openStage();
await fillWithTraffic(stage);
const samples = [];
for await (const row of rowsBefore(stage.gateway.engine.store)) samples.push(row);
await stage.close();

const home = mkdtempSync(join(tmpdir(), "coatcheck-measure-"));
const gateway = await startGateway({ config: parseConfig({}), home, env: {}, port: 0 });
for (let at = 0; at < ROWS; at += 1000) {
  const rowAt = (i) => ({ ...samples[i % samples.length], id: `r${i}`, time: Date.now() - (ROWS - i) * 800 });
  await gateway.engine.store.requests.append(Array.from({ length: 1000 }, (_, i) => JSON.stringify([rowAt(at + i)])));
}

const headers = { authorization: `Bearer ${gateway.dashboardUrl.split("#token=")[1]}` };
const ask = async (path) => (await fetch(new URL(`api/${path}`, gateway.dashboardUrl), { headers })).json();

async function measure(name, rounds, work) {
  const delay = monitorEventLoopDelay({ resolution: 1 });
  const times = [];
  delay.enable();
  while (times.length < rounds) {
    const began = performance.now();
    await work();
    times.push(performance.now() - began);
  }
  delay.disable();
  const median = times.sort((a, b) => a - b)[rounds >> 1];
  console.log(`${name}: ${median.toFixed(0)} ms; longest pause ${(delay.max / 1e6).toFixed(0)} ms`);
}

await ask("session");
globalThis.gc();
const heap = process.memoryUsage().heapUsed;
await measure("first list", 1, () => ask("requests"));
await measure("reading the rest", 1, async () => {
  while ((await ask("requests")).isLoading);
});
for (const path of ["overview", "requests", "requests?q=github+reviewer", "requests/r0", "secrets"])
  await measure(path, ROUNDS, () => ask(path));
globalThis.gc();
const grown = (process.memoryUsage().heapUsed - heap) / 2 ** 20;
console.log(`${(await ask("overview")).requests} requests; the heap grew by ${grown.toFixed(0)} MiB`);
await gateway.close();
rmSync(home, { recursive: true });
