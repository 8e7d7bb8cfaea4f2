// `coatcheck run`: one command behind a gateway of its own. Nothing is printed while the command has the terminal.
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { printable } from "../config/file.js";
import { homeFolder } from "../config/home.js";
import { loadConfig } from "../config/load.js";
import type { Config } from "../config/schema.js";
import { CoatcheckError } from "../errors.js";
import { type Gateway, startGateway } from "../server/gateway.js";
import type { Means, Start } from "./agents/agent.js";
import { runInForeground } from "./agents/child.js";
import { folderVariables } from "./agents/folder-secrets.js";
import { recognise, withoutEnvPrefix } from "./agents/index.js";
import { isServing } from "./agents/probe.js";
import { Router } from "./agents/router.js";
import { proxyExemption, standard } from "./agents/standard.js";
import { Summary } from "./agents/summary.js";

const TICKET_PREFIX = "coatcheck-run-";
/** The command has no use for the keys to the store. */
const WITHHELD = ["COATCHECK_MASTER_KEY", "COATCHECK_NEW_MASTER_KEY"];

export interface RunOptions {
  upstream?: string;
  agent?: string;
  config?: string;
}

function say(lines: readonly string[]): void {
  // The terminal may have been closed, and that is no reason to change the exit status.
  if (lines.length > 0) process.stderr.on("error", () => {}).write(`${lines.join("\n")}\n`);
}

function writeTemporary(name: string, content: string): string {
  const folder = mkdtempSync(join(tmpdir(), "coatcheck-run-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  writeFileSync(join(folder, name), content, { mode: 0o600 });
  return join(folder, name);
}

/** The ticket dies with this process, so it is harmless wherever else the agent may send it. */
function issueTicket({ door, key }: Gateway, header: string, own: string | undefined): string {
  const ticket = TICKET_PREFIX + randomBytes(24).toString("base64url");
  door.prepare = (presented) => {
    if (presented.headers[header] !== ticket) return;
    presented.key = key;
    if (own && !own.startsWith(TICKET_PREFIX)) presented.headers[header] = own;
    else delete presented.headers[header];
  };
  return ticket;
}

/** This gateway is private, whatever the configuration says about serving others. */
const privately = (config: Config): Config => ({
  ...config,
  server: { ...config.server, allowedHosts: [], tls: undefined },
});

/** Requests pass through both gateways, since only the other one knows where it sends them. */
async function checkOtherGateways({ adopted }: Router): Promise<void> {
  const others = new Map(adopted.filter((it) => it.isGateway).map(({ origin, setting }) => [origin, setting]));
  for (const [origin, setting] of others)
    if (origin.startsWith("http:") && !(await isServing(origin)))
      throw new CoatcheckError(
        "config",
        `${printable(setting)} points at a coatcheck gateway, ${origin}, that does not answer. Start it, or remove that setting.`,
      );
}

export async function run(given: string[], options: RunOptions): Promise<void> {
  const { upstream } = options;
  const prefix = withoutEnvPrefix(given);
  const { agent, head, args } = recognise(prefix.command, options.agent);
  const start: Start = { args, env: { ...process.env, ...prefix.env }, cwd: process.cwd() };
  const home = homeFolder();
  const config = privately(await loadConfig({ file: options.config, home }));
  const folder = folderVariables(start.cwd);
  const own = Object.entries(agent?.ownVariables?.(start) ?? {});
  const gateway = await startGateway({
    config,
    home,
    // The gateway signs Bedrock requests again, with what the agent signed them with.
    env: { ...start.env, ...Object.fromEntries(own.filter(([name]) => name.startsWith("AWS_"))) },
    variables: [
      ...folder.variables,
      ...[...own, ...Object.entries(start.env)].map(([name, value = ""]) => ({ name, value })),
    ],
    port: 0,
    upstream,
  });

  const summary = new Summary();
  gateway.engine.listeners.add((row) => summary.add(row));
  let failure: string | undefined;
  try {
    const { url, key } = gateway;
    const { upstreams } = gateway.engine.policy.config;
    const router = new Router({ url, key, upstreams, kind: "open", hasOneUpstream: upstream !== undefined });
    const means: Means = { router, writePrivate: writeTemporary, ticketFor: (...ask) => issueTicket(gateway, ...ask) };
    const plan = (agent ?? standard).plan(start, means);
    await checkOtherGateways(router);
    say([...folder.notes, ...plan.notes].map((note) => `coatcheck: ${printable(note)}`));

    const env: NodeJS.ProcessEnv = { ...start.env, ...proxyExemption(start.env, url), ...plan.env };
    for (const name of WITHHELD) delete env[name];
    ({ status: process.exitCode, failure } = await runInForeground([...head, ...plan.args], env));
  } finally {
    await gateway.close();
  }
  const program = printable(head[0] ?? "");
  if (failure) say([`coatcheck: cannot start ${program} (${failure}). Check that it is installed and on the PATH.`]);
  else say(summary.lines(agent?.title ?? "the command"));
}
