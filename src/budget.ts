// One exchange's budget. Every stage draws on it for whatever grows with the input: the body, JSON values, hits, edits,
// held text. Each stage is linear in what it draws for, so the one figure bounds both memory and work.
import { CoatcheckError } from "./errors.js";

export interface BudgetLimits {
  /** For one exchange. */
  exchangeBytes: number;
  /** For all exchanges that are under way. */
  memoryBytes: number;
}

/** What all exchanges under way have drawn. */
export interface Pool {
  bytes: number;
}

export class Budget {
  readonly #limits: BudgetLimits;
  #pool: Pool;
  #drawn = 0;

  /** With no arguments, there is no limit. */
  constructor(limits: BudgetLimits = { exchangeBytes: Infinity, memoryBytes: Infinity }, pool: Pool = { bytes: 0 }) {
    this.#limits = limits;
    this.#pool = pool;
  }

  get drawn(): number {
    return this.#drawn;
  }

  /** Call it before the memory is taken. `what` goes into the error: "JSON values", "text that is held back". */
  draw(bytes: number, what: string): void {
    const { exchangeBytes, memoryBytes } = this.#limits;
    if (this.#drawn + bytes > exchangeBytes)
      throw new CoatcheckError(
        "too-large",
        `this exchange has too much in it (${what}) to fit in ${exchangeBytes} bytes of memory. Send less at once, or raise limits.exchangeBytes.`,
      );
    if (this.#pool.bytes + bytes > memoryBytes)
      throw new CoatcheckError(
        "overloaded",
        "the gateway holds as much for requests as it may. Try again shortly, or raise limits.memoryBytes.",
      );
    this.#drawn += bytes;
    this.#pool.bytes += bytes;
  }

  giveBack(bytes: number): void {
    const given = Math.min(bytes, this.#drawn);
    this.#drawn -= given;
    this.#pool.bytes -= given;
  }

  /** The exchange is over. Whatever is drawn later cannot be left behind in the pool. */
  release(): void {
    this.giveBack(this.#drawn);
    this.#pool = { bytes: 0 };
  }
}
