// The commands that point an agent at a gateway: run, env and doctor.
import { Argument, Command, Option } from "commander";
import { APIS } from "../config/apis.js";
import { CONFIG } from "./options.js";

const AGENTS = ["claude", "codex", "gemini", "opencode"];
const GATEWAY = ["--url <url>", "where the gateway is serving", "http://127.0.0.1:8787"] as const;

export function agentCommands(): Command[] {
  return [
    new Command("run")
      .description("run an agent, or any command, behind a gateway of its own")
      .usage("[options] -- <command...>")
      .argument("<command...>", `${AGENTS.join(", ")} or any other command, with its arguments`)
      .option("--upstream <url>", "send everything to this URL")
      .addOption(new Option("--api <name>", "the API that --upstream speaks; other APIs are converted").choices(APIS))
      .option("--key-env <variable>", "the variable that holds the key for --upstream")
      .addOption(new Option("--agent <name>", "the agent that the command starts, if it is a script").choices(AGENTS))
      .option(...CONFIG)
      .passThroughOptions()
      .action(async (command, options) => (await import("./run.js")).run(command, options)),
    new Command("env")
      .description("print the settings that point a program at a gateway that is already serving")
      .addArgument(new Argument("[agent]", "default: the standard base URL variables").choices(AGENTS))
      .option(...GATEWAY)
      .option("--upstream <url>", "the --upstream that the gateway was started with")
      .addOption(new Option("--shell <name>", "the syntax to print").choices(["sh", "fish", "powershell"]))
      .option(...CONFIG)
      .action(async (agent, options) => (await import("./env.js")).printEnv(agent, options)),
    new Command("doctor")
      .description("check the configuration, the store, the key and each installed agent")
      .option(...GATEWAY)
      .option(...CONFIG)
      .action(async (options) => (await import("./doctor.js")).doctor(options)),
  ];
}
