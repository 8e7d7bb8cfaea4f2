// What a finding's surroundings say about it: the name that it is assigned to, and the hosts where it belongs.
import { matchAt } from "./characters.js";
import { isRandom } from "./judge/words.js";
import type { Finding, Span } from "./types.js";

/** The members of a replica set or a cluster: `a.example.org:1,b.example.org:2`. */
export const HOST_LIST = /(?:(?:[\w.-]{1,253}|\[[\da-f:.]{2,45}\])(?::\d{1,5})?(?:,|(?=[\s/?"'`]|$))){2,32}(?<!,)/iy;

/** One host or several with commas between. A template is no host, and nor is the port of `host,1433`. */
export function hostsIn(list = ""): string[] {
  return list
    .split(",")
    .filter((host) => /^[\p{L}\d_[]/u.test(host) && !/^\d+$/.test(host))
    .map((host) =>
      host
        .toLowerCase()
        .replace(/:\d+$/, "")
        .replace(/^\[|[\].]$/g, ""),
    );
}

/** How far from a value its host is looked for. */
const HOST_REACH = 400;
/** Not the user before an `@`, and not the fixed start of a templated name. */
const URL_HOST = /^(?:[^\s/?#]*@)?([\w.-]+)(?![\w.*${%-]|[^\s/?#]*@)/;
const HOST_SETTING =
  /(?:^|[\s;"'])(?:host|hostname|server|data source|address|[a-z]{0,8}endpoint)=(?:tcp:|\w+:\/\/)?([a-z\d][\w.-]*(?:,[\w.-]+(?![\w.=-]))*)/i;
/** The host of an entry in .npmrc, .netrc or Docker's config.json. */
const ENTRY_HOST =
  /\/\/([\w.-]+)\S{0,200}:_(?:authToken|auth|password) ?= ?"?$|\bmachine\s+([\w.-]+)\s+(?:login\s+\S+\s+)?password\s+$|"([\w-]+\.[\w.-]+)(?::\d+)?": ?\{\s*"auth": ?"$/;
const AZURE_SERVICES = ["blob", "dfs", "file", "queue", "table"];

/** An Azure storage string names its hosts in two parts, and may leave the second out. */
function azureHosts(settings: string): string[] {
  const account = /\bAccountName=([a-z\d]+)(?![\w${%])/i.exec(settings)?.[1];
  const suffix = /\bEndpointSuffix=([\w.-]+)/i.exec(settings)?.[1] ?? "core.windows.net";
  if (account) return AZURE_SERVICES.flatMap((service) => hostsIn(`${account}.${service}.${suffix}`));
  return /\bEndpointSuffix=\w/i.test(settings) ? hostsIn(suffix) : [];
}

/** The hosts of the URL or the `Server=…;Password=…` string that `span` stands in. */
function hostsAround(text: string, { start, end }: Span): string[] {
  const near = text.slice(Math.max(0, start - HOST_REACH), start);
  const before = near.slice(near.lastIndexOf("\n") + 1);
  // Most values are in no URL, no list of settings and no entry, and that is quickly seen.
  if (/^\s*[\w.-]*=$/.test(before) && (text[end] ?? "\n") === "\n") return [];
  const ahead = text.slice(end, end + HOST_REACH);
  const lineEnd = ahead.indexOf("\n");
  const after = lineEnd < 0 ? ahead : ahead.slice(0, lineEnd);
  const settings = `${before} ${after}`;
  const hosts = /\bAccountKey=$/i.test(before) ? azureHosts(settings) : [];
  const scheme = before.lastIndexOf("://");
  if (scheme >= 0 && !/[\s"'<>]|\\n/.test(before.slice(scheme))) {
    const url = `${before.slice(scheme + 3)}*${after}`;
    const list = matchAt(HOST_LIST, url, /^[^\s/?#]*@/.exec(url)?.[0].length ?? 0)?.[0];
    return [...hosts, ...hostsIn(list ?? URL_HOST.exec(url)?.[1])];
  }
  const entry = ENTRY_HOST.exec(near)?.findLast(Boolean) ?? /^@tcp\(([\w.-]+)/.exec(after)?.[1];
  if (entry) return hostsIn(entry);
  return before.endsWith("=") ? [...hosts, ...hostsIn(HOST_SETTING.exec(settings)?.[1])] : [];
}

/** The name before a value, or before the URL that holds it. */
const ASSIGNED_NAME =
  /(?<=(?<![\w.\\-])([A-Za-z_][\w.-]{0,63})\\?["']?[ \t]{0,8}(?:=|: |":|:=|=>)[ \t]{0,8}\\?["'`]?(?:[\w+:]{2,32}:\/\/[^\s:/]{0,128}:)?)/y;

/** Names go into logs, so one that may be a secret itself is left out. */
const mayBeSecret = (name: string): boolean => name.length >= 16 && /[a-z]/.test(name) && isRandom(name);

/** A finding as the rest of the gateway gets it: with its name and homes, and with nothing else. */
export function withSurroundings(text: string, finding: Finding): Finding {
  const { start, end, rule, category } = finding;
  const placed: Finding = { start, end, rule, category };
  if (category !== "token" && category !== "password") return placed;
  const name = finding.name || matchAt(ASSIGNED_NAME, text, start)?.[1];
  const homes = new Set([...(finding.homes ?? []), ...hostsAround(text, finding)]);
  if (name && !mayBeSecret(name)) placed.name = name;
  if (homes.size > 0) placed.homes = [...homes];
  return placed;
}
