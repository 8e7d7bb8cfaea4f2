// The variables in a folder's .env files. Those that look like secrets become known values.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { parseDotenv, type Variable } from "../../config/dotenv.js";
import { readIfThere } from "./settings.js";

const ENV_FILE = /^\.env(?:rc)?(?:[._-]|$)|\.env$/i;
/** These hold stand-ins, which are written in the docs and the code too. */
const TEMPLATE = /(?:^|[._-])(?:example|sample|template|dist|tpl)(?:[._-]|$)/i;

export function folderVariables(folder: string): { variables: Variable[]; notes: string[] } {
  const notes: string[] = [];
  const attempt = <T>(what: string, read: () => T[]): T[] => {
    try {
      return read();
    } catch {
      notes.push(`${what} could not be read, so the values in it are hidden only where they are recognised.`);
      return [];
    }
  };
  const variables = attempt("the working folder", () => readdirSync(folder))
    .filter((name) => ENV_FILE.test(name) && !TEMPLATE.test(name))
    .flatMap((name) => attempt(name, () => parseDotenv(readIfThere(join(folder, name)))));
  return { variables, notes };
}
