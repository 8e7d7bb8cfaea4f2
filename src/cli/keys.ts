// `coatcheck keys`: the keys that callers present to a team gateway, and the store's master key.
// Standard output holds only what a script wants (a new key, the list); everything else goes to standard error.
import { randomBytes } from "node:crypto";
import { Command } from "commander";
import { CoatcheckError } from "../errors.js";
import type { StoreOptions } from "../store/open.js";
import type { CallerKey, KeyRing } from "../store/store.js";
import { CONFIG } from "./options.js";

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

export function keysCommand(): Command {
  const keys = new Command("keys").description("manage callers' keys and the master key");
  keys.addHelpText("after", "\nExample:\n  coatcheck keys create ada");
  const command = (usage: string, description: string, example: string): Command =>
    keys
      .command(usage)
      .description(description)
      .option(...CONFIG)
      .addHelpText("after", `\nExample:\n  coatcheck keys ${example}`);

  command("create <name>", "make a key for a new caller, and show it once", "create ops --admin")
    .option("--admin", "let it read the metrics, and every caller's traffic in the dashboard")
    .option("--id <id>", "bring back a revoked caller, with its placeholders and conversations")
    .action(create);
  command("list", "list callers; their keys are not stored", "list --json").option("--json", "print JSON").action(list);
  command(
    "reissue <id>",
    "replace a caller's key, keeping its placeholders and conversations",
    "reissue 4f1c09ab72de",
  ).action(reissue);
  command("revoke <id>", "stop accepting a caller's key", "revoke 4f1c09ab72de").action(revoke);
  command("rotate-master", "change the master key; no placeholder changes", "rotate-master")
    .addHelpText("after", "\nIf the key is in COATCHECK_MASTER_KEY, put the next one in COATCHECK_NEW_MASTER_KEY.")
    .action(rotateMaster);
  command("keychain", "move the master key from master.key into the system's keychain", "keychain")
    .option("--undo", "move it back into master.key")
    .action(useKeychain);
  return keys;
}

async function create(name: string, flags: Flags): Promise<void> {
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

async function reissue(id: string, flags: Flags): Promise<void> {
  await withKeys(flags, async (ring) => {
    const caller = (await ring.list()).find((each) => each.id === id);
    if (!caller) throw noSuchCaller();
    // The new key first: an interruption then leaves the caller two keys rather than none.
    await ring.revoke(id, await issue(ring, { ...caller, created: Date.now() }));
    console.error("The old key no longer works.");
  });
}

async function issue(ring: KeyRing, caller: CallerKey): Promise<string> {
  const key = (await import("../store/keys.js")).newKey();
  await ring.add(key, caller);
  console.error(`${caller.admin ? "Admin key" : "Key"} for ${caller.name} (id ${caller.id}). It is shown only once:`);
  console.log(key);
  return key;
}

async function list(flags: Flags): Promise<void> {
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

async function revoke(id: string, flags: Flags): Promise<void> {
  if (!(await withKeys(flags, (ring) => ring.revoke(id)))) throw noSuchCaller();
  console.error(`Revoked the key of caller ${id}.`);
}

async function rotateMaster(flags: Flags): Promise<void> {
  const { rotateMasterKey } = await import("../store/open.js");
  const retired = await rotateMasterKey(await storeOptions(flags));
  console.error("The master key is changed. Running gateways carry on, and need the new key at their next start.");
  console.error(
    retired === undefined
      ? "Set COATCHECK_MASTER_KEY to the new key wherever it is set. Earlier backups open only with the old one."
      : `Back up the new key. The old key is in ${retired}: delete it once no backup needs it.`,
  );
}

async function useKeychain(flags: Flags): Promise<void> {
  const { moveMasterKey } = await import("../store/open.js");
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
  const { openStore } = await import("../store/open.js");
  const store = await openStore(await storeOptions(flags));
  try {
    return await work(store.keys);
  } finally {
    await store.close();
  }
}

export async function storeOptions(flags: Flags): Promise<StoreOptions> {
  const { homeFolder } = await import("../config/home.js");
  const { loadConfig } = await import("../config/load.js");
  const { MEMORY_URL } = await import("../store/open.js");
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
