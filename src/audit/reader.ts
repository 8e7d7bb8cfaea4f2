// Reads the record back, a page at a time, so that a long read neither fills memory nor holds up a gateway's streams.
// What it returns is as it was stored: mask it again before showing it (exchange/remask.ts).
import { setImmediate } from "node:timers/promises";
import type { Journal, JournalEntry, Store } from "../store/store.js";
import type { AuditEvent, EventType, KeptBodies, RequestRow } from "./record.js";

/** Entries range from one row to megabytes of bodies, so each page's length follows from the last one's size. */
const PAGE_CHARACTERS = 256 << 10;
const MAX_PAGE_ENTRIES = 256;

/** The entries on one side of `seq`, nearest first. */
export async function* pagesOf(
  journal: Journal,
  side: "before" | "after",
  seq: number,
): AsyncGenerator<JournalEntry[]> {
  for (let [from, limit] = [seq, 2]; ; await setImmediate()) {
    const page = await journal[side](from, limit);
    const last = page.at(-1);
    if (!last) return;
    yield page;
    const size = page.reduce((sum, { text }) => sum + text.length, 1);
    limit = Math.min(MAX_PAGE_ENTRIES, 4 * limit, Math.ceil((page.length * PAGE_CHARACTERS) / size));
    from = last.seq;
  }
}

export const rowsOf = ({ text }: JournalEntry): RequestRow[] => JSON.parse(text) as RequestRow[];

export async function newestSeq(store: Store): Promise<number> {
  return (await store.requests.before(Infinity, 1))[0]?.seq ?? 0;
}

/** Newest first, in the order in which they ended. */
export async function* rowsBefore(store: Store, seq = Infinity): AsyncGenerator<RequestRow> {
  for await (const page of pagesOf(store.requests, "before", seq))
    for (const entry of page) yield* rowsOf(entry).reverse();
}

export async function findRow(store: Store, id: string): Promise<RequestRow | undefined> {
  for await (const row of rowsBefore(store)) if (row.id === id) return row;
  return undefined;
}

export async function findBodies(store: Store, { id, caller, kept }: RequestRow): Promise<KeptBodies | undefined> {
  if (!kept) return undefined;
  for await (const page of pagesOf(store.bodies, "before", Infinity))
    for (const { text } of page) {
      const bodies = text.includes(id) ? (JSON.parse(text) as KeptBodies) : undefined;
      if (bodies?.id === id && bodies.caller === caller) return bodies;
    }
  return undefined;
}

/** A value was recognised in new text, whatever the mode then did with it. */
export const isFinding = ({ type }: AuditEvent): boolean =>
  type === "hidden" || type === "observed" || type === "blocked";

/** The events that the user should know of or act on. An observed value went up in the clear. */
const ALERTS: readonly EventType[] = ["exposed", "stopped", "withheld", "observed", "sent", "prefix", "shell"];

export const isAlert = ({ type }: AuditEvent): boolean => ALERTS.includes(type);

export const needsAttention = ({ error, events }: RequestRow): boolean => error !== undefined || events.some(isAlert);
