// Where editors and desktop applications keep their settings.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { pathFor, type Start } from "./agent.js";
import { byPlatform } from "./settings.js";

/** VS Code and its relatives: the folder of each one's extensions, and the name of the folder of its settings. */
const EDITORS = [
  [".vscode", "Code"],
  [".vscode-server", "Code"],
  [".vscode-insiders", "Code - Insiders"],
  [".vscode-oss", "VSCodium"],
  [".cursor", "Cursor"],
  [".windsurf", "Windsurf"],
] as const;

export const configFolder = (start: Start, name: string): string =>
  join(pathFor(start, start.env.XDG_CONFIG_HOME || "~/.config"), name);

export function applicationFolder(start: Start, name: string): string {
  return byPlatform({
    linux: configFolder(start, name),
    darwin: join(pathFor(start, "~/Library/Application Support"), name),
    win32: join(pathFor(start, start.env.APPDATA || "~/AppData/Roaming"), name),
  });
}

export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch {
    return [];
  }
}

/** For each editor that has the extension `id`: its folder, and that editor's settings file. */
export function extensions(start: Start, id: string): { folder: string; settings: string }[] {
  return EDITORS.flatMap(([home, application]) => {
    const parent = pathFor(start, `~/${home}/extensions`);
    const name = namesIn(parent).find((it) => it.toLowerCase().startsWith(`${id}-`));
    const settings = join(applicationFolder(start, application), "User", "settings.json");
    return name ? [{ folder: join(parent, name), settings }] : [];
  });
}
