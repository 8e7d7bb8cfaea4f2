// A summary of each row, in memory, so that lists and charts need not open the whole record each time.
// The newest rows are there at once, and older ones follow in the background. Its labels are not yet masked again.
import type { Store } from "../store/store.js";
import { isAlert, isFinding, newestSeq, pagesOf, rowsOf } from "./reader.js";
import { type AuditEvent, hostsOf, type RequestRow } from "./record.js";

/** Older rows are left to `coatcheck log`. */
const MAX_INDEXED_ROWS = 250_000;
const MAX_SHARED_PARTS = 10_000;

export type Origin = Pick<
  RequestRow,
  "caller" | "callerName" | "agent" | "upstream" | "method" | "path" | "model" | "mode" | "conversion"
>;

export interface Outcome extends Pick<RequestRow, "status" | "counts" | "error"> {
  /** How many values each rule found. */
  kinds: [rule: string, count: number][];
  placeholders: string[];
  /** Those of them that were recognised in new text. */
  found: string[];
  names: string[];
  alerts: AuditEvent[];
}

/** `words` is what a search looks through, in lower case. */
type Searchable<T> = T & { words: string };

export interface Summary {
  seq: number;
  id: string;
  time: number;
  total: number;
  added: number;
  origin: Searchable<Origin>;
  outcome: Searchable<Outcome>;
}

function outcomeOf({ status, counts, error, events }: RequestRow): Outcome {
  const kinds = new Map<string, number>();
  for (const { rule = "", count } of events.filter(isFinding)) kinds.set(rule, (kinds.get(rule) ?? 0) + count);
  const distinct = (key: "placeholder" | "name"): string[] => [...new Set(events.flatMap((event) => event[key] ?? []))];
  const alerts = events.filter(isAlert).map((event) => ({ ...event, context: undefined }));
  const placeholders = distinct("placeholder");
  const found = [...new Set(events.filter(isFinding).flatMap(({ placeholder }) => placeholder ?? []))];
  return { status, counts, error, kinds: [...kinds], placeholders, found, names: distinct("name"), alerts };
}

/** With the words of the list's badges, since people type what they see. */
function outcomeWords({ status, counts, error, kinds, placeholders, names, alerts }: Outcome): unknown[] {
  const ofAlerts = alerts.flatMap((event) => [event.rule, event.tool, ...hostsOf(event)]);
  const ofError = error ? ["error", error.kind] : [];
  return [status, ofError, Object.keys(counts), kinds.map(([rule]) => rule), placeholders, names, ofAlerts];
}

function originWords({ callerName, agent, upstream, method, path, model, mode, conversion }: Origin): unknown[] {
  const ofConversion = conversion ? ["converted", conversion.from, conversion.to, conversion.model] : [];
  return [callerName, agent, upstream, method, path, model, mode === "off" ? "not scanned" : "", ofConversion];
}

export class RecordIndex {
  readonly #store: Store;
  /** Most rows have the same origin or outcome as some other, and then share one object. */
  readonly #shared = new Map<string, unknown>();
  #newest = 0;
  #backfill: Promise<void> | undefined;
  #refreshing: Promise<void> | undefined;
  /** Changes when the index starts again, which ends a backfill that is under way. */
  #epoch = 0;
  /** Newest first. The array is replaced, never changed, so a reader may pause while going through it. */
  rows: readonly Summary[] = [];
  isLoading = false;
  /** Each caller's name by its id. */
  readonly callerNames = new Map<string, string>();
  /** How many entries could not be read. */
  damaged = 0;
  readonly #onDamage = (): void => void this.damaged++;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Catches up with the store. While older rows are loading, it waits up to `patienceMs` for them. */
  async refresh(patienceMs: number): Promise<void> {
    this.#refreshing ??= this.#catchUp().finally(() => {
      this.#refreshing = undefined;
    });
    await this.#refreshing;
    if (this.isLoading)
      await Promise.race([this.#backfill, new Promise((resolve) => setTimeout(resolve, patienceMs).unref())]);
  }

  clear(): void {
    this.#epoch++;
    this.#shared.clear();
    this.callerNames.clear();
    this.#backfill = undefined;
    this.rows = [];
    this.isLoading = false;
    this.damaged = 0;
  }

  async #catchUp(): Promise<void> {
    const journal = this.#store.requests;
    const newest = await newestSeq(this.#store);
    if (!this.#backfill || newest < this.#newest) {
      this.clear();
      this.#newest = newest;
      this.isLoading = true;
      this.#backfill = this.#loadBefore(newest + 1, this.#epoch);
      return;
    }
    for await (const page of pagesOf(journal, "after", this.#newest)) {
      const fresh = page.flatMap((entry) =>
        rowsOf(entry, this.#onDamage).map((row) => this.#summarise(entry.seq, row)),
      );
      this.rows = fresh.reverse().concat(this.rows);
      this.#newest = page.at(-1)?.seq ?? this.#newest;
      if (this.#newest >= newest) break;
    }
    const oldest = (await journal.after(0, 1))[0]?.seq ?? Infinity;
    const kept = Math.min(MAX_INDEXED_ROWS, this.rows.findLastIndex(({ seq }) => seq >= oldest) + 1);
    if (kept < this.rows.length) this.rows = this.rows.slice(0, kept);
  }

  async #loadBefore(seq: number, epoch: number): Promise<void> {
    let waiting: Summary[] = [];
    try {
      for await (const page of pagesOf(this.#store.requests, "before", seq)) {
        if (epoch !== this.#epoch || this.rows.length + waiting.length >= MAX_INDEXED_ROWS) break;
        for (const entry of page)
          for (const row of rowsOf(entry, this.#onDamage).reverse()) waiting.push(this.#summarise(entry.seq, row));
        // Growing by a share of its length keeps the copying linear.
        if (waiting.length < this.rows.length / 8) continue;
        [this.rows, waiting] = [this.rows.concat(waiting), []];
      }
      if (epoch === this.#epoch) [this.rows, this.isLoading] = [this.rows.concat(waiting), false];
    } catch {
      // The next refresh starts again, and reports the store's fault if it lasts.
      if (epoch === this.#epoch) this.#backfill = undefined;
    }
  }

  #summarise(seq: number, row: RequestRow): Summary {
    const { id, time, ms, caller, callerName, agent, upstream, method, path, model, mode, conversion } = row;
    this.callerNames.set(caller, callerName);
    const origin = { caller, callerName, agent, upstream, method, path, model, mode, conversion };
    return {
      seq,
      id,
      time,
      total: ms.total,
      added: ms.added,
      origin: this.#share(origin, originWords),
      outcome: this.#share(outcomeOf(row), outcomeWords),
    };
  }

  #share<T extends object>(part: T, wordsOf: (part: T) => unknown[]): Searchable<T> {
    const key = JSON.stringify(part);
    let shared = this.#shared.get(key) as Searchable<T> | undefined;
    if (!shared) {
      shared = { ...part, words: wordsOf(part).flat().join(" ").toLowerCase() };
      if (this.#shared.size >= MAX_SHARED_PARTS) this.#shared.clear();
      this.#shared.set(key, shared);
    }
    return shared;
  }
}
