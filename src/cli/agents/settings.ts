// Reads the agents' settings files. They hold secrets, so an error names the file and nothing in it.
import { statSync } from "node:fs";
import { dirname } from "node:path";
import { printable, readTextFile } from "../../config/file.js";
import { CoatcheckError } from "../../errors.js";
import type { Variables } from "./agent.js";

export type Settings = { [key: string]: unknown };

const STRING = /"(?:[^"\\]|\\.)*"/.source;
const STRING_OR_COMMENT = new RegExp(`(${STRING})|//[^\\n]*|/\\*[^]*?(?:\\*/|$)`, "g");
const STRING_OR_LAST_COMMA = new RegExp(`(${STRING})|,(?=\\s*[}\\]])`, "g");

const isTable = (value: unknown): value is Settings =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function valueAt(from: unknown, ...path: string[]): unknown {
  return path.reduce((it, key) => (isTable(it) && Object.hasOwn(it, key) ? it[key] : undefined), from);
}

export function tableAt(from: unknown, ...path: string[]): Settings {
  const value = valueAt(from, ...path);
  return isTable(value) ? value : {};
}

/** An empty text counts as none. */
export function textAt(from: unknown, ...path: string[]): string | undefined {
  const value = valueAt(from, ...path);
  return typeof value === "string" && value !== "" ? value : undefined;
}

export function variablesAt(from: unknown, ...path: string[]): Variables {
  return Object.fromEntries(Object.entries(tableAt(from, ...path)).map(([name, value]) => [name, String(value)]));
}

/** Later layers win, table by table. */
export function merged(...layers: Settings[]): Settings {
  const result = new Map<string, unknown>();
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer))) {
    const earlier = result.get(key);
    result.set(key, isTable(earlier) && isTable(value) ? merged(earlier, value) : value);
  }
  return Object.fromEntries(result);
}

/** False for a named pipe too: reading one would wait, and take its text from the agent. */
export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export const readIfThere = (path: string): string => (isFile(path) ? readTextFile(path, "that file") : "");

export const unreadable = (source: string, format: string): CoatcheckError =>
  new CoatcheckError("config", `${printable(source)} is not valid ${format}, and may name a provider. Correct it.`);

/** JSON, with comments and trailing commas. */
export function parseJson(text: string, source: string): Settings {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    try {
      value = JSON.parse(text.replace(STRING_OR_COMMENT, "$1").replace(STRING_OR_LAST_COMMA, "$1").trim() || "{}");
    } catch {
      throw unreadable(source, "JSON");
    }
  }
  if (!isTable(value)) throw unreadable(source, "JSON");
  return value;
}

export const readJson = (path: string): Settings => parseJson(readIfThere(path) || "{}", path);

/** `folder`, then each folder above it. */
export function foldersUp(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersUp(dirname(folder))];
}

export const isOn = (value: string | undefined): boolean => /^(?:1|true|yes|on)$/i.test(value?.trim() ?? "");

export function byPlatform(paths: { linux: string; darwin: string; win32: string }): string {
  return process.platform === "darwin" || process.platform === "win32" ? paths[process.platform] : paths.linux;
}
