// The one interface to stored data. Text goes in and comes out in the clear; the store seals it on the way.
// Text is kept as UTF-8, so it must have no lone surrogate (JSON.stringify never writes one).
// Every method that reaches the backend rejects with a CoatcheckError of kind "store".
// What a request needs (read, append, keys.find) makes one round trip each.

/** A caller's append-only log. Its kind decides how long it may lie idle. Names are digests or fixed words. */
export interface LogName {
  kind: "values" | "pins";
  name: string;
}

/** An opaque position in one log; "" is the start. */
export type Cursor = string;

export interface LogPage {
  records: string[];
  cursor: Cursor;
  /** The page reached its size limit: read again from `cursor`. */
  more: boolean;
  /** The log is no longer the one that the cursor came from (swept, replaced or lost); `records` start from its beginning. */
  reset: boolean;
}

export interface JournalEntry {
  /** Grows with each entry, in the order in which entries became visible. */
  seq: number;
  text: string;
  /** It does not open, and its text is empty. */
  damaged?: true;
}

/** A capped list shared by all callers, for the record of what happened. */
export interface Journal {
  append(texts: readonly string[]): Promise<void>;
  /** Entries with `seq > after`, oldest first. */
  after(after: number, limit: number): Promise<JournalEntry[]>;
  /** Entries with `seq < before`, newest first; pass Infinity for the newest. */
  before(before: number, limit: number): Promise<JournalEntry[]>;
  /** Drops the oldest entries until both caps hold. */
  trim(caps: { bytes: number; days: number }): Promise<void>;
}

export interface CallerKey {
  /** The caller that this key stands for; safe to show. */
  id: string;
  name: string;
  admin: boolean;
  created: number;
}

/** Keys are given and looked up whole; only their digests are stored. */
export interface KeyRing {
  add(key: string, about: CallerKey): Promise<void>;
  find(key: string): Promise<CallerKey | undefined>;
  list(): Promise<CallerKey[]>;
  /** Revokes every key of this caller, but for `except`. False if there was none. */
  revoke(id: string, except?: string): Promise<boolean>;
}

export interface Store {
  /** For people: the kind of store and where it is, without credentials. */
  readonly description: string;
  /** A 32-byte key for one purpose. It stays the same for the life of the store, through master key rotations. */
  derive(purpose: string): Buffer;
  /** The store's own secrets (master key, password), which the gateway always hides. */
  readonly ownSecrets: readonly string[];

  /** Catches up on several of one caller's logs. Reading a log keeps it from going idle. */
  read(caller: string, logs: readonly (LogName & { cursor: Cursor })[]): Promise<LogPage[]>;
  /** All or nothing, and kept if the process is killed once this resolves. */
  append(caller: string, writes: readonly (LogName & { record: string })[]): Promise<void>;
  /** Erases a log and writes `records` in its place, unless it has grown past `cursor`. Readers see a reset. */
  replace(caller: string, log: LogName & { cursor: Cursor }, records: readonly string[]): Promise<boolean>;
  /** The callers that have a log of values. */
  callers(): Promise<string[]>;

  readonly requests: Journal;
  readonly bodies: Journal;
  readonly keys: KeyRing;

  /** Removes idle logs. */
  sweep(): Promise<void>;
  ping(): Promise<void>;
  /** Rejects unless a write would work now. */
  probe(): Promise<void>;
  /** Sentences about settings under which the store may lose data. */
  risks(): Promise<string[]>;
  close(): Promise<void>;
}
