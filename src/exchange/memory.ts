// What this process remembers of the store. Each request catches up once, so everything after that is synchronous.
// Only whole callers and whole conversations are evicted, and the store can give all of it back.
import { createHmac } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { Budget, type BudgetLimits, type Pool } from "../budget.js";
import type { ReplyRecord } from "../core/conversation.js";
import { type Issued, Ledger, type LedgerRecord, recordsOf } from "../core/ledger.js";
import { Digests, type PinRecord, Pins } from "../core/pins.js";
import { fileOf } from "../detect/detector.js";
import { shouldRemember } from "../detect/known/remember.js";
import { createKnownValues } from "../detect/known/values.js";
import type { Cursor, LogName, LogPage, Store } from "../store/store.js";
import { meaningOf, originAt } from "../syntax/origin.js";
import { Memos } from "./cache/memos.js";

const MIB = 1 << 20;
const ACCOUNTS_BYTES = 256 * MIB;
const CONVERSATIONS_BYTES = 48 * MIB;
const IDLE_MS = 24 * 3600 * 1000;
const EMPTY_BYTES = 4096;
/** A flood of values is saved in several commits, so that none of them takes long. */
const RECORDS_PER_COMMIT = 32;
/** What is cached is booked at this multiple of its size, so that it need not be weighed again at every request. */
const HEADROOM = 1.125;

export const VALUES_LOG: LogName = { kind: "values", name: "values" };
/** The caller without a key or a credential. Nothing is stored for it. */
export const NOBODY = "";

export type Write = LogName & { record: string };

interface Follower {
  readonly log: LogName;
  cursor: Cursor;
  /** Whether its records may be applied again, or out of turn. */
  readonly isCommutative: boolean;
  apply(record: string): void;
  restart(): void;
}

export const createLedger = (key: Buffer): Ledger =>
  new Ledger(key, { createKnownValues, shouldRemember, originAt, meaningOf, fileOf });

export class Account implements Follower {
  readonly log = VALUES_LOG;
  readonly isCommutative = true;
  cursor = "";
  weight = 0;
  readonly caller: string;
  readonly ledger: Ledger;
  readonly digests: Digests;

  constructor(caller: string, placeholderKey: Buffer, pinKey: Buffer) {
    this.caller = caller;
    this.ledger = createLedger(createHmac("sha256", placeholderKey).update(caller).digest());
    this.digests = new Digests(createHmac("sha256", pinKey).update(caller).digest());
  }

  apply(record: string): void {
    this.ledger.apply(JSON.parse(record) as LedgerRecord);
  }

  restart(): void {
    this.ledger.restart();
  }
}

export class Conversation implements Follower {
  readonly log: LogName;
  readonly isCommutative = false;
  cursor = "";
  weight = 0;
  pins = new Pins();

  constructor(name: string) {
    this.log = { kind: "pins", name };
  }

  apply(record: string): void {
    this.pins.apply(JSON.parse(record) as PinRecord, record.length);
  }

  restart(): void {
    this.pins = new Pins();
  }
}

/** lru-cache weighs a value once, and refuses one that outweighs the whole cache. */
function keep<T extends { weight: number }>(cache: LRUCache<string, T>, key: string, value: T, bytes: number): void {
  if (bytes <= value.weight && cache.get(key) === value) return;
  value.weight = Math.ceil(bytes * HEADROOM);
  cache.delete(key);
  cache.set(key, value, { size: Math.min(value.weight + EMPTY_BYTES, cache.maxSize / 2) });
}

export class Memory {
  readonly #store: Store;
  readonly #keys: [Buffer, Buffer];
  readonly #accounts = new LRUCache<string, Account>({
    maxSize: ACCOUNTS_BYTES,
    ttl: IDLE_MS,
    ttlResolution: 60_000,
    updateAgeOnGet: true,
  });
  readonly #conversations: LRUCache<string, Conversation>;
  /** Without them, every request takes the plain path. */
  memos: Memos | undefined = new Memos();
  /** What the exchanges under way have drawn. */
  readonly pool: Pool = { bytes: 0 };

  constructor(store: Store, conversationsBytes = CONVERSATIONS_BYTES) {
    this.#store = store;
    this.#keys = [store.derive("placeholders"), store.derive("pins")];
    this.#conversations = new LRUCache({ maxSize: conversationsBytes });
  }

  /** For one exchange, which must release it. */
  budget(limits: BudgetLimits): Budget {
    return new Budget(limits, this.pool);
  }

  /** Not yet caught up. Nobody gets a new, empty one each time. */
  account(caller: string): Account {
    const cached = this.#accounts.get(caller);
    if (cached) return cached;
    const account = new Account(caller, ...this.#keys);
    if (caller !== NOBODY) keep(this.#accounts, caller, account, 0);
    return account;
  }

  /** Catches up on the caller's values, and on the first of these logs that holds anything. */
  async open(account: Account, logs: readonly string[] = []): Promise<Conversation | undefined> {
    if (account.caller === NOBODY) return undefined;
    let candidates = logs.map((log) => this.#conversations.get(log) ?? new Conversation(log));
    if (candidates[0]?.pins.known) candidates = candidates.slice(0, 1);
    await this.#catchUp(account.caller, [account, ...candidates]);
    keep(this.#accounts, account.caller, account, account.ledger.bytes);
    const conversation = candidates.find(({ pins }) => pins.known) ?? candidates[0];
    if (conversation) keep(this.#conversations, conversation.log.name, conversation, conversation.pins.bytes);
    return conversation;
  }

  /**
   * Commits `writes` together with those of `values` that the store lacks, and whatever else the ledger has learned.
   * With nothing to commit, there is nothing to wait for.
   */
  save(account: Account, values: Iterable<Issued>, writes: readonly Write[]): Promise<void> | undefined {
    if (account.caller === NOBODY) return undefined;
    const unsaved = new Set(account.ledger.outdated);
    for (const issued of values) if (!issued.saved) unsaved.add(issued);
    if (unsaved.size > 0) return this.#saveValues(account, [...unsaved], writes);
    return writes.length > 0 ? this.#store.append(account.caller, writes) : undefined;
  }

  async #saveValues({ caller, ledger }: Account, values: readonly Issued[], writes: readonly Write[]): Promise<void> {
    const { amendments } = ledger;
    let batch: Write[] = [];
    for (const record of recordsOf(values)) {
      if (batch.push({ ...VALUES_LOG, record }) < RECORDS_PER_COMMIT) continue;
      await this.#store.append(caller, batch);
      await setImmediate();
      batch = [];
    }
    if (batch.length + writes.length > 0) await this.#store.append(caller, [...batch, ...writes]);
    ledger.markSaved(values, amendments);
  }

  /** What was last saved under a reply's id. */
  async reply(account: Account, name: string): Promise<ReplyRecord | undefined> {
    if (account.caller === NOBODY) return undefined;
    let last: string | undefined;
    const apply = (record: string): void => {
      last = record;
    };
    await this.#catchUp(account.caller, [
      { log: { kind: "pins", name }, cursor: "", isCommutative: false, apply, restart() {} },
    ]);
    return last === undefined ? undefined : (JSON.parse(last) as ReplyRecord);
  }

  async #catchUp(caller: string, followers: readonly Follower[]): Promise<void> {
    for (let behind = followers; ; await setImmediate()) {
      const asked = behind.map(({ log, cursor }) => ({ kind: log.kind, name: log.name, cursor }));
      const pages = await this.#store.read(caller, asked);
      const stillBehind: Follower[] = [];
      for (const [i, follower] of behind.entries()) {
        const page = pages[i] as LogPage;
        // Values take long to index, so all but the last record of a page go in ahead, with pauses.
        if (follower.isCommutative && !page.reset)
          for (const record of page.records.splice(0, page.records.length - 1)) {
            follower.apply(record);
            await setImmediate();
          }
        if (!advance(follower, asked[i]?.cursor, page)) stillBehind.push(follower);
      }
      if (stillBehind.length === 0) return;
      behind = stillBehind;
    }
  }
}

/** Returns whether the follower is now up to date. Another request may have moved it while this page was read. */
function advance(follower: Follower, from: Cursor | undefined, page: LogPage): boolean {
  if (follower.cursor === from) {
    if (page.reset) follower.restart();
    for (const record of page.records) follower.apply(record);
    follower.cursor = page.cursor;
  } else if (follower.cursor !== page.cursor) {
    if (!follower.isCommutative || page.reset || page.more) return false;
    for (const record of page.records) follower.apply(record);
  }
  return !page.more;
}
