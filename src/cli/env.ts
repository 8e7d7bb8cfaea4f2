// `coatcheck env`: the settings of `run`, for a gateway that is already serving.
// Standard output is for a shell to evaluate; what the user should read goes to standard error.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { printable } from "../config/file.js";
import { homeFolder } from "../config/home.js";
import { loadConfig } from "../config/load.js";
import { isLoopback } from "../server/loopback.js";
import { localKey } from "../store/keys.js";
import { MEMORY_URL } from "../store/open.js";
import { fileProblem } from "../store/private-file.js";
import { agentNamed } from "./agents/index.js";
import { gatewayOrigin, givenKey, isServing, keyOfYoursNeeded } from "./agents/probe.js";
import { Router } from "./agents/router.js";
import { SHELLS, usualShell } from "./agents/shells.js";
import { commonVariables, proxyExemption, standard } from "./agents/standard.js";
import { readReceipt, USUAL_URL } from "./setup/receipt.js";

export interface EnvOptions {
  url?: string;
  upstream?: string;
  shell?: keyof typeof SHELLS;
  config?: string;
}

/** The home folder's key never leaves this machine. A store in memory has a new key each time, and none on disk. */
function keyFor(url: string, home: string, storeUrl: string | undefined): string | undefined {
  const given = givenKey(process.env);
  if (given) return given;
  if (!isLoopback(new URL(url).hostname)) throw keyOfYoursNeeded();
  return storeUrl === MEMORY_URL ? undefined : localKey(home);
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
  const url = gatewayOrigin(options.url ?? readReceipt(home).url ?? USUAL_URL);
  const { upstreams, store } = await loadConfig({ file: options.config, home });
  const key = keyFor(url, home, store.url);
  const router = new Router({ url, key, upstreams, kind: "fixed", hasOneUpstream: options.upstream !== undefined });
  const plan = (agentNamed(name) ?? standard).plan(
    { args: [], env, cwd: process.cwd() },
    { router, writePrivate: (...file) => writeInHome(home, ...file) },
  );

  const { quote, set } = SHELLS[options.shell ?? usualShell(env)];
  const variables = Object.entries({
    ...plan.env,
    ...(name ? proxyExemption : commonVariables)({ ...env, ...plan.env }, url),
  });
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
