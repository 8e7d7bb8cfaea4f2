// `coatcheck store`: backup and restore.
import { resolve } from "node:path";
import { Command } from "commander";
import { storeOptions } from "./keys.js";
import { CONFIG } from "./options.js";

interface Flags {
  config?: string;
}

export function storeCommand(): Command {
  const store = new Command("store")
    .description("back up and restore the store, also while it is in use")
    .addHelpText("after", "\nExample:\n  coatcheck store backup monday.backup");
  const command = (name: string, description: string): Command =>
    store
      .command(`${name} <file>`)
      .description(description)
      .option(...CONFIG)
      .addHelpText("after", `\nExample:\n  coatcheck store ${name} monday.backup`);
  command("backup", "copy the store, sealed, into a new file").action(backup);
  command("restore", "add to the store what it lacks of a backup").action(restore);
  return store;
}

async function backup(file: string, flags: Flags): Promise<void> {
  const { backUp } = await import("../store/backup.js");
  const { records, damaged } = await backUp(await storeOptions(flags), resolve(file));
  console.error(`Records backed up: ${records}. They open only with the master key, so keep a copy of that elsewhere.`);
  if (damaged === 0) return;
  console.error(`Damaged records left out: ${damaged}. "coatcheck doctor" says what they were.`);
  process.exitCode = 1;
}

async function restore(file: string, flags: Flags): Promise<void> {
  const restored = await (await import("../store/backup.js")).restore(await storeOptions(flags), resolve(file));
  if (restored === 0) return console.error("The store lacks nothing that the backup can add.");
  console.error(`Records restored: ${restored}. Running gateways use them from their next request.`);
  console.error('What was revoked or forgotten after the backup may be back: check "keys list" and "trust --list".');
}
