// The definition of `coatcheck scan`. Its code is loaded only when it runs.
import { Command, Option } from "commander";
import { CONFIG } from "./options.js";

const HELP = `
The exit status is 0 if nothing was found, 1 if something was, and 2 for an error.

Example:
  coatcheck scan --findings .env config.yml`;

export function scanCommand(): Command {
  return new Command("scan")
    .description("show files, or standard input, as a model would see them")
    .argument("[file...]")
    .option("--findings", "list what was found, with rule, line and column")
    .option("--json", "list it as JSON")
    .addOption(new Option("--explain", "say why each value was hidden, or a candidate was not").conflicts("json"))
    .option(...CONFIG)
    .addHelpText("after", HELP)
    .action(async (files, options) => {
      process.exitCode = await (await import("./scan.js")).scan(files, options);
    });
}
