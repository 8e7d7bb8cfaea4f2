// Where a program that is no network client sends what it is given. Any program may talk to a URL among its
// arguments, unless the word before it says that the URL is only text or a setting.
import { TOKEN_COST } from "../syntax/allowance.js";
import { UNKNOWN } from "../syntax/piece.js";
import { DATABASE_CLIENTS, named, STATEMENT_OPTION } from "../syntax/programs.js";
import type { Flow, Value } from "./flow.js";
import { isOnlyMentioned, type Setting } from "./settings.js";

const HOST_OPTION =
  /^--?(?:(?:\w+-)?(?:host|hostname|server|registry|endpoint|proxy|addr)|address|url|uri|connect|brokers?|bootstrap-server)$/;
const SETTING = /^(?:-D)?([A-Za-z_][\w.-]{0,127})(?:=|:(?=https?:))/;
/** The host of a connection string, as libpq, ODBC and .NET write it. */
const CONNECTION_HOST = /(?:^|[\s;])(?:host|hostaddr|server|data source)=(?:tcp:)?([^\s;]+)/gi;
/** Options whose value is text for people, a field of a request, or a container's own name. */
const NO_DESTINATION = new Map([
  ["git", /^(?:-[a-z]?m|--message)$/],
  ["docker", /^(?:-[hl]|--(?:hostname|add-host))$/],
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
  ...named("gcloud doctl fly flyctl heroku netlify railway", /^--(?:api-url|host)$/),
  ...named(
    "stripe twilio vercel wrangler supabase firebase ngrok",
    /^--(?:[\w-]+-)?(?:api|base|host|endpoint|server|addr|proxy|(?:api|base|db|server|proxy)-url)$/,
  ),
]);
/** `tool config set NAME VALUE` stores its value. */
const STORES = /^(?:(?:\w+:)?(?:set|add|put)|setx)$/;
const STORED_NAME = /^[A-Z][A-Z\d]*_\w+$|^\w+[.:]\w/;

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

/** One argument, without the option that it is attached to or follows. */
interface Argument {
  option: string;
  value: Value;
}

function argumentAt(args: readonly Value[], at: number): Argument {
  const word = args[at] as Value;
  const attached = /^(?!-D)--?[\w-]+(?==)/.exec(word.text)?.[0];
  if (attached) return { option: attached, value: { ...word, text: word.text.slice(attached.length + 1) } };
  const previous = args[at - 1]?.text ?? "";
  return { option: /^--?[\w-]{1,80}$/.test(previous) ? previous : "", value: word };
}

/** `A=1,B=2` holds several. */
const settingsIn = (value: Value): Setting[] =>
  value.text.split(/[\s;,](?=[A-Za-z_][\w. -]{0,40}=)/).map((part) => {
    const [all = "", name = ""] = SETTING.exec(part) ?? [];
    return [name, { ...value, text: part.slice(all.length) }];
  });

/** The hosts that an argument points a program at. Undefined if it is not one that could. */
function serversOf(flow: Flow, program: string, { option, value }: Argument, logsIn: boolean): string[] | undefined {
  const { text } = value;
  const at = (host: string): string[] => flow.hostsAt({ ...value, text: host });
  const pointing = PLATFORM_OPTIONS.get(program);
  if (pointing && option) return pointing.test(option) && (option !== "-u" || text.includes("://")) ? at(text) : [];
  if (HOST_OPTION.test(option) && !/\s/.test(text)) return at(text);
  if (DATABASE_CLIENTS.has(program) && (/^-[hS]$/.test(option) || /^-h./.test(text)))
    return at(text.replace(/^-h/, ""));
  if (/^-[hH]$/.test(option) || (logsIn && !/^(?:-u|--user(?:name)?)$/.test(option))) return flow.likelyHosts(text);
  // `git@host:path`, and npm's `//host/:_authToken`.
  const isLogin = /^[\w.-]+@[\w-]+\.[\w.-]+:|^\/\/[\w.-]+(?::\d+)?\/\S*:_/.test(text);
  return isLogin ? at(text.replace(/:(?!\d+\/).*/s, "")) : undefined;
}

export function readProgram(flow: Flow, program: string, args: readonly Value[]): ProgramArguments {
  const servers: string[][] = [];
  const hosts: string[][] = [];
  const settings: Setting[][] = [];
  const texts: Value[] = [];
  const isDatabase = DATABASE_CLIENTS.has(program);
  const logsIn =
    args.slice(0, 4).some(({ text }) => /^(?:login|s_client|connect)$/.test(text)) ||
    /^mongo/.test(program) ||
    program.includes(UNKNOWN);

  for (const [i, word] of args.entries()) {
    const argument = argumentAt(args, i);
    const { option, value } = argument;
    const { text } = value;
    flow.allowance.spend(TOKEN_COST + 4 * text.length);
    flow.carry(word);
    if (NO_DESTINATION.get(program)?.test(option) || (program !== "git" && isOnlyMentioned(option))) continue;
    if (isDatabase && STATEMENT_OPTION.test(option) && !leavesDatabase(text)) continue;
    if (/\s/.test(text)) texts.push(value);
    for (const [, host = ""] of text.matchAll(CONNECTION_HOST))
      if (isDatabase) servers.push(flow.hostsAt({ ...value, text: host }));
      else if (/[\s;]/.test(text)) flow.send([value], flow.hostsAt({ ...value, text: host }));

    const name = args[i - 1]?.text ?? "";
    if (SETTING.test(text)) settings.push(settingsIn(value));
    else if (STORES.test(args[i - 2]?.text ?? "") && STORED_NAME.test(name)) settings.push([[name, value]]);
    else {
      const pointed = serversOf(flow, program, argument, logsIn);
      if (pointed) servers.push(pointed);
      // Without a scheme it may be an image or a file, so it gets only what it holds itself.
      else if (/^[\w-]+\.[\w.-]+(?:[/?:]|$)/.test(text) && !text.includes("://"))
        flow.send([value], flow.likelyHosts(text));
      else if (!/^\s*[{[]/.test(text)) hosts.push(flow.hostsOfUrls(value));
    }
  }
  return { servers: servers.flat(), hosts: hosts.flat(), settings: settings.flat(), texts };
}
