// Logs in SQLite. A record's position is the number of bytes before it in its log, so one range is one page, and
// reading a log takes one statement. A log was last used when its last record was.
import { setImmediate as nextTurn } from "node:timers/promises";
import { DAY_MS, type Data, type IdleLimits, kindOf, PAGE_BYTES, type SealedPage } from "./backend.js";
import { markOf } from "./seal.js";
import { type Blob, bytesOf, type Connection, type Sql } from "./sqlite-connection.js";
import type { Cursor, LogName } from "./store.js";

function statementsFor(table: string) {
  const cursor = "start || '.' || size || '.' || mark AS cursor";
  const fromEnd = `FROM ${table} WHERE log = ? ORDER BY start DESC LIMIT 1`;
  return {
    create: `CREATE TABLE ${table} (
      log TEXT NOT NULL, start INTEGER NOT NULL, size INTEGER NOT NULL, mark TEXT NOT NULL, used INTEGER NOT NULL,
      sealed BLOB NOT NULL, UNIQUE (log, start)
    );`,
    // The first row is the record that the cursor names. It is there to be compared, so its bytes are not fetched.
    page: `SELECT ${cursor}, used, CASE WHEN start >= ? THEN sealed END AS sealed
      FROM ${table} WHERE log = ? AND start >= ? AND start < ? ORDER BY start`,
    last: `SELECT ${cursor}, used ${fromEnd}`,
    previousLog: `SELECT log, used FROM ${table} WHERE log < ? ORDER BY log DESC, start DESC LIMIT 1`,
    insert: `INSERT INTO ${table} VALUES (?, coalesce((SELECT start + size ${fromEnd}), 0), ?, ?, ?, ?)`,
    stamp: `UPDATE ${table} SET used = ? WHERE rowid = (SELECT rowid ${fromEnd})`,
    erase: `DELETE FROM ${table} WHERE log = ?`,
  };
}

const STATEMENTS = { values: statementsFor("value_records"), pins: statementsFor("pin_records") };
const on = (id: string): typeof STATEMENTS.values => STATEMENTS[kindOf(id)];

export const LOG_TABLES = STATEMENTS.values.create + STATEMENTS.pins.create;

// secure_delete misses the copies that a row leaves in a page's unused space when SQLite moves it. Writing the table
// afresh zeroes every page that it had. Values have a table of their own to keep that short; pins hold no secret text.
const REWRITE_VALUES = `
  CREATE TABLE kept AS SELECT * FROM value_records; DELETE FROM value_records;
  INSERT INTO value_records SELECT * FROM kept; DROP TABLE kept;`;

/** A walk over all logs lets other work run after this many. */
const LOGS_PER_TURN = 200;

interface LogUse {
  log: string;
  used: number;
}

interface Row {
  cursor: Cursor;
  used: number;
  sealed: Blob | null;
}

export function sqliteLogs(connection: Connection, idle: IdleLimits): Omit<Data, "journal" | "keys"> {
  /** Every log of one kind, with the time of its last use. */
  async function* eachLog(kind: LogName["kind"]): AsyncGenerator<LogUse> {
    let before = "~"; // sorts after every id
    for (let count = 1; ; count++) {
      const [row] = await connection.read((sql) => sql.all<LogUse>(STATEMENTS[kind].previousLog, [before]));
      if (!row) return;
      yield row;
      before = row.log;
      if (count % LOGS_PER_TURN === 0) await nextTurn();
    }
  }

  async function sweep(kind: LogName["kind"]): Promise<void> {
    const oldest = Date.now() - idle[kind];
    for await (const { log, used } of eachLog(kind)) {
      if (used >= oldest) continue;
      await connection.write((sql) => {
        // Another process may have used it since.
        if ((sql.all<Row>(on(log).last, [log])[0]?.used ?? 0) < oldest) sql.run(on(log).erase, [log]);
      });
      await nextTurn();
    }
  }

  return {
    async read(logs, how): Promise<SealedPage[]> {
      const pages = await connection.read((sql) => logs.map(({ id, cursor }) => pageOf(sql, id, cursor)));
      const now = Date.now();
      for (const { id, used = now } of pages) {
        if (now - used < DAY_MS || how?.isUse === false) continue;
        // A read neither waits for the lock nor fails on a full disk. If the stamp is lost, the next read writes it.
        connection.write((sql) => sql.run(on(id).stamp, [now, id])).catch(() => undefined);
      }
      return pages;
    },
    append: (writes) =>
      connection.write((sql) => {
        for (const { id, sealed } of writes) insert(sql, id, sealed);
      }),
    async replace(id, cursor, records): Promise<boolean> {
      const replaced = await connection.writeDurably((sql) => {
        if ((sql.all<Row>(on(id).last, [id])[0]?.cursor ?? "") !== cursor) return false;
        if (sql.run(on(id).erase, [id]) > 0 && kindOf(id) === "values") sql.exec(REWRITE_VALUES);
        for (const sealed of records) insert(sql, id, sealed);
        return true;
      });
      if (replaced && cursor !== "") await connection.purge();
      return replaced;
    },
    probe: (id, sealed) =>
      connection.write((sql) => {
        insert(sql, id, sealed);
        sql.run(on(id).erase, [id]);
      }),
    async logs(kind): Promise<string[]> {
      const ids: string[] = [];
      for await (const { log } of eachLog(kind)) ids.push(log);
      return ids;
    },
    async sweep(): Promise<void> {
      await sweep("pins");
      await sweep("values");
    },
  };
}

function insert(sql: Sql, id: string, sealed: Buffer): void {
  sql.run(on(id).insert, [id, id, sealed.length, markOf(sealed), Date.now(), sealed]);
}

function spanOf(cursor: Cursor): { start: number; end: number } {
  const [start, size] = cursor.split(".", 2);
  return { start: Number(start) || 0, end: Number(start) + Number(size) || 0 };
}

/** `used` is given when the page reaches the end of a log that has records. */
function pageOf(sql: Sql, id: string, cursor: Cursor): SealedPage & { id: string; used: number | undefined } {
  // A caller's values have seldom grown since they were last read.
  const newest = kindOf(id) === "values" ? sql.get<Row>(on(id).last, [id]) : undefined;
  if (newest?.cursor === cursor) return { id, records: [], cursor, more: false, reset: false, used: newest.used };
  const { start, end } = spanOf(cursor);
  const rows = sql.all<Row>(on(id).page, [end, id, start, end + PAGE_BYTES]);
  if (cursor !== "" && rows[0]?.cursor !== cursor) return { ...pageOf(sql, id, ""), reset: true };
  const records = rows.slice(cursor === "" ? 0 : 1).map((row) => bytesOf(row.sealed));
  const last = rows.at(-1);
  const next = last?.cursor ?? "";
  const more = spanOf(next).end >= end + PAGE_BYTES && sql.all<Row>(on(id).last, [id])[0]?.cursor !== next;
  return { id, records, cursor: next, more, reset: false, used: more ? undefined : last?.used };
}
