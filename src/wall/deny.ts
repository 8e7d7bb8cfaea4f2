// `wall.deny`: calls that end the reply whether or not they hold a secret. The user's patterns run on RE2, so no
// argument can make one slow.
import { homedir } from "node:os";
import type { Config } from "../config/schema.js";
import { CoatcheckError } from "../errors.js";
import type { Call } from "../syntax/call.js";
import { readCall, stringsOf, targetsOf } from "./calls.js";
import { Flow } from "./flow.js";

export interface DenyRule {
  name: string;
  matches(call: Call): boolean;
}

type Entry = Config["wall"]["deny"][number];

/** Without quotes, escapes and idle separators, and in lower case, since some file systems ignore it. */
const plainPath = (text: string): string =>
  text
    .replace(/["'{}]|\\(?= )/g, "")
    .replaceAll("\\", "/")
    .replace(/\/\.(?=\/)/g, "")
    .replace(/\/+/g, "/")
    .toLowerCase();

function namesHome(home: string): DenyRule["matches"] {
  const folder = plainPath(home).replace(/\/$/, "");
  const user = `${plainPath(homedir())}/`;
  const spellings = [folder, "$coatcheck_home", "%coatcheck_home%", "$env:coatcheck_home", "$xdg_data_home/coatcheck"];
  if (folder.startsWith(user)) {
    const relative = folder.slice(user.length);
    spellings.push(`~/${relative}`, `$home/${relative}`);
    if (relative.startsWith(".")) spellings.push(relative);
  }
  const escaped = spellings.map((spelling) => spelling.replace(/[^\w/]/g, "\\$&"));
  const pattern = new RegExp(`(?:${escaped.join("|")})(?![\\w.-])`);
  return (call) => targetsOf(call).some((text) => pattern.test(plainPath(text)));
}

async function compile({ name, tool, pattern }: Exclude<Entry, string>): Promise<DenyRule["matches"]> {
  if (tool === undefined && pattern === undefined)
    throw new CoatcheckError("config", `wall.deny rule "${name}" would deny every call. Give it a tool or a pattern.`);
  const { RE2JS } = await import("re2js");
  const [toolPattern, inputPattern] = Object.entries({ tool, pattern }).map(([key, source]) => {
    try {
      return source === undefined ? undefined : RE2JS.compile(source);
    } catch {
      throw new CoatcheckError(
        "config",
        `the ${key} of wall.deny rule "${name}" is not a valid pattern. Use RE2 syntax, which has no lookaround or backreferences.`,
      );
    }
  });
  return (call) => {
    if (toolPattern && !toolPattern.matches(call.name)) return false;
    if (!inputPattern || inputPattern.test(call.input)) return true;
    return stringsOf(call).some((text) => inputPattern.test(text));
  };
}

export async function createDenyRule(entry: Entry, home: string): Promise<DenyRule> {
  if (entry === "pipe-to-shell") return { name: entry, matches: (call) => readCall(call, new Flow()).runsDownload };
  if (entry === "coatcheck-home") return { name: entry, matches: namesHome(home) };
  return { name: entry.name, matches: await compile(entry) };
}
