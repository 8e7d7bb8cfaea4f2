// The processes under test: replicas of the built command, and their Redis. All listen on loopback only.
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { USUAL_VENDORS } from "../../dist/dialects/vendors.js";
import { DIALECTS } from "./dialects.mjs";
import { MARK, pick } from "./values.mjs";

const BIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const PROBE = new URL("probe.mjs", import.meta.url).href;
const REDIS_SERVER = process.env.TEST_REDIS_SERVER ?? "redis-server";
const REDIS_DOWN_MS = 500;

const root = mkdtempSync(join(tmpdir(), "coatcheck-soak-"));
const children = new Set();
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(root, { recursive: true, force: true, maxRetries: 5 });
});

/** Resolves with the first line of output that `isReady` accepts. An exit that `kill` did not cause is a failure. */
function start(program, args, env, isReady, tally) {
  const child = spawn(program, args, {
    env,
    stdio: ["ignore", "pipe", "pipe", ...(program === REDIS_SERVER ? [] : ["ipc"])],
  });
  children.add(child);
  return new Promise((resolve, reject) => {
    child.on("error", reject).on("exit", (status, signal) => {
      if (children.delete(child)) tally.fail("crashes", `${program} ended with ${status ?? signal}`);
      reject(new Error(`${program} did not start`));
    });
    child.stderr.pipe(process.stderr, { end: false });
    createInterface(child.stdout).on("line", (line) => {
      if (line.includes(MARK)) tally.fail("leaks", "a line of the log");
      if (isReady(line)) resolve({ child, line });
    });
  });
}

async function kill(child) {
  if (!children.delete(child)) return;
  child.kill("SIGKILL");
  await once(child, "exit");
}

async function startRedis(folder, tally) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  const args = ["--bind", "127.0.0.1", "--port", port, "--dir", folder, "--save", ""];
  args.push("--appendonly", "yes", "--appendfsync", "always");
  const run = () =>
    start(REDIS_SERVER, args, { PATH: process.env.PATH }, (line) => /Ready to accept/.test(line), tally);
  let { child } = await run();
  return {
    url: `redis://127.0.0.1:${port}`,
    async restart() {
      await kill(child);
      await sleep(REDIS_DOWN_MS);
      ({ child } = await run());
    },
    stop: () => kill(child),
  };
}

/** Every built-in upstream is replaced by the provider. The model `as-API` has it asked in that API. */
function routesTo(url) {
  const upstreams = Object.fromEntries([...USUAL_VENDORS.keys()].map((name) => [name, { url }]));
  const models = {};
  for (const api of Object.keys(DIALECTS)) {
    upstreams[`as-${api}`] = { url: `${url}/as-${api}`, api };
    models[`as-${api}`] = { upstream: `as-${api}`, model: "m" };
  }
  return { upstreams, models };
}

/** With `sabotage`, each replica gets a copy of the store, and keeps some memory for every request. */
export async function startFleet({ store, size, callers, upstream, sabotage }, tally) {
  const folder = join(root, store);
  const home = join(folder, "home");
  mkdirSync(home, { recursive: true });
  const redis = store === "redis" ? await startRedis(folder, tally) : undefined;
  // A name of its own makes the gateway a shared one, which needs keys.
  const config = { store: { url: redis?.url }, server: { allowedHosts: ["gateway.test"] }, ...routesTo(upstream) };
  writeFileSync(join(home, "config.yaml"), JSON.stringify(config));
  const env = { HOME: home, COATCHECK_HOME: home, COATCHECK_MASTER_KEY: randomBytes(32).toString("base64") };
  const createKey = (_, i) =>
    `${execFileSync(process.execPath, [BIN, "keys", "create", `caller ${i}`, "--admin"], { env, stdio: "pipe" })}`.trim();
  const keys = Array.from({ length: callers }, createKey);
  const homeOf = (i) => (sabotage ? `${home}-${i}` : home);
  if (sabotage) for (let i = 0; i < size; i++) cpSync(home, homeOf(i), { recursive: true });

  async function startReplica(i) {
    const args = ["--expose-gc", "--import", PROBE, BIN, "serve", "--port", "0"];
    const own = { ...env, COATCHECK_HOME: homeOf(i), SOAK_HOARDS: sabotage ? "yes" : "" };
    const { child, line } = await start(
      process.execPath,
      args,
      own,
      (it) => it.startsWith('{"event":"listening"'),
      tally,
    );
    return { child, url: JSON.parse(line).url };
  }
  const replicas = await Promise.all(Array.from({ length: size }, (_, i) => startReplica(i)));

  return {
    keys,
    redis,
    /** The first is never killed, so that its memory shows the whole run. */
    replicas,
    anyUrl: () => pick(replicas).url,
    async crashOne() {
      const i = 1 + Math.floor(Math.random() * (size - 1));
      await kill(replicas[i].child);
      replicas[i] = await startReplica(i);
    },
    /** Ends every process, searches the store's files for secrets, and returns their size. */
    async stop() {
      await Promise.all([...replicas.map(({ child }) => kill(child)), redis?.stop()]);
      let bytes = 0;
      for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
        const content = entry.isFile() ? readFileSync(join(entry.parentPath, entry.name)) : "";
        if ([MARK, ...keys].some((secret) => content.includes(secret))) tally.fail("leaks", entry.name);
        bytes += content.length;
      }
      return bytes;
    },
  };
}
