// Where the records of a conversation's replies are kept: with the client if it carries them, else in the store.
import { LRUCache } from "lru-cache";
import { type ProviderTurn, type RecordedPart, ReplyKeys } from "../../convert/records.js";
import type { ModelTurn, Turn } from "../../convert/request.js";
import { runPaced } from "../../steps.js";
import type { Cursor, Store } from "../../store/store.js";
import type { Sealer } from "./sealing.js";

export interface Keeper {
  /** Whoever wrote it. */
  recordOf(turn: ModelTurn): ProviderTurn | undefined;
  /** Returns the sealed record if the client is to carry it. */
  keep(origin: string, parts: RecordedPart[]): Promise<string | undefined>;
}

/** A turn that is remembered from one request to the next has its record opened once. */
const opened = new WeakMap<ModelTurn, ProviderTurn | undefined>();

export const carriedRecords = (sealer: Sealer): Keeper => ({
  recordOf(turn) {
    if (turn.record === undefined) return undefined;
    if (!opened.has(turn)) opened.set(turn, sealer.openRecord(turn.record));
    return opened.get(turn);
  },
  keep: async (origin, parts) => sealer.sealRecord(origin, parts),
});

/** Callers without a key cannot be told apart, so nothing is kept for them. */
export const noRecords: Keeper = { recordOf: () => undefined, keep: async () => undefined };

interface StoredRecord extends ProviderTurn {
  keys: string[];
}

interface Log {
  cursor: Cursor;
  records: Map<string, ProviderTurn>;
  bytes: number;
}

/** What has been read of recent logs, so that a turn reads only what is new. */
const REMEMBERED_BYTES = 32 << 20;
const remembered = new WeakMap<Store, LRUCache<string, Log>>();

async function catchUp(store: Store, caller: string, name: string): Promise<Log> {
  const logs =
    remembered.get(store) ?? new LRUCache({ maxSize: REMEMBERED_BYTES, sizeCalculation: ({ bytes }: Log) => bytes });
  remembered.set(store, logs);
  const empty = (): Log => ({ cursor: "", records: new Map(), bytes: 1024 });
  let log = logs.get(name) ?? empty();
  for (let hasMore = true; hasMore; ) {
    const [page] = await store.read(caller, [{ kind: "pins", name, cursor: log.cursor }]);
    if (!page) break;
    log = { ...(page.reset ? empty() : log), cursor: page.cursor };
    for (const text of page.records) {
      const record = JSON.parse(text) as StoredRecord;
      // The first record under a key stays, or a second try at a turn could change the past.
      for (const key of record.keys) if (!log.records.has(key)) log.records.set(key, record);
      log.bytes += 2 * text.length;
    }
    hasMore = page.more;
  }
  logs.set(name, log);
  return log;
}

/** A conversation has one log, which is named after its first reply. */
export async function storedRecords(
  store: Store,
  sealer: Sealer,
  caller: string,
  turns: readonly Turn[],
): Promise<Keeper> {
  const naming = new ReplyKeys();
  const keys = await runPaced(naming.read(turns));
  const [first] = keys.values();
  const log = first === undefined ? undefined : await catchUp(store, caller, sealer.digest(first));
  return {
    recordOf: (turn) => log?.records.get(keys.get(turn) ?? ""),
    async keep(origin, parts) {
      const own = await runPaced(naming.next(parts));
      const record = JSON.stringify({ keys: own, origin, parts } satisfies StoredRecord);
      const names = first === undefined ? own : [first];
      await store.append(
        caller,
        names.map((key) => ({ kind: "pins", name: sealer.digest(key), record })),
      );
      return undefined;
    },
  };
}
