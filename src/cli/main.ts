#!/usr/bin/env node
// The command line. Each command's code is loaded only when it runs.
import { readFileSync } from "node:fs";
import { Command, InvalidArgumentError } from "commander";
import { asCoatcheckError } from "../errors.js";
import { agentCommands } from "./agent-commands.js";
import { keysCommand } from "./keys.js";
import { recordCommands } from "./record-commands.js";

const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8")) as {
  version: string;
};
const CONFIG = [
  "--config <file>",
  "the configuration (default: config.yaml in the home folder, if there is one)",
] as const;

function portNumber(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError("Give a number from 0 to 65535.");
  return Number(text);
}

function fail(error: unknown): never {
  // Node's own report would print the error's message, and that may quote a secret.
  process.stderr.write(`${asCoatcheckError(error).message}\n`);
  process.exit(2);
}

const program = new Command("coatcheck")
  .description("Keeps secrets out of what AI agents send to model providers, and puts them back in what comes down.")
  .version(version)
  .enablePositionalOptions()
  .showHelpAfterError("Run it with --help to see what it takes.");

program
  .command("serve")
  .description("run the gateway")
  .option("--port <number>", "the port to listen on", portNumber, 8787)
  .option("--host <address>", "the address to listen on", "127.0.0.1")
  .option("--upstream <url>", "send everything to this URL")
  .option(...CONFIG)
  .action(async (options) => (await import("./serve.js")).serve(options));

program
  .command("scan")
  .description("show files, or standard input, as a model would see them")
  .argument("[file...]")
  .option("--findings", "list what was found, with rule, line and column")
  .option("--json", "list it as JSON")
  .option(...CONFIG)
  .addHelpText("after", "\nThe exit status is 0 if nothing was found, 1 if something was, and 2 for an error.")
  .action(async (files, options) => {
    process.exitCode = await (await import("./scan.js")).scan(files, options);
  });

for (const command of [...agentCommands(), ...recordCommands(), keysCommand()]) program.addCommand(command);

process.on("uncaughtException", fail);
await program.parseAsync().catch(fail);
