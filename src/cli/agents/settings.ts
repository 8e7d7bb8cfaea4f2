// Reads the agents' settings files. They hold secrets, so an error names the file and nothing in it.
import { existsSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type { ParseError } from "jsonc-parser";
import { printable, readTextFile } from "../../config/file.js";
import { CoatcheckError } from "../../errors.js";
import type { Variables } from "./agent.js";

/** The parsers are loaded on first use, since the agent waits for `run` to get this far. */
const load = createRequire(import.meta.url);

export type Settings = { [key: string]: unknown };

/** The keys and list positions that lead to a value. */
export type Path = readonly (string | number)[];

const isTable = (value: unknown): value is Settings =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function valueAt(from: unknown, ...path: Path): unknown {
  const has = (it: unknown, key: string | number): it is Settings =>
    (typeof key === "number" ? Array.isArray(it) : isTable(it)) && Object.hasOwn(it as object, key);
  return path.reduce((it, key) => (has(it, key) ? it[key] : undefined), from);
}

export function tableAt(from: unknown, ...path: Path): Settings {
  const value = valueAt(from, ...path);
  return isTable(value) ? value : {};
}

/** An empty text counts as none. */
export function textAt(from: unknown, ...path: Path): string | undefined {
  const value = valueAt(from, ...path);
  return typeof value === "string" && value !== "" ? value : undefined;
}

export function listAt(from: unknown, ...path: Path): unknown[] | undefined {
  const value = valueAt(from, ...path);
  return Array.isArray(value) ? value : undefined;
}

export function variablesAt(from: unknown, ...path: Path): Variables {
  return Object.fromEntries(Object.entries(tableAt(from, ...path)).map(([name, value]) => [name, String(value)]));
}

/** A copy of `from` in which `path` leads to `value`. */
export function withValue(from: unknown, [step, ...rest]: Path, value: unknown): unknown {
  if (step === undefined) return value;
  const inner = withValue(valueAt(from, step), rest, value);
  if (typeof step === "string") return { ...(isTable(from) ? from : {}), [step]: inner };
  return (Array.isArray(from) ? from : []).toSpliced(step, 1, ...(inner === undefined ? [] : [inner]));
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

function unreadable(source: string, format: string, line: number): CoatcheckError {
  const problem = `${printable(source)} is not valid ${format} at line ${line}`;
  return new CoatcheckError("config", `${problem}, and may name a provider. Correct it.`);
}

/** JSON, with comments and trailing commas. */
export function parseJson(text: string, source: string): Settings {
  if (text === "") return {};
  const { parse } = load("jsonc-parser") as typeof import("jsonc-parser");
  const faults: ParseError[] = [];
  const value: unknown = parse(text, faults, { allowTrailingComma: true, allowEmptyContent: true });
  if (faults.length === 0 && (value === undefined || isTable(value))) return value ?? {};
  throw unreadable(source, "JSON", text.slice(0, faults[0]?.offset ?? 0).split("\n").length);
}

export function parseToml(text: string, source: string): Settings {
  if (text === "") return {};
  const { parse, TomlError } = load("smol-toml") as typeof import("smol-toml");
  try {
    return parse(text, { integersAsBigInt: "asNeeded" });
  } catch (error) {
    throw unreadable(source, "TOML", error instanceof TomlError ? error.line : 1);
  }
}

export const readJson = (path: string): Settings => parseJson(readIfThere(path), path);
export const readToml = (path: string): Settings => parseToml(readIfThere(path), path);

/** `folder`, then each folder above it. */
export function foldersUp(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersUp(dirname(folder))];
}

/** The top of the git working tree that holds `folder`. */
export const repositoryOf = (folder: string): string | undefined =>
  foldersUp(folder).find((it) => existsSync(join(it, ".git")));

export const isOn = (value: string | undefined): boolean => /^(?:1|true|yes|on)$/i.test(value?.trim() ?? "");

export function byPlatform(paths: { linux: string; darwin: string; win32: string }): string {
  return process.platform === "darwin" || process.platform === "win32" ? paths[process.platform] : paths.linux;
}
