// The definition of `coatcheck secrets add`. Its code is loaded only when it runs.
import { Command } from "commander";
import { CONFIG } from "./options.js";

const EXAMPLES = `
Paste the placeholder into a prompt: the agent's tools get the value, and the model never does.

Example:
  coatcheck secrets add DB_PASSWORD --home db.acme.io
  pass show db | coatcheck secrets add DB_PASSWORD`;

export const addCommand = (): Command =>
  new Command("add")
    .description("store a value, typed without echo or read from standard input, and print its placeholder")
    .argument("<name>", "what to call it, such as DB_PASSWORD")
    .option(
      "--home <host>",
      "the only public host that calls may send it to; may be repeated",
      (host: string, earlier: string[] = []) => [...earlier, host],
    )
    .option(...CONFIG)
    .addHelpText("after", EXAMPLES)
    .action(async (name, options) => (await import("./secrets-add.js")).addSecret(name, options));
