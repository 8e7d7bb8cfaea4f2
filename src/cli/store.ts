// `coatcheck store`: backup and restore.
import { resolve } from "node:path";
import { backUp, restore as restoreFrom } from "../store/backup.js";
import { storeOptions } from "./keys.js";

interface Flags {
  config?: string;
}

export async function backup(file: string, flags: Flags): Promise<void> {
  const { records, damaged } = await backUp(await storeOptions(flags), resolve(file));
  console.error(`Records backed up: ${records}. They open only with the master key, so keep a copy of that elsewhere.`);
  if (damaged === 0) return;
  console.error(`Damaged records left out: ${damaged}. "coatcheck doctor" says what they were.`);
  process.exitCode = 1;
}

export async function restore(file: string, flags: Flags): Promise<void> {
  const restored = await restoreFrom(await storeOptions(flags), resolve(file));
  if (restored === 0) return console.error("The store lacks nothing that the backup can add.");
  console.error(`Records restored: ${restored}. Running gateways use them from their next request.`);
  console.error('What was revoked or forgotten after the backup may be back: check "keys list" and "trust --list".');
}
