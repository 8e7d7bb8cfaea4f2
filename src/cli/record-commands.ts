// The commands for the record, the stored values and trust, and the demo. Each one's code is loaded only when it runs.
import { Command, InvalidArgumentError, Option } from "commander";
import { EVENT_TYPES } from "../audit/record.js";
import { APIS } from "../config/apis.js";
import { collect, configured, example, portNumber } from "./options.js";

const NO_OPEN = ["--no-open", "only print the link"] as const;
const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3600_000, d: 86_400_000 };

function count(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("Give a whole number.");
  return Number(text);
}

function moment(text: string): number {
  const [, amount, unit] = /^(\d{1,6})([smhd])$/.exec(text) ?? [];
  if (unit) return Date.now() - Number(amount) * (UNIT_MS[unit] as number);
  // A bare date would be read as UTC, though the log shows local time.
  const time = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text.length === 10 ? `${text}T00:00` : text) : Number.NaN;
  // Date.parse takes 31 February for 3 March.
  const day = text.slice(0, 10);
  if (Number.isNaN(time) || !new Date(day).toJSON()?.startsWith(day))
    throw new InvalidArgumentError("Give an age (90s, 15m, 2h, 7d) or a date (2026-03-01).");
  return time;
}

/** The digits that a status must start with. */
function statusPrefix(text: string): string {
  if (!/^[1-5](?:\d\d|xx)$/.test(text)) throw new InvalidArgumentError("Give a status (429) or a class (4xx).");
  return text.replace("xx", "");
}

function logCommand(): Command {
  return configured("log", "show the requests on record", "log --attention --since 2h")
    .argument("[id]", "show one request, with its events")
    .option("-n, --limit <number>", "how many of the newest to show", count, 50)
    .option("-f, --follow", "keep showing new ones")
    .option("-v, --verbose", "show each event, with the masked text around it")
    .option("--json", "print one JSON object for each request")
    .option("--attention", "only those with a warning or a refusal")
    .option("--since <when>", "only since an age (15m, 2h, 7d) or a date", moment)
    .option("--status <status>", "only this status (429) or class (4xx)", statusPrefix)
    .addOption(new Option("--event <type>", "only those with such an event").choices(EVENT_TYPES))
    .option("--rule <id>", "only those with a secret of this kind")
    .option("--secret <placeholder>", "only those with this placeholder, or this variable's name")
    .option("--caller <name>", "only this caller's, by name or id")
    .option("--upstream <name>", "only those to this upstream")
    .option("--agent <text>", "only agents whose name holds this")
    .option("--model <text>", "only models whose name holds this")
    .action(async (id, options) => (await import("./log.js")).log(id, options));
}

function secretsCommand(): Command {
  const add = configured(
    "add",
    "store a value, typed without echo or read from standard input, and print its placeholder",
    "secrets add DB_PASSWORD --home db.acme.io",
    "secrets add DB_PASSWORD < password.txt",
  )
    .argument("<name>", "what to call it, such as DB_PASSWORD")
    .option("--home <host>", "the only public host that calls may send it to; may be repeated", collect)
    .addHelpText(
      "after",
      "\nPaste the placeholder into a prompt: the agent's tools get the value, and the model never does.",
    )
    .action(async (name, options) => (await import("./secrets-add.js")).addSecret(name, options));
  const list = configured("list", "list them; no value is printed", "secrets list")
    .option("--caller <name>", "only this caller's, by name or id")
    .option("--json", "print JSON")
    .action(async (options) => (await import("./secrets.js")).listSecrets(options));
  const change = (verb: "allow" | "forget", description: string): Command =>
    configured(verb, description, `secrets ${verb} PLACEHOLDER`)
      .argument("<placeholder...>")
      .action(async (placeholders, options) =>
        (await import("./secrets.js")).changeSecrets(verb, placeholders, options),
      );
  return new Command("secrets")
    .description("add, list, allow or forget stored values, by placeholder")
    .addHelpText(...example("coatcheck secrets list"))
    .addCommand(add)
    .addCommand(list)
    .addCommand(change("allow", "call a value a false alarm, and stop hiding it"))
    .addCommand(change("forget", "erase a value, which then goes up in the clear wherever no rule finds it"));
}

function trustCommand(): Command {
  return configured(
    "trust",
    "let calls send a secret to a host; running gateways follow at once",
    "trust api.acme.io --secret STRIPE_KEY",
    "trust --list",
    "trust --revoke api.acme.io",
  )
    .argument("[host]", "the host, which covers its subdomains")
    .option("--secret <name>", "only this value, by its variable's name or its placeholder; may be repeated", collect)
    .option("-y, --yes", "do not ask")
    .addOption(new Option("--list", "list what is trusted").conflicts(["revoke", "secret"]))
    .option("--revoke <host>", "stop trusting this host")
    .option("--caller <name>", "for the operator of a shared gateway: whose secrets, by name or id")
    .addOption(
      new Option("--url <url>", "a team's gateway, to be asked with the key in COATCHECK_KEY").conflicts("caller"),
    )
    .action(async (host, options) => (await import("./trust/trust.js")).trust(host, options));
}

export function recordCommands(): Command[] {
  const demo = new Command("demo")
    .description("show the gateway at work, with no account and no network")
    .option("--dashboard", "show a made-up day of traffic in the dashboard instead")
    .option(...NO_OPEN)
    .addHelpText(...example("coatcheck demo --dashboard"))
    .action(async ({ dashboard, open }) =>
      dashboard ? (await import("./demo-traffic.js")).demoDashboard(open) : (await import("./demo.js")).demo(),
    );
  const dashboard = configured(
    "dashboard",
    "open a page that shows what was hidden, and what needs attention",
    "dashboard --no-open",
  )
    .option("--port <number>", "the port to listen on; 0 picks a free one", portNumber, 0)
    .option(...NO_OPEN)
    .action(async (options) => (await import("./dashboard.js")).dashboard(options));
  const replay = configured("replay", "send a kept request again, and print the answer", "replay ID --reveal")
    .argument("<id>", 'from "coatcheck log"')
    .option("--upstream <name>", "send it to this upstream or URL instead")
    .addOption(
      new Option("--api <api>", "the API that --upstream speaks; the request is converted to it").choices(APIS),
    )
    .option("--model <name>", "the model to ask, if the request is converted")
    .option("--key-env <variable>", "the variable that holds the provider's key")
    .option("--reveal", "print real values in place of placeholders")
    .addHelpText("after", "\nOnly requests made with audit.bodies: true in the configuration can be sent again.")
    .action(async (id, options) => (await import("./replay.js")).replay(id, options));
  return [demo, dashboard, logCommand(), secretsCommand(), replay, trustCommand()];
}
