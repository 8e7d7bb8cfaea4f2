// The agents that coatcheck knows, and which of them a command line starts.
import type { Agent } from "./agent.js";
import { claude } from "./claude.js";
import { codex } from "./codex.js";
import { gemini } from "./gemini.js";
import { opencode } from "./opencode.js";

export const AGENTS: readonly Agent[] = [claude, codex, gemini, opencode];

/** Programs that start the command that follows them, and the words that may come between. */
const LAUNCHER = /^(?:npx|pnpx|bunx|npm|pnpm|yarn|bun|node|nice|nohup|time|caffeinate)$/;
const BETWEEN = /^(?:-.*|\d+|exec|dlx|x)$/;
const TAKES_VALUE = /^(?:-p|--package|--prefix|--registry|--cache)$/;

export interface Recognised {
  agent: Agent | undefined;
  /** Up to and with the agent's own name. */
  head: string[];
  args: string[];
}

export const agentNamed = (name: string | undefined): Agent | undefined => AGENTS.find((agent) => agent.name === name);

export const programOf = (word: string): string =>
  word
    .replace(/^.*[/\\]/s, "")
    .replace(/\.(?:exe|cmd|bat|[cm]?js)$/i, "")
    .toLowerCase();

function agentOf(word: string): Agent | undefined {
  const path = word.replaceAll("\\", "/");
  const isPackage = ({ npmPackage }: Agent): boolean =>
    `${path}@`.startsWith(`${npmPackage}@`) || path.includes(`node_modules/${npmPackage}/`);
  return AGENTS.find(isPackage) ?? AGENTS.find(({ commands }) => commands.includes(programOf(word)));
}

/** `named`: the user says that the command is this agent. */
export function recognise(command: readonly string[], named?: string): Recognised {
  const isLauncher = (word: string): boolean => LAUNCHER.test(programOf(word));
  let at = 0;
  if (isLauncher(command[0] ?? ""))
    for (let word = command[at]; word && (isLauncher(word) || BETWEEN.test(word)); word = command[at])
      at += TAKES_VALUE.test(word) ? 2 : 1;
  const agent = agentNamed(named) ?? agentOf(command[at] ?? "");
  const head = command.slice(0, agent ? at + 1 : 1);
  const args = command.slice(head.length);
  // npm takes every option for itself, up to a `--`.
  if (agent && head.some((word) => programOf(word) === "npm") && !head.includes("--"))
    return { agent, head: [...head, "--"], args: args.filter((_word, index) => index !== args.indexOf("--")) };
  return { agent, head, args };
}

/** Takes `env NAME=value …` off the front, so that those variables are seen like the rest of the environment. */
export function withoutEnvPrefix(command: readonly string[]): { command: string[]; env: NodeJS.ProcessEnv } {
  const end = command.findIndex((word, at) => at > 0 && !/^\w+=/.test(word));
  if (programOf(command[0] ?? "") !== "env" || end < 0 || command[end]?.startsWith("-"))
    return { command: [...command], env: {} };
  const pairs = command.slice(1, end).map((word) => word.split(/=(.*)/s, 2));
  return { command: command.slice(end), env: Object.fromEntries(pairs) };
}
