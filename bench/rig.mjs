// Starts what the benchmarks measure, on loopback, and reads its CPU time and memory from /proc (Linux).
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import http from "node:http";
import net from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { startScriptedProvider } from "../dist/cli/scripted-provider.js";

export const BIN = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const YARDSTICK = fileURLToPath(new URL("yardstick.mjs", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "coatcheck-bench-"));
const children = new Set();

process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
});
process.on("SIGINT", () => process.exit(130));

export const newHome = () => mkdtempSync(join(scratch, "home-"));
export const envFor = (home) => ({ PATH: process.env.PATH, HOME: home, COATCHECK_HOME: home });
export const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];

/** `answer(body, response, request)` may be replaced at any time. */
export async function startProvider() {
  const provider = await startScriptedProvider((_, response) => response.end());
  provider.server.unref();
  return provider;
}

async function accepts(port) {
  const socket = net.connect(port, "127.0.0.1");
  return once(socket, "connect").then(
    () => Boolean(socket.destroy()),
    () => false,
  );
}

export async function startProcess(argsFor, home = newHome()) {
  const probe = net.createServer();
  await once(probe.listen(0, "127.0.0.1"), "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const child = spawn(process.execPath, argsFor(String(port)), {
    cwd: home,
    env: envFor(home),
    stdio: ["ignore", "pipe", "inherit"],
  });
  children.add(child);
  child.stdout.resume();
  for (let tries = 0; !(await accepts(port)); tries++) {
    if (tries > 1000 || child.exitCode !== null) throw new Error("a process did not start");
    await sleep(20);
  }
  const proc = `/proc/${child.pid}`;
  const megabytes = (field) => Number.parseInt(readFileSync(`${proc}/status`, "utf8").split(`${field}:`)[1], 10) / 1024;
  const threadMs = (thread) => Number.parseInt(readFileSync(`${proc}/task/${thread}/schedstat`, "utf8"), 10) / 1e6;
  return {
    port,
    pid: child.pid,
    home,
    /** Of all threads. */
    cpuMs: () => readdirSync(`${proc}/task`).reduce((sum, thread) => sum + threadMs(thread), 0),
    peakMb: () => megabytes("VmHWM"),
    stop: () => children.delete(child) && child.kill("SIGKILL") && once(child, "exit"),
  };
}

export const startCoatcheck = (provider, home) =>
  startProcess((port) => [BIN, "serve", "--port", port, "--upstream", provider.url], home);
export const startYardstick = (kind, provider) => startProcess((port) => [YARDSTICK, kind, port, provider.url]);

const agent = new http.Agent({ keepAlive: true });

/** Resolves with the response, once its headers have come. */
export function open({ port, headers: own }, path, body, headers) {
  const all = {
    "content-type": "application/json",
    authorization: "Bearer made-up",
    "x-api-key": "made-up",
    ...own,
    ...headers,
  };
  return new Promise((resolve, reject) => {
    http
      .request({ host: "127.0.0.1", port, path, method: "POST", agent, headers: all }, resolve)
      .on("error", reject)
      .end(body);
  });
}

export async function post(...args) {
  const response = await open(...args);
  return { status: response.statusCode, text: (await buffer(response)).toString() };
}

export function printTable(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => String(row[column]).length)));
  for (const row of rows)
    console.log(
      row
        .map((cell, column) => String(cell).padEnd(widths[column]))
        .join("  ")
        .trimEnd(),
    );
  console.log();
}
