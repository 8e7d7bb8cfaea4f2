// The commands for the store and its keys. Each one's code is loaded only when it runs.
import { Command } from "commander";
import { configured, example } from "./options.js";

export function keysCommand(): Command {
  const commands = [
    configured("create", "make a key for a new caller, and show it once", "keys create ops --admin")
      .argument("<name>")
      .option("--admin", "let it read the metrics, and every caller's traffic in the dashboard")
      .option("--id <id>", "bring back a revoked caller, with its placeholders and conversations")
      .action(async (name, flags) => (await import("./keys.js")).create(name, flags)),
    configured("list", "list callers; their keys are not stored", "keys list --json")
      .option("--json", "print JSON")
      .action(async (flags) => (await import("./keys.js")).list(flags)),
    configured(
      "reissue",
      "replace a caller's key, keeping its placeholders and conversations",
      "keys reissue 4f1c09ab72de",
    )
      .argument("<id>")
      .action(async (id, flags) => (await import("./keys.js")).reissue(id, flags)),
    configured("revoke", "stop accepting a caller's key", "keys revoke 4f1c09ab72de")
      .argument("<id>")
      .action(async (id, flags) => (await import("./keys.js")).revoke(id, flags)),
    configured("rotate-master", "change the master key; no placeholder changes", "keys rotate-master")
      .addHelpText("after", "\nIf the key is in COATCHECK_MASTER_KEY, put the next one in COATCHECK_NEW_MASTER_KEY.")
      .action(async (flags) => (await import("./keys.js")).rotateMaster(flags)),
    configured("keychain", "move the master key from master.key into the system's keychain", "keys keychain")
      .option("--undo", "move it back into master.key")
      .action(async (flags) => (await import("./keys.js")).useKeychain(flags)),
  ];
  const keys = new Command("keys")
    .description("manage callers' keys and the master key")
    .addHelpText(...example("coatcheck keys create ada"));
  for (const command of commands) keys.addCommand(command);
  return keys;
}

export function storeCommand(): Command {
  const command = (verb: "backup" | "restore", description: string): Command =>
    configured(verb, description, `store ${verb} monday.backup`)
      .argument("<file>")
      .action(async (file, flags) => (await import("./store.js"))[verb](file, flags));
  return new Command("store")
    .description("back up and restore the store, also while it is in use")
    .addHelpText(...example("coatcheck store backup monday.backup"))
    .addCommand(command("backup", "copy the store, sealed, into a new file"))
    .addCommand(command("restore", "add to the store what it lacks of a backup"));
}
