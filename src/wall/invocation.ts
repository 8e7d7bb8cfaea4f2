// One shell command: which program it runs, and whether it does more than handle text.

import type { Command } from "../syntax/shell.js";
import {
  CLIENTS,
  COMMON_WORDS,
  COPIERS,
  INTERPRETERS,
  namesClient,
  PREFIXES,
  programOf,
  SHELLS,
  TEXT_TOOLS,
} from "./programs.js";

export const SOCKET = /^\/dev\/(?:tcp|udp)\/([^/]+)/;
const ASSIGNMENT = /^[A-Za-z_]\w*=/;
const TAKES_NO_PROGRAM = /^(?:git|gh|unzip|mkdir|cd|ls|rm|which)$/;
/** `/usr/local/node` is a folder, and `/usr/local/bin/node` a program. */
const isFolder = (word: string): boolean =>
  INTERPRETERS.has(programOf(word)) && word.includes("/") && !/bin\/[^/]*$|^\.\/[^/]*$/.test(word);

export const isKnown = (program: string): boolean =>
  CLIENTS.has(program) || SHELLS.has(program) || INTERPRETERS.has(program);
const isPrefix = (word: string): boolean => PREFIXES.has(word) || ASSIGNMENT.test(word) || word.startsWith("-");

export interface Invocation {
  command: Command;
  program: string;
  /** The words before the program, and after it. */
  before: string[];
  args: string[];
}

/** Looks through `sudo`, `timeout 5`, `docker exec app` and any other wrapper, by finding the first known program. */
export function invocationOf(command: Command): Invocation {
  const { words } = command;
  let at = words.findIndex((word) => !isPrefix(word));
  const first = programOf(words[at] ?? "");
  if (at >= 0 && !TEXT_TOOLS.has(first) && !isKnown(first) && !TAKES_NO_PROGRAM.test(first) && !COPIERS.has(first)) {
    const wraps = PREFIXES.has(words[0] ?? "") || /^(?:timeout|xargs|busybox|nice|watch|uvx)$/.test(first);
    const isProgram = (name: string): boolean => isKnown(name) && name !== "." && (wraps || !COMMON_WORDS.has(name));
    const inner = words.findIndex((word) => !ASSIGNMENT.test(word) && !isFolder(word) && isProgram(programOf(word)));
    if (inner >= 0) at = inner;
  }
  if (at < 0) return { command, program: "", before: words, args: [] };
  return { command, program: programOf(words[at] as string), before: words.slice(0, at), args: words.slice(at + 1) };
}

const editsInPlace = ({ program, args }: Invocation): boolean =>
  /^(?:sed|perl|yq)$/.test(program) && args.some((word) => /^(?:-[0-9a-zE]{0,5}i|--in-?place)/.test(word));

export function onlyHandlesText(invocation: Invocation): boolean {
  const { program, args, command } = invocation;
  if (command.files.some((file) => SOCKET.test(file))) return false;
  if (program === "git") return args[0] === "apply";
  if (program === "perl")
    return editsInPlace(invocation) && !args.some((word) => /system|`|\b(?:use|qx|exec) |^-M/.test(word));
  if (program === "awk") return !args.some((word) => /system|getline|\| ?"/.test(word));
  if (program === "sed")
    return !args.some((word) => /(?:^|[;\d])e |[/|#][gi]?e$/.test(word) && namesClient(word.replaceAll("/", " ")));
  return TEXT_TOOLS.has(program);
}

export const appliesPatch = ({ program }: Invocation): boolean => /patch|^git$/.test(program);

/** The files that a text tool writes; an empty name for those that a patch names. */
export function filesWritten(invocation: Invocation): string[] {
  const { program, args, command } = invocation;
  if (command.output && !command.output.startsWith("/dev/")) return [command.output];
  if (editsInPlace(invocation)) return args.slice(-1);
  if (/^(?:tee|sponge|\w+-content|out-file)$/.test(program)) return args.filter((word) => !/^(?:-|\/dev\/)/.test(word));
  return appliesPatch(invocation) ? [""] : [];
}

/** What a shell or an interpreter with no script on its command line runs: a file or module, or else its input. */
export function operandOf(program: string, args: readonly string[]): string | undefined {
  const isShell = SHELLS.has(program);
  const operand = args.find((word, i) => {
    if (isShell && /^[-+][a-z]*o$/i.test(args[i - 1] ?? "")) return false;
    const asksVersion = /^--(?:version|help)$|^-V$/.test(word) || (word === "-v" && program === "node");
    return !/^[-+]/.test(word) || asksVersion || (program === "python" && /^-m./.test(word));
  });
  return /^\/(?:dev\/stdin|(?:dev|proc\/self)\/fd\/0)$/.test(operand ?? "") ? undefined : operand;
}

/** The script that a shell or an interpreter is given on its command line, and its other arguments. */
export function scriptOf(program: string, args: string[]): { script: string; rest: string[] } {
  if (/^(?:eval|iex|invoke-expression)$/.test(program)) return { script: args.join(" "), rest: [] };
  const option = SHELLS.has(program)
    ? /^(?:-[a-z]{0,4}c|-command|\/c)$/i
    : /^(?:-[a-z]{0,3}[ceEpr]|--eval|--print|eval)$/;
  const at = args.findIndex((word) => option.test(word));
  if (at < 0) return { script: "", rest: args };
  // Windows' shells take the rest of the line.
  const end = /^(?:cmd|pwsh|powershell)$/.test(program) ? args.length : at + 2;
  return { script: args.slice(at + 1, end).join(" "), rest: args.toSpliced(at, end - at) };
}
