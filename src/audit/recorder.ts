// Writes the record in batches, behind the replies. One journal entry is a JSON array of rows.
import type { Config } from "../config/schema.js";
import type { Store } from "../store/store.js";
import type { KeptBodies, RequestRow } from "./record.js";

const MIB = 1 << 20;
const FLUSH_MS = 250;
const ROWS_PER_ENTRY = 100;
/** While the store is down, this much waits; then the oldest is dropped. */
const MAX_WAITING_ROWS = 10_000;
const MAX_WAITING_BODY_LENGTH = 32 << 20;
const MAX_TRIM_MS = 60_000;

export class Recorder {
  readonly #store: Store;
  readonly #caps: () => Config["audit"];
  #rows: RequestRow[] = [];
  #bodies: string[] = [];
  #bodyLength = 0;
  #timer: NodeJS.Timeout | undefined;
  #writing: Promise<void> = Promise.resolve();
  #trimmed = 0;
  #writtenSinceTrim = 0;
  #closed = false;
  dropped = 0;

  constructor(store: Store, caps: () => Config["audit"]) {
    this.#store = store;
    this.#caps = caps;
  }

  add(row: RequestRow, bodies?: KeptBodies): void {
    if (bodies && this.#bodyLength < MAX_WAITING_BODY_LENGTH) {
      const text = JSON.stringify(bodies);
      this.#bodies.push(text);
      this.#bodyLength += text.length;
      row.kept = true;
    }
    this.#rows.push(row);
    this.#schedule();
  }

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#writing = this.#writing.then(() => this.#write());
    return this.#writing;
  }

  /** Drops what is too old, or too much. */
  async trim(): Promise<void> {
    const { days, megabytes, bodies } = this.#caps();
    const bytes = (megabytes * MIB) / (bodies ? 2 : 1);
    [this.#trimmed, this.#writtenSinceTrim] = [Date.now(), 0];
    await this.#store.requests.trim({ bytes, days });
    await this.#store.bodies.trim({ bytes, days });
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.flush();
  }

  #schedule(): void {
    if (!this.#closed) this.#timer ??= setTimeout(() => void this.flush(), FLUSH_MS).unref();
  }

  async #write(): Promise<void> {
    let rows = this.#rows;
    const bodies = this.#bodies;
    if (rows.length === 0) return;
    [this.#rows, this.#bodies, this.#bodyLength] = [[], [], 0];
    const entries: string[] = [];
    for (let at = 0; at < rows.length; at += ROWS_PER_ENTRY)
      entries.push(JSON.stringify(rows.slice(at, at + ROWS_PER_ENTRY)));
    try {
      if (bodies.length > 0) await this.#store.bodies.append(bodies.splice(0));
      await this.#store.requests.append(entries);
      rows = [];
      for (const text of entries) this.#writtenSinceTrim += text.length;
      if (this.#isTrimDue()) await this.trim();
    } catch {
      const waiting = [...rows, ...this.#rows];
      this.#rows = waiting.slice(-MAX_WAITING_ROWS);
      this.dropped += waiting.length - this.#rows.length;
      this.#schedule();
    }
  }

  #isTrimDue(): boolean {
    const { megabytes, bodies } = this.#caps();
    return bodies || this.#writtenSinceTrim >= (megabytes * MIB) / 20 || Date.now() - this.#trimmed >= MAX_TRIM_MS;
  }
}
