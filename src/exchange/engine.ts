// What all exchanges of one process share: the store, what is remembered of it, the policy and the record.
import type { KeptBodies, RequestRow } from "../audit/record.js";
import { Recorder } from "../audit/recorder.js";
import type { Config } from "../config/schema.js";
import { openStore } from "../store/open.js";
import type { Store } from "../store/store.js";
import { Memory, NOBODY } from "./memory.js";
import { createPolicy, type Policy, type Surroundings } from "./policy.js";

const FIRST_SWEEP_MS = 30_000;
const SWEEP_MS = 3600_000;

export class Engine {
  readonly store: Store;
  readonly memory: Memory;
  readonly recorder: Recorder;
  /** Each hears of every finished request. */
  readonly listeners = new Set<(row: RequestRow) => void>();
  policy: Policy;
  readonly #surroundings: Surroundings;
  #sweeper: NodeJS.Timeout | undefined;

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
    this.recorder = new Recorder(store, () => this.policy.config.audit);
    this.#surroundings = surroundings;
    if (surroundings.sweeps !== false) this.#sweeper = setTimeout(() => this.#sweep(), FIRST_SWEEP_MS).unref();
  }

  /** If the new configuration cannot be used, this throws and the old one stays. The store stays either way. */
  async reconfigure(config: Config): Promise<void> {
    this.policy = await createPolicy(config, this.#surroundings);
  }

  record(row: RequestRow, bodies?: KeptBodies): void {
    this.recorder.add(row, row.caller === NOBODY ? undefined : bodies);
    for (const listener of this.listeners) listener(row);
  }

  async close(): Promise<void> {
    clearTimeout(this.#sweeper);
    await this.recorder.close();
    await this.store.close();
  }

  #sweep(): void {
    this.#sweeper = setTimeout(() => this.#sweep(), SWEEP_MS).unref();
    // A store that is down shows in every request; the next sweep makes up for this one.
    Promise.all([this.store.sweep(), this.recorder.trim()]).catch(() => {});
  }
}
