// `coatcheck setup`: keeps the gateway running as a service, and points each agent's own settings at it.
// The agents are edited last, once the gateway answers, so that a service that cannot start leaves them working.
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { homeFolder } from "../config/home.js";
import { loadConfig } from "../config/load.js";
import type { Config } from "../config/schema.js";
import { CoatcheckError } from "../errors.js";
import { hasOwnNames } from "../server/loopback.js";
import { localKey } from "../store/keys.js";
import { MEMORY_URL } from "../store/open.js";
import type { Start } from "./agents/agent.js";
import { CLIENTS, chosenClients, isRoutable } from "./agents/clients.js";
import { readinessOf } from "./agents/probe.js";
import type { RouterOptions } from "./agents/router.js";
import { agentStatuses } from "./agents/status.js";
import { confirm } from "./confirm.js";
import { carryOut, saveReceipt, undoing } from "./setup/changes.js";
import { linesOf, tell } from "./setup/dialogue.js";
import {
  agentPart,
  CONFIGURATION,
  configurationPart,
  type Part,
  partOrRefusal,
  SERVICE,
  servicePart,
} from "./setup/proposal.js";
import { readReceipt, USUAL_URL } from "./setup/receipt.js";
import { type Manager, managerFor, runAll, serviceFor, succeeds } from "./setup/service.js";
import { statusLines } from "./status.js";

const START_MS = 30_000;
const ASK_AGAIN_MS = 200;

export interface SetupOptions {
  yes?: boolean;
  /** False with --no-service. */
  service: boolean;
  undo?: boolean;
  project: string[];
  port?: number;
}

const changesOf = (parts: readonly Part[]): Part["changes"] => parts.flatMap(({ changes }) => changes);

function show(parts: readonly Part[]): void {
  for (const { title, changes, notes, isRefused } of parts) {
    if (isRefused) process.exitCode = 1;
    if (changes.length + notes.length > 0)
      tell(title, ...changes.flatMap(linesOf), ...notes.map((it) => `  ${it}`), "");
  }
}

async function isAgreed({ yes }: SetupOptions): Promise<boolean> {
  if (yes || (await confirm("Make these changes?"))) return true;
  tell("Nothing was changed.");
  process.exitCode = 1;
  return false;
}

/** Agents need a plain address on this machine, and a key that lasts. */
function checkPrivate({ server, store }: Config): void {
  const isShared = hasOwnNames({ server });
  const key = server.tls ? "server.tls" : isShared ? "server.allowedHosts" : store.url === MEMORY_URL && "store.url";
  if (key)
    throw new CoatcheckError("config", `${key} does not suit a gateway of your own. Take it out of config.yaml.`);
}

async function waitUntilReady(url: string, key: string, { log }: Manager): Promise<void> {
  for (const deadline = Date.now() + START_MS; (await readinessOf(url, key)) !== "ready"; await sleep(ASK_AGAIN_MS))
    if (Date.now() > deadline)
      throw new CoatcheckError(
        "config",
        `the service does not answer at ${url}, so no agent's settings were changed. See ${log}, and run setup again. "coatcheck setup --undo" removes the service.`,
      );
}

async function install(names: string[], options: SetupOptions, start: Start, home: string): Promise<void> {
  const { env } = start;
  const clients = chosenClients(names, start);
  const uncovered = clients.find((client) => !isRoutable(client));
  if (names.length > 0 && uncovered && !isRoutable(uncovered))
    throw new CoatcheckError("config", `${uncovered.title} cannot be covered. ${uncovered.reason}`);
  if (!clients.some(isRoutable) && options.project.length === 0)
    throw new CoatcheckError("config", 'no agent was found. Install one, or name it, as in "coatcheck setup claude".');
  const [config, receipt] = [await loadConfig({ home }), readReceipt(home)];
  checkPrivate(config);
  const earlier = receipt.url ?? USUAL_URL;
  const port = String(options.port ?? new URL(earlier).port);
  const [url, key] = [`http://127.0.0.1:${port}`, localKey(home)];
  const readiness = await readinessOf(url, key);
  if (readiness === "refuses-key" || (readiness === "unwell" && !receipt.service))
    throw new CoatcheckError("config", `something else is serving at ${url}. Stop it, or pick another --port.`);

  // The agents that were set up before move to a new port too.
  const owners = url === earlier ? [] : Object.values(receipt.files).map(({ owner }) => owner);
  const all = [...new Set([...clients, ...CLIENTS.filter(({ name }) => owners.includes(name))])];
  const setting = { start, home, config, receipt };
  const upstreams = { ...config.upstreams };
  const routing: RouterOptions = { url, key, upstreams, kind: "open", hasOneUpstream: false, sameAs: [earlier] };
  const agents = all.map((client) => agentPart(client, setting, routing));
  const gateway = [configurationPart(setting, upstreams, options.project)];

  const manager = managerFor(start, home);
  const service = options.service && succeeds(manager.probe, env) ? serviceFor(env, home, port) : undefined;
  const part = service && servicePart(setting, manager, service);
  const isCurrent = part?.changes.length === 0 && isDeepStrictEqual(receipt.service?.command, service?.command);
  const mustStart = part !== undefined && !(isCurrent && readiness === "ready");
  if (mustStart) part.notes.push(`The gateway is started now and at each login, at ${url}.`);
  if (mustStart && readiness === "ready" && !receipt.service)
    part.notes.push('A "coatcheck serve" has that port now. The service takes over once you stop it.');
  if (part) gateway.push(part);

  const changes = changesOf([...agents, ...gateway]);
  show([...agents, ...gateway]);
  if (changes.some(({ holdsSecret }) => holdsSecret))
    tell("The files with cck_… hold your key to the gateway. Keep them out of dotfiles repositories and sync.", "");
  if (changes.length === 0 && !mustStart) tell("Nothing to change.");
  else if (!(await isAgreed(options))) return;

  carryOut(changesOf(gateway), receipt, home);
  if (service && mustStart) {
    if (receipt.service) for (const command of manager.stop) succeeds(command, env);
    receipt.service = { manager: manager.name, command: service.command };
    saveReceipt(home, receipt);
    runAll(manager.start(service), env);
    await waitUntilReady(url, key, manager);
  }
  const isMoved = receipt.url !== url;
  receipt.url = url;
  if (isMoved) saveReceipt(home, receipt);
  carryOut(changesOf(agents), receipt, home);

  const routable = all.filter(isRoutable).map(({ name }) => name);
  const statuses = await agentStatuses({ home, env, cwd: start.cwd, names: routable });
  tell("", ...statuses.flatMap((it) => statusLines(it, false)), "");
  if (statuses.some(({ state }) => state === "not-routed")) process.exitCode = 1;
  if ((await readinessOf(url, key)) === "ready")
    tell(`The gateway is serving at ${url}. Restart any agent that is open.`);
  else
    tell(
      `${options.service ? `${manager.name} does not run services for you here` : "No service was installed"}. Routed agents fail until you start this, and keep it running:`,
      `  coatcheck serve${url === USUAL_URL ? "" : ` --port ${port}`}`,
    );
}

async function undo(names: string[], options: SetupOptions, start: Start, home: string): Promise<void> {
  const receipt = readReceipt(home);
  const partOf = (owner: string, title: string): Part =>
    partOrRefusal(title, () => {
      const own = Object.entries(receipt.files).filter(([, entry]) => entry.owner === owner);
      return { changes: own.map(([file, entry]) => undoing(file, entry)), notes: [] };
    });
  const agents = (names.length > 0 ? chosenClients(names, start) : CLIENTS).map(({ name, title }) =>
    partOf(name, title),
  );
  // An agent that still points at the gateway needs it, and its upstreams.
  const isWhole = names.length === 0 && !agents.some(({ isRefused }) => isRefused);
  const stops = isWhole && options.service && receipt.service !== undefined;
  const gateway = [
    ...(isWhole ? [partOf(CONFIGURATION, "coatcheck's configuration")] : []),
    ...(stops ? [{ ...partOf(SERVICE, "The service"), notes: ["It is stopped and removed."] }] : []),
  ];
  show([...agents, ...gateway]);
  if (changesOf([...agents, ...gateway]).length === 0 && !stops) return tell("Nothing to undo.");
  if (!(await isAgreed(options))) return;

  carryOut(changesOf(agents), receipt, home);
  const manager = managerFor(start, home);
  if (stops && !manager.stop.every((command) => succeeds(command, start.env))) {
    tell(`WARNING: the service may still be running, since this failed: ${manager.stop.flat().join(" ")}`);
    process.exitCode = 1;
  }
  if (stops) delete receipt.service;
  carryOut(changesOf(gateway), receipt, home);
  saveReceipt(home, receipt);
  if (stops) for (const command of manager.forget) succeeds(command, start.env);
  tell("Undone. Restart any agent or terminal that is open. Your store and its keys stay.");
}

export async function setup(names: string[], options: SetupOptions): Promise<void> {
  if (options.port === 0)
    throw new CoatcheckError("config", "agents need a port that stays the same. Give --port one.");
  const start: Start = { args: [], env: process.env, cwd: process.cwd() };
  await (options.undo ? undo : install)(names, options, start, homeFolder());
}
