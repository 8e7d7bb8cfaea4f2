// Checks the configuration in a process that ends with the job. The schema and the YAML reader take 5 MB, which a service
// would otherwise hold for as long as it runs. A thread would not do, since malloc keeps what a thread has used.
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { CoatcheckError, type ErrorKind } from "../errors.js";
import { readConfigFile } from "./file.js";
import type { ConfigPlace } from "./home.js";
import type { Config } from "./schema.js";

export type Checked = { config: Config } | { kind: ErrorKind; message: string };

const CHILD = fileURLToPath(new URL("apart-child.js", import.meta.url));
/** Room for the largest file, as JSON. */
const MAX_ANSWER_BYTES = 256 << 20;

export async function loadConfigApart(place: ConfigPlace): Promise<Config> {
  // The file is read here, because it may be a pipe that only this process has.
  const written = JSON.stringify(readConfigFile(place));
  const running = promisify(execFile)(process.execPath, [CHILD], { maxBuffer: MAX_ANSWER_BYTES });
  running.child.stdin?.on("error", () => {}).end(written);
  const checked = JSON.parse((await running).stdout) as Checked;
  if ("config" in checked) return checked.config;
  throw new CoatcheckError(checked.kind, checked.message.replace("coatcheck: ", ""));
}
