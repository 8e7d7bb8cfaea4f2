#!/usr/bin/env node
// The command line. Each command's code is loaded only when it runs.
import { readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { Command } from "commander";
import { asCoatcheckError } from "../errors.js";
import { agentCommands } from "./agent-commands.js";
import { addCompletion } from "./completion.js";
import { example } from "./options.js";
import { recordCommands } from "./record-commands.js";
import { scanCommand } from "./scan-command.js";
import { keysCommand, storeCommand } from "./store-commands.js";

const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8")) as {
  version: string;
};

function fail(error: unknown): never {
  // Node's own report would print the error's message, and that may quote a secret.
  process.stderr.write(`${asCoatcheckError(error).message}\n`);
  process.exit(2);
}

/** Wrong arguments exit with 2, like other errors: for `scan` and `replay`, 1 is a result. */
function explainMistakes(command: Command): void {
  command.showHelpAfterError("Run it with --help to see what it takes.");
  command.exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2));
  for (const subcommand of command.commands) explainMistakes(subcommand);
}

const program = new Command("coatcheck")
  .description("Keeps secrets out of what AI agents send to model providers, and puts them back in what comes down.")
  .addHelpText(...example("coatcheck run -- claude"))
  .version(version)
  .enablePositionalOptions();

for (const command of [...agentCommands(), scanCommand(), ...recordCommands(), keysCommand(), storeCommand()])
  program.addCommand(command);
program
  .command("schema")
  .description("print the configuration's JSON Schema, for an editor")
  .addHelpText(...example("coatcheck schema > config.schema.json"))
  .action(async () => console.log(JSON.stringify((await import("../config/json-schema.js")).jsonSchema(), null, 2)));
addCompletion(program);
explainMistakes(program);

// The heap is small beside the requests that pass through it, and nearly all of it dies with its request. Left to
// itself, V8 takes a large request's objects for lasting ones, and runs a full collection after every few.
setFlagsFromString("--heap-growing-percent=300");
setFlagsFromString("--no-allocation-site-pretenuring");

process.on("uncaughtException", fail);
await program.parseAsync().catch(fail);
