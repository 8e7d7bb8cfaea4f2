// `coatcheck status`: whether the gateway is serving, and whether each agent's own settings lead to it.
import { homeFolder } from "../config/home.js";
import { loadConfig, parseConfig } from "../config/load.js";
import { asCoatcheckError } from "../errors.js";
import { localKey } from "../store/keys.js";
import { openStore } from "../store/open.js";
import { type Readiness, readinessOf } from "./agents/probe.js";
import { type AgentStatus, agentStatuses, ago } from "./agents/status.js";
import { UNCOVERED } from "./agents/uncovered.js";
import { tell } from "./setup/dialogue.js";
import { readReceipt, USUAL_URL } from "./setup/receipt.js";

const NAME_WIDTH = 22;
const STATE_WIDTH = 18;

const GATEWAY: Record<Readiness, string> = {
  ready: "serving",
  silent: 'DOWN, so routed agents fail. Run "coatcheck setup", or "coatcheck serve".',
  "refuses-key": "serving, but NOT FOR THIS HOME FOLDER: it refuses the key. Stop it, or check COATCHECK_HOME.",
  unwell: 'NOT READY. Run "coatcheck doctor".',
};

export function statusLines({ title, state, details, lastRequest }: AgentStatus, hasRecord: boolean): string[] {
  const last = lastRequest === undefined ? "no request yet" : `last request ${ago(lastRequest)}`;
  const words = state.replaceAll("-", " ");
  return [
    title.padEnd(NAME_WIDTH) + (state === "cannot-be-routed" || !hasRecord ? words : words.padEnd(STATE_WIDTH) + last),
    ...details.map((detail) => `  ${detail}`),
  ];
}

export async function status(names: string[], { json }: { json?: boolean }): Promise<void> {
  const { env } = process;
  const home = homeFolder();
  const problems: string[] = [];
  const noted = (error: unknown): undefined => void problems.push(asCoatcheckError(error).message);
  // The service goes on with its old configuration after a bad edit, so the rest is still worth showing.
  const written = await loadConfig({ home }).catch(noted);
  const store = written && (await openStore({ home, config: written.store, env }).catch(noted));
  const config = written ?? parseConfig({});
  const agents = await agentStatuses({ home, env, config, store, cwd: process.cwd(), names }).finally(() =>
    store?.close(),
  );
  const url = readReceipt(home).url ?? USUAL_URL;
  const gateway = await readinessOf(url, localKey(home));

  const counted = agents.filter(({ state }) => names.length > 0 || state !== "cannot-be-routed");
  const isRouted = counted.length > 0 && counted.every(({ state }) => state === "routed");
  const ok = isRouted && gateway === "ready" && problems.length === 0;
  process.exitCode = ok ? 0 : 1;
  if (json) {
    process.stdout.write(`${JSON.stringify({ ok, url, gateway, problems, agents })}\n`);
    return;
  }
  tell(`${"Gateway".padEnd(NAME_WIDTH)}${url}: ${GATEWAY[gateway]}`, ...problems.flatMap((it) => it.split("\n")));
  tell(...agents.flatMap((agent) => statusLines(agent, store !== undefined)));
  if (counted.length === 0) tell("No agent was found that coatcheck can route.");
  const unlisted = UNCOVERED.filter(({ name }) => !agents.some((agent) => agent.name === name));
  if (names.length === 0 && unlisted.length > 0)
    tell("", `These cannot be covered, should you use them: ${unlisted.map(({ title }) => title).join(", ")}.`);
}
