// Logs in SQLite. A record's position is the number of bytes before it in its log, so one range is one page, and
// reading a log takes one statement. A log was last used when its last record was.
import { setImmediate as nextTurn } from "node:timers/promises";
import { DAY_MS, type Data, type IdleLimits, kindOf, PAGE_BYTES, type SealedPage } from "./backend.js";
import { markOf } from "./seal.js";
import { type Blob, bytesOf, type Connection, type Sql } from "./sqlite-connection.js";
import type { Cursor } from "./store.js";

export const LOG_TABLES = `
  CREATE TABLE records (
    log TEXT NOT NULL, start INTEGER NOT NULL, size INTEGER NOT NULL, mark TEXT NOT NULL, used INTEGER NOT NULL,
    sealed BLOB NOT NULL
  );
  CREATE UNIQUE INDEX records_in_order ON records (log, start);`;

const CURSOR = "start || '.' || size || '.' || mark AS cursor";
// The first row is the record that the cursor names. It is there to be compared, so its bytes are not fetched.
const PAGE = `SELECT ${CURSOR}, used, CASE WHEN start >= ? THEN sealed END AS sealed
  FROM records WHERE log = ? AND start >= ? AND start < ? ORDER BY start`;
const LAST = `SELECT ${CURSOR}, used FROM records WHERE log = ? ORDER BY start DESC LIMIT 1`;
const PREVIOUS_LOG = "SELECT log, used FROM records WHERE log < ? ORDER BY log DESC, start DESC LIMIT 1";
const INSERT = `INSERT INTO records VALUES (
  ?, coalesce((SELECT start + size FROM records WHERE log = ? ORDER BY start DESC LIMIT 1), 0), ?, ?, ?, ?)`;
const STAMP = "UPDATE records SET used = ? WHERE log = ? AND start = (SELECT max(start) FROM records WHERE log = ?)";
const ERASE = "DELETE FROM records WHERE log = ?";

/** A walk over all logs lets other work run after this many. */
const LOGS_PER_TURN = 200;

interface Row {
  cursor: Cursor;
  used: number;
  sealed: Blob | null;
}

export function sqliteLogs(connection: Connection, idle: IdleLimits): Omit<Data, "journal" | "keys"> {
  /** Every log with the time of its last use, by name from the last to the first: values come before pins. */
  async function* eachLog(): AsyncGenerator<{ log: string; used: number }> {
    let before = "~";
    for (let count = 1; ; count++) {
      const [row] = await connection.read((sql) => sql.all<{ log: string; used: number }>(PREVIOUS_LOG, [before]));
      if (!row) return;
      yield row;
      before = row.log;
      if (count % LOGS_PER_TURN === 0) await nextTurn();
    }
  }

  return {
    async read(logs): Promise<SealedPage[]> {
      const pages = await connection.read((sql) => logs.map(({ id, cursor }) => pageOf(sql, id, cursor)));
      const now = Date.now();
      for (const { id, used = now } of pages) {
        if (now - used < DAY_MS) continue;
        // A read neither waits for the lock nor fails on a full disk. If the stamp is lost, the next read writes it.
        connection.write((sql) => sql.run(STAMP, [now, id, id])).catch(() => undefined);
      }
      return pages;
    },
    append: (writes) =>
      connection.write((sql) => {
        for (const { id, sealed } of writes) insert(sql, id, sealed);
      }),
    async replace(id, cursor, records): Promise<boolean> {
      const replaced = await connection.writeDurably((sql) => {
        if ((sql.all<Row>(LAST, [id])[0]?.cursor ?? "") !== cursor) return false;
        sql.run(ERASE, [id]);
        for (const sealed of records) insert(sql, id, sealed);
        return true;
      });
      if (replaced) await connection.purge();
      return replaced;
    },
    async valueLogs(): Promise<string[]> {
      const ids: string[] = [];
      for await (const { log } of eachLog()) {
        if (kindOf(log) !== "values") break;
        ids.push(log);
      }
      return ids;
    },
    async sweep(): Promise<void> {
      for await (const { log, used } of eachLog()) {
        const oldest = Date.now() - idle[kindOf(log)];
        if (used >= oldest) continue;
        await connection.write((sql) => {
          // Another process may have used it since.
          if ((sql.all<Row>(LAST, [log])[0]?.used ?? 0) < oldest) sql.run(ERASE, [log]);
        });
        await nextTurn();
      }
    },
  };
}

function insert(sql: Sql, id: string, sealed: Buffer): void {
  sql.run(INSERT, [id, id, sealed.length, markOf(sealed), Date.now(), sealed]);
}

function spanOf(cursor: Cursor): { start: number; end: number } {
  const [start, size] = cursor.split(".", 2);
  return { start: Number(start) || 0, end: Number(start) + Number(size) || 0 };
}

/** `used` is given when the page reaches the end of a log that has records. */
function pageOf(sql: Sql, id: string, cursor: Cursor): SealedPage & { id: string; used: number | undefined } {
  const { start, end } = spanOf(cursor);
  const rows = sql.all<Row>(PAGE, [end, id, start, end + PAGE_BYTES]);
  if (cursor !== "" && rows[0]?.cursor !== cursor) return { ...pageOf(sql, id, ""), reset: true };
  const records = rows.slice(cursor === "" ? 0 : 1).map((row) => bytesOf(row.sealed));
  const last = rows.at(-1);
  const next = last?.cursor ?? "";
  const more = spanOf(next).end >= end + PAGE_BYTES && sql.all<Row>(LAST, [id])[0]?.cursor !== next;
  return { id, records, cursor: next, more, reset: false, used: more ? undefined : last?.used };
}
