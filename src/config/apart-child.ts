// The process that apart.ts starts. It takes the file on standard input, and answers on standard output.
import { json } from "node:stream/consumers";
import { asCoatcheckError } from "../errors.js";
import type { Checked } from "./apart.js";
import type { ConfigFile } from "./file.js";
import { configOf } from "./load.js";

const answer = (checked: Checked): boolean => process.stdout.write(JSON.stringify(checked));

try {
  answer({ config: await configOf((await json(process.stdin)) as ConfigFile) });
} catch (error) {
  const { kind, message } = asCoatcheckError(error);
  answer({ kind, message });
}
