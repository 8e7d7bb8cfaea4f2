// The gateway as a service of the user's own: a systemd unit, a launchd agent or a scheduled task.
import { spawnSync } from "node:child_process";
import { delimiter, isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import { CoatcheckError } from "../../errors.js";
import { type Edit, pathFor, type Start, type Variables } from "../agents/agent.js";
import { configFolder } from "../agents/editors.js";
import { SHELLS } from "../agents/shells.js";

const NAME = "coatcheck";
const COMMAND_MS = 120_000;
/** Node reads some of these before any file. The others say where programs and the agents' settings are. */
const AT_START =
  /^(?:SHELL|ZDOTDIR|NODE_EXTRA_CA_CERTS|NODE_USE_SYSTEM_CA|SSL_CERT_(?:FILE|DIR)|XDG_(?:CONFIG|DATA|CACHE)_HOME|CLAUDE_CONFIG_DIR|CODEX_HOME|GEMINI_CLI_HOME)$/;
/** A proxy's URL may hold a password, so these go into a private file. */
const FROM_FILE = /^(?:(?:https?|all|no)_proxy|AWS_(?:PROFILE|REGION|DEFAULT_REGION))$/i;

export interface Service {
  command: string[];
  variables: Variables;
  home: string;
}

type Command = string[];

export interface Manager {
  name: string;
  /** Succeeds if this manager runs services for the user. */
  probe: Command;
  /** The file that describes the service. */
  describe?(service: Service): string;
  file?: string;
  /** Makes the service start now and at each login, in place of an earlier one. */
  start(service: Service): Command[];
  stop: Command[];
  /** Run once the file is gone. */
  forget: Command[];
  /** Where to see why it does not start. */
  log: string;
}

const systemdWord = (word: string): string =>
  `"${word.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n").replaceAll("%", "%%")}"`;

function systemd(start: Start): Manager {
  const systemctl = (...words: string[]): Command => ["systemctl", "--user", ...words];
  const unit = `${NAME}.service`;
  return {
    name: "systemd",
    probe: systemctl("show-environment"),
    file: join(configFolder(start, "systemd"), "user", unit),
    describe: ({ command, variables }) =>
      [
        "[Unit]",
        "Description=coatcheck, the gateway between agents and model providers",
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        `ExecStart=${command.map((word) => systemdWord(word).replaceAll("$", "$$$$")).join(" ")}`,
        ...Object.entries(variables).map(([name, value]) => `Environment=${systemdWord(`${name}=${value}`)}`),
        "Restart=always",
        "RestartSec=3",
        "",
        "[Install]",
        "WantedBy=default.target",
        "",
      ].join("\n"),
    start: () => [systemctl("daemon-reload"), systemctl("enable", unit), systemctl("restart", unit)],
    stop: [systemctl("disable", "--now", unit)],
    forget: [systemctl("daemon-reload")],
    log: `journalctl --user -u ${NAME}`,
  };
}

const xml = (tag: string, text: string): string =>
  `<${tag}>${text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)}</${tag}>`;

function launchd(start: Start, home: string): Manager {
  const domain = `gui/${process.getuid?.()}`;
  const file = pathFor(start, `~/Library/LaunchAgents/${NAME}.plist`);
  const log = join(home, "service.log");
  return {
    name: "launchd",
    probe: ["launchctl", "print", domain],
    file,
    describe: ({ command, variables }) =>
      [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<plist version="1.0"><dict>',
        `  <key>Label</key>${xml("string", NAME)}`,
        "  <key>ProgramArguments</key><array>",
        ...command.map((word) => `    ${xml("string", word)}`),
        "  </array>",
        "  <key>EnvironmentVariables</key><dict>",
        ...Object.entries(variables).map(([name, value]) => `    ${xml("key", name)}${xml("string", value)}`),
        "  </dict>",
        "  <key>RunAtLoad</key><true/>",
        "  <key>KeepAlive</key><true/>",
        `  <key>StandardErrorPath</key>${xml("string", log)}`,
        "</dict></plist>",
        "",
      ].join("\n"),
    start: () => [["launchctl", "bootstrap", domain, file]],
    stop: [["launchctl", "bootout", domain, file]],
    forget: [],
    log,
  };
}

function scheduledTask(): Manager {
  const powershell = (...lines: string[]): Command => [
    "powershell.exe",
    "-NoProfile",
    "-NonInteractive",
    "-Command",
    ["$ErrorActionPreference = 'Stop'", ...lines].join("; "),
  ];
  // conhost keeps Node's console window from showing. A path on Windows cannot hold a double quote.
  const argumentsOf = (command: Command): string =>
    SHELLS.powershell.quote(`--headless ${command.map((word) => `"${word}"`).join(" ")}`);
  return {
    name: "Task Scheduler",
    probe: powershell("Get-Command Register-ScheduledTask"),
    start: ({ command }) => [
      powershell(
        "$user = [Security.Principal.WindowsIdentity]::GetCurrent().Name",
        `$action = New-ScheduledTaskAction -Execute conhost.exe -Argument ${argumentsOf(command)}`,
        "$trigger = New-ScheduledTaskTrigger -AtLogOn -User $user",
        "$principal = New-ScheduledTaskPrincipal -UserId $user -LogonType Interactive",
        // Without a limit of zero, Windows ends the task after three days.
        "$settings = New-ScheduledTaskSettingsSet -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries " +
          "-ExecutionTimeLimit ([TimeSpan]::Zero) -RestartCount 999 -RestartInterval (New-TimeSpan -Minutes 1)",
        `Register-ScheduledTask ${NAME} -Action $action -Trigger $trigger -Principal $principal -Settings $settings -Force`,
        `Start-ScheduledTask ${NAME}`,
      ),
    ],
    stop: [powershell(`Stop-ScheduledTask ${NAME}`, `Unregister-ScheduledTask ${NAME} -Confirm:$false`)],
    forget: [],
    log: "the task's history in Task Scheduler",
  };
}

export function managerFor(start: Start, home: string, platform = process.platform): Manager {
  if (platform === "win32") return scheduledTask();
  return platform === "darwin" ? launchd(start, home) : systemd(start);
}

export function succeeds([file = "", ...args]: Command, env: NodeJS.ProcessEnv): boolean {
  return spawnSync(file, args, { env, stdio: "ignore", timeout: COMMAND_MS }).status === 0;
}

export function runAll(commands: readonly Command[], env: NodeJS.ProcessEnv): void {
  const failed = commands.find((command) => !succeeds(command, env));
  if (failed)
    throw new CoatcheckError("config", `the service manager refused: ${failed.join(" ")}. Run that to see why.`);
}

/** The user may add variables to this file, such as the keys that the configuration names. */
export const variablesFile = (home: string): string => join(home, "service.env");

const chosen = (env: NodeJS.ProcessEnv, names: RegExp): Variables =>
  Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value && names.test(name) ? [[name, value]] : [])),
  );

/** A service has no shell, so every path is absolute. A project's own programs stay off its PATH. */
export function serviceFor(env: NodeJS.ProcessEnv, home: string, port: string): Service {
  const main = fileURLToPath(new URL("../main.js", import.meta.url));
  const folders = (env.PATH ?? "").split(delimiter).filter((it) => isAbsolute(it) && !it.includes("node_modules"));
  return {
    command: [process.execPath, `--env-file=${variablesFile(home)}`, main, "serve", "--port", port],
    variables: { PATH: [...new Set(folders)].join(delimiter), ...chosen(env, AT_START) },
    home,
  };
}

export function serviceEdits(manager: Manager, service: Service, env: NodeJS.ProcessEnv): Edit[] {
  const { home } = service;
  const lines = Object.entries({ COATCHECK_HOME: home, ...chosen(env, FROM_FILE) }).map(([name, value]): Edit => {
    // Between double quotes, Node would read the \n of a Windows path as a line break.
    const quote = value.includes("'") ? "`" : "'";
    return { file: variablesFile(home), format: "line", path: [`${name}=`], value: `${name}=${quote}${value}${quote}` };
  });
  const { file, describe } = manager;
  return file && describe ? [...lines, { file, format: "whole", path: [], value: describe(service) }] : lines;
}
