// `coatcheck env`: the settings of `run`, for a gateway that is already serving.
// Standard output is for a shell to evaluate; what the user should read goes to standard error.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { printable } from "../config/file.js";
import { homeFolder } from "../config/home.js";
import { loadConfig } from "../config/load.js";
import { CoatcheckError } from "../errors.js";
import { isLoopback } from "../server/origin.js";
import { localKey, looksLikeKey } from "../store/keys.js";
import { MEMORY_URL } from "../store/open.js";
import { fileProblem } from "../store/private-file.js";
import { agentNamed } from "./agents/index.js";
import { gatewayOrigin, isServing } from "./agents/probe.js";
import { Router } from "./agents/router.js";
import { proxyExemption, standard } from "./agents/standard.js";

interface Shell {
  quote(text: string): string;
  set(name: string, quoted: string): string;
}

const SHELLS = {
  sh: { quote: (text) => `'${text.replaceAll("'", "'\\''")}'`, set: (name, quoted) => `export ${name}=${quoted}` },
  fish: { quote: (text) => `'${text.replace(/['\\]/g, "\\$&")}'`, set: (name, quoted) => `set -gx ${name} ${quoted}` },
  // PowerShell takes typographic quotes for quotes too.
  powershell: {
    quote: (text) => `'${text.replace(/['\u2018-\u201b]/g, "$&$&")}'`,
    set: (name, quoted) => `$env:${name} = ${quoted}`,
  },
} satisfies Record<string, Shell>;

export interface EnvOptions {
  url: string;
  upstream?: string;
  shell?: keyof typeof SHELLS;
  config?: string;
}

function usualShell({ SHELL: path }: NodeJS.ProcessEnv): keyof typeof SHELLS {
  if (path?.endsWith("fish")) return "fish";
  return process.platform === "win32" && !path ? "powershell" : "sh";
}

/** The home folder's key never leaves this machine. A store in memory has a new key each time, and none on disk. */
function keyFor(url: string, home: string, storeUrl: string | undefined): string | undefined {
  const given = process.env.COATCHECK_KEY;
  if (given && looksLikeKey(given)) return given;
  if (!given && isLoopback(new URL(url).hostname)) return storeUrl === MEMORY_URL ? undefined : localKey(home);
  throw new CoatcheckError(
    "config",
    'that gateway needs a key of yours. Put one from "coatcheck keys create" in COATCHECK_KEY.',
  );
}

function writeInHome(home: string, name: string, content: string): string {
  const path = join(home, name);
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    writeFileSync(path, content, { mode: 0o600 });
  } catch (error) {
    throw fileProblem(path, error);
  }
  return path;
}

export async function printEnv(name: string | undefined, options: EnvOptions): Promise<void> {
  const { env } = process;
  const home = homeFolder();
  const url = gatewayOrigin(options.url);
  const { upstreams, store } = await loadConfig({ file: options.config, home });
  const key = keyFor(url, home, store.url);
  const router = new Router({ url, key, upstreams, kind: "fixed", hasOneUpstream: options.upstream !== undefined });
  const plan = (agentNamed(name) ?? standard).plan(
    { args: [], env, cwd: process.cwd() },
    { router, writePrivate: (...file) => writeInHome(home, ...file) },
  );

  const { quote, set } = SHELLS[options.shell ?? usualShell(env)];
  const variables = Object.entries({ ...proxyExemption(env, url), ...plan.env });
  process.stdout.write(variables.map(([variable, value]) => `${set(variable, quote(value))}\n`).join(""));

  const notes = [...plan.notes];
  if (!name) notes.push('an agent needs more than these. Name it, as in "coatcheck env claude".');
  if (plan.args.length > 0)
    notes.push(`its own settings beat these variables, so start it as: ${name} ${plan.args.map(quote).join(" ")}`);
  if (!(await isServing(url))) notes.push(`nothing is serving at ${url}. Start "coatcheck serve", or give --url.`);
  if (plan.byHand) {
    notes.push(`${name} takes no base URL from a variable. Set the keys shown in ${plan.byHand.file}.`);
    process.stdout.write(plan.byHand.lines.map((line) => `# ${printable(line)}\n`).join(""));
  }
  process.stderr.write(notes.map((note) => `coatcheck: ${printable(note)}\n`).join(""));
}
