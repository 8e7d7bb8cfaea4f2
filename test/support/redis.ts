// Starts Redis servers on loopback for tests. TEST_REDIS_SERVER names another program, such as valkey-server.
import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "@redis/client";

const PROGRAM = process.env.TEST_REDIS_SERVER ?? "redis-server";
const SCRUBBED = { PATH: process.env.PATH };

/** For `describe.skipIf(!hasRedis())`. In CI, a missing server is a failure. */
export function hasRedis(): boolean {
  if (spawnSync(PROGRAM, ["--version"], { env: SCRUBBED }).status === 0) return true;
  if (process.env.CI) throw new Error(`${PROGRAM} is not on PATH, and CI allows no skipped tests.`);
  console.warn(`Skipped the tests that need ${PROGRAM}: it is not on PATH.`);
  return false;
}

export interface RedisOptions {
  tls?: boolean;
  password?: string;
  /** More arguments for the server. Without any, it saves nothing, and comes back empty. */
  args?: string[];
}

export type TestRedis = Awaited<ReturnType<typeof startRedis>>;

export async function startRedis({ tls, password, args = [] }: RedisOptions = {}) {
  const folder = mkdtempSync(join(tmpdir(), "coatcheck-redis-"));
  const [port, tlsPort] = [await freePort(), await freePort()];
  const settings = ["--bind", "127.0.0.1", "--port", `${port}`, "--dir", folder, "--save", "", ...args];
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  if (password) settings.push("--requirepass", password);
  if (tls) {
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -days 2".split(" ");
    const files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert];
    execFileSync("openssl", [...request, ...files], { stdio: "ignore" });
    settings.push("--tls-port", `${tlsPort}`, "--tls-cert-file", cert, "--tls-key-file", key);
    settings.push("--tls-ca-cert-file", cert, "--tls-auth-clients", "no");
  }
  const login = password ? `:${encodeURIComponent(password)}@` : "";
  let child: ChildProcess;

  async function command(...words: string[]): Promise<unknown> {
    const client = createClient({ RESP: 2, password, socket: { host: "127.0.0.1", port, reconnectStrategy: false } });
    await client.on("error", () => undefined).connect();
    return client.sendCommand(words).finally(() => client.destroy());
  }

  async function start() {
    child = spawn(PROGRAM, settings, { stdio: "ignore", env: SCRUBBED });
    await until(() => command("PING"));
  }

  async function kill() {
    if (child.exitCode !== null || child.signalCode !== null) return;
    child.kill("SIGKILL");
    await once(child, "exit");
  }

  await start();
  return {
    url: tls ? `rediss://${login}127.0.0.1:${tlsPort}?ca=${cert}` : `redis://${login}127.0.0.1:${port}`,
    port,
    folder,
    command,
    /** As in a crash; `start` brings it back on the same port and folder. */
    kill,
    start,
    /** A frozen server keeps its connections open and answers nothing. */
    freeze: () => child.kill("SIGSTOP"),
    thaw: () => child.kill("SIGCONT"),
    /** Ends it for good. */
    async stop() {
      await kill();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** Two primaries, each with half of the slots. */
export async function startCluster({ password, args = [] }: Omit<RedisOptions, "tls"> = {}) {
  const buses = [`${await freePort()}`, `${await freePort()}`];
  const nodes = await Promise.all(
    buses.map((bus) => startRedis({ password, args: ["--cluster-enabled", "yes", "--cluster-port", bus, ...args] })),
  );
  await nodes[0].command("CLUSTER", "ADDSLOTSRANGE", "0", "8191");
  await nodes[1].command("CLUSTER", "ADDSLOTSRANGE", "8192", "16383");
  await nodes[0].command("CLUSTER", "MEET", "127.0.0.1", `${nodes[1].port}`, buses[1]);
  for (const node of nodes) await until(async () => `${await node.command("CLUSTER", "INFO")}`.includes("state:ok"));
  return {
    url: `${nodes[0].url.replace("redis:", "redis+cluster:")}?node=127.0.0.1:${nodes[1].port}`,
    nodes,
    stop: async () => void (await Promise.all(nodes.map((node) => node.stop()))),
  };
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((done) => server.close(done));
  return port;
}

async function until(ready: () => Promise<unknown>) {
  for (let tries = 0; !(await ready().catch(() => false)); tries++) {
    if (tries === 1000) throw new Error(`${PROGRAM} did not become ready.`);
    await sleep(20);
  }
}
