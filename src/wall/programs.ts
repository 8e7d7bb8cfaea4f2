// Where a program that is no network client sends what it is given. Any program may talk to a URL among its
// arguments, unless the word before it says that the URL is only text or a setting.
import { TOKEN_COST } from "../syntax/allowance.js";
import { UNKNOWN } from "../syntax/piece.js";
import { DATABASE_CLIENTS, STATEMENT_OPTION } from "../syntax/programs.js";
import type { Flow, Value } from "./flow.js";
import { isOnlyMentioned, type Setting } from "./settings.js";

const HOST_OPTION =
  /^--?(?:(?:\w+-)?(?:host|hostname|server|registry|endpoint|proxy|addr)|address|url|uri|connect|brokers?|bootstrap-server)$/;
const SETTING = /^(?:-D)?([A-Za-z_][\w.-]{0,127})(?:=|:(?=https?:))/;
/** The host of a connection string, as libpq, ODBC and .NET write it. */
const CONNECTION_HOST = /(?:^|[\s;])(?:host|hostaddr|server|data source)=(?:tcp:)?([^\s;]+)/gi;
/** Short options whose value is text for people, or a field of a request. */
const PROSE_OPTIONS = new Map([
  ["git", /^-[a-z]?m$/],
  ["gh", /^(?:-[btnfF]|--(?:raw-)?field)$/],
]);
/**
 * A platform's own tool talks to that platform, and the URLs that it is given are settings of what it makes there.
 * Only these options point it elsewhere.
 */
const PLATFORM_OPTIONS = new Map([
  ["aws", /^--endpoint(?:-url)?$/],
  ["az", /^(?:-u|--ur[il]|--(?:[\w-]+-)?endpoint|--org(?:anization)?)$/],
  ["kubectl", /^(?:-s|--server|--proxy-url)$/],
  ..."gcloud doctl fly flyctl heroku netlify railway"
    .split(" ")
    .map((name): [string, RegExp] => [name, /^--(?:api-url|host)$/]),
]);
/** `tool config set NAME VALUE` stores its value. */
const STORES = /^(?:(?:\w+:)?(?:set|add|put)|setx)$/;

/** A statement's web URLs are data, unless it runs a command or reaches another database. */
export const leavesDatabase = (statement: string): boolean =>
  /\\!|\\[og] ?\||\b(?:program|system) |(?<!https?):\/\/|\b(?:dblink\w*|http_\w+|fetch|connect)\(/i.test(statement);

export interface ProgramArguments {
  /** Those that an option points it at, and those of all other URLs. */
  servers: string[];
  hosts: string[];
  settings: Setting[];
  /** Arguments that may be commands of their own. */
  texts: Value[];
}

export function readProgram(flow: Flow, program: string, args: readonly Value[]): ProgramArguments {
  const found: ProgramArguments = { servers: [], hosts: [], settings: [], texts: [] };
  const add = (hosts: readonly string[], to = found.servers): void => {
    for (const host of hosts) to.push(host);
  };
  const pointing = PLATFORM_OPTIONS.get(program);
  const isDatabase = DATABASE_CLIENTS.has(program);
  const takesBareHosts =
    args.slice(0, 4).some(({ text }) => /^(?:login|s_client|connect)$/.test(text)) ||
    /^mongo/.test(program) ||
    program.includes(UNKNOWN);

  for (const [i, word] of args.entries()) {
    const previous = args[i - 1]?.text ?? "";
    const attached = /^(?!-D)--?[\w-]+(?==)/.exec(word.text)?.[0];
    const option = attached ?? (/^--?[\w-]+$/.test(previous) ? previous : "");
    const value = attached ? { ...word, text: word.text.slice(attached.length + 1) } : word;
    const { text } = value;
    flow.allowance.spend(TOKEN_COST + 4 * text.length);
    flow.carry(word);
    if (PROSE_OPTIONS.get(program)?.test(option) || isOnlyMentioned(option)) continue;
    if (isDatabase && STATEMENT_OPTION.test(option)) {
      if (leavesDatabase(text)) add(flow.hostsOfUrls(value));
      if (leavesDatabase(text)) found.texts.push(value);
      continue;
    }
    if (/\s/.test(text)) found.texts.push(value);
    for (const [, host = ""] of text.matchAll(CONNECTION_HOST))
      if (isDatabase) add(flow.hostsAt({ ...value, text: host }));
      else if (/[\s;]/.test(text)) flow.send([value], flow.hostsAt({ ...value, text: host }));
    // `A=1,B=2` holds several.
    if (SETTING.test(text))
      for (const part of text.split(/[\s;,](?=[A-Za-z_][\w. -]{0,40}=)/)) {
        const [all = "", name = ""] = SETTING.exec(part) ?? [];
        found.settings.push([name, { ...value, text: part.slice(all.length) }]);
      }
    else if (!option && STORES.test(args[i - 2]?.text ?? "") && /^[A-Z][A-Z\d]*_\w+$|^\w+[.:]\w/.test(previous))
      found.settings.push([previous, value]);
    else if (pointing && option)
      add(pointing.test(option) && (option !== "-u" || text.includes("://")) ? flow.hostsAt(value) : []);
    else if (HOST_OPTION.test(option) && !/\s/.test(text)) add(flow.hostsAt(value));
    else if (isDatabase && (/^-[hS]$/.test(option) || /^-h./.test(text)))
      add(flow.hostsAt({ ...value, text: text.replace(/^-h/, "") }));
    else if (/^-[hH]$/.test(option) || (takesBareHosts && !option.startsWith("--"))) add(flow.likelyHosts(text));
    else if (/^[\w.-]+@[\w-]+\.[\w.-]+:|^\/\/[\w.-]+(?::\d+)?\/\S*:_/.test(text))
      add(flow.hostsAt({ ...value, text: text.replace(/:(?!\d+\/).*/s, "") }));
    else if (/^[\w-]+\.[\w.-]+(?:[/?:]|$)/.test(text) && !text.includes("://"))
      flow.send([value], flow.likelyHosts(text));
    else if (!/^\s*[{[]/.test(text)) add(flow.hostsOfUrls(value), found.hosts);
  }
  return found;
}
