// Whether each agent's own settings lead to the gateway. It asks what setup would write, and looks whether that is there.
import { isDeepStrictEqual } from "node:util";
import { rowsBefore } from "../../audit/reader.js";
import type { RequestRow } from "../../audit/record.js";
import { loadConfig } from "../../config/load.js";
import type { Config } from "../../config/schema.js";
import { asCoatcheckError, withoutPrefix } from "../../errors.js";
import { localKey } from "../../store/keys.js";
import type { Store } from "../../store/store.js";
import { FORMATS } from "../setup/formats/index.js";
import { readReceipt, USUAL_URL } from "../setup/receipt.js";
import { type Client, type Edit, pathFor, type Start } from "./agent.js";
import { chosenClients, isRoutable } from "./clients.js";
import { Router } from "./router.js";
import { readIfThere } from "./settings.js";
import { exemptHosts, proxyExemption } from "./standard.js";

export interface AgentStatus {
  name: string;
  title: string;
  state: "routed" | "partly-routed" | "not-routed" | "cannot-be-routed";
  /** What stands in the way, as whole sentences. They hold no key. */
  details: string[];
  /** When its last prompt came through, in milliseconds since 1970. */
  lastRequest?: number;
}

export interface StatusOptions {
  home: string;
  env: NodeJS.ProcessEnv;
  config?: Config;
  /** Gives each agent's last request. */
  store?: Store;
  /** Given by a command that runs in the user's terminal: that terminal and this folder are then checked too. */
  cwd?: string;
  /** By default, every agent that is installed. */
  names?: readonly string[];
}

/** The newest prompt of each agent. An agent's other calls, such as a list of models, prove nothing. */
export async function lastPrompts(store: Store, clients: readonly Client[]): Promise<Map<string, RequestRow>> {
  const seen = new Map<string, RequestRow>();
  for await (const row of rowsBefore(store)) {
    const name = clients.find(({ userAgent }) => userAgent?.test(row.agent))?.name;
    if (name && !seen.has(name) && (row.method === "POST" || row.model)) seen.set(name, row);
    if (seen.size === clients.length) break;
  }
  return seen;
}

function holds({ file, format, path, value }: Edit, gateway: string): boolean {
  const current = FORMATS[format].get(readIfThere(file), path, file);
  // A base URL that the user wrote without a key works too.
  return isDeepStrictEqual(current, value) || (`${current}/`.includes(`${gateway}/`) && !`${current}`.includes("/k/"));
}

/** A proxy that is not told otherwise gets an agent's requests with their secrets still in them. */
function proxyGaps(env: NodeJS.ProcessEnv, gateway: string): string[] {
  const listed = exemptHosts(env);
  const isExempt =
    proxyExemption(env, gateway)
      .NO_PROXY?.split(",")
      .every((host) => listed.includes(host)) ?? true;
  return isExempt
    ? []
    : ["A proxy is set, and may be sent its requests with their secrets. Add 127.0.0.1 to NO_PROXY."];
}

function stateOf(
  client: Client,
  start: Start,
  router: Router,
  isHere: boolean,
): Pick<AgentStatus, "state" | "details"> {
  const { url } = router.options;
  const { edits, gaps } = client.lasting(start, router);
  const routing = edits.filter(({ format, value }) => format === "line" || String(value).includes(url));
  const missing = routing.filter((edit) => !holds(edit, url));
  const next = `Run "coatcheck setup ${client.name}".`;
  if (missing.length === routing.length) return { state: "not-routed", details: routing.length > 0 ? [next] : gaps };
  const files = [...new Set(missing.map(({ file }) => file))];
  const setsExemption = edits.some((edit) => edit.path.at(-1) === "NO_PROXY" && holds(edit, url));
  const details = [
    ...files.map((file) => `${file} lacks a setting that leads to the gateway. ${next}`),
    ...gaps,
    ...(isHere ? (client.overrides?.(start, router) ?? []) : []),
    ...(isHere && !setsExemption ? proxyGaps(start.env, url) : []),
  ];
  return { state: details.length > 0 ? "partly-routed" : "routed", details };
}

/** Reads settings files and the record. It starts nothing and uses no network. */
export async function agentStatuses(options: StatusOptions): Promise<AgentStatus[]> {
  const { home, env, store, cwd, names = [] } = options;
  const start: Start = { args: [], env, cwd: cwd ?? pathFor({ args: [], env, cwd: "." }, "~") };
  const { upstreams } = options.config ?? (await loadConfig({ home }));
  const [url, key] = [readReceipt(home).url ?? USUAL_URL, localKey(home)];
  const clients = chosenClients(names, start);
  const seen = store && (await lastPrompts(store, clients.filter(isRoutable)));
  return clients.map((client): AgentStatus => {
    const { name, title } = client;
    if (!isRoutable(client)) return { name, title, state: "cannot-be-routed", details: [client.reason] };
    const known = { name, title, lastRequest: seen?.get(name)?.time };
    try {
      const router = new Router({ url, key, upstreams: { ...upstreams }, kind: "open", hasOneUpstream: false });
      return { ...known, ...stateOf(client, start, router, cwd !== undefined) };
    } catch (error) {
      return { ...known, state: "not-routed", details: [withoutPrefix(asCoatcheckError(error).message)] };
    }
  });
}

const UNITS: readonly [Intl.RelativeTimeFormatUnit, number][] = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
];

/** `3 minutes ago` */
export function ago(time: number): string {
  const age = Date.now() - time;
  const [unit, ms] = UNITS.find(([, length]) => age >= length) ?? ["second", 1000];
  return new Intl.RelativeTimeFormat("en").format(-Math.floor(age / ms), unit);
}
