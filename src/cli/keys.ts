// `coatcheck keys`: the keys that callers present to a team gateway, and the store's master key.
// Standard output holds only what a script wants (a new key, the list); everything else goes to standard error.
import { randomBytes } from "node:crypto";
import { homeFolder } from "../config/home.js";
import { loadConfig } from "../config/load.js";
import { CoatcheckError } from "../errors.js";
import { newKey } from "../store/keys.js";
import { MEMORY_URL, moveMasterKey, openStore, rotateMasterKey, type StoreOptions } from "../store/open.js";
import type { CallerKey, KeyRing } from "../store/store.js";

interface Flags {
  config?: string;
  admin?: boolean;
  id?: string;
  json?: boolean;
  undo?: boolean;
}

const ID_BYTES = 6;
const ID = /^[0-9a-f]{12}$/;
const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._@+/-]{0,63}$/u;

export async function create(name: string, flags: Flags): Promise<void> {
  const { id = randomBytes(ID_BYTES).toString("hex"), admin = false } = flags;
  if (!NAME.test(name)) {
    throw new CoatcheckError(
      "config",
      "that name cannot be used. Start with a letter or digit, and use up to 64 letters, digits, spaces and . _ @ + / -",
    );
  }
  if (!ID.test(id)) throw new CoatcheckError("config", "--id is not a caller's id. Give its 12 hexadecimal digits.");
  await withKeys(flags, async (ring) => {
    if ((await ring.list()).some((caller) => caller.id === id)) {
      throw new CoatcheckError("config", `caller ${id} has a key. To replace it, run "coatcheck keys reissue ${id}".`);
    }
    await issue(ring, { id, name, admin, created: Date.now() });
  });
}

export async function reissue(id: string, flags: Flags): Promise<void> {
  await withKeys(flags, async (ring) => {
    const caller = (await ring.list()).find((each) => each.id === id);
    if (!caller) throw noSuchCaller();
    // The new key first: an interruption then leaves the caller two keys rather than none.
    await ring.revoke(id, await issue(ring, { ...caller, created: Date.now() }));
    console.error("The old key no longer works.");
  });
}

async function issue(ring: KeyRing, caller: CallerKey): Promise<string> {
  const key = newKey();
  await ring.add(key, caller);
  console.error(`${caller.admin ? "Admin key" : "Key"} for ${caller.name} (id ${caller.id}). It is shown only once:`);
  console.log(key);
  return key;
}

export async function list(flags: Flags): Promise<void> {
  const callers = await withKeys(flags, (ring) => ring.list());
  const rows = callers.map((caller) => ({ ...caller, created: new Date(caller.created).toISOString() }));
  const line = (id: string, created: string, role: string, name: string): string =>
    `${id.padEnd(14)}${created.padEnd(12)}${role.padEnd(8)}${name}`;
  if (flags.json) {
    console.log(JSON.stringify(rows, null, 2));
  } else if (rows.length === 0) {
    console.error('There are no keys. Make one with "coatcheck keys create NAME".');
  } else {
    console.log(line("ID", "CREATED", "ROLE", "NAME"));
    for (const row of rows)
      console.log(line(row.id, row.created.slice(0, 10), row.admin ? "admin" : "caller", row.name));
  }
}

export async function revoke(id: string, flags: Flags): Promise<void> {
  if (!(await withKeys(flags, (ring) => ring.revoke(id)))) throw noSuchCaller();
  console.error(`Revoked the key of caller ${id}.`);
}

export async function rotateMaster(flags: Flags): Promise<void> {
  const retired = await rotateMasterKey(await storeOptions(flags));
  console.error("The master key is changed. Running gateways carry on, and need the new key at their next start.");
  console.error(
    retired === undefined
      ? "Set COATCHECK_MASTER_KEY to the new key wherever it is set. Earlier backups open only with the old one."
      : `Back up the new key. The old key is in ${retired}: delete it once no backup needs it.`,
  );
}

export async function useKeychain(flags: Flags): Promise<void> {
  await moveMasterKey(await storeOptions(flags), flags.undo ? "file" : "keychain");
  console.error(
    flags.undo
      ? "The master key is in master.key. Its entry in the keychain stays until you delete it."
      : "The master key is in the keychain, which must be unlocked whenever coatcheck starts. Backups need that key.",
  );
}

function noSuchCaller(): CoatcheckError {
  return new CoatcheckError("config", 'no caller has that id. "coatcheck keys list" shows the ids.');
}

async function withKeys<T>(flags: Flags, work: (ring: KeyRing) => Promise<T>): Promise<T> {
  const store = await openStore(await storeOptions(flags));
  try {
    return await work(store.keys);
  } finally {
    await store.close();
  }
}

export async function storeOptions(flags: Flags): Promise<StoreOptions> {
  const home = homeFolder();
  const { store } = await loadConfig({ file: flags.config, home });
  if (store.url === MEMORY_URL) {
    throw new CoatcheckError(
      "config",
      "the memory store ends with its process, and keeps no keys. Remove store.url, or point it at Redis.",
    );
  }
  return { home, config: store, env: process.env };
}
