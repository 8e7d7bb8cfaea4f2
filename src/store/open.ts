// Opens the store that the configuration names. Each backend's driver is loaded only when it is the one in use.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { Config } from "../config/schema.js";
import { CoatcheckError } from "../errors.js";
import { type Backend, DAY_MS } from "./backend.js";
import { masterIdOf } from "./header.js";
import { fixedKey, masterKeySource, retiredKeyFile } from "./master-key.js";
import { rewrap, unlock } from "./root-key.js";
import { KEY_BYTES } from "./seal.js";
import { sealedStore } from "./sealed-store.js";
import type { Store } from "./store.js";

export const MEMORY_URL = "memory:";

export interface StoreOptions {
  home: string;
  config: Config["store"];
  env: NodeJS.ProcessEnv;
}

export async function openStore(options: StoreOptions): Promise<Store> {
  const { home, config, env } = options;
  const source = config.url === MEMORY_URL ? fixedKey(randomBytes(KEY_BYTES)) : masterKeySource(home, env);
  const backend = await openBackend(options);
  try {
    return sealedStore(backend, await unlock(backend, source));
  } catch (error) {
    await backend.close();
    throw error;
  }
}

/** Changes the master key, and no placeholder. If the key is kept in a file, returns where the old one now is. */
export async function rotateMasterKey(options: StoreOptions): Promise<string | undefined> {
  const { home, env } = options;
  const source = masterKeySource(home, env);
  const backend = await openBackend(options);
  try {
    if ((await backend.header()) === undefined) {
      throw new CoatcheckError(
        "store",
        `${backend.description} holds no store yet. Check store.url and COATCHECK_HOME.`,
      );
    }
    const old = await rewrap(backend, source);
    if (env.COATCHECK_MASTER_KEY !== undefined) return undefined;
    await unlock(backend, source); // moves the new key file into place
    return retiredKeyFile(home, masterIdOf(old));
  } finally {
    await backend.close();
  }
}

async function openBackend({ home, config, env }: StoreOptions): Promise<Backend> {
  // A read renews a log's stamp only once a day, so a log gets one day more than it is owed.
  const idle = { values: (config.valueDays + 1) * DAY_MS, pins: (config.pinDays + 1) * DAY_MS };
  if (config.url === undefined) return (await import("./sqlite.js")).sqliteBackend(join(home, "store.db"), idle);
  if (config.url === MEMORY_URL) return (await import("./memory.js")).memoryBackend(idle);
  if (/^rediss?(\+cluster)?:/.test(config.url)) return (await import("./redis.js")).redisBackend(config.url, env, idle);
  throw new CoatcheckError(
    "config",
    "store.url names no kind of store. Start it with redis://, rediss://, redis+cluster:// or rediss+cluster://, " +
      "set it to memory:, or leave it out for SQLite.",
  );
}
