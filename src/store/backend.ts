// What memory, SQLite and Redis each provide: logs, journals, a key table and one header. They see only sealed bytes.
import type { Cursor, LogName } from "./store.js";

export const DAY_MS = 24 * 60 * 60 * 1000;

/** A page ends with the record that reaches this size, so a large caller loads in slices. */
export const PAGE_BYTES = 256 * 1024;

export type JournalName = "requests" | "bodies";

/** How long each kind of log may lie unused, in milliseconds. */
export type IdleLimits = Record<LogName["kind"], number>;

/**
 * A cursor holds a position and the mark of the record before it (see `markOf`). If another record is there, or none,
 * the page is a reset. That one rule covers sweeping, replacing, a restored backup and lost writes.
 */
export interface SealedPage {
  records: Buffer[];
  cursor: Cursor;
  more: boolean;
  reset: boolean;
}

export interface SealedEntry {
  seq: number;
  sealed: Buffer;
}

export interface SealedJournal {
  append(entries: readonly Buffer[]): Promise<void>;
  after(seq: number, limit: number): Promise<SealedEntry[]>;
  before(seq: number, limit: number): Promise<SealedEntry[]>;
  /** Drops the oldest entries while there are more than `bytes`, or they were written before the time `oldest`. */
  trim(bytes: number, oldest: number): Promise<void>;
  remove(seq: number): Promise<void>;
}

export interface KeyTable {
  put(digest: string, sealed: Buffer): Promise<void>;
  get(digest: string): Promise<Buffer | undefined>;
  all(): Promise<[digest: string, sealed: Buffer][]>;
  remove(digests: readonly string[]): Promise<void>;
}

/** Logs are named by `logId`. The logs of one call belong to one caller. */
export interface Data {
  /** A read keeps a log from going idle, unless it is not a use. */
  read(logs: readonly { id: string; cursor: Cursor }[], how?: { isUse: boolean }): Promise<SealedPage[]>;
  append(writes: readonly { id: string; sealed: Buffer }[]): Promise<void>;
  replace(id: string, cursor: Cursor, records: readonly Buffer[]): Promise<boolean>;
  /** Writes a record to an empty log and takes it out again, to see whether writing works. */
  probe(id: string, sealed: Buffer): Promise<void>;
  logs(kind: LogName["kind"]): Promise<string[]>;
  journal(name: JournalName): SealedJournal;
  readonly keys: KeyTable;
  sweep(): Promise<void>;
}

export interface Backend {
  readonly description: string;
  readonly ownSecrets: readonly string[];
  /** The header holds the format's version and the wrapped root key. A new store has none. */
  header(): Promise<string | undefined>;
  /** Writes the header only if it is still `expected`. */
  swapHeader(expected: string | undefined, next: string): Promise<boolean>;
  /** `storeId` names the root key. A backend that can lose its header keeps each root key's data apart. */
  data(storeId: string): Data;
  /** Present where the header can be lost while we run: calls `check` regularly, and after each reconnection. */
  watch?(check: () => void): void;
  /** Sentences about settings under which the backend may lose data. */
  risks?(): Promise<string[]>;
  /** Throws if the backend's own structures are damaged. */
  checkIntegrity?(): Promise<void>;
  close(): Promise<void>;
}

/** A record is sealed for its place: its log's id, or one of these. */
export const journalPlace = (name: JournalName): string => `journal:${name}`;
export const keyPlace = (digest: string): string => `key:${digest}`;

/** The braces are Redis Cluster's hash tag: they keep one caller's logs in one slot. */
export function logId(caller: string, { kind, name }: LogName): string {
  return `${kind}:{@${encodeURIComponent(caller)}}:${encodeURIComponent(name)}`;
}

export function kindOf(id: string): LogName["kind"] {
  return id.startsWith("values:") ? "values" : "pins";
}

export function callerOf(id: string): string {
  return decodeURIComponent(id.slice(id.indexOf("@") + 1, id.indexOf("}")));
}
