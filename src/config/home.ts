// Where coatcheck keeps its state and its configuration.
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

/** `COATCHECK_HOME`, or the platform's data folder. */
export function homeFolder(env: NodeJS.ProcessEnv = process.env): string {
  if (env.COATCHECK_HOME) return absolutePath(env.COATCHECK_HOME, ".", env);
  const user = userFolder(env);
  if (process.platform === "win32") return join(env.LOCALAPPDATA || join(user, "AppData", "Local"), "coatcheck");
  if (process.platform === "darwin") return join(user, "Library", "Application Support", "coatcheck");
  // The XDG specification says to ignore a relative path.
  const data = env.XDG_DATA_HOME && isAbsolute(env.XDG_DATA_HOME) ? env.XDG_DATA_HOME : join(user, ".local", "share");
  return join(data, "coatcheck");
}

/** `path` with a leading `~` expanded, resolved against `folder`. */
export function absolutePath(path: string, folder: string, env: NodeJS.ProcessEnv = process.env): string {
  return /^~(?:[/\\]|$)/.test(path) ? join(userFolder(env), path.slice(1)) : resolve(folder, path);
}

export interface ConfigPlace {
  file?: string | undefined;
  home: string;
}

/** `file`, or else `config.yaml` in the home folder. The working folder is never searched. */
export const configPath = ({ file, home }: ConfigPlace): string =>
  file === undefined ? resolve(join(home, "config.yaml")) : absolutePath(file, ".");

function userFolder(env: NodeJS.ProcessEnv): string {
  return (process.platform === "win32" ? env.USERPROFILE : env.HOME) || homedir();
}
