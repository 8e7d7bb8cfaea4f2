// Credentials inside URLs and connection strings, and the host that a value stands with.
import { matchAt } from "./characters.js";
import { finding } from "./rules.js";
import type { Finding, Span } from "./types.js";
import { isSecret } from "./values.js";

/** A cloud database's sign-in token, used as a password, is about half of this. */
const MAX_URL = 4096;

const HOST = "(\\[[\\da-fA-F:.]+\\]|[\\p{L}\\d_][\\p{L}\\d_.-]*|[$%{<][^\\s/@]*|(?=/))";
const HOST_AFTER_AT = new RegExp(`${HOST}(?=$|[\\s:/?#,;"'\`)\\]}>\\\\<&|(])`, "uy");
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
  const homes = homesOf(matchAt(HOST_AFTER_AT, text, sign + 1)?.[1]);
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

function homesOf(host: string | undefined): { homes?: string[] } {
  return host && /^[\p{L}\d_[]/u.test(host) ? { homes: [host.toLowerCase().replace(/^\[|[\].]$/g, "")] } : {};
}

/** How far from a value its host is looked for. */
const HOST_REACH = 400;
const HOST_SETTING =
  /(?:^|[\s;"'])(?:host|hostname|server|data source|address|endpoint)=(?:tcp:|\w+:\/\/)?([a-z\d][\w.-]*)/i;

/** The host of the URL or the `Server=…;Password=…` string that `span` stands in. */
export function hostAround(text: string, { start, end }: Span): string | undefined {
  const near = text.slice(Math.max(0, start - HOST_REACH), start);
  const before = near.slice(near.lastIndexOf("\n") + 1);
  const [after = ""] = text.slice(end, end + HOST_REACH).split("\n", 1);
  const scheme = before.lastIndexOf("://");
  if (scheme >= 0 && !/[\s"'<>]|\\n/.test(before.slice(scheme))) {
    const url = `${before.slice(scheme + 3)}*${after}`;
    return homesOf(/^(?:[^\s/?#]*@)?([\w.-]+)(?![\w.*-])/.exec(url)?.[1]).homes?.[0];
  }
  return before.endsWith("=") ? homesOf(HOST_SETTING.exec(`${before} ${after}`)?.[1]).homes?.[0] : undefined;
}
