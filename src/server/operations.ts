// The routes for whoever runs the gateway: /healthz, /readyz and /metrics.
import { hash } from "node:crypto";
import { Batch } from "../audit/batch.js";
import { plain } from "../dialects/plain/index.js";
import { asCoatcheckError, CoatcheckError } from "../errors.js";
import { failureOf } from "../exchange/failure.js";
import { keyNeeded, type Presented, storeIsDown } from "./callers.js";
import type { Door } from "./door.js";
import { Metrics } from "./metrics.js";
import { checkOrigin } from "./origin.js";

export class Operations {
  readonly #door: Door;
  readonly #draining: AbortSignal;
  readonly #metrics = new Metrics();
  readonly #uncounted = new Batch((rows) => {
    for (const row of rows) this.#metrics.observe(row);
  });
  /** Digests of the admin keys that have read the metrics. They go on doing so while the store is down. */
  readonly #scrapers = new Set<string>();

  constructor(door: Door, draining: AbortSignal) {
    this.#door = door;
    this.#draining = draining;
    door.engine.listeners.add(this.#uncounted.add);
  }

  handles(path: string): boolean {
    return path === "/healthz" || path === "/readyz" || path === "/metrics";
  }

  /** Probes come by address and without a key, and learn nothing but whether the gateway works. */
  async answer(presented: Presented): Promise<{ status: number; text: string }> {
    try {
      if (presented.path === "/metrics") return { status: 200, text: await this.#report(presented) };
      if (presented.path === "/readyz") {
        if (this.#draining.aborted) throw new CoatcheckError("overloaded", "the gateway is stopping.");
        await this.#door.engine.store.probe().catch(() => Promise.reject(storeIsDown()));
        // A client can ask whether the gateway is ready for its own key.
        if (presented.key !== undefined) await this.#door.callers.byKey(presented.key);
      }
      return { status: 200, text: "ok\n" };
    } catch (error) {
      const { status, message } = failureOf(asCoatcheckError(error), plain);
      return { status, text: `${message}\n` };
    }
  }

  async #isAdmin(presented: Presented): Promise<boolean> {
    const digest = hash("sha256", presented.key ?? "");
    try {
      const { isAdmin } = await this.#door.callers.identify(presented);
      if (isAdmin) this.#scrapers.add(digest);
      return isAdmin;
    } catch (error) {
      if (asCoatcheckError(error).kind === "store") {
        if (this.#scrapers.has(digest)) return true;
        throw storeIsDown();
      }
      this.#scrapers.delete(digest);
      throw error;
    }
  }

  async #report(presented: Presented): Promise<string> {
    const { engine, admission, isShared } = this.#door;
    if (!isShared) checkOrigin(presented.headers, engine.policy.config.server.allowedHosts);
    else if (!(await this.#isAdmin(presented))) throw keyNeeded("the metrics of a shared gateway need an admin key.");
    this.#uncounted.flush();
    return this.#metrics.render([
      ["coatcheck_requests_in_flight", "Requests and WebSocket connections under way.", admission.requests],
      ["coatcheck_held_bytes", "Bytes that the exchanges under way have drawn.", engine.memory.pool.bytes],
      ["coatcheck_dropped_rows", "Rows that could not be written to the record.", engine.recorder.dropped],
      [
        "coatcheck_unexported_rows",
        "Rows that could not be exported as OTLP logs.",
        engine.recorder.exporter?.dropped ?? 0,
      ],
      ["process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss()],
    ]);
  }
}
