// Which alerts have been dismissed. They are kept in the store, so every tab, port and replica agrees on them.
// Admins share one list, and each other caller has its own, so that a caller cannot hide an alert from an admin.
import { readWhole, unlessDamaged } from "../../exchange/ledger-admin.js";
import { NOBODY } from "../../exchange/memory.js";
import type { LogName, Store } from "../../store/store.js";
import type { Identity } from "../callers.js";

const LOG: LogName = { kind: "values", name: "dismissals" };
/** Past twice this many records, the log is cut down to the newest dismissals. */
const MAX_KEPT = 5000;

/** Stored data. `id` is the alert's latest request at the time; without one, the alert is brought back. */
export interface Dismissal {
  key: string;
  id?: string;
}

const ownerOf = ({ id, isAdmin }: Identity): string => (isAdmin ? NOBODY : id);

/** The request's id by the alert's key, oldest first. */
function standing(records: readonly string[]): Map<string, string> {
  const ids = new Map<string, string>();
  for (const record of records) {
    const { key, id } = JSON.parse(record) as Dismissal;
    ids.delete(key);
    if (id !== undefined) ids.set(key, id);
  }
  return ids;
}

export async function dismissalsOf(store: Store, viewer: Identity): Promise<Map<string, string>> {
  return standing((await unlessDamaged(readWhole(store, ownerOf(viewer), LOG)))?.records ?? []);
}

export async function saveDismissal(store: Store, viewer: Identity, { key, id }: Dismissal): Promise<void> {
  const owner = ownerOf(viewer);
  await store.append(owner, [{ ...LOG, record: JSON.stringify({ key, id }) }]);
  const { records, cursor } = await readWhole(store, owner, LOG);
  if (records.length <= 2 * MAX_KEPT) return;
  const newest = [...standing(records)].slice(-MAX_KEPT).map(([key, id]) => JSON.stringify({ key, id }));
  // If another dismissal gets in between, nothing is replaced, and the next one tries again.
  await store.replace(owner, { ...LOG, cursor }, newest);
}
