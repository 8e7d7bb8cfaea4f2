// Where the destination of a network client stands among its arguments.
import { NETWORK_CLIENTS } from "../syntax/programs.js";

export interface Client {
  /** Which of the arguments that are not options name a destination. `remote` are those like `host:path`. */
  operands: "all" | "first" | "remote";
  /** The letters of short options that take a value which is no destination, and the names of long ones. */
  short?: string;
  long?: RegExp;
  /** Options whose value is a destination. */
  routes?: RegExp;
  /** Whether it sends its standard input only when an argument says so. */
  asksForInput?: boolean;
  /** Whether what follows the first operand is a command to run there. */
  runs?: boolean;
  /** Options that name a file with more destinations. */
  lists?: RegExp;
}

const HTTP_VALUES =
  /^--(?:data.*|json|form.*|header|proxy-header|user|password|https?-(?:user|password)|proxy-user|oauth2-bearer|auth|auth-type|cookie.*|referer|user-agent|output.*|upload-file|request|method|write-out|dump-header|(?:post|body)-(?:data|file)|cert|key|cacert|url-query|noproxy|directory-prefix|unix-socket|session|raw|trace.*|stderr|netrc-file|aws-sigv4|max-.*|.*timeout|limit-rate)$/;
const curl: Client = {
  operands: "all",
  short: "AbcCdDeEFHmoPQrtTuUwXyYzK",
  long: HTTP_VALUES,
  routes: /^(?:-x|--(?:url|proxy|preproxy|proxy1\.0|socks\w+(?:-hostname)?|resolve|connect-to|doh-url|mail-rcpt))$/,
  asksForInput: true,
  lists: /^(?:-[sSLfk]{0,5}K|--config)/,
};
const wget: Client = {
  operands: "all",
  short: "OoaPUtTwiQ",
  long: HTTP_VALUES,
  routes: /^(?:-e|-B|--execute|--base)$/,
  asksForInput: true,
  lists: /^(?:-[qc]{0,2}i|--input-file)/,
};
const httpie: Client = {
  operands: "first",
  short: "aAop",
  long: /^--(?:auth|auth-type|output|session|raw|cert.*|verify|timeout)$/,
  routes: /^--proxy$/,
};
const powershell: Client = {
  operands: "all",
  long: /^-(?:body|headers|outfile|infile|method|contenttype|useragent)$/i,
  routes: /^-(?:uri|proxy)$/i,
};
const ssh: Client = { operands: "first", short: "bcDEeFIiLlmOpQRSw", routes: /^-[JWo]$/, runs: true };
const scp: Client = { operands: "remote", short: "ieFP", routes: /^-[Jo]$/ };
const nc: Client = { operands: "all" };
const mail: Client = { operands: "all", short: "saAfr" };
const grpcurl: Client = { operands: "all", short: "dHx", long: /^-(?:proto|import-path|rpc-header)$/ };

const KINDS = { curl, wget, httpie, powershell, ssh, scp, mail, grpcurl, nc };

export const CLIENTS: ReadonlyMap<string, Client> = new Map(
  [...NETWORK_CLIENTS].map(([name, kind]) => [name, KINDS[kind]]),
);

const RUNNABLE = new RegExp(
  `(?:^|[\\s;&|("'\`/])(?:${[...CLIENTS.keys()].join("|")})(?:\\.exe)?\\s|/dev/(?:tcp|udp)/`,
  "i",
);

/** Whether a text might be a command line that uses a network client. */
export const namesClient = (text: string): boolean => RUNNABLE.test(text);

export interface Arguments {
  /** Each with the index of the word that names it. */
  destinations: [text: string, at: number][];
  /** The index at which a command for the other machine begins. */
  remote?: number;
}

/** `--resolve a:443:b`, `ProxyJump=a,b` and `TCP:a:80,fork` each hold hosts among other things. */
function routeParts(value: string): string[] {
  if (value.includes("://")) return [value.replace(/^\w+=|^\w+:(?=\w+:\/\/)/, "")];
  if (/^(?:Identity|UserKnownHosts|Control|Certificate|User=)/i.test(value)) return [];
  return value.match(/\[[^[\]]*\]|[^\s:,=[\]]+/g) ?? [];
}

export function readArguments(client: Client, words: readonly string[]): Arguments {
  const destinations: Arguments["destinations"] = [];
  let operands = 0;
  for (let i = 0; i < words.length; i++) {
    const word = words[i] as string;
    // The value of an option that is not listed: `1.5` would read as the address 1.0.0.5.
    if (/^\d{1,5}\.\d{1,3}[a-z]?$/i.test(word)) continue;
    if (!/^-./.test(word)) {
      if (client.operands === "first" && /^[A-Z]{3,7}$/.test(word) && !client.runs) continue;
      if (client.operands === "first" && operands++ > 0) {
        if (client.runs) return { destinations, remote: i };
      } else if (client.operands === "remote")
        destinations.push([/^(?:\w+:\/\/.*|[^/:[]*\[.*\]|[^/:]+(?=:))/.exec(word)?.[0] ?? "", i]);
      else destinations.push([word.replace(/^(?:tcp|udp|ssl|openssl)[\w-]*:(?!\/)/i, ""), i]);
      continue;
    }

    let [option = word, value] = word.startsWith("--") ? word.split(/=(.*)/s, 2) : [word];
    const takesValue = (name: string): boolean => Boolean(client.routes?.test(name) || client.long?.test(name));
    if (!word.startsWith("--") && !takesValue(word)) {
      // In `-sSLo out`, the first letter that takes a value takes the rest of the word, or else the next word.
      const at = word.split("", 32).findIndex((c, n) => n > 0 && (client.short?.includes(c) || takesValue(`-${c}`)));
      if (at < 0) continue;
      [option, value] = [`-${word[at]}`, word.slice(at + 1) || undefined];
    } else if (!takesValue(option)) continue;
    value ??= words[++i] ?? "";
    if (client.routes?.test(option)) for (const part of routeParts(value)) destinations.push([part, i]);
  }
  return { destinations };
}
