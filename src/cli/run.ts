// `coatcheck run`: one command behind a gateway of its own. Nothing is printed while the command has the terminal.
// The gateway's code takes longer to load than all the rest, so by default it loads while the command starts.
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Api } from "../config/apis.js";
import { printable } from "../config/file.js";
import { homeFolder } from "../config/home.js";
import type { Config } from "../config/schema.js";
import { CoatcheckError } from "../errors.js";
import type { Gateway } from "../server/gateway.js";
import { localKey } from "../store/keys.js";
import { openStore } from "../store/open.js";
import type { Means, Start } from "./agents/agent.js";
import { runInForeground } from "./agents/child.js";
import { openEarlyPort } from "./agents/early-port.js";
import { folderVariables } from "./agents/folder-secrets.js";
import { recognise, withoutEnvPrefix } from "./agents/index.js";
import { Passes } from "./agents/passes.js";
import { isServing } from "./agents/probe.js";
import { Router, upstreamUrl } from "./agents/router.js";
import { proxyExemption, standard } from "./agents/standard.js";
import { Summary } from "./agents/summary.js";

/** The command has no use for the keys to the store. */
const WITHHELD = ["COATCHECK_MASTER_KEY", "COATCHECK_NEW_MASTER_KEY"];

export interface RunOptions {
  upstream?: string;
  api?: Api;
  keyEnv?: string;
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

/** What most often stops a gateway. It is better found before the command has the terminal. */
async function checkHome(home: string, env: NodeJS.ProcessEnv): Promise<void> {
  localKey(home);
  const store = await openStore({ home, env, config: { pinDays: Infinity, valueDays: Infinity } });
  await store.close();
}

export async function run(given: string[], options: RunOptions): Promise<void> {
  const { upstream, config: file } = options;
  if (upstream !== undefined) upstreamUrl(upstream, "--upstream");
  const prefix = withoutEnvPrefix(given);
  const { agent, head, args } = recognise(prefix.command, options.agent);
  const start: Start = { args, env: { ...process.env, ...prefix.env }, cwd: process.cwd() };
  const home = homeFolder();
  const loadConfig = async (): Promise<Config> => (await import("../config/load.js")).loadConfig({ file, home });
  const written = file !== undefined || existsSync(join(home, "config.yaml")) ? await loadConfig() : undefined;
  const upstreams = { ...written?.upstreams };
  const folder = folderVariables(start.cwd);
  const own = Object.entries(agent?.ownVariables?.(start) ?? {});
  const passes = new Passes();
  const summary = new Summary();
  const port = await openEarlyPort();

  async function openGateway(): Promise<Gateway> {
    const { startGateway } = await import("../server/gateway.js");
    const gateway = await startGateway({
      config: privately({ ...(written ?? (await loadConfig())), upstreams }),
      home,
      // The gateway signs Bedrock requests again, with what the agent signed them with.
      env: { ...start.env, ...Object.fromEntries(own.filter(([name]) => name.startsWith("AWS_"))) },
      ownSecrets: [passes.key],
      variables: [
        ...folder.variables,
        ...[...own, ...Object.entries(start.env)].map(([name, value = ""]) => ({ name, value })),
      ],
      port: 0,
      upstream,
      api: options.api,
      keyEnv: options.keyEnv,
    });
    gateway.door.prepare = (presented) => passes.redeem(presented, gateway.key);
    gateway.engine.listeners.add((row) => summary.add(row));
    port.leadTo(gateway.url);
    return gateway;
  }

  const program = printable(head[0] ?? "");
  let failure: string | undefined;
  try {
    const { url } = port;
    const router = new Router({
      url,
      key: passes.key,
      upstreams,
      kind: "open",
      hasOneUpstream: upstream !== undefined,
    });
    const means: Means = { router, writePrivate: writeTemporary, ticketFor: (...ask) => passes.ticketFor(...ask) };
    const plan = (agent ?? standard).plan(start, means);
    await checkOtherGateways(router);
    say([...folder.notes, ...plan.notes].map((note) => `coatcheck: ${printable(note)}`));

    const env: NodeJS.ProcessEnv = { ...start.env, ...proxyExemption(start.env, url), ...plan.env };
    for (const name of WITHHELD) delete env[name];
    // Another store may keep us waiting, and a plugin may print, so then the command waits.
    let gateway = written?.store.url || written?.plugins.length ? await openGateway() : undefined;
    if (!gateway) await checkHome(home, start.env);
    const command = runInForeground([...head, ...plan.args], env);
    gateway ??= await openGateway().catch(async (error: unknown) => {
      await command.stop();
      say([`coatcheck: the gateway could not start, so ${program} was ended. No request was passed on.`]);
      throw error;
    });
    ({ status: process.exitCode, failure } = await command.ending);
    await gateway.close();
  } finally {
    port.close();
  }
  if (failure) say([`coatcheck: cannot start ${program} (${failure}). Check that it is installed and on the PATH.`]);
  else say(summary.lines(agent?.title ?? "the command"));
}
