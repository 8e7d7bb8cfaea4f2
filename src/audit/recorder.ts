// Writes the record in batches, behind the replies. One journal entry is a JSON array of rows.
import type { Config } from "../config/schema.js";
import type { Store } from "../store/store.js";
import type { Exporter, ExportSurroundings } from "./exporter.js";
import type { KeptBodies, RequestRow } from "./record.js";

const MIB = 1 << 20;
const FLUSH_MS = 250;
/** A row weighs one, and so does each of its events. An entry is read whole, so it ends once it weighs this much. */
const ENTRY_WEIGHT = 200;
/** While the store is down, this much waits; then the oldest is dropped. */
const MAX_WAITING_ROWS = 10_000;
const MAX_WAITING_WEIGHT = 200_000;
const MAX_WAITING_BODY_LENGTH = 32 << 20;
const MAX_TRIM_MS = 60_000;

const weightOf = ({ events }: RequestRow): number => 1 + events.length;

function entriesOf(rows: readonly RequestRow[]): string[] {
  const entries: string[] = [];
  let [first, weight] = [0, 0];
  for (const [i, row] of rows.entries()) {
    weight += weightOf(row);
    if (weight < ENTRY_WEIGHT && i < rows.length - 1) continue;
    entries.push(JSON.stringify(rows.slice(first, i + 1)));
    [first, weight] = [i + 1, 0];
  }
  return entries;
}

/** The newest rows that may wait. */
function newestOf(rows: readonly RequestRow[]): RequestRow[] {
  let weight = 0;
  const tooMany = rows.findLastIndex((row) => {
    weight += weightOf(row);
    return weight > MAX_WAITING_WEIGHT;
  });
  return rows.slice(tooMany + 1).slice(-MAX_WAITING_ROWS);
}

export class Recorder {
  readonly #store: Store;
  readonly #caps: () => Config["audit"];
  readonly #surroundings: ExportSurroundings;
  #rows: RequestRow[] = [];
  /** Apart from `#rows`, so that a row is exported once, however often the store refuses it. */
  #unexported: RequestRow[] = [];
  #bodies: string[] = [];
  #bodyLength = 0;
  #timer: NodeJS.Timeout | undefined;
  #writing: Promise<void> = Promise.resolve();
  #trimmed = 0;
  #writtenSinceTrim = 0;
  #closed = false;
  dropped = 0;
  /** Loaded with the first row that `audit.otlp` asks for. */
  exporter: Exporter | undefined;

  constructor(store: Store, caps: () => Config["audit"], surroundings: ExportSurroundings = { env: {} }) {
    this.#surroundings = surroundings;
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
    if (this.#caps().otlp) this.#unexported.push(row);
    this.#schedule();
  }

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#writing = this.#writing.then(() => this.#export()).then(() => this.#write());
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

  async close(): Promise<void> {
    this.#closed = true;
    await this.flush();
    await this.exporter?.close();
  }

  #schedule(): void {
    if (!this.#closed) this.#timer ??= setTimeout(() => void this.flush(), FLUSH_MS).unref();
  }

  async #export(): Promise<void> {
    if (this.#unexported.length === 0) return;
    this.exporter ??= new (await import("./exporter.js")).Exporter(() => this.#caps().otlp, this.#surroundings);
    this.exporter.add(this.#unexported.splice(0));
  }

  async #write(): Promise<void> {
    let rows = this.#rows;
    const bodies = this.#bodies;
    if (rows.length === 0) return;
    [this.#rows, this.#bodies, this.#bodyLength] = [[], [], 0];
    const entries = entriesOf(rows);
    try {
      if (bodies.length > 0) await this.#store.bodies.append(bodies.splice(0));
      await this.#store.requests.append(entries);
      rows = [];
      for (const text of entries) this.#writtenSinceTrim += text.length;
      if (this.#isTrimDue()) await this.trim();
    } catch {
      const waiting = [...rows, ...this.#rows];
      this.#rows = newestOf(waiting);
      this.dropped += waiting.length - this.#rows.length;
      this.#schedule();
    }
  }

  #isTrimDue(): boolean {
    const { megabytes, bodies } = this.#caps();
    return bodies || this.#writtenSinceTrim >= (megabytes * MIB) / 20 || Date.now() - this.#trimmed >= MAX_TRIM_MS;
  }
}
