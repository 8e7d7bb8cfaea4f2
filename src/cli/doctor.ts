// `coatcheck doctor`: checks each part that protection depends on, and says when each agent's traffic was last seen.
// It starts no agent and contacts no provider.
import { statSync } from "node:fs";
import { join } from "node:path";
import type { RequestRow } from "../audit/record.js";
import { printable } from "../config/file.js";
import { homeFolder } from "../config/home.js";
import { loadConfig, parseConfig } from "../config/load.js";
import { asEntry } from "../config/models.js";
import type { Config } from "../config/schema.js";
import { asCoatcheckError, withoutPrefix } from "../errors.js";
import { createPolicy } from "../exchange/policy.js";
import { checkUpstream } from "../server/gateway.js";
import { isLoopback } from "../server/loopback.js";
import { checkModels, modeOf } from "../server/upstreams.js";
import { localKey } from "../store/keys.js";
import { MEMORY_URL, openStore } from "../store/open.js";
import { examineStore, repairStore } from "../store/repair.js";
import type { Agent, Model } from "./agents/agent.js";
import { AGENTS } from "./agents/index.js";
import { modelFor, shownVariable, upstreamNamed } from "./agents/model.js";
import { gatewayOrigin, givenKey, readinessOf, WHY_NOT_READY } from "./agents/probe.js";
import { findProgram } from "./agents/program.js";
import { Router } from "./agents/router.js";
import { isFile } from "./agents/settings.js";
import { hasProxy } from "./agents/standard.js";
import { ago, lastPrompts } from "./agents/status.js";
import { type Receipt, readReceipt, USUAL_URL } from "./setup/receipt.js";

type Verdict = "ok" | "warn" | "FAIL" | "-";
type Finding = [Verdict, string];

export interface DoctorOptions {
  url?: string;
  model?: string;
  repair?: boolean;
  config?: string;
}

async function check(subject: string, examine: () => Promise<Finding[]> | Finding[]): Promise<void> {
  let findings: Finding[];
  try {
    findings = await examine();
  } catch (error) {
    const lines = withoutPrefix(asCoatcheckError(error).message).split("\n");
    findings = lines.map((line) => ["FAIL", line]);
  }
  for (const [verdict, text] of findings) {
    if (verdict === "FAIL") process.exitCode = 1;
    process.stdout.write(`${verdict.padEnd(6)}${subject.padEnd(15)}${printable(text)}\n`);
  }
}

async function configFindings(config: Config, source: string, home: string): Promise<Finding[]> {
  for (const { url } of Object.values(config.upstreams)) checkUpstream(url);
  checkModels(config);
  const { sources } = await createPolicy(config, { home, env: process.env });
  const { mode } = config.secrets;
  const unhidden = Object.entries(config.upstreams)
    .filter(([, upstream]) => ["off", "observe"].includes(modeOf(config, upstream)))
    .map(([name]): Finding => ["warn", `secrets go to the upstream ${name} as they are`]);
  const named = Object.values(config.models).flatMap((entry) => asEntry(entry).upstream ?? []);
  const keyless = [...new Set([...Object.keys(config.upstreams), ...named])].flatMap((name): Finding[] => {
    const { keyEnv } = upstreamNamed(config, name);
    return keyEnv && !process.env[keyEnv]
      ? [["warn", `the upstream ${name} has no key: set ${shownVariable(keyEnv)}`]]
      : [];
  });
  const unread = sources.problems.map((problem): Finding => ["warn", problem]);
  const main: Finding =
    mode === "observe"
      ? ["warn", `${source}; mode: observe, so nothing is hidden`]
      : ["ok", `${source}; mode: ${mode}`];
  return [main, ...unhidden, ...keyless, ...unread];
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

function trafficFinding(row: RequestRow | undefined): Finding {
  if (!row) return ["warn", "the record has no request from it"];
  return [
    "ok",
    `last seen ${ago(row.time)} (${new Date(row.time).toISOString()}): status ${row.status} from ${row.upstream}`,
  ];
}

/** Plans a run, and carries none of it out. */
function settingsFindings(agent: Agent, config: Config, url: string, model: Model | undefined): Finding[] {
  const upstreams = { ...config.upstreams };
  const router = new Router({ url, key: undefined, upstreams, kind: "open", hasOneUpstream: false });
  const start = { args: [], env: process.env, cwd: process.cwd() };
  const { notes } = agent.plan(start, { router, model, writePrivate: (name) => name, ticketFor: () => "" });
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

/** It must answer if agents were set up to use it, or if the user has a key to it, or if it is someone else's. */
async function gatewayFindings(url: string, isSetUp: boolean, key: string | undefined): Promise<Finding[]> {
  const isRemote = !isLoopback(new URL(url).hostname);
  const readiness = await readinessOf(url, key);
  if (readiness === "ready") {
    if (key) return [["ok", `serving at ${url}, and it takes your key`]];
    return [isRemote ? ["FAIL", `${url} needs a key of yours in COATCHECK_KEY`] : ["ok", `serving at ${url}`]];
  }
  if (isSetUp)
    return [["FAIL", `the agents are set up for ${url}, which does not serve them. See "coatcheck status".`]];
  if (readiness === "silent" && isRemote && hasProxy(process.env))
    return [["warn", `${url} does not answer directly, and was not tried through your proxy`]];
  if (key || isRemote) return [["FAIL", `${url} ${WHY_NOT_READY[readiness]}`]];
  return [["-", `none at ${url}; "coatcheck run" starts its own`]];
}

function modelFindings({ name, api, window }: Model): Finding[] {
  const size = window ? `a window of ${window} tokens` : "";
  return [
    ["ok", [name, api ? `in the ${api} API` : "in the agent's own API", size].filter(Boolean).join(", ")],
    ...(window
      ? []
      : [["warn", "its window is not known, so a long session may overflow. Set window in models."] as Finding]),
  ];
}

export async function doctor(options: DoctorOptions): Promise<void> {
  const { env } = process;
  const home = homeFolder();
  let receipt: Receipt | undefined;
  await check("setup", () => {
    receipt = readReceipt(home);
    return [];
  });
  const url = gatewayOrigin(options.url ?? receipt?.url ?? USUAL_URL);
  const installed = AGENTS.filter(({ name }) => findProgram(name, env));
  let config: Config | undefined;
  let seen: Map<string, RequestRow> | undefined;
  let model: Model | undefined;

  await check("configuration", async () => {
    const path = options.config ?? join(home, "config.yaml");
    config = await loadConfig({ file: options.config, home });
    return configFindings(config, isFile(path) ? path : "the defaults", home);
  });
  if (options.repair)
    await check("repair", async () => {
      if (!config) return [["FAIL", "not done, since the configuration names the store"]];
      const done = await repairStore({ home, config: config.store, env });
      return done.length > 0 ? done.map((text) => ["warn", text]) : [["ok", "nothing was damaged"]];
    });
  await check("store", async () => {
    if (!config) return [["-", "not checked, since the configuration names it"]];
    const store = await openStore({ home, config: config.store, env });
    try {
      await store.ping();
      seen = await lastPrompts(store, AGENTS);
    } finally {
      await store.close();
    }
    if (config.store.url === MEMORY_URL) return [["warn", "in memory: placeholders and pins end with each process"]];
    const problems = await examineStore({ home, config: config.store, env });
    return [
      ["ok", `${store.description}; the master key opens it`],
      ...problems.map(({ verdict, text }): Finding => [verdict === "fail" ? "FAIL" : "warn", text]),
    ];
  });
  if (config?.store.url !== MEMORY_URL) await check("key", () => keyFindings(home));
  await check("gateway", () => {
    if (url === receipt?.url) return gatewayFindings(url, true, localKey(home));
    return gatewayFindings(url, false, options.url === undefined ? undefined : givenKey(env));
  });
  await check("model", () => {
    model = config && modelFor(config, { model: options.model }, env, "a key of the run's");
    return model ? modelFindings(model) : [];
  });
  for (const agent of AGENTS) {
    const isInstalled = installed.includes(agent);
    await check(agent.title, () =>
      isInstalled ? settingsFindings(agent, config ?? parseConfig({}), url, model) : [["-", "not on the PATH"]],
    );
    if (seen && (isInstalled || seen.has(agent.name)))
      await check(agent.title, () => [trafficFinding(seen?.get(agent.name))]);
  }
}
