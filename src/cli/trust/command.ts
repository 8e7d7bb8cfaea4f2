// The definition of `coatcheck trust`. Its code is loaded only when it runs.
import { Command, Option } from "commander";
import { CONFIG } from "../options.js";

const EXAMPLES = `
Example:
  coatcheck trust api.acme.io --secret STRIPE_KEY
  coatcheck trust --list
  coatcheck trust --revoke api.acme.io`;

export const trustCommand = (): Command =>
  new Command("trust")
    .description("let calls send a secret to a host; running gateways follow at once")
    .argument("[host]", "the host, which covers its subdomains")
    .option(
      "--secret <name>",
      "only this value, by its variable's name or its placeholder; may be repeated",
      (name: string, earlier: string[] = []) => [...earlier, name],
    )
    .option("-y, --yes", "do not ask")
    .addOption(new Option("--list", "list what is trusted").conflicts(["revoke", "secret"]))
    .option("--revoke <host>", "stop trusting this host")
    .option("--caller <name>", "for the operator of a shared gateway: whose secrets, by name or id")
    .addOption(
      new Option("--url <url>", "a team's gateway, to be asked with the key in COATCHECK_KEY").conflicts("caller"),
    )
    .option(...CONFIG)
    .addHelpText("after", EXAMPLES)
    .action(async (host, options) => (await import("./trust.js")).trust(host, options));
