// Tells a SQLite store that was emptied or deleted from one that is yet to be made. Taken for a new one, it would let
// every known value go up.
import { existsSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CoatcheckError } from "../errors.js";
import type { MasterKeySource } from "./master-key.js";
import { createPrivate } from "./private-file.js";

/** A process that is making the store leaves its file empty for a moment. */
const MAKING_MS = 1500;
const LOOK_AGAIN_MS = 25;
/** The size of a young store's file, all of whose content is still in its write-ahead log. */
const MAX_BARE_BYTES = 4096;

export const sqlitePath = (home: string): string => join(home, "store.db");
const markPath = (home: string): string => `${sqlitePath(home)}.made`;

export const noteStoreMade = (home: string): void =>
  createPrivate(
    markPath(home),
    "store.db was made here. While this file exists, coatcheck does not start a new one.\n",
  );

async function hasHeader(home: string): Promise<boolean> {
  const { sqliteBackend } = await import("./sqlite.js");
  const backend = await sqliteBackend(sqlitePath(home), { values: Infinity, pins: Infinity });
  return (await backend.header().finally(() => backend.close())) !== undefined;
}

export async function isLost(home: string, source: MasterKeySource): Promise<boolean> {
  // Without a master key, there is no earlier store that could have been meant.
  if (!source.exists()) return false;
  const sizeOf = (): number | undefined => (existsSync(sqlitePath(home)) ? statSync(sqlitePath(home)).size : undefined);
  if (existsSync(markPath(home))) {
    // An empty file is not opened, since SQLite would delete its write-ahead log.
    const size = sizeOf() ?? 0;
    return size === 0 || (size <= MAX_BARE_BYTES && !(await hasHeader(home)));
  }
  for (const deadline = Date.now() + MAKING_MS; sizeOf() === 0; await sleep(LOOK_AGAIN_MS))
    if (Date.now() > deadline) return true;
  return false;
}

export function lostStore(home: string): CoatcheckError {
  return new CoatcheckError(
    "store",
    `the store ${sqlitePath(home)} is empty or gone, so the values that it knew would not be hidden. Put the file back, ` +
      'or run "coatcheck store restore FILE"; to start with a new store, run "coatcheck doctor --repair".',
  );
}

export function abandonLostStore(home: string): void {
  for (const end of ["", "-wal", "-shm", ".made"]) rmSync(sqlitePath(home) + end, { force: true });
}
