// The life of a store's root key: made once, unwrapped at each start, rewrapped by a rotation, put back when lost.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { CoatcheckError } from "../errors.js";
import type { Backend } from "./backend.js";
import { belongsTo, readHeader, unwrap, writeHeader } from "./header.js";
import type { MasterKeySource } from "./master-key.js";
import { KEY_BYTES } from "./seal.js";

/** An empty Redis may have just lost its data. Running replicas get this long to put their header back. */
const PUT_BACK_MS = 1200;

export interface Unlocked {
  root: Buffer;
  master: Buffer;
  header: string;
}

export async function unlock(backend: Backend, source: MasterKeySource): Promise<Unlocked> {
  let header = await backend.header();
  if (header === undefined) {
    if (backend.watch) await sleep(PUT_BACK_MS);
    if ((await backend.header()) === undefined) {
      await backend.swapHeader(undefined, writeHeader(randomBytes(KEY_BYTES), source.forNewStore(), 0));
    }
    return unlock(backend, source); // with the header of whichever process won
  }
  for (;;) {
    try {
      const fields = readHeader(header);
      const master = source.find(fields.masterId);
      return { root: unwrap(fields, master), master, header };
    } catch (error) {
      // A rotation may have passed between reading the header and reading the key.
      const latest = await backend.header();
      if (latest === undefined || latest === header) throw error;
      header = latest;
    }
  }
}

/** Wraps the root key under the source's next master key. Returns the master key that it was under before. */
export async function rewrap(backend: Backend, source: MasterKeySource): Promise<Buffer> {
  const { root, master, header } = await unlock(backend, source);
  const next = source.successor(master);
  if (next.equals(master)) throw new CoatcheckError("config", "the new master key is the old one. Make another.");
  if (await backend.swapHeader(header, writeHeader(root, next, readHeader(header).generation + 1))) return master;
  throw new CoatcheckError("store", "another process rotated the master key at the same moment. Try again.");
}

export interface HeaderKeeper {
  /** Looks at the header now, and puts it back if it was lost or rolled back. */
  check(): Promise<void>;
  /** Throws if the last look found a header that this process must not work under. */
  assertOurs(): void;
}

export function keepHeader(backend: Backend, { root, header }: Unlocked): HeaderKeeper {
  let newest = header;
  let refusal: unknown;
  let checking: Promise<void> | undefined;

  function generationOf(found: string): number {
    const fields = readHeader(found);
    if (belongsTo(fields, root)) return fields.generation;
    throw new CoatcheckError(
      "store",
      "the store was emptied and set up afresh while this process ran. Restart this process to join it.",
    );
  }

  async function look(): Promise<void> {
    const found = await backend.header();
    try {
      if (found !== undefined && found !== newest && generationOf(found) >= generationOf(newest)) newest = found;
      refusal = undefined;
    } catch (error) {
      refusal = error;
      throw error;
    }
    if (found !== newest && !(await backend.swapHeader(found, newest))) await look();
  }

  function check(): Promise<void> {
    checking ??= look().finally(() => {
      checking = undefined;
    });
    return checking;
  }

  // A failed look needs no report of its own: the next request meets the same fault.
  backend.watch?.(() => void check().catch(() => undefined));
  return {
    check,
    assertOurs(): void {
      if (refusal) throw refusal;
    },
  };
}
