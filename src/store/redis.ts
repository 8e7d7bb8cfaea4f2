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
    risks: () => risksOf(redis),
    close(): Promise<void> {
      clearInterval(watching);
      return redis.close();
    },
  };
}

async function risksOf(redis: RedisConnection): Promise<string[]> {
  const risks = new Set<string>();
  for (const send of redis.primaries()) {
    const info = await send<Buffer>(["INFO"]).then(String, () => "");
    const policy = /^maxmemory_policy:([\w-]+)/m.exec(info)?.[1];
    if (policy === undefined)
      risks.add("Redis does not tell its eviction policy. Allow the INFO command, or check that it is noeviction.");
    // Every log expires when it is idle, so the volatile policies evict values too.
    else if (policy !== "noeviction")
      risks.add(`Redis may evict values, which are then not hidden (${policy}). Set maxmemory-policy to noeviction.`);
    if (/^aof_enabled:0/m.test(info))
      risks.add("Redis loses its latest values when it crashes. Set appendonly to yes.");
  }
  return [...risks];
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
    async read(logs, how): Promise<SealedPage[]> {
      const values = logs.flatMap(({ id, cursor }) => [cursor, how?.isUse === false ? "0" : idleOf(id)]);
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
    probe: (id, sealed) => run(redis, scripts.PROBE, [prefix + id], [sealed]),
    async logs(kind): Promise<string[]> {
      const ids: string[] = [];
      for (const send of redis.primaries()) {
        let position = "0";
        do {
          const [next, keys] = await send<[Buffer, Buffer[]]>([
            "SCAN",
            position,
            "MATCH",
            `${prefix}${kind}:*`,
            "COUNT",
            "1000",
          ]);
          for (const key of keys) ids.push(key.toString("utf8", prefix.length));
          position = next.toString();
        } while (position !== "0");
      }
      // A scan may return a key twice.
      return [...new Set(ids)];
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
    remove: (seq) => run(redis, scripts.JOURNAL_REMOVE, keys, [`${seq}`]),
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
