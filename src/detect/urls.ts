// Credentials inside URLs and connection strings, and the host that a value stands with.
import { matchAt } from "./characters.js";
import { finding } from "./rules.js";
import type { Finding, Span } from "./types.js";
import { isSecret } from "./values.js";

/** A cloud database's sign-in token, used as a password, is about half of this. */
const MAX_URL = 4096;

const HOST = "(\\[[\\da-fA-F:.]+\\]|[\\p{L}\\d_][\\p{L}\\d_.-]*|[$%{<][^\\s/@]*|(?=/))";
const HOST_AFTER_AT = new RegExp(`${HOST}(?=$|[\\s:/?#,;"'\`)\\]}>\\\\<&|(])`, "uy");
/** The members of a replica set or a cluster: `a.example.org:1,b.example.org:2`. */
const HOST_LIST = /(?:(?:[\w.-]{1,253}|\[[\da-f:.]{2,45}\])(?::\d{1,5})?(?:,|(?=[\s/?"'`]|$))){2,32}(?<!,)/iy;
const USER = /(?:[^\s:/?#"'`<>[\]\\{}]|\$?\{[^\s{}/]{1,64}\}){0,256}(?=[:@])/y;
/** `host:8080/path@x` has a port, not a password. */
const PORT = /(?:\d{2,5}|\$\{?\w+\}?|\{\w*\}|%[sd])(?:[/?,"'`\\]|;\w+=)/y;
/** What cannot be inside a password, because a URL in a list or in JSON ends there. */
const URL_END = /\s|["'`][,)\]}>]["'`\s{[<]|:\/\/|$/;

/** Reads the user and password of the URL whose `://` is at `at`. */
export function readUrl(text: string, at: number, found: Finding[]): void {
  const start = at + (text[at + 1] === "/" ? 3 : 5);
  const user = matchAt(USER, text, start)?.[0];
  if (user === undefined) return;
  const colon = start + user.length;
  const hasPassword = text[colon] === ":" && !matchAt(PORT, text, colon + 1);
  const passwordSign = hasPassword ? passwordEnd(text, colon + 1) : -1;
  const sign = passwordSign >= 0 ? passwordSign : start + `${user}${text[colon]}`.indexOf("@");
  if (text[sign] !== "@") return;
  const homes = homesOf(matchAt(HOST_LIST, text, sign + 1)?.[0] ?? matchAt(HOST_AFTER_AT, text, sign + 1)?.[1]);
  const password = passwordSign >= 0 ? text.slice(colon + 1, sign) : "";
  if (isSecret(password, "password", "certain"))
    found.push({ ...finding({ start: colon + 1, end: sign }, "connection-password"), ...homes });
  // A token can take the user's place, with no password or a fixed one.
  else if (isSecret(text.slice(start, Math.min(colon, sign)), "hint", "literal")) {
    found.push({ ...finding({ start, end: Math.min(colon, sign) }, "url-token"), ...homes });
  }
}

/** The last `@` before the path that has a host after it: people leave `@`, `/` and `#` unescaped in passwords. */
function passwordEnd(text: string, from: number): number {
  const window = text.slice(from, from + MAX_URL);
  const rest = window.slice(0, window.search(URL_END));
  let end = -1;
  for (let sign = rest.indexOf("@"); sign >= 0; sign = rest.indexOf("@", sign + 1)) {
    const host = matchAt(HOST_AFTER_AT, rest, sign + 1)?.[0];
    if (host === undefined) continue;
    end = from + sign;
    const after = rest.slice(sign + 1 + host.length, sign + host.length + 8);
    if (/^(?::\d+)?(?:\/|\\[nr])|^:\d/.test(after) || (host.includes(".") && !after.startsWith("#"))) break;
  }
  return end;
}

const GO_DSN = /(?<=(?:^|[\s"'`=(])[\w.-]{1,64}:([^\s"'`]{1,128}))@(?:tcp|unix)\(([\w.-]*)/y;

/** Reads the MySQL driver's `user:password@tcp(host)`, at its `@`. */
export function readDsn(text: string, at: number, found: Finding[]): void {
  const [, password = "", host] = matchAt(GO_DSN, text, at) ?? [];
  if (!isSecret(password, "password", "certain")) return;
  found.push({ ...finding({ start: at - password.length, end: at }, "connection-password"), ...homesOf(host) });
}

/** One host or several with commas between. A template is no host, and nor is the port of `host,1433`. */
function hostsIn(list = ""): string[] {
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

function homesOf(list: string | undefined): { homes?: string[] } {
  const homes = hostsIn(list);
  return homes.length > 0 ? { homes } : {};
}

/** How far from a value its host is looked for. */
const HOST_REACH = 400;
/** Not the user before an `@`, and not the fixed start of a templated name. */
const URL_HOST = /^(?:[^\s/?#]*@)?([\w.-]+)(?![\w.*${%-]|[^\s/?#]*@)/;
const HOST_SETTING =
  /(?:^|[\s;"'])(?:host|hostname|server|data source|address|[a-z]{0,8}endpoint)=(?:tcp:|\w+:\/\/)?([a-z\d][\w.-]*(?:,[\w.-]+(?![\w.=-]))*)/i;
const AZURE_SERVICES = ["blob", "dfs", "file", "queue", "table"];

/** An Azure storage string names its hosts in two parts, and may leave the second out. */
function azureHosts(settings: string): string[] {
  const account = /\bAccountName=([a-z\d]+)(?![\w${%])/i.exec(settings)?.[1];
  const suffix = /\bEndpointSuffix=([\w.-]+)/i.exec(settings)?.[1] ?? "core.windows.net";
  if (account) return AZURE_SERVICES.flatMap((service) => hostsIn(`${account}.${service}.${suffix}`));
  return /\bEndpointSuffix=\w/i.test(settings) ? hostsIn(suffix) : [];
}

/** The hosts of the URL or the `Server=…;Password=…` string that `span` stands in. */
export function hostsAround(text: string, { start, end }: Span): string[] {
  const near = text.slice(Math.max(0, start - HOST_REACH), start);
  const before = near.slice(near.lastIndexOf("\n") + 1);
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
  return before.endsWith("=") ? [...hosts, ...hostsIn(HOST_SETTING.exec(settings)?.[1])] : [];
}
