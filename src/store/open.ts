// Opens the store that the configuration names. Each backend's driver is loaded only when it is the one in use.
import { randomBytes } from "node:crypto";
import type { Config } from "../config/schema.js";
import { CoatcheckError } from "../errors.js";
import { type Backend, DAY_MS } from "./backend.js";
import { masterIdOf } from "./header.js";
import type { Keychain } from "./keychain.js";
import { noteStoreMade, openSqlite } from "./lost.js";
import { fixedKey, type MasterKeySource, masterKeySource, placeMasterKey } from "./master-key.js";
import { rewrap, unlock } from "./root-key.js";
import { KEY_BYTES } from "./seal.js";
import { sealedStore } from "./sealed-store.js";
import type { Store } from "./store.js";

export const MEMORY_URL = "memory:";

export interface StoreOptions {
  home: string;
  config: Config["store"];
  env: NodeJS.ProcessEnv;
  /** In place of the system's. */
  keychain?: Keychain;
}

export const sourceFor = ({ home, config, env, keychain }: StoreOptions): MasterKeySource =>
  config.url === MEMORY_URL ? fixedKey(randomBytes(KEY_BYTES)) : masterKeySource(home, env, keychain);

export async function openStore(options: StoreOptions): Promise<Store> {
  const source = sourceFor(options);
  const backend = await openBackend(options);
  try {
    const unlocked = await unlock(backend, source);
    if (options.config.url === undefined) noteStoreMade(options.home);
    return sealedStore(backend, unlocked);
  } catch (error) {
    await backend.close();
    throw error;
  }
}

/** Never makes a new store. */
export async function withBackend<T>(options: StoreOptions, work: (backend: Backend) => Promise<T>): Promise<T> {
  const backend = await openBackend(options);
  try {
    if ((await backend.header()) !== undefined) return await work(backend);
    throw new CoatcheckError("store", `${backend.description} holds no store yet. Check store.url and COATCHECK_HOME.`);
  } finally {
    await backend.close();
  }
}

/** Changes the master key, and no placeholder. If coatcheck keeps the key, returns where the old one now is. */
export function rotateMasterKey(options: StoreOptions): Promise<string | undefined> {
  const source = sourceFor(options);
  return withBackend(options, async (backend) => {
    const old = await rewrap(backend, source);
    if (!source.retiredPlace) return undefined;
    await unlock(backend, source); // moves the new key file into place
    return source.retiredPlace(masterIdOf(old));
  });
}

export async function moveMasterKey(options: StoreOptions, place: "keychain" | "file"): Promise<void> {
  if (options.env.COATCHECK_MASTER_KEY !== undefined)
    throw new CoatcheckError(
      "config",
      "the master key is in COATCHECK_MASTER_KEY. Put it in master.key, and unset that.",
    );
  await (await openStore(options)).close();
  const { master } = await withBackend(options, (backend) => unlock(backend, sourceFor(options)));
  placeMasterKey(options.home, master, place, options.keychain);
}

export async function openBackend(options: StoreOptions): Promise<Backend> {
  const { config, env } = options;
  // A read renews a log's stamp only once a day, so a log gets one day more than it is owed.
  const idle = { values: (config.valueDays + 1) * DAY_MS, pins: (config.pinDays + 1) * DAY_MS };
  if (config.url === undefined) return openSqlite(options.home, sourceFor(options), idle);
  if (config.url === MEMORY_URL) return (await import("./memory.js")).memoryBackend(idle);
  if (/^rediss?(\+cluster)?:/.test(config.url)) return (await import("./redis.js")).redisBackend(config.url, env, idle);
  throw new CoatcheckError(
    "config",
    "store.url names no kind of store. Start it with redis://, rediss://, redis+cluster:// or rediss+cluster://, " +
      "set it to memory:, or leave it out for SQLite.",
  );
}
