// A loopback provider and a gateway in front of it. Whatever is started here ends with the test that started it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { parseConfig } from "../../src/config/load.js";
import { type GatewayOptions, startGateway } from "../../src/server/gateway.js";

export const BIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

export interface Seen {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  bytes: Buffer;
  text: string;
}

export function newFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "coatcheck-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function sendJson(response: ServerResponse, value: unknown, status = 200): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
}

/** Set `answer` to change what it says. */
export async function startProvider(
  answer = (_seen: Seen, response: ServerResponse): unknown => sendJson(response, {}),
) {
  const server = createServer(async (request, response) => {
    const bytes = Buffer.concat(await request.toArray().catch(() => []));
    const { method = "", url = "", headers } = request;
    const seen = { method, url, headers, bytes, text: bytes.toString() };
    provider.seen.push(seen);
    await provider.answer(seen, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const provider = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    server,
    seen: [] as Seen[],
    answer,
  };
  return provider;
}

/** The gateway in this process. */
export async function startInProcess(config: object, options: Partial<GatewayOptions>) {
  const home = options.home ?? newFolder();
  const gateway = await startGateway({ config: parseConfig(config), env: {}, port: 0, ...options, home });
  let closing: Promise<void> | undefined;
  const close = (drainSeconds?: number) => (closing ??= gateway.close(drainSeconds));
  onTestFinished(() => close());
  return { ...gateway, home, close };
}

/** The built command, with a scrubbed environment. `config` becomes the home folder's config.yaml. */
export function startCommand(args: string[], { home = newFolder(), config, env, cwd = home }: CommandOptions = {}) {
  if (config) writeFileSync(join(home, "config.yaml"), JSON.stringify(config));
  const child = spawn(process.execPath, [BIN, ...args], {
    cwd,
    env: { PATH: process.env.PATH, HOME: home, COATCHECK_HOME: home, ...env },
  });
  const closed = once(child, "close").then(([status]) => status as number | null);
  const kill = (signal: NodeJS.Signals = "SIGKILL") => {
    child.kill(signal);
    return closed;
  };
  const command = { child, home, stdout: "", stderr: "", closed, kill };
  for (const name of ["stdout", "stderr"] as const)
    child[name].setEncoding("utf8").on("data", (text) => {
      command[name] += text;
    });
  onTestFinished(async () => void (await kill()));
  return command;
}

export interface CommandOptions {
  home?: string;
  config?: object;
  env?: NodeJS.ProcessEnv;
  cwd?: string;
}

export async function runCommand(args: string[], options: CommandOptions & { input?: string } = {}) {
  const command = startCommand(args, options);
  command.child.stdin.on("error", () => {}).end(options.input);
  const status = await command.closed;
  return { status, stdout: command.stdout, stderr: command.stderr };
}

/** `coatcheck serve` on a free port. */
export async function startServe(args: string[], options: CommandOptions = {}) {
  const command = startCommand(["serve", "--port", "0", ...args], options);
  const failed = command.closed.then(() => command.stderr);
  const failure = await Promise.race([once(command.child.stdout, "data").then(() => undefined), failed]);
  if (failure !== undefined) throw new Error(`serve did not start: ${failure}`);
  return Object.assign(command, { url: JSON.parse(command.stdout.split("\n")[0] as string).url as string });
}
