// The arguments of `coatcheck serve`. Its code is loaded only when it runs.
import { Command, Option } from "commander";
import { APIS } from "../config/apis.js";
import { CONFIG, portNumber } from "./options.js";

export function serveCommand(): Command {
  return new Command("serve")
    .description("run the gateway")
    .option("--port <number>", "the port to listen on", portNumber, 8787)
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--upstream <url>", "send everything to this URL")
    .addOption(new Option("--api <api>", "the API that --upstream speaks; other APIs are converted").choices(APIS))
    .option("--key-env <variable>", "the variable that holds the key of --upstream")
    .option("--model <upstream/model>", "ask this model, whichever the client names")
    .option(...CONFIG)
    .addHelpText("after", "\nExample:\n  coatcheck serve --upstream http://127.0.0.1:11434 --api chat --model qwen3")
    .action(async (options) => (await import("./serve.js")).serve(options));
}
