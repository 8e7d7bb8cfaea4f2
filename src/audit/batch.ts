// Work that nobody waits for is done for many rows at once: its code is then fetched once, not once for each request.
import type { RequestRow } from "./record.js";

const WAIT_MS = 250;
const MAX_ROWS = 256;

export class Batch {
  readonly #handle: (rows: RequestRow[]) => void;
  #rows: RequestRow[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(handle: (rows: RequestRow[]) => void) {
    this.#handle = handle;
  }

  readonly add = (row: RequestRow): void => {
    if (this.#rows.push(row) === MAX_ROWS) this.flush();
    else this.#timer ??= setTimeout(this.flush, WAIT_MS).unref();
  };

  readonly flush = (): void => {
    const rows = this.#rows;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#rows = [];
    if (rows.length > 0) this.#handle(rows);
  };
}
