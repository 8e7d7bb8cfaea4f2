// Everything that follows from the configuration. It is built whole and swapped whole, so a request sees one version.
import { pathToFileURL } from "node:url";
import type { Variable } from "../config/dotenv.js";
import type { Config } from "../config/schema.js";
import type { Rules } from "../core/hider.js";
import { createDetector } from "../detect/detector.js";
import { createKnownValues } from "../detect/known/values.js";
import { traitsOf } from "../detect/named.js";
import type { Detector, Traits } from "../detect/types.js";
import { VENDORS } from "../dialects/vendors.js";
import { CoatcheckError, codeOf } from "../errors.js";
import { checkPlugin, type PluginEntry } from "../plugins/plugins.js";
import { Sources } from "../sources/sources.js";
import { createWall, type Wall } from "../wall/wall.js";

export interface Policy {
  config: Config;
  sources: Sources;
  rules: Rules;
  wall: Wall;
  plugins: readonly PluginEntry[];
}

export interface Surroundings {
  home: string;
  env: NodeJS.ProcessEnv;
  /** The gateway's own keys. */
  ownSecrets?: readonly string[];
  /** Variables that may hold secrets; those that look like it become known values. */
  variables?: readonly Variable[];
  /** Plugins beside those that the configuration names. */
  plugins?: readonly PluginEntry[];
  /**
   * False for a command that only looks at a store. It sweeps nothing, since its gateway may be configured to keep
   * things longer, and it asks no password manager.
   */
  sweeps?: boolean;
  /** Hears of what the user should know, though coatcheck goes on. Default: a process warning. */
  warn?: (message: string) => void;
}

const FEW_STANDING = 64;
const OWN_KEY: Traits = { rule: "coatcheck-key", category: "private-key" };

async function loadPlugin(named: Config["plugins"][number]): Promise<PluginEntry> {
  const { path, ...entry } = typeof named === "string" ? { path: named } : named;
  let plugin: unknown;
  try {
    ({ default: plugin } = (await import(pathToFileURL(path).href)) as { default?: unknown });
  } catch (error) {
    throw new CoatcheckError(
      "config",
      `the plugin ${path} could not be loaded (${codeOf(error)}). Run it with node to see why.`,
    );
  }
  return { plugin: checkPlugin(plugin, `the default export of the plugin ${path}`), ...entry };
}

/** The key of an upstream has no home but the upstreams that it is for. */
function providerKeys({ upstreams, models }: Config, env: NodeJS.ProcessEnv, detector: Detector): Map<string, Traits> {
  const keys = new Map<string, Traits>();
  const builtIn = Object.values(models).flatMap((entry) => {
    const name = typeof entry === "string" ? undefined : entry.upstream;
    const vendor = name === undefined || Object.hasOwn(upstreams, name) ? undefined : VENDORS.get(name);
    return vendor ? [{ url: vendor.url, apiKeyEnv: vendor.keyEnv }] : [];
  });
  for (const { url, apiKeyEnv: name } of [...Object.values(upstreams), ...builtIn]) {
    if (!name || !env[name]) continue;
    for (const { value, traits } of traitsOf(detector, name, env[name], { force: true }))
      keys.set(value, { ...traits, homes: [...new Set([...(keys.get(value)?.homes ?? []), new URL(url).hostname])] });
  }
  return keys;
}

export function rulesOf(config: Config, detector: Detector, sources: Sources, surroundings: Surroundings): Rules {
  const own = providerKeys(config, surroundings.env, detector);
  for (const secret of surroundings.ownSecrets ?? []) own.set(secret, OWN_KEY);
  const values = new Map([...sources.values, ...own]);

  const standing = createKnownValues<Traits>();
  const areFew = values.size <= FEW_STANDING;
  if (!areFew) for (const [value, traits] of values) standing.add(value, traits);
  const allow = new Set(config.secrets.allow);
  return { detector, standing, fewStanding: areFew ? values : undefined, allow, own };
}

/** `earlier`: the policy that this one replaces. */
export async function createPolicy(config: Config, surroundings: Surroundings, earlier?: Policy): Promise<Policy> {
  const { home, env, variables = [], plugins = [], sweeps = true } = surroundings;
  const detector = await createDetector(config.secrets);
  const settings = { secrets: config.secrets, env, detector, variables, runsCommands: sweeps };
  const sources = await Sources.read(settings, earlier?.sources);
  return {
    config,
    sources,
    rules: rulesOf(config, detector, sources, surroundings),
    wall: await createWall(config.wall, home),
    plugins: [...(await Promise.all(config.plugins.map(loadPlugin))), ...plugins],
  };
}
