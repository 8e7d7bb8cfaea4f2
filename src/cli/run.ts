// `coatcheck run`: one command behind a gateway of its own. It keeps quiet while the command has the terminal.
// The gateway's code takes longer to load than all the rest, so by default it loads while the command starts.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { printable } from "../config/file.js";
import { homeFolder } from "../config/home.js";
import type { Config } from "../config/schema.js";
import { CoatcheckError } from "../errors.js";
import type { Gateway } from "../server/gateway.js";
import type { Overrides } from "../server/overrides.js";
import { localKey } from "../store/keys.js";
import { openStore } from "../store/open.js";
import type { Means, Plan, Start } from "./agents/agent.js";
import { bypassWarnings } from "./agents/bypass.js";
import { runInForeground } from "./agents/child.js";
import { type Preview, previewConfig, startsSlowly } from "./agents/config-preview.js";
import { openEarlyPort } from "./agents/early-port.js";
import { recognise, withoutEnvPrefix } from "./agents/index.js";
import { modelFor, teamModel } from "./agents/model.js";
import { Passes } from "./agents/passes.js";
import { isServing } from "./agents/probe.js";
import { Router, upstreamUrl } from "./agents/router.js";
import { commonVariables, standard } from "./agents/standard.js";
import { Summary } from "./agents/summary.js";
import { reachTeam, type Team, throughTeam } from "./agents/team.js";
import { readReceipt } from "./setup/receipt.js";

/** The command has no use for the keys to the store. */
const WITHHELD = ["COATCHECK_MASTER_KEY", "COATCHECK_NEW_MASTER_KEY"];

export interface RunOptions extends Overrides {
  /** A team's gateway. */
  url?: string;
  /** False with --no-learn. */
  learn: boolean;
  agent?: string;
  config?: string;
}

/** What is settled before the command starts. */
interface Run {
  options: RunOptions;
  start: Start;
  home: string;
  written: Preview;
  team: Team | undefined;
  router: Router;
  plan: Plan;
  passes: Passes;
  summary: Summary;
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

/** The user's configuration as this run needs it, at the start and after each edit. */
function adapted(config: Config, { options, start, written, team, router }: Run): Config {
  const { secrets, server } = config;
  const added = Object.entries(router.options.upstreams).filter(([name]) => !Object.hasOwn(written.upstreams, name));
  return {
    ...config,
    upstreams: { ...config.upstreams, ...Object.fromEntries(added) },
    ...(team && throughTeam(team, config, router.kept)),
    secrets: options.learn ? { ...secrets, projects: [...secrets.projects, start.cwd], homeFiles: true } : secrets,
    // This gateway is private, whatever the configuration says about serving others.
    server: { ...server, allowedHosts: [], tls: undefined },
  };
}

async function openGateway(run: Run): Promise<Gateway> {
  const { options, start, home, written, team, plan, passes, summary } = run;
  const { config: file, upstream, api, keyEnv, model } = options;
  const [{ startGateway }, { followConfig }, { loadConfig }] = await Promise.all([
    import("../server/gateway.js"),
    import("../server/reload.js"),
    import("../config/load.js"),
  ]);
  const own = Object.entries(plan.ownVariables ?? {});
  const gateway = await startGateway({
    config: adapted(written.config ?? (await loadConfig({ file, home })), run),
    home,
    // The gateway signs Bedrock requests again, with what the agent signed them with.
    env: { ...start.env, ...Object.fromEntries(own.filter(([name]) => name.startsWith("AWS_"))) },
    ownSecrets: team ? [passes.key, team.key] : [passes.key],
    variables: [...own, ...Object.entries(start.env)].map(([name, value = ""]) => ({ name, value })),
    warn: (message) => summary.warn(message),
    port: 0,
    ...(team ? {} : { upstream, api, keyEnv, model }),
  });
  gateway.door.prepare = (presented) => {
    passes.redeem(presented, gateway.key);
    presented.path = plan.correctPath?.(presented.path, presented.query) ?? presented.path;
    // Other users of this machine can reach the port too, and must not get the use of the team's key.
    if (team && presented.key === gateway.key) presented.headers["x-coatcheck-key"] = team.key;
  };
  gateway.engine.listeners.add((row) => summary.add(row));
  followConfig(gateway, {
    file,
    home,
    load: async () => adapted(await loadConfig({ file, home }), run),
    tell(event, message) {
      if (event !== "reload-failed") return;
      // The user has just saved the file and counts on it, so this cannot wait. A full-screen command may draw over it.
      say([printable(message)]);
      if (process.stderr.isTTY) summary.warn(message);
    },
  });
  return gateway;
}

export async function run(given: string[], options: RunOptions): Promise<void> {
  const { upstream, config: file } = options;
  if (upstream !== undefined) upstreamUrl(upstream, "--upstream");
  const prefix = withoutEnvPrefix(given);
  const { agent, head, args } = recognise(prefix.command, options.agent);
  const start: Start = { head, args, env: { ...process.env, ...prefix.env }, cwd: process.cwd() };
  const home = homeFolder();
  const written = await previewConfig({ file, home });
  const team = options.url === undefined ? undefined : await reachTeam(options.url, start.env);
  const [passes, summary] = [new Passes(), new Summary()];
  const model =
    team && options.model !== undefined
      ? teamModel(options.model, passes.key)
      : modelFor(written, options, start.env, passes.key);
  const port = await openEarlyPort();
  const router = new Router({
    url: port.url,
    key: passes.key,
    upstreams: { ...written.upstreams },
    kind: team ? "fixed" : "open",
    hasOneUpstream: upstream !== undefined,
    // This gateway takes the place of the service, which reads the usual configuration.
    sameAs: [team?.url, file === undefined ? readReceipt(home).url : undefined].filter((url) => url !== undefined),
  });

  const program = printable(head[0] ?? "");
  let failure: string | undefined;
  try {
    const means: Means = {
      router,
      model,
      writePrivate: writeTemporary,
      ticketFor: (...ask) => passes.ticketFor(...ask),
    };
    const plan = (agent ?? standard).plan(start, means);
    await checkOtherGateways(router);
    const notes = [...plan.notes, ...(agent ? [] : await bypassWarnings(start, router))];
    say(notes.map((note) => `coatcheck: ${printable(note)}`));

    const env: NodeJS.ProcessEnv = { ...start.env, ...commonVariables(start.env, port.url), ...plan.env };
    for (const name of team ? [...WITHHELD, "COATCHECK_KEY"] : WITHHELD) delete env[name];
    const settled: Run = { options, start, home, written, team, router, plan, passes, summary };
    let gateway = written.config && startsSlowly(written.config) ? await openGateway(settled) : undefined;
    if (!gateway) await checkHome(home, start.env);
    const command = runInForeground([...head, ...plan.args], env);
    gateway ??= await openGateway(settled).catch(async (error: unknown) => {
      await command.stop();
      say([`coatcheck: the gateway could not start, so ${program} was ended. No request was passed on.`]);
      throw error;
    });
    port.leadTo(gateway.url);
    ({ status: process.exitCode, failure } = await command.ending);
    summary.read(gateway.engine.policy.sources.report, start);
    await gateway.close();
  } finally {
    port.close();
  }
  if (failure) say([`coatcheck: cannot start ${program} (${failure}). Check that it is installed and on the PATH.`]);
  else say(summary.lines(agent?.title ?? "the command"));
}
