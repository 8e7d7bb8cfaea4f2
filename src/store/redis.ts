// The backend that replicas share: Redis or Valkey, alone or as a Cluster.
// Every key but the header carries the store's id, so a process under another root key cannot write into these logs.
import {
  type Backend,
  type Data,
  type IdleLimits,
  type KeyTable,
  kindOf,
  type SealedEntry,
  type SealedJournal,
  type SealedPage,
} from "./backend.js";
import { connect, type RedisConnection } from "./redis-connection.js";
import * as scripts from "./redis-scripts.js";
import { redisTarget } from "./redis-url.js";

const HEADER = "coatcheck:header";

/** How often the header is looked at; it must be well under PUT_BACK_MS. FLUSHALL closes no connection. */
const WATCH_MS = 400;

export async function redisBackend(url: string, env: NodeJS.ProcessEnv, idle: IdleLimits): Promise<Backend> {
  const target = redisTarget(url, env);
  const redis = await connect(target);
  let watching: NodeJS.Timeout | undefined;

  return {
    description: target.description,
    ownSecrets: target.secrets,
    header: async () => (await redis.send<Buffer | null>(HEADER, ["GET", HEADER]))?.toString(),
    swapHeader: async (expected, next) =>
      (await run(redis, scripts.SWAP_HEADER, [HEADER], [expected ?? "", next])) === 1,
    data(storeId): Data {
      const prefix = `coatcheck:${storeId}:`;
      return {
        ...redisLogs(redis, prefix, idle),
        journal: (name) => redisJournal(redis, `${prefix}{${name}}`),
        keys: redisKeys(redis, `${prefix}keys`),
      };
    },
    watch(check): void {
      watching = setInterval(check, WATCH_MS).unref();
      redis.onReconnect(check);
    },
    close(): Promise<void> {
      clearInterval(watching);
      return redis.close();
    },
  };
}

// Scripts are sent whole: they are short, and a server that has restarted needs no second try.
function run<Reply>(
  redis: RedisConnection,
  script: string,
  keys: string[],
  values: (string | Buffer)[],
): Promise<Reply> {
  return redis.send(keys[0] ?? "", ["EVAL", script, `${keys.length}`, ...keys, ...values]);
}

function redisLogs(redis: RedisConnection, prefix: string, idle: IdleLimits): Omit<Data, "journal" | "keys"> {
  const keyOf = ({ id }: { id: string }): string => prefix + id;
  const idleOf = (id: string): string => `${idle[kindOf(id)]}`;

  return {
    async read(logs): Promise<SealedPage[]> {
      const values = logs.flatMap(({ id, cursor }) => [cursor, idleOf(id)]);
      const pages = await run<[Buffer, number, number, Buffer[]][]>(redis, scripts.READ, logs.map(keyOf), values);
      return pages.map(([cursor, more, reset, records]) => ({
        records,
        cursor: cursor.toString(),
        more: more === 1,
        reset: reset === 1,
      }));
    },
    async append(writes): Promise<void> {
      const values = writes.flatMap(({ id, sealed }) => [sealed, idleOf(id)]);
      await run(redis, scripts.APPEND, writes.map(keyOf), values);
    },
    replace: async (id, cursor, records) =>
      (await run(redis, scripts.REPLACE, [prefix + id], [cursor, idleOf(id), ...records])) === 1,
    async valueLogs(): Promise<string[]> {
      const ids: string[] = [];
      for (const send of redis.primaries()) {
        let position = "0";
        do {
          const [next, keys] = await send<[Buffer, Buffer[]]>([
            "SCAN",
            position,
            "MATCH",
            `${prefix}values:*`,
            "COUNT",
            "1000",
          ]);
          for (const key of keys) ids.push(key.toString("utf8", prefix.length));
          position = next.toString();
        } while (position !== "0");
      }
      return ids;
    },
    sweep: async () => undefined, // Redis expires idle logs by itself
  };
}

function redisJournal(redis: RedisConnection, key: string): SealedJournal {
  const keys = [key, `${key}:totals`];

  async function range(command: string, seq: number, end: string, limit: number): Promise<SealedEntry[]> {
    const reply = await redis.send<Buffer[]>(key, [
      command,
      key,
      `(${seq}`,
      end,
      "WITHSCORES",
      "LIMIT",
      "0",
      `${limit}`,
    ]);
    return pairs(reply).map(([entry, score]) => ({
      seq: Number(score.toString()),
      sealed: entry.subarray(entry.indexOf(":") + 1),
    }));
  }

  return {
    async append(entries): Promise<void> {
      await run(redis, scripts.JOURNAL_APPEND, keys, [`${Date.now()}`, ...entries]);
    },
    after: (seq, limit) => range("ZRANGEBYSCORE", seq, "+inf", limit),
    before: (seq, limit) => range("ZREVRANGEBYSCORE", seq, "-inf", limit),
    async trim(bytes, oldest): Promise<void> {
      let dropped: number;
      do dropped = await run(redis, scripts.JOURNAL_TRIM, keys, [`${bytes}`, `${oldest}`]);
      while (dropped === scripts.ENTRIES_PER_TRIM);
    },
  };
}

function redisKeys(redis: RedisConnection, key: string): KeyTable {
  return {
    put: (digest, sealed) => redis.send(key, ["HSET", key, digest, sealed]),
    get: async (digest) => (await redis.send<Buffer | null>(key, ["HGET", key, digest])) ?? undefined,
    all: async () =>
      pairs(await redis.send<Buffer[]>(key, ["HGETALL", key])).map(([digest, sealed]) => [digest.toString(), sealed]),
    remove: (digests) => redis.send(key, ["HDEL", key, ...digests]),
  };
}

function pairs(flat: Buffer[]): [Buffer, Buffer][] {
  return flat.flatMap((first, index) => (index % 2 === 0 ? [[first, flat[index + 1]] as [Buffer, Buffer]] : []));
}
