// What all exchanges of one process share: the store, what is remembered of it, the policy and the record.
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { KeptBodies, RequestRow } from "../audit/record.js";
import { Recorder } from "../audit/recorder.js";
import type { Config } from "../config/schema.js";
import { asCoatcheckError } from "../errors.js";
import type { Sources } from "../sources/sources.js";
import { FileWatch } from "../sources/watch.js";
import { openStore } from "../store/open.js";
import type { Store } from "../store/store.js";
import { Memory, NOBODY } from "./memory.js";
import { createPolicy, type Policy, rulesOf, type Surroundings } from "./policy.js";

const FIRST_SWEEP_MS = 30_000;
const SWEEP_MS = 3600_000;
/** Looking for changed files may take one part in this many of a busy gateway's time, but it never rests for long. */
const LOOKING_SHARE = 20;
const MAX_REST_MS = 100;
/** A request waits for changed files to be read, but only this long for a search through many folders. */
const SEARCH_WAIT_MS = 250;

export class Engine {
  readonly store: Store;
  readonly memory: Memory;
  readonly recorder: Recorder;
  /** Each hears of every finished request. */
  readonly listeners = new Set<(row: RequestRow) => void>();
  policy: Policy;
  readonly #surroundings: Surroundings;
  readonly #watches: FileWatch[] = [];
  #sweeper: NodeJS.Timeout | undefined;
  #restsUntil = 0;
  #refreshing: Promise<void> | undefined;
  #searching: Promise<void> | undefined;

  static async open(config: Config, given: Surroundings): Promise<Engine> {
    const store = await openStore({ home: given.home, config: config.store, env: given.env });
    try {
      const surroundings = { ...given, ownSecrets: [...(given.ownSecrets ?? []), ...store.ownSecrets] };
      return new Engine(store, await createPolicy(config, surroundings), surroundings);
    } catch (error) {
      await store.close();
      throw error;
    }
  }

  constructor(store: Store, policy: Policy, surroundings: Surroundings, memory = new Memory(store)) {
    this.store = store;
    this.policy = policy;
    this.memory = memory;
    this.recorder = new Recorder(store, () => this.policy.config.audit, surroundings);
    this.#surroundings = surroundings;
    if (surroundings.sweeps === false) return;
    this.#sweeper = setTimeout(() => this.#sweep(), FIRST_SWEEP_MS).unref();
    this.#tellOf(policy.sources);
  }

  /** If the new configuration cannot be used, this throws and the old one stays. The store stays either way. */
  async reconfigure(config: Config): Promise<void> {
    const policy = await createPolicy(config, this.#surroundings, this.policy);
    this.#tellOf(policy.sources, this.policy.sources);
    this.policy = policy;
  }

  /** Calls `onChange` when the file changes, and has requests wait for it. `onChange` must not reject. */
  watch(path: string, onChange: () => Promise<void>): void {
    this.#watches.push(new FileWatch(path, onChange));
  }

  /** To be awaited before a request reads the policy: a secret that was just saved must be known to it. Never rejects. */
  refresh(): Promise<void> | undefined {
    const began = performance.now();
    if (this.#refreshing || began < this.#restsUntil) return this.#refreshing;
    const isCurrent = !this.#watches.some((watch) => watch.check()) && !this.policy.sources.staleness;
    const now = performance.now();
    this.#restsUntil = now + Math.min(LOOKING_SHARE * (now - began), MAX_REST_MS);
    if (isCurrent) return undefined;
    this.#refreshing = this.#refresh().finally(() => {
      this.#refreshing = undefined;
    });
    return this.#refreshing;
  }

  record(row: RequestRow, bodies?: KeptBodies): void {
    this.recorder.add(row, row.caller === NOBODY ? undefined : bodies);
    for (const listener of this.listeners) listener(row);
  }

  async close(): Promise<void> {
    clearTimeout(this.#sweeper);
    for (const watch of this.#watches) watch.close();
    await this.recorder.close();
    await this.store.close();
  }

  async #refresh(): Promise<void> {
    for (const watch of this.#watches) await watch.check();
    let { staleness } = this.policy.sources;
    if (staleness === "files") {
      await this.#readSources("files");
      ({ staleness } = this.policy.sources);
    }
    if (staleness !== "folders" || this.#searching) return;
    this.#searching = this.#readSources("folders").finally(() => {
      this.#searching = undefined;
    });
    await Promise.race([this.#searching, sleep(SEARCH_WAIT_MS, undefined, { ref: false })]);
  }

  async #readSources(what: "files" | "folders"): Promise<void> {
    const { policy } = this;
    const earlier = policy.sources;
    try {
      const sources = await earlier.refreshed(what);
      // Another change came first. What this one would have found still shows as a change to the next request.
      if (this.policy.sources !== earlier) return;
      this.#tellOf(sources, earlier);
      // What has been cached under a policy holds as long as the values, with their names and homes, are the same.
      if (isDeepStrictEqual(sources.values, earlier.values)) policy.sources = sources;
      else {
        const rules = rulesOf(policy.config, policy.rules.detector, sources, this.#surroundings);
        this.policy = { ...policy, sources, rules };
      }
    } catch (error) {
      this.#warn(`${asCoatcheckError(error).message} The values that were read before stay hidden.`);
    }
  }

  #tellOf({ problems }: Sources, earlier?: Sources): void {
    const told = new Set(earlier?.problems);
    for (const problem of problems) if (!told.has(problem)) this.#warn(`coatcheck: ${problem}.`);
  }

  #warn(message: string): void {
    (this.#surroundings.warn ?? process.emitWarning)(message);
  }

  #sweep(): void {
    this.#sweeper = setTimeout(() => this.#sweep(), SWEEP_MS).unref();
    // A store that is down shows in every request; the next sweep makes up for this one.
    Promise.all([this.store.sweep(), this.recorder.trim()]).catch(() => {});
  }
}
