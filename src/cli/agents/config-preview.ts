// The little that `run` needs of the configuration before the command starts. Loading the YAML reader and the schema
// takes longer than all else up to that point, so the result is kept for as long as the file's text stays the same.
// The gateway always reads and checks the file itself.
import { hash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type ConfigPlace, configPath } from "../../config/home.js";
import type { Config } from "../../config/schema.js";
import type { Routing } from "./model.js";
import { isFile, readIfThere } from "./settings.js";

export interface Preview extends Routing {
  /** The whole configuration, if it had to be loaded. */
  config?: Config;
}

/** Another store may keep the gateway waiting, and a plugin or a password manager may need the terminal. */
export const startsSlowly = ({ store, plugins, secrets }: Config): boolean =>
  store.url !== undefined || plugins.length > 0 || Object.keys(secrets.commands).length > 0;

export async function previewConfig({ file, home }: ConfigPlace): Promise<Preview> {
  const path = configPath({ file, home });
  if (file === undefined && !existsSync(path)) return { upstreams: {}, models: {} };
  const cache = join(home, "run-cache.json");
  const digest = isFile(path) ? hash("sha256", readIfThere(path)) : undefined;
  try {
    const kept = JSON.parse(readFileSync(cache, "utf8")) as Routing & { digest: string };
    if (digest && kept.digest === digest) return { upstreams: kept.upstreams, models: kept.models };
  } catch {
    // There is none yet, or another run is writing it.
  }
  const config = await (await import("../../config/load.js")).loadConfig({ file, home });
  const { upstreams, models } = config;
  try {
    if (digest && !startsSlowly(config))
      writeFileSync(cache, JSON.stringify({ digest, upstreams, models }), { mode: 0o600 });
  } catch {
    // The next start is only slower.
  }
  return { upstreams, models, config };
}
