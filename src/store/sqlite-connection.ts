// One connection to a SQLite file, through node:sqlite or libsql. SQLite itself never waits for a lock, since that
// would stop the event loop: work that meets one is tried again after a timer, and writes keep their order.
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { CoatcheckError, codeOf } from "../errors.js";
import { createPrivate, fileProblem } from "./private-file.js";
import { closed, damaged, full } from "./problems.js";

const LOCK_WAIT_MS = 5000;
const LONGEST_PAUSE_MS = 16;

// SQLite's primary result codes. MISMATCH stands for the generic error, which our fixed statements meet only when
// the tables are not ours.
const [MISMATCH, BUSY, CORRUPT, FULL, PROTOCOL, NOT_A_DATABASE] = [1, 5, 11, 13, 15, 26];

type Value = string | number | Buffer;

/** node:sqlite gives a Uint8Array; libsql a Buffer or an ArrayBuffer. */
export type Blob = Uint8Array | ArrayBuffer;

interface Statement {
  run(...values: (Value | Value[])[]): { changes: number };
  all(...values: (Value | Value[])[]): unknown[];
  get(...values: (Value | Value[])[]): unknown;
}

interface Database {
  exec(sql: string): void;
  prepare(sql: string): Statement;
  close(): void;
}

export interface Sql {
  exec(sql: string): void;
  /** Returns the number of rows changed. */
  run(sql: string, values: Value[]): number;
  all<Row>(sql: string, values?: Value[]): Row[];
  /** The first row. In libsql this is much cheaper than `all`. */
  get<Row>(sql: string, values: Value[]): Row | undefined;
}

export interface Connection {
  /** Outside a transaction, each statement sees one state of the file. */
  read<T>(work: (sql: Sql) => T): Promise<T>;
  /** One transaction, which outlives the process once this resolves. */
  write<T>(work: (sql: Sql) => T): Promise<T>;
  /** The same, and it outlives a power cut too. */
  writeDurably<T>(work: (sql: Sql) => T): Promise<T>;
  /** Empties the write-ahead log, which holds earlier copies of the pages that were overwritten. */
  purge(): Promise<void>;
  close(): Promise<void>;
}

/** Anything but bytes gives an empty record, which does not open. */
export function bytesOf(blob: Blob | null): Buffer {
  if (blob instanceof Uint8Array) return Buffer.from(blob.buffer, blob.byteOffset, blob.byteLength);
  return blob === null || typeof blob !== "object" ? Buffer.alloc(0) : Buffer.from(blob);
}

export function connect(path: string): Connection {
  const { database, sql } = openFile(path);
  let open = true;
  let hasWritten = false;
  // The last write in line behind another process's lock, if any.
  let waiting: Promise<unknown> | undefined;

  async function patiently<T>(work: (sql: Sql) => T, since = performance.now()): Promise<T> {
    for (let pause = 1; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      if (!open) throw closed();
      try {
        return work(sql);
      } catch (error) {
        if (!isBusy(error) || performance.now() - since > LOCK_WAIT_MS) throw explain(path, error);
      }
      await sleep(pause);
    }
  }

  async function inTurn<T>(work: () => T): Promise<T> {
    try {
      if (open && !waiting) return work();
    } catch (error) {
      if (!isBusy(error)) throw explain(path, error);
    }
    const since = performance.now();
    const result = Promise.resolve(waiting).then(() => patiently(work, since));
    const turn = result.catch(() => undefined);
    waiting = turn;
    await turn;
    if (waiting === turn) waiting = undefined;
    return result;
  }

  // Even one statement takes the lock through exec. libsql leaves a prepared statement that met a lock unfinished,
  // and no later write on the connection would commit.
  function transact<T>(work: (sql: Sql) => T): T {
    database.exec("BEGIN IMMEDIATE");
    try {
      const result = work(sql);
      database.exec("COMMIT");
      hasWritten = true;
      return result;
    } catch (error) {
      try {
        database.exec("ROLLBACK");
      } catch {
        // After some faults, such as a full disk, SQLite has rolled back already.
      }
      throw error;
    }
  }

  return {
    read: (work) => patiently(work),
    write: (work) => inTurn(() => transact(work)),
    writeDurably: (work) =>
      inTurn(() => {
        database.exec("PRAGMA synchronous = FULL");
        try {
          return transact(work);
        } finally {
          database.exec("PRAGMA synchronous = NORMAL");
        }
      }),
    purge: () =>
      patiently(() => {
        if (sql.all<{ busy: number }>("PRAGMA wal_checkpoint(TRUNCATE)")[0]?.busy) throw { errcode: BUSY };
      }),
    async close(): Promise<void> {
      await waiting;
      if (!open) return;
      open = false;
      try {
        // libsql keeps the file open until its statements are collected, so closing would not do this.
        if (hasWritten) database.exec("PRAGMA wal_checkpoint(PASSIVE)");
      } catch {
        // What is left stays safe in the write-ahead log.
      }
      database.close();
    },
  };
}

function openFile(path: string): { database: Database; sql: Sql } {
  const { Driver, spreads } = loadDriver();
  createPrivate(path, ""); // SQLite gives its -wal and -shm files this file's mode
  let database: Database;
  try {
    database = new Driver(path);
  } catch (error) {
    throw explain(path, error);
  }

  const statements = new Map<string, Statement>();
  function prepared(text: string): Statement {
    const statement = statements.get(text) ?? database.prepare(text);
    statements.set(text, statement);
    return statement;
  }
  // libsql takes a lone Buffer for a table of named parameters, so it always gets one array.
  const bound = (values: Value[]): (Value | Value[])[] => (spreads ? values : [values]);
  const sql: Sql = {
    exec: (text) => database.exec(text),
    run: (text, values) => prepared(text).run(...bound(values)).changes,
    all: <Row>(text: string, values: Value[] = []) => prepared(text).all(...bound(values)) as Row[],
    get: <Row>(text: string, values: Value[]) => prepared(text).get(...bound(values)) as Row | undefined,
  };
  return { database, sql };
}

function loadDriver(): { Driver: new (path: string) => Database; spreads: boolean } {
  const require = createRequire(import.meta.url);
  const { emitWarning } = process;
  try {
    process.emitWarning = () => undefined; // loading node:sqlite announces that it is experimental
    return { Driver: require("node:sqlite").DatabaseSync, spreads: true };
  } catch {
    // Before Node 22.13 there is none.
  } finally {
    process.emitWarning = emitWarning;
  }
  try {
    return { Driver: require("libsql"), spreads: false };
  } catch (error) {
    throw new CoatcheckError(
      "store",
      `this Node has no SQLite, and the optional libsql package did not load (${codeOf(error)}). ` +
        "Use Node 22.13 or later, or install coatcheck again with its optional dependencies.",
    );
  }
}

function resultCode(error: unknown): number {
  const { errcode, rawCode } = error as { errcode?: number; rawCode?: number };
  return (errcode ?? rawCode ?? 0) & 0xff;
}

function isBusy(error: unknown): boolean {
  return [BUSY, PROTOCOL].includes(resultCode(error));
}

function explain(path: string, error: unknown): CoatcheckError {
  if (error instanceof CoatcheckError) return error;
  const code = resultCode(error);
  if (isBusy(error)) {
    return new CoatcheckError("store", `another process keeps ${path} locked. End that process, or try again.`);
  }
  if (code === FULL) return full(`Free some space on the disk that holds ${path}.`);
  if ([MISMATCH, CORRUPT, NOT_A_DATABASE].includes(code)) return damaged(`SQLite cannot read ${path}`);
  if (code === 0) return fileProblem(path, error);
  return new CoatcheckError(
    "store",
    `SQLite cannot use ${path} (result code ${code}). Check the file's permissions, and that its disk is not full.`,
  );
}
