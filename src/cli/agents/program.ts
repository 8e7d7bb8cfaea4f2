// Finds a program, and starts it with its arguments unchanged. On Windows, npm installs commands as batch files.
import { dirname, join, resolve } from "node:path";
import { CoatcheckError } from "../../errors.js";
import { isFile, readIfThere } from "./settings.js";

/** The last line of an npm, pnpm or Yarn shim names its target. */
const SHIM_TARGET = /"%(?:dp0%|~dp0)\\([^"%]+\.(?:exe|[cm]?js))"\s+%\*/i;
const CMD_ACTIVE = /[()[\]%!^"`<>&|;, *?]/g;

export interface Invocation {
  file: string;
  args: string[];
  /** The arguments are already quoted for cmd.exe. */
  isVerbatim?: boolean;
}

/** Windows spells variables' names in any case. */
const variable = (env: NodeJS.ProcessEnv, name: string): string | undefined =>
  env[name] ?? Object.entries(env).find(([key]) => key.toUpperCase() === name)?.[1];

export function findProgram(name: string, env: NodeJS.ProcessEnv, platform = process.platform): string | undefined {
  const isWindows = platform === "win32";
  const extensions = isWindows ? (variable(env, "PATHEXT") ?? ".com;.exe;.bat;.cmd").toLowerCase().split(";") : [""];
  const names = extensions.some((it) => name.toLowerCase().endsWith(it)) ? [name] : extensions.map((it) => name + it);
  const path = (variable(env, "PATH") ?? "").split(isWindows ? ";" : ":").filter(Boolean);
  const folders = /[/\\]/.test(name) ? ["."] : path.map((folder) => folder.replace(/^"(.*)"$/, "$1"));
  return folders.flatMap((folder) => names.map((it) => resolve(folder, it))).find(isFile);
}

/** Quoted for the program, then escaped twice: cmd.exe reads the line, and the batch file's `%*` reads it again. */
function forBatchFile(word: string): string {
  if (/[\r\n]/.test(word))
    throw new CoatcheckError("config", "a batch file cannot take an argument with a line break. Start its program.");
  const quoted = `"${word.replace(/(\\*)("|$)/g, (_all, slashes: string, quote: string) => slashes + slashes + (quote && '\\"'))}"`;
  return quoted.replace(CMD_ACTIVE, "^^^$&");
}

export function invocationOf(
  [name = "", ...args]: readonly string[],
  env: NodeJS.ProcessEnv,
  platform = process.platform,
): Invocation {
  const file = platform === "win32" ? (findProgram(name, env, platform) ?? name) : name;
  if (platform !== "win32" || !/\.(?:cmd|bat)$/i.test(file)) return { file, args };
  const target = SHIM_TARGET.exec(readIfThere(file))?.[1];
  if (target) {
    const path = join(dirname(file), ...target.split("\\"));
    return /\.exe$/i.test(path) ? { file: path, args } : { file: process.execPath, args: [path, ...args] };
  }
  const line = [file.replace(CMD_ACTIVE, "^$&"), ...args.map(forBatchFile)].join(" ");
  return { file: variable(env, "COMSPEC") ?? "cmd.exe", args: ["/d", "/s", "/c", `"${line}"`], isVerbatim: true };
}
