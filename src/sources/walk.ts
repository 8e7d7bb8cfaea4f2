// Lists the files under a folder, within limits: the folder may be a home folder, or the root of a disk.
import type { Dirent } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { causeOf, printable } from "../config/file.js";

const MAX_FOLDERS = 20_000;
/** These hold other people's code, or copies of the project's own, and most of a project's folders. */
const SKIPPED = /^(?:node_modules|\.git|\.hg|\.svn|\.?venv|__pycache__|site-packages|\.cache|\.terraform|\.\..+)$/;

export interface Walk {
  files: string[];
  /** Nearest first. A new file shows as a change of its folder. */
  folders: string[];
  /** Why the list may be incomplete. */
  problem?: string;
}

/** A link to a file is followed, since secrets are often mounted so. A link to a folder is not: it may form a loop. */
const isFile = async (entry: Dirent, path: string): Promise<boolean> =>
  entry.isSymbolicLink() ? (await stat(path).catch(() => entry)).isFile() : entry.isFile();

/** With a `depth` of 1, only the files in `root` itself are listed. */
export async function walk(root: string, depth: number, matches: (path: string) => boolean): Promise<Walk> {
  const found: Walk = { files: [], folders: [] };
  const queue = [{ folder: root, level: 1 }];
  for (const { folder, level } of queue) {
    if (found.folders.push(folder) > MAX_FOLDERS)
      return {
        ...found,
        problem: `${printable(root)} has over ${MAX_FOLDERS} folders, and the rest were not searched`,
      };
    const entries = await readdir(folder, { withFileTypes: true }).catch((error: unknown) => {
      found.problem ??= `${printable(folder)} was not searched: ${causeOf(error)}`;
      return [];
    });
    for (const entry of entries) {
      const path = join(folder, entry.name);
      if (!entry.isDirectory()) {
        if (matches(path) && (await isFile(entry, path))) found.files.push(path);
      } else if (level < depth && !SKIPPED.test(entry.name)) queue.push({ folder: path, level: level + 1 });
    }
  }
  return found;
}
