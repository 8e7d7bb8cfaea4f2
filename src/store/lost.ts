// Tells a SQLite store that was emptied or deleted from one that is yet to be made. Taken for a new one, it would let
// every known value go up.
import { existsSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CoatcheckError } from "../errors.js";
import type { Backend, IdleLimits } from "./backend.js";
import type { MasterKeySource } from "./master-key.js";
import { createPrivate } from "./private-file.js";

/** A process that is making the store leaves its file empty for a moment. */
const MAKING_MS = 1500;
const LOOK_AGAIN_MS = 25;

const sqlitePath = (home: string): string => join(home, "store.db");
const markPath = (home: string): string => `${sqlitePath(home)}.made`;

export const noteStoreMade = (home: string): void =>
  createPrivate(
    markPath(home),
    "store.db was made here. While this file exists, coatcheck does not start a new one.\n",
  );

export class LostStore extends CoatcheckError {
  constructor(home: string) {
    super(
      "store",
      `the store ${sqlitePath(home)} is empty or gone, so the values that it knew would not be hidden. Put the file back, ` +
        'or run "coatcheck store restore FILE"; to start with a new store, run "coatcheck doctor --repair".',
    );
  }
}

/** Throws LostStore if there was a store here, and nothing is left of it. */
export async function openSqlite(home: string, source: MasterKeySource, idle: IdleLimits): Promise<Backend> {
  const path = sqlitePath(home);
  const sizeOf = (): number | undefined => (existsSync(path) ? statSync(path).size : undefined);
  // Without a master key, there is no earlier store that could have been meant.
  const hasKey = source.exists();
  const wasMade = hasKey && existsSync(markPath(home));
  // An empty file is not opened, since SQLite would delete its write-ahead log.
  if (wasMade && !sizeOf()) throw new LostStore(home);
  for (const deadline = Date.now() + MAKING_MS; hasKey && sizeOf() === 0; await sleep(LOOK_AGAIN_MS))
    if (Date.now() > deadline) throw new LostStore(home);

  const backend = await (await import("./sqlite.js")).sqliteBackend(path, idle);
  try {
    if (wasMade && (await backend.header()) === undefined) throw new LostStore(home);
    return backend;
  } catch (error) {
    await backend.close();
    throw error;
  }
}

export function abandonLostStore(home: string): void {
  for (const end of ["", "-wal", "-shm", ".made"]) rmSync(sqlitePath(home) + end, { force: true });
}
