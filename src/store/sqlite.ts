// The default backend: one SQLite file in WAL mode, which any number of processes on one machine may share.
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Backend, IdleLimits, JournalName, KeyTable, SealedEntry, SealedJournal } from "./backend.js";
import { damaged, tooNew } from "./problems.js";
import { type Blob, bytesOf, type Connection, connect, type Sql } from "./sqlite-connection.js";
import { LOG_TABLES, sqliteLogs } from "./sqlite-logs.js";

const SCHEMA_VERSION = 1;

/** Trimming lets other work run after this many entries. */
const ENTRIES_PER_TURN = 32;

// `total` counts all bytes up to and including its entry, so a journal's size is known without adding it up.
const journalTable = (name: JournalName): string => `
  CREATE TABLE ${name} (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, written INTEGER NOT NULL, total INTEGER NOT NULL, sealed BLOB NOT NULL
  );`;

const SCHEMA = `
  CREATE TABLE header (id INTEGER PRIMARY KEY CHECK (id = 1), text TEXT NOT NULL);
  CREATE TABLE keys (digest TEXT PRIMARY KEY, sealed BLOB NOT NULL) WITHOUT ROWID;
  ${LOG_TABLES} ${journalTable("requests")} ${journalTable("bodies")}
  PRAGMA user_version = ${SCHEMA_VERSION};`;

// secure_delete overwrites what is deleted. The size limit shrinks the write-ahead log after a burst.
const SETTINGS = `
  PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
  PRAGMA journal_size_limit = ${16 * 1024 * 1024};`;

export async function sqliteBackend(path: string, idle: IdleLimits): Promise<Backend> {
  const connection = connect(path);
  try {
    const isNew = await connection.read(isEmpty); // before anything is written to a file that may not be ours
    await connection.read((sql) => sql.exec(SETTINGS));
    if (isNew) await connection.write((sql) => isEmpty(sql) && sql.exec(SCHEMA));
  } catch (error) {
    await connection.close();
    throw error;
  }

  const journals = { requests: sqliteJournal(connection, "requests"), bodies: sqliteJournal(connection, "bodies") };
  return {
    description: `SQLite at ${path}`,
    ownSecrets: [],
    header: () => connection.read(headerIn),
    async swapHeader(expected, next): Promise<boolean> {
      const swapped = await connection.writeDurably(
        (sql) => headerIn(sql) === expected && sql.run("INSERT OR REPLACE INTO header VALUES (1, ?)", [next]) > 0,
      );
      if (swapped && expected !== undefined) await connection.purge();
      return swapped;
    },
    data: () => ({ ...sqliteLogs(connection, idle), journal: (name) => journals[name], keys: sqliteKeys(connection) }),
    async checkIntegrity(): Promise<void> {
      const [first] = await connection.read((sql) => sql.all<{ integrity_check: string }>("PRAGMA integrity_check(1)"));
      if (first?.integrity_check !== "ok") throw damaged(`SQLite finds faults in ${path}`);
    },
    close: () => connection.close(),
  };
}

/** Throws unless the file is empty or a store of this version. */
function isEmpty(sql: Sql): boolean {
  const [state] = sql.all<{ version: number; tables: number }>(
    "SELECT user_version AS version, (SELECT count(*) FROM sqlite_master) AS tables FROM pragma_user_version",
  );
  if (state?.version === SCHEMA_VERSION) return false;
  if (state && state.version > SCHEMA_VERSION) throw tooNew();
  if (state?.tables !== 0) throw damaged("its file is some other SQLite database");
  return true;
}

function headerIn(sql: Sql): string | undefined {
  const [row] = sql.all<{ text: string | null; used: number }>(
    `SELECT (SELECT text FROM header) AS text,
      EXISTS (SELECT 1 FROM value_records UNION ALL SELECT 1 FROM pin_records UNION ALL SELECT 1 FROM keys) AS used`,
  );
  if (row?.text === null && row.used) throw damaged("it has records but no header");
  return row?.text ?? undefined;
}

function sqliteKeys(connection: Connection): KeyTable {
  return {
    async put(digest, sealed): Promise<void> {
      await connection.writeDurably((sql) => sql.run("INSERT OR REPLACE INTO keys VALUES (?, ?)", [digest, sealed]));
    },
    get: (digest) =>
      connection.read((sql) => {
        const [row] = sql.all<{ sealed: Blob }>("SELECT sealed FROM keys WHERE digest = ?", [digest]);
        return row && bytesOf(row.sealed);
      }),
    all: () =>
      connection.read((sql) =>
        sql.all<{ digest: string; sealed: Blob }>("SELECT * FROM keys").map((row) => [row.digest, bytesOf(row.sealed)]),
      ),
    remove: (digests) =>
      connection.writeDurably((sql) => {
        for (const digest of digests) sql.run("DELETE FROM keys WHERE digest = ?", [digest]);
      }),
  };
}

function sqliteJournal(connection: Connection, table: JournalName): SealedJournal {
  const total = `coalesce((SELECT total FROM ${table} ORDER BY seq DESC LIMIT 1), 0)`;
  const insert = `INSERT INTO ${table} (written, total, sealed) VALUES (?, ${total} + ?, ?)`;
  const dropOldest = `DELETE FROM ${table}
    WHERE seq IN (SELECT seq FROM ${table} ORDER BY seq LIMIT ${ENTRIES_PER_TURN})
    AND (${total} - total + length(sealed) > ? OR written < ?)`;
  const select = (range: string, seq: number, limit: number): Promise<SealedEntry[]> =>
    connection.read((sql) =>
      sql
        .all<{ seq: number; sealed: Blob }>(`SELECT seq, sealed FROM ${table} WHERE ${range} LIMIT ?`, [seq, limit])
        .map((row) => ({ seq: row.seq, sealed: bytesOf(row.sealed) })),
    );

  return {
    append: (entries) =>
      connection.write((sql) => {
        for (const sealed of entries) sql.run(insert, [Date.now(), sealed.length, sealed]);
      }),
    after: (seq, limit) => select("seq > ? ORDER BY seq", seq, limit),
    before: (seq, limit) => select("seq < ? ORDER BY seq DESC", seq, limit),
    async trim(bytes, oldest): Promise<void> {
      while ((await connection.write((sql) => sql.run(dropOldest, [bytes, oldest]))) > 0) await nextTurn();
    },
    remove: (seq) => connection.write((sql) => void sql.run(`DELETE FROM ${table} WHERE seq = ?`, [seq])),
  };
}
