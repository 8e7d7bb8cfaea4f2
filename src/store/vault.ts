// A store's records as they are stored, for the work that handles them without the gateway: repair, backup and restore.
import type { KeyObject } from "node:crypto";
import { CoatcheckError } from "../errors.js";
import type { Backend, Data, JournalName, SealedEntry } from "./backend.js";
import { type StoreOptions, sourceFor, withBackend } from "./open.js";
import { unlock } from "./root-key.js";
import { unseal } from "./seal.js";
import { dataOf, sealingKey } from "./sealed-store.js";
import type { Cursor } from "./store.js";

export const JOURNALS: readonly JournalName[] = ["requests", "bodies"];

/** A kept body can be large, so a journal is read a few entries at a time. */
const ENTRIES_PER_PAGE = 32;
const MAX_TRIES = 20;

export interface Vault {
  backend: Backend;
  data: Data;
  header: string;
  root: Buffer;
  key: KeyObject;
}

export function vaultOf(backend: Backend, root: Buffer, header: string): Vault {
  return { backend, data: dataOf(backend, root), header, root, key: sealingKey(root) };
}

export function withVault<T>(options: StoreOptions, work: (vault: Vault) => Promise<T>): Promise<T> {
  return withBackend(options, async (backend) => {
    const { root, header } = await unlock(backend, sourceFor(options));
    return work(vaultOf(backend, root, header));
  });
}

export function opens({ key }: Vault, place: string, sealed: Buffer): boolean {
  try {
    unseal(key, place, sealed);
    return true;
  } catch {
    return false;
  }
}

export async function wholeLog({ data }: Vault, id: string): Promise<{ records: Buffer[]; cursor: Cursor }> {
  let records: Buffer[] = [];
  for (let cursor = ""; ; ) {
    const [page] = await data.read([{ id, cursor }], { isUse: false });
    if (!page) return { records, cursor };
    if (page.reset) records = [];
    for (const record of page.records) records.push(record);
    cursor = page.cursor;
    if (!page.more) return { records, cursor };
  }
}

/** Writes what `change` makes of a log, unless that is undefined. It starts again if a gateway adds to the log meanwhile. */
export async function rewriteLog(
  vault: Vault,
  id: string,
  change: (records: Buffer[]) => Buffer[] | undefined,
): Promise<void> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const { records, cursor } = await wholeLog(vault, id);
    const changed = change(records);
    if (!changed || (await vault.data.replace(id, cursor, changed))) return;
  }
  throw new CoatcheckError("store", "a log kept growing while it was being rewritten. Try again at a quieter moment.");
}

/** The entries that were there when the walk began, oldest first. */
export async function* journalEntries({ data }: Vault, name: JournalName): AsyncGenerator<SealedEntry> {
  const journal = data.journal(name);
  const last = (await journal.before(Number.MAX_SAFE_INTEGER, 1))[0]?.seq ?? 0;
  for (let seq = 0; seq < last; ) {
    const page = await journal.after(seq, ENTRIES_PER_PAGE);
    yield* page;
    seq = page.at(-1)?.seq ?? last;
  }
}
