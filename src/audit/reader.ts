// Reads the record back, a page at a time, so that a long read neither fills memory nor holds up a gateway's streams.
// What it returns is as it was stored: mask it again before showing it (exchange/record/remask.ts).
import { setImmediate } from "node:timers/promises";
import type { Journal, JournalEntry, Store } from "../store/store.js";
import { type AuditEvent, type EventType, KEY_REFUSED, type KeptBodies, type RequestRow } from "./record.js";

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

/** Hears of each entry that cannot be read. Such an entry is stepped over, so that it costs only its own rows. */
export type OnDamage = (seq: number) => void;

/** The store gives a damaged entry with no text. */
function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function isRow(value: unknown): value is RequestRow {
  const { id, time, caller, path, agent, ms, texts, counts, events } = Object(value) as RequestRow;
  const isObject = (member: unknown): boolean => typeof member === "object" && member !== null;
  return (
    [id, caller, path, agent].every((member) => typeof member === "string") &&
    Number.isFinite(time) &&
    Array.isArray(events) &&
    [ms, texts, counts, ...events].every(isObject)
  );
}

export function rowsOf({ seq, text }: JournalEntry, onDamage?: OnDamage): RequestRow[] {
  const all = [parsed(text)].flat();
  const rows = all.filter(isRow);
  if (rows.length < all.length) onDamage?.(seq);
  return rows;
}

export async function newestSeq(store: Store): Promise<number> {
  return (await store.requests.before(Infinity, 1))[0]?.seq ?? 0;
}

/** Newest first, in the order in which they ended. */
export async function* rowsBefore(store: Store, seq = Infinity, onDamage?: OnDamage): AsyncGenerator<RequestRow> {
  for await (const page of pagesOf(store.requests, "before", seq))
    for (const entry of page) yield* rowsOf(entry, onDamage).reverse();
}

export async function findRow(store: Store, id: string): Promise<RequestRow | undefined> {
  for await (const row of rowsBefore(store)) if (row.id === id) return row;
  return undefined;
}

export async function findBodies(store: Store, row: RequestRow): Promise<KeptBodies | undefined> {
  const { id, caller, kept, status } = row;
  if (!kept) return undefined;
  for await (const page of pagesOf(store.bodies, "before", Infinity))
    for (const { text } of page) {
      const bodies = text.includes(id) ? (parsed(text) as KeptBodies | undefined) : undefined;
      if (bodies?.id === id && bodies.caller === caller)
        return status === KEY_REFUSED ? { ...bodies, reply: "" } : bodies;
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
