// Takes a value from a password manager's command. Nothing that the command prints is ever shown.
import { type ExecFileException, execFile } from "node:child_process";
import { basename } from "node:path";
import { printable } from "../config/file.js";
import { CoatcheckError, codeOf } from "../errors.js";

const MAX_OUTPUT_BYTES = 1 << 20;
/** How password managers say that they want a sign-in. */
const LOCKED = /\b(?:un)?lock|sign(?:ed)?[ -]?in|log(?:ged)?[ -]?in|session|expired|authori[sz]|decryption failed/i;

function causeOf(error: ExecFileException, stderr: string, seconds: number): string {
  if (error.code === "ENOENT") return "was not found. Install it, or give its whole path";
  if (error.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") return "printed over 1 MiB. Ask it for one field";
  if (error.killed)
    return `gave no answer in ${seconds} s. If it is locked, unlock it and try again, or raise secrets.commandSeconds`;
  if (LOCKED.test(stderr)) return "seems to be locked. Unlock it or sign in, and try again";
  const ending = typeof error.code === "number" ? `exit status ${error.code}` : (error.signal ?? codeOf(error));
  return `failed (${ending}). It may be locked: run the command yourself to see why`;
}

export function outputOf(
  name: string,
  [program = "", ...args]: readonly string[],
  { env, seconds }: { env: NodeJS.ProcessEnv; seconds: number },
): Promise<string> {
  // Only the program's name is shown. An argument may be a session token, and so may the tail of a mistyped first word.
  const shown = printable(basename(program.split(" ", 1)[0] as string));
  const failure = (cause: string): CoatcheckError =>
    new CoatcheckError("config", `secrets.commands.${name}: ${shown} ${cause}.`);
  const options = { env, timeout: seconds * 1000, killSignal: "SIGKILL", maxBuffer: MAX_OUTPUT_BYTES } as const;
  return new Promise((resolve, reject) => {
    if (program === "") throw failure("names no program. Write a list, such as [pass, show, db]");
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      if (error) reject(failure(causeOf(error, stderr, seconds)));
      else if (stdout.trim() === "") reject(failure("printed nothing. Run the command yourself to see why"));
      else resolve(stdout.trim());
    });
    // A prompt for a passphrase must fail at once, and not wait for an answer that cannot come.
    child.stdin?.end();
  });
}
