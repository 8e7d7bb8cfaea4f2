// Patches, in Codex's format or as unified diffs.
import { type Allowance, TOKEN_COST } from "./allowance.js";
import {
  type Decoded,
  decoded,
  holdsPlaceholder,
  indexOrEnd,
  pieceOf,
  type Reading,
  type Run,
  runOf,
} from "./piece.js";
import { LINE } from "./places/common.js";

/** Any text can begin like this, so it counts only where a patch is expected. */
export const isPatch = (text: string): boolean => /^\s*\*\*\* Begin Patch/.test(text);

const FILE_HEADER = /^(?:\*\*\* (?:(Add)|Update|Delete) File:|\*\*\* Move to:|\+\+\+) ([^\t\r\n]+)/;

/** The lines that a stretch of a file has after the patch. */
export interface Hunk extends Decoded {
  path: string;
  isPart: boolean;
  /** The lines that it had before, without the space around them. */
  oldLines: Set<string>;
}

/** `path` is for a patch that names no file. Each header begins a hunk, even an empty one. */
export function hunksOf(patch: string, allowance: Allowance, path = ""): Hunk[] {
  let hunk = { path, isPart: true, oldLines: new Set<string>(), runs: [] as Run[] };
  const hunks = [hunk];
  allowance.spend(patch.length);
  for (let at = 0, end = 0; at < patch.length; at = end) {
    allowance.spend(TOKEN_COST);
    end = Math.min(indexOrEnd(patch, "\n", at) + 1, patch.length);
    const line = patch.slice(at, end);
    const header = FILE_HEADER.exec(line);
    if (header || line.startsWith("@@")) {
      const isNew = header?.[1] !== undefined || line.startsWith("@@ -0,0");
      hunk = { path: header?.[2]?.trim() ?? hunk.path, isPart: !isNew, oldLines: new Set(), runs: [] };
      hunks.push(hunk);
      continue;
    }
    if (/^[ -]/.test(line)) hunk.oldLines.add(line.slice(1).trim());
    if (/^[ +]/.test(line)) hunk.runs.push(runOf(patch, at + 1, end, LINE));
  }
  return hunks.map((each) => ({ ...each, ...decoded(each.runs) }));
}

/** Removed lines and headers lie in no piece, and so keep their spelling. */
export function patchReading(patch: string, allowance: Allowance, path?: string): Reading {
  const hunks = hunksOf(patch, allowance, path).filter(holdsPlaceholder);
  const pieces = hunks.map((hunk) =>
    pieceOf(hunk, { syntax: "file", path: hunk.path, isPart: hunk.isPart, oldLines: hunk.oldLines }),
  );
  return { pieces, rest: "prose" };
}
