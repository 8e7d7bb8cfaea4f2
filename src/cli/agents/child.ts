// Runs a command in the foreground: it gets the terminal and the signals, and its exit status is the result.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { codeOf } from "../../errors.js";
import { invocationOf } from "./program.js";

/** A terminal sends these to the child as well. A second copy would read as a second key press. */
const FROM_KEYBOARD: readonly NodeJS.Signals[] = ["SIGINT", process.platform === "win32" ? "SIGBREAK" : "SIGQUIT"];
const OTHERS: readonly NodeJS.Signals[] =
  process.platform === "win32" ? ["SIGTERM", "SIGHUP"] : ["SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"];
/** Time for a command that is stopped to put the terminal back as it was. */
const STOP_MS = 3000;
/** Main screen, cursor and colours as usual; no reports of mouse, focus, pastes or key releases. Node restores the rest. */
const PLAIN_TERMINAL = ["?1047l", "?25h", "0m", "?1000;1002;1003;1004;1006;2004l", "<u"].map((it) => `\x1b[${it}`);

export interface Ending {
  /** As a shell reports it: 128 plus the number of a fatal signal, 127 if not found, 126 if it cannot be run. */
  status: number;
  /** Why it did not start. */
  failure?: string;
}

export interface Running {
  ending: Promise<Ending>;
  /** Asks it to end, and later makes it. */
  stop(): Promise<void>;
}

/** The signal handlers stay in place afterwards, so that a late Ctrl+C does not cut the last saves short. */
export function runInForeground(command: readonly string[], env: NodeJS.ProcessEnv): Running {
  const { file, args, isVerbatim } = invocationOf(command, env);
  const hasTerminal = process.platform === "win32" || [0, 1, 2].some(isatty);
  for (const signal of [...FROM_KEYBOARD, ...OTHERS])
    process.on(signal, () => (hasTerminal && FROM_KEYBOARD.includes(signal)) || child.kill(signal));
  const child = spawn(file, args, { env, stdio: "inherit", windowsVerbatimArguments: isVerbatim });
  // If this process fails, the agent is not left holding the terminal with no gateway.
  process.on("exit", () => child.kill());
  const ending = new Promise<Ending>((resolve) => {
    child.on("exit", (code, signal) => resolve({ status: code ?? 128 + (signal ? constants.signals[signal] : 0) }));
    child.on("error", (error) => {
      if (child.pid === undefined) resolve({ status: codeOf(error) === "ENOENT" ? 127 : 126, failure: codeOf(error) });
    });
  });
  return {
    ending,
    async stop() {
      child.kill();
      setTimeout(() => child.kill("SIGKILL"), STOP_MS).unref();
      await ending;
      // A command that is still starting may have taken the screen and not yet be ready to give it back.
      if (isatty(1)) process.stdout.write(PLAIN_TERMINAL.join(""));
    },
  };
}
