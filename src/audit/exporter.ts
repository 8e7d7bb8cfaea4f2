// Sends rows to an OTLP collector, one batch at a time. A collector that is slow or down never holds up a request:
// rows wait for it up to a limit, and then the oldest are dropped.
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, request } from "undici";
import type { Config } from "../config/schema.js";
import { codeOf } from "../errors.js";
import { exportOf, logRecordOf } from "./otlp.js";
import type { RequestRow } from "./record.js";

const MAX_WAITING_LENGTH = 16 << 20;
const MAX_BATCH_LENGTH = 1 << 20;
const TIMEOUT_MS = 10_000;
const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 30_000;
/** How long the last rows get when the process ends. */
const CLOSE_MS = 2000;
/** OTLP lets a client try these again. Any other refusal would only be repeated. */
const PASSING_STATUSES = [429, 502, 503, 504];

export interface ExportSurroundings {
  env: NodeJS.ProcessEnv;
  warn?: (message: string) => void;
}

/** `name=value,name=value`, with percent escapes, as OpenTelemetry's own variable holds them. */
function headersOf(list = ""): Record<string, string> {
  const pairs = list.split(",").flatMap((pair) => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    return name && value ? [[name.trim().toLowerCase(), decodeURIComponent(value.trim())]] : [];
  });
  return { ...Object.fromEntries(pairs), "content-type": "application/json" };
}

export class Exporter {
  readonly #settings: () => Config["audit"]["otlp"];
  readonly #surroundings: ExportSurroundings;
  readonly #agent = new Agent();
  readonly #closing = new AbortController();
  readonly #waiting: string[] = [];
  #waitingLength = 0;
  #sending: Promise<void> | undefined;
  /** Why the last export failed, until one succeeds. */
  problem: string | undefined;
  dropped = 0;

  constructor(settings: () => Config["audit"]["otlp"], surroundings: ExportSurroundings) {
    this.#settings = settings;
    this.#surroundings = surroundings;
  }

  add(rows: readonly RequestRow[]): void {
    for (const record of rows.map(logRecordOf)) {
      this.#waiting.push(record);
      this.#waitingLength += record.length;
    }
    this.dropped += this.#take(this.#waitingLength - MAX_WAITING_LENGTH).length;
    if (this.#waiting.length > 0) this.#sending ??= this.#sendAll();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.race([this.#sending, sleep(CLOSE_MS, undefined, { ref: false })]);
    this.dropped += this.#take(Infinity).length;
    await this.#agent.destroy();
  }

  /** The oldest records that make up `length`. */
  #take(length: number): string[] {
    let [count, taken] = [0, 0];
    for (; count < this.#waiting.length && taken < length; count++) taken += this.#waiting[count]?.length ?? 0;
    this.#waitingLength -= taken;
    return this.#waiting.splice(0, count);
  }

  async #sendAll(): Promise<void> {
    const { signal } = this.#closing;
    while (this.#waiting.length > 0) {
      const batch = this.#take(MAX_BATCH_LENGTH);
      let outcome = await this.#send(batch);
      for (let ms = FIRST_RETRY_MS; outcome === "later" && !signal.aborted; ms = Math.min(2 * ms, MAX_RETRY_MS)) {
        await sleep(ms, undefined, { signal, ref: false }).catch(() => {});
        outcome = await this.#send(batch);
      }
      if (outcome !== "taken") this.dropped += batch.length;
    }
    this.#sending = undefined;
  }

  async #send(batch: readonly string[]): Promise<"taken" | "refused" | "later"> {
    const settings = this.#settings();
    if (!settings) return "refused";
    try {
      const { statusCode, body } = await request(settings.url, {
        method: "POST",
        headers: headersOf(this.#surroundings.env[settings.headersEnv]),
        body: exportOf(batch),
        dispatcher: this.#agent,
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      await body.dump();
      if (statusCode < 300) this.problem = undefined;
      else this.#fail(`it answered ${statusCode}`);
      return statusCode < 300 ? "taken" : PASSING_STATUSES.includes(statusCode) ? "later" : "refused";
    } catch (error) {
      this.#fail(codeOf(error));
      return "later";
    }
  }

  #fail(cause: string): void {
    const problem = `the OTLP collector does not take the record (${cause}). Check audit.otlp and its headers.`;
    if (this.problem === undefined) (this.#surroundings.warn ?? process.emitWarning)(`coatcheck: ${problem}`);
    this.problem = problem;
  }
}
