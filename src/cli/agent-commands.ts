// The commands that start a gateway or point an agent at one. Each one's code is loaded only when it runs.
import { Argument, Command, Option } from "commander";
import { APIS } from "../config/apis.js";
import { CONFIG, collect, example, portNumber } from "./options.js";

const AGENTS = ["claude", "codex", "gemini", "opencode"];
const FOR_GOOD = [...AGENTS, "qwen", "pi", "aider", "cline", "continue", "zed"];
const GATEWAY = ["--url <url>", "where the gateway is serving (default: that of setup, or port 8787 here)"] as const;

/** The names are shown and completed, but not checked here: the commands have more to say about others, such as Cursor. */
const anyAgents = (): Argument =>
  Object.assign(new Argument("[agent...]", "default: all that are installed"), { argChoices: FOR_GOOD });

export function agentCommands(): Command[] {
  return [
    new Command("serve")
      .description("run the gateway")
      .option("--port <number>", "the port to listen on", portNumber, 8787)
      .option("--host <address>", "the address to listen on", "127.0.0.1")
      .option("--upstream <url>", "send everything to this URL")
      .addOption(new Option("--api <api>", "the API that --upstream speaks; other APIs are converted").choices(APIS))
      .option("--key-env <variable>", "the variable that holds the key of --upstream")
      .option("--model <upstream/model>", "ask this model, whichever the client names")
      .option(...CONFIG)
      .addHelpText(...example("coatcheck serve --upstream http://127.0.0.1:11434 --api chat --model qwen3"))
      .action(async (options) => (await import("./serve.js")).serve(options)),
    new Command("setup")
      .description("keep the gateway running, and point your agents' own settings at it")
      .addArgument(anyAgents())
      .option("-y, --yes", "make the changes without asking")
      .option("--project <folder>", "have the gateway learn this project's .env files; may be repeated", collect)
      .option("--port <number>", "the port for the gateway (default: the last one used, or 8787)", portNumber)
      .option("--no-service", "edit the settings only, and install no service")
      .addOption(new Option("--undo", "take the changes back").conflicts(["project", "port"]))
      .addHelpText(...example("coatcheck setup --project ~/code/shop", "coatcheck setup --undo"))
      .action(async (names, options) => (await import("./setup.js")).setup(names, { project: [], ...options })),
    new Command("status")
      .description("show which agents go through the gateway")
      .addArgument(anyAgents())
      .option("--json", "print it as JSON")
      .addHelpText("after", "\nThe exit status is 0 if the gateway is serving and these agents are routed, else 1.")
      .addHelpText(...example("coatcheck status claude && claude"))
      .action(async (names, options) => (await import("./status.js")).status(names, options)),
    new Command("run")
      .description("run an agent, or any command, behind a gateway of its own")
      .usage("[options] -- <command...>")
      .argument("<command...>", `${AGENTS.join(", ")} or any other command, with its arguments`)
      .option("--model <upstream/model>", "use this model, of a configured or built-in upstream")
      .option("--upstream <url>", "send everything to this URL")
      .addOption(new Option("--api <name>", "the API that --upstream speaks; other APIs are converted").choices(APIS))
      .option("--key-env <variable>", "the variable that holds the key for --upstream")
      .addOption(
        new Option("--url <url>", "go on through a team's gateway, with the key in COATCHECK_KEY").conflicts([
          "upstream",
          "api",
          "keyEnv",
        ]),
      )
      .option("--no-learn", "do not read the project's .env files or the credential files in your home folder")
      .addOption(new Option("--agent <name>", "the agent that the command starts, if it is a script").choices(AGENTS))
      .option(...CONFIG)
      .passThroughOptions()
      .addHelpText(...example("coatcheck run -- claude", "coatcheck run --model deepseek/deepseek-chat -- codex"))
      .action(async (command, options) => (await import("./run.js")).run(command, options)),
    new Command("env")
      .description("print the settings that point a program at a gateway that is already serving")
      .addArgument(new Argument("[agent]", "default: the standard base URL variables").choices(AGENTS))
      .option(...GATEWAY)
      .option("--upstream <url>", "the --upstream that the gateway was started with")
      .addOption(new Option("--shell <name>", "the syntax to print").choices(["sh", "fish", "powershell"]))
      .option(...CONFIG)
      .addHelpText(...example('eval "$(coatcheck env)"'))
      .action(async (agent, options) => (await import("./env.js")).printEnv(agent, options)),
    new Command("doctor")
      .description("check the configuration, the store, the key and each installed agent")
      .option(...GATEWAY)
      .option("--model <upstream/model>", "check what run needs to use this model")
      .option("--repair", "set damaged records of the store aside")
      .option(...CONFIG)
      .addHelpText(...example("coatcheck doctor --model deepseek/deepseek-chat"))
      .action(async (options) => (await import("./doctor.js")).doctor(options)),
  ];
}
