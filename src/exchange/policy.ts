// Everything that follows from the configuration. It is built whole and swapped whole, so a request sees one version.
import { pathToFileURL } from "node:url";
import { configuredValues, type Variable } from "../config/dotenv.js";
import type { Config } from "../config/schema.js";
import type { Rules } from "../core/hider.js";
import { MIN_KNOWN_LENGTH } from "../core/ledger.js";
import { createDetector } from "../detect/detector.js";
import { canBeKnown, createKnownValues } from "../detect/known.js";
import { traitsOf } from "../detect/named.js";
import type { Detector, Traits } from "../detect/types.js";
import { CoatcheckError, codeOf } from "../errors.js";
import { checkPlugin, type PluginEntry } from "../plugins/plugins.js";
import { createWall, type Wall } from "../wall/wall.js";

export interface Policy {
  config: Config;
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
  /** False for a command that only looks at a store, whose gateway may be configured to keep things longer. */
  sweeps?: boolean;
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
function providerKeys({ upstreams }: Config, env: NodeJS.ProcessEnv, detector: Detector): Map<string, Traits> {
  const keys = new Map<string, Traits>();
  for (const { url, apiKeyEnv: name } of Object.values(upstreams)) {
    if (!name || !env[name]) continue;
    for (const { value, traits } of traitsOf(detector, name, env[name], { force: true }))
      keys.set(value, { ...traits, homes: [...new Set([...(keys.get(value)?.homes ?? []), new URL(url).hostname])] });
  }
  return keys;
}

export async function createPolicy(
  config: Config,
  { home, env, ownSecrets = [], variables = [], plugins = [] }: Surroundings,
): Promise<Policy> {
  const detector = await createDetector(config.secrets);
  const values = new Map<string, Traits>();
  for (const { name, value } of configuredValues(config.secrets, env))
    for (const part of traitsOf(detector, name, value, { force: true })) values.set(part.value, part.traits);
  for (const { name, value } of variables)
    for (const part of traitsOf(detector, name, value))
      if (part.value.length >= MIN_KNOWN_LENGTH && canBeKnown(part.value)) values.set(part.value, part.traits);
  const own = providerKeys(config, env, detector);
  for (const secret of ownSecrets) own.set(secret, OWN_KEY);
  for (const [value, traits] of own) values.set(value, traits);

  const standing = createKnownValues<Traits>();
  const areFew = values.size <= FEW_STANDING;
  if (!areFew) for (const [value, traits] of values) standing.add(value, traits);

  return {
    config,
    rules: {
      detector,
      standing,
      fewStanding: areFew ? values : undefined,
      allow: new Set(config.secrets.allow),
      own,
      wall: config.wall,
    },
    wall: await createWall(config.wall, home),
    plugins: [...(await Promise.all(config.plugins.map(loadPlugin))), ...plugins],
  };
}
