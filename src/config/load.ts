// Loads and checks the configuration. An error gives the file, the line and the key, and never a value.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import type { z } from "zod";
import { CoatcheckError } from "../errors.js";
import { printable, readTextFile } from "./file.js";
import { absolutePath, type ConfigPlace, configPath } from "./home.js";
import { type Config, configSchema } from "./schema.js";

type Path = readonly PropertyKey[];

interface Problem {
  path: Path;
  text: string;
}

const MAX_PROBLEMS_SHOWN = 5;

const TYPE_NAMES: Record<string, string> = {
  array: "a list, such as [a, b]",
  object: "a map of keys to values",
  record: "a map of keys to values",
  string: "text (put it in quotes)",
  boolean: "true or false",
  number: "a number",
  int: "a whole number",
};

/** Checks a configuration given as an object, and fills in the defaults. */
export function parseConfig(input: unknown): Config {
  return check(input, () => "configuration");
}

/** A file that was named must exist; the home folder's need not. */
export async function loadConfig({ file, home }: ConfigPlace): Promise<Config> {
  const path = configPath({ file, home });
  if (file === undefined && !existsSync(path)) return parseConfig({});
  const text = readTextFile(path, file === undefined ? "the home folder" : "--config");
  const { readYaml } = await import("./yaml.js");
  const { value, lineOf } = readYaml(text, printable(path));
  const config = check(value, (keys) => `${printable(path)}:${lineOf(keys)}`);
  return withAbsolutePaths(config, dirname(path));
}

function check(input: unknown, placeOf: (path: Path) => string): Config {
  const result = configSchema.safeParse(input ?? {});
  if (result.success) return result.data;
  const problems = result.error.issues.flatMap((issue) => problemsOf(issue, []));
  const lines = problems.slice(0, MAX_PROBLEMS_SHOWN).map(({ path, text }) => `${placeOf(path)}: ${text}.`);
  throw new CoatcheckError("config", lines.join("\n"));
}

function problemsOf(issue: z.core.$ZodIssue, parent: Path): Problem[] {
  const path = [...parent, ...issue.path];
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map((key) => ({
      path: [...path, key],
      text: `unknown key ${nameOf([...path, key])}. Check its spelling and indentation, or remove it`,
    }));
  }
  if (issue.code === "invalid_union") {
    // The alternative that got past its type is the one that was meant.
    const meant = issue.errors.find((issues) => issues.every((it) => it.path.length > 0 || "keys" in it));
    return (meant ?? issue.errors[0] ?? []).flatMap((inner) => problemsOf(inner, path));
  }
  return [{ path, text: `${nameOf(path)} ${demandOf(issue)}` }];
}

function demandOf(issue: z.core.$ZodIssue): string {
  switch (issue.code) {
    case "invalid_type":
      if (issue.message.endsWith("received undefined")) return "is missing. Add it";
      return `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
    case "invalid_value":
      return `must be one of: ${issue.values.join(", ")}`;
    case "too_small":
      if (issue.origin === "string") return "must not be empty";
      return `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`;
    case "too_big":
      return `must be at most ${issue.maximum}`;
    case "invalid_key":
      return `is not a valid name: ${issue.issues[0]?.message}`;
    default:
      if (issue.code === "invalid_format" && issue.format === "url") return "must be a URL with http:// or https://";
      return `is not valid: ${issue.message}`;
  }
}

/** A key that does not look like a word may be a secret pasted in the wrong place. */
function nameOf(path: Path): string {
  const shown = (key: string): string => (/^[A-Za-z_. -]{1,32}\d{0,2}$/.test(key) ? key : "(not shown)");
  const name = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${shown(String(key))}`)).join("");
  return name.replace(/^\./, "") || "the top level";
}

function withAbsolutePaths(config: Config, folder: string): Config {
  const absolute = (path: string): string => absolutePath(path, folder);
  const { secrets, plugins, server } = config;
  const entry = <T extends { path: string }>(it: string | T): string | T =>
    typeof it === "string" ? absolute(it) : { ...it, path: absolute(it.path) };
  return {
    ...config,
    secrets: { ...secrets, files: secrets.files.map(entry), projects: secrets.projects.map(absolute) },
    plugins: plugins.map(entry),
    server: server.tls
      ? { ...server, tls: { cert: absolute(server.tls.cert), key: absolute(server.tls.key) } }
      : server,
  };
}
