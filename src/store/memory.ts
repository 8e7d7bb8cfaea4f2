// The backend that lives and dies with its process. It touches no file.
import {
  type Backend,
  type Data,
  type IdleLimits,
  kindOf,
  PAGE_BYTES,
  type SealedEntry,
  type SealedJournal,
  type SealedPage,
} from "./backend.js";
import { full } from "./problems.js";
import { markOf } from "./seal.js";
import type { Cursor } from "./store.js";

/** Past these, the least recently used pins and the oldest journal entries go. Values are never evicted. */
const LIMITS = { logBytes: 256 * 1024 * 1024, journalBytes: 32 * 1024 * 1024 };

/** Roughly what the engine spends on a buffer and its bookkeeping; without it, small records would escape the limit. */
const RECORD_OVERHEAD_BYTES = 400;

interface Log {
  records: Buffer[];
  used: number;
}

export function memoryBackend(idle: IdleLimits, limits: typeof LIMITS = LIMITS): Backend {
  let header: string | undefined;
  const keys = new Map<string, Buffer>();
  const journals = { requests: memoryJournal(limits.journalBytes), bodies: memoryJournal(limits.journalBytes) };
  const data: Data = {
    ...memoryLogs(idle, limits.logBytes),
    journal: (name) => journals[name],
    keys: {
      put: async (digest, sealed) => void keys.set(digest, owned(sealed)),
      get: async (digest) => keys.get(digest),
      all: async () => [...keys],
      async remove(digests): Promise<void> {
        for (const digest of digests) keys.delete(digest);
      },
    },
  };
  return {
    description: "memory",
    ownSecrets: [],
    header: async () => header,
    async swapHeader(expected, next): Promise<boolean> {
      if (header !== expected) return false;
      header = next;
      return true;
    },
    data: () => data,
    close: async () => undefined,
  };
}

function memoryLogs(idle: IdleLimits, limit: number): Omit<Data, "journal" | "keys"> {
  // Each map is in order of use, least recent first.
  const logs = { values: new Map<string, Log>(), pins: new Map<string, Log>() };
  let bytes = 0;

  function use(id: string): Log | undefined {
    const ofKind = logs[kindOf(id)];
    const log = ofKind.get(id);
    if (!log) return undefined;
    log.used = Date.now();
    ofKind.delete(id);
    ofKind.set(id, log);
    return log;
  }

  function add(id: string, sealed: Buffer): void {
    const log = use(id);
    if (log) log.records.push(owned(sealed));
    else logs[kindOf(id)].set(id, { records: [owned(sealed)], used: Date.now() });
    bytes += weigh([sealed]);
  }

  function drop(id: string): void {
    bytes -= weigh(logs[kindOf(id)].get(id)?.records ?? []);
    logs[kindOf(id)].delete(id);
  }

  /** Evicts nothing unless that makes enough room, and never a log that is being written. */
  function makeRoom(wanted: number, writing: readonly string[]): void {
    const evicted: string[] = [];
    let excess = bytes + wanted - limit;
    for (const [id, log] of logs.pins) {
      if (excess <= 0) break;
      if (writing.includes(id)) continue;
      evicted.push(id);
      excess -= weigh(log.records);
    }
    if (excess > 0) throw full("The memory store has a fixed size: use the SQLite or Redis store instead.");
    for (const id of evicted) drop(id);
  }

  return {
    read: async (wanted) => wanted.map(({ id, cursor }) => pageOf(use(id)?.records ?? [], cursor)),
    async append(writes): Promise<void> {
      const ids = writes.map(({ id }) => id);
      makeRoom(weigh(writes.map(({ sealed }) => sealed)), ids);
      for (const { id, sealed } of writes) add(id, sealed);
    },
    async replace(id, cursor, records): Promise<boolean> {
      const old = use(id)?.records ?? [];
      if (cursor !== cursorAt(old, old.length)) return false;
      makeRoom(weigh(records) - weigh(old), [id]);
      drop(id);
      for (const sealed of records) add(id, sealed);
      return true;
    },
    probe: async (_id, sealed) => makeRoom(weigh([sealed]), []),
    logs: async (kind) => [...logs[kind].keys()],
    async sweep(): Promise<void> {
      for (const [id, log] of [...logs.values, ...logs.pins]) {
        if (Date.now() - log.used > idle[kindOf(id)]) drop(id);
      }
    },
  };
}

function cursorAt(records: readonly Buffer[], position: number): Cursor {
  const last = records[position - 1];
  return last ? `${position}.${markOf(last)}` : "";
}

function pageOf(records: readonly Buffer[], cursor: Cursor): SealedPage {
  const position = Number.parseInt(cursor, 10) || 0;
  const reset = cursor !== cursorAt(records, position);
  const start = reset ? 0 : position;
  let end = start;
  for (let bytes = 0; end < records.length && bytes < PAGE_BYTES; end++) bytes += records[end]?.length ?? 0;
  return { records: records.slice(start, end), cursor: cursorAt(records, end), more: end < records.length, reset };
}

function memoryJournal(limit: number): SealedJournal {
  // Numbered without gaps, from `first` up to but not including `next`.
  const entries = new Map<number, SealedEntry & { written: number }>();
  let first = 1;
  let next = 1;
  let bytes = 0;

  function dropWhile(tooMuch: (written: number) => boolean): void {
    for (let entry = entries.get(first); entry && tooMuch(entry.written); entry = entries.get(first)) {
      bytes -= entry.sealed.length;
      entries.delete(first++);
    }
  }

  function walk(from: number, step: 1 | -1, count: number): SealedEntry[] {
    const found: SealedEntry[] = [];
    for (let entry = entries.get(from); entry && found.length < count; entry = entries.get(entry.seq + step)) {
      found.push(entry);
    }
    return found;
  }

  return {
    async append(added): Promise<void> {
      for (const sealed of added) {
        entries.set(next, { seq: next++, sealed: owned(sealed), written: Date.now() });
        bytes += sealed.length;
      }
      dropWhile(() => bytes + entries.size * RECORD_OVERHEAD_BYTES > limit);
    },
    after: async (seq, count) => walk(Math.max(seq + 1, first), 1, count),
    before: async (seq, count) => walk(Math.min(seq, next) - 1, -1, count),
    trim: async (cap, oldest) => dropWhile((written) => bytes > cap || written < oldest),
    remove: async () => undefined, // only damaged entries are removed, and nothing damages these
  };
}

function weigh(records: readonly Buffer[]): number {
  return records.reduce((sum, sealed) => sum + sealed.length + RECORD_OVERHEAD_BYTES, 0);
}

/** A small buffer is a slice of Node's shared pool, and would keep all of it alive. */
function owned(sealed: Buffer): Buffer {
  return Buffer.alloc(sealed.length, sealed);
}
