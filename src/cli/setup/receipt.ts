// setup.json in the home folder: what setup has changed, so that it can be undone. It keeps only the text that was
// replaced, never a copy of a file, since settings files hold API keys. Members may be added, never changed.
import { join } from "node:path";
import { printable } from "../../config/file.js";
import { CoatcheckError } from "../../errors.js";
import { readPrivate } from "../../store/private-file.js";
import type { Edit } from "../agents/agent.js";

/** Takes one edit back: `length` characters at `start` give way to `text`. */
export interface Splice {
  start: number;
  length: number;
  text: string;
}

export interface MadeEdit extends Pick<Edit, "path" | "value"> {
  before?: unknown;
  /** How many steps of the path were there already. */
  depth: number;
}

export interface FileReceipt {
  /** The agent's name, or what else the file was changed for. */
  owner: string;
  format: Edit["format"];
  edits: MadeEdit[];
  /** The file's permissions before setup; absent if setup made the file. */
  mode?: number;
  /** The outermost folder that setup made for it. */
  folder?: string;
  /** The digest of the file as setup left it, and the way back from there. Absent once others have changed it. */
  exact?: { digest: string; splices: Splice[] };
}

export interface Receipt {
  /** The gateway that the agents were pointed at. */
  url?: string;
  /** The service manager that runs it, and its command. */
  service?: { manager: string; command: string[] };
  files: Record<string, FileReceipt>;
}

export const USUAL_URL = "http://127.0.0.1:8787";

export const receiptPath = (home: string): string => join(home, "setup.json");

export function readReceipt(home: string): Receipt {
  const text = readPrivate(receiptPath(home));
  try {
    const receipt = JSON.parse(text ?? '{"files":{}}') as Receipt;
    if (Object.values(receipt.files).every(({ edits }) => Array.isArray(edits))) return receipt;
  } catch {
    // The parser's message would quote the file.
  }
  throw new CoatcheckError(
    "config",
    `${printable(receiptPath(home))} is damaged. Delete it, take coatcheck's base URLs out of your agents' settings, and run "coatcheck setup".`,
  );
}
