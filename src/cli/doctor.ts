// `coatcheck doctor`: checks each part that protection depends on, and says when each agent's traffic was last seen.
// It starts no agent and contacts no provider.
import { statSync } from "node:fs";
import { join } from "node:path";
import { rowsBefore } from "../audit/reader.js";
import type { RequestRow } from "../audit/record.js";
import { printable } from "../config/file.js";
import { homeFolder } from "../config/home.js";
import { loadConfig, parseConfig } from "../config/load.js";
import type { Config } from "../config/schema.js";
import { asCoatcheckError } from "../errors.js";
import { createPolicy } from "../exchange/policy.js";
import { checkUpstream } from "../server/gateway.js";
import { modeOf } from "../server/upstreams.js";
import { localKey } from "../store/keys.js";
import { MEMORY_URL, openStore } from "../store/open.js";
import type { Store } from "../store/store.js";
import type { Agent } from "./agents/agent.js";
import { AGENTS } from "./agents/index.js";
import { gatewayOrigin, isServing } from "./agents/probe.js";
import { findProgram } from "./agents/program.js";
import { Router } from "./agents/router.js";
import { isFile } from "./agents/settings.js";

const UNITS: readonly [Intl.RelativeTimeFormatUnit, number][] = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
];

type Verdict = "ok" | "warn" | "FAIL" | "-";
type Finding = [Verdict, string];

export interface DoctorOptions {
  url: string;
  config?: string;
}

async function check(subject: string, examine: () => Promise<Finding[]> | Finding[]): Promise<void> {
  let findings: Finding[];
  try {
    findings = await examine();
  } catch (error) {
    const lines = asCoatcheckError(error).message.replace("coatcheck: ", "").split("\n");
    findings = lines.map((line) => ["FAIL", line]);
  }
  for (const [verdict, text] of findings) {
    if (verdict === "FAIL") process.exitCode = 1;
    process.stdout.write(`${verdict.padEnd(6)}${subject.padEnd(15)}${printable(text)}\n`);
  }
}

async function configFindings(config: Config, source: string, home: string): Promise<Finding[]> {
  for (const { url } of Object.values(config.upstreams)) checkUpstream(url);
  await createPolicy(config, { home, env: process.env });
  const { mode } = config.secrets;
  const unhidden = Object.entries(config.upstreams)
    .filter(([, upstream]) => ["off", "observe"].includes(modeOf(config, upstream)))
    .map(([name]): Finding => ["warn", `secrets go to the upstream ${name} as they are`]);
  const keyless = Object.entries(config.upstreams)
    .filter(([, { apiKeyEnv }]) => apiKeyEnv && !process.env[apiKeyEnv])
    .map(([name]): Finding => ["warn", `the apiKeyEnv of the upstream ${name} is not set`]);
  const main: Finding =
    mode === "observe"
      ? ["warn", `${source}; mode: observe, so nothing is hidden`]
      : ["ok", `${source}; mode: ${mode}`];
  return [main, ...unhidden, ...keyless];
}

function keyFindings(home: string): Finding[] {
  localKey(home);
  const paths = ["local.key", "master.key"].map((name) => join(home, name)).filter(isFile);
  return paths.map((path) =>
    process.platform !== "win32" && statSync(path).mode & 0o077
      ? ["FAIL", `other users have access to ${path}. Run chmod 600 on it.`]
      : ["ok", path],
  );
}

/** The newest prompt of each agent. An agent's other calls, such as a list of models, prove nothing. */
async function lastSeen(store: Store, agents: readonly Agent[]): Promise<Map<Agent, RequestRow>> {
  const seen = new Map<Agent, RequestRow>();
  for await (const row of rowsBefore(store)) {
    const agent = agents.find(({ userAgent }) => userAgent.test(row.agent));
    if (agent && !seen.has(agent) && (row.method === "POST" || row.model)) seen.set(agent, row);
    if (seen.size === agents.length) break;
  }
  return seen;
}

function trafficFinding(row: RequestRow | undefined): Finding {
  if (!row) return ["warn", "the record has no request from it"];
  const age = Date.now() - row.time;
  const [unit, ms] = UNITS.find(([, length]) => age >= length) ?? ["second", 1000];
  const ago = new Intl.RelativeTimeFormat("en").format(-Math.floor(age / ms), unit);
  return ["ok", `last seen ${ago} (${new Date(row.time).toISOString()}): status ${row.status} from ${row.upstream}`];
}

/** Plans a run, and carries none of it out. */
function settingsFindings(agent: Agent, config: Config, url: string): Finding[] {
  const upstreams = { ...config.upstreams };
  const router = new Router({ url, key: undefined, upstreams, kind: "open", hasOneUpstream: false });
  const start = { args: [], env: process.env, cwd: process.cwd() };
  const { notes } = agent.plan(start, { router, writePrivate: (name) => name, ticketFor: () => "" });
  return [
    ["ok", `"coatcheck run -- ${agent.name}" can route it`],
    ...router.adopted.map(
      ({ setting, origin, isGateway }): Finding => [
        "-",
        `${setting} leads to ${origin}${isGateway ? ", a coatcheck gateway" : ""}`,
      ],
    ),
    ...notes.map((note): Finding => ["warn", note]),
  ];
}

export async function doctor(options: DoctorOptions): Promise<void> {
  const { env } = process;
  const home = homeFolder();
  const url = gatewayOrigin(options.url);
  const installed = AGENTS.filter(({ name }) => findProgram(name, env));
  let config: Config | undefined;
  let seen: Map<Agent, RequestRow> | undefined;

  await check("configuration", async () => {
    const path = options.config ?? join(home, "config.yaml");
    config = await loadConfig({ file: options.config, home });
    return configFindings(config, isFile(path) ? path : "the defaults", home);
  });
  await check("store", async () => {
    if (!config) return [["-", "not checked, since the configuration names it"]];
    const store = await openStore({ home, config: config.store, env });
    try {
      await store.ping();
      seen = await lastSeen(store, AGENTS);
    } finally {
      await store.close();
    }
    if (config.store.url === MEMORY_URL) return [["warn", "in memory: placeholders and pins end with each process"]];
    return [["ok", `${store.description}; the master key opens it`]];
  });
  if (config?.store.url !== MEMORY_URL) await check("key", () => keyFindings(home));
  await check("gateway", async () => [
    (await isServing(url)) ? ["ok", `serving at ${url}`] : ["-", `none at ${url}; "coatcheck run" starts its own`],
  ]);
  for (const agent of AGENTS) {
    const isInstalled = installed.includes(agent);
    await check(agent.title, () =>
      isInstalled ? settingsFindings(agent, config ?? parseConfig({}), url) : [["-", "not on the PATH"]],
    );
    if (seen && (isInstalled || seen.has(agent))) await check(agent.title, () => [trafficFinding(seen?.get(agent))]);
  }
}
