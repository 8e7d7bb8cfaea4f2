// Redis goes away, forgets, fills up and falls silent while replicas run.
import { randomUUID } from "node:crypto";
import { describe, type TestContext, test } from "vitest";
import { newKey } from "../../src/store/keys.js";
import { openStore, rotateMasterKey } from "../../src/store/open.js";
import { connect } from "../../src/store/redis-connection.js";
import { redisTarget } from "../../src/store/redis-url.js";
import type { Store } from "../../src/store/store.js";
import { hasRedis, startRedis } from "../support/redis.js";
import { add, bytesUnder, masterKey, PINS, readOne, VALUES } from "./support.js";

const HEADER = "coatcheck:header";
const PATIENTLY = { timeout: 20_000 };

async function team({ onTestFinished }: TestContext, args: string[] = []) {
  const redis = await startRedis({ args });
  onTestFinished(redis.stop);
  const key = masterKey();
  const options = (env = {}) => ({
    home: "unused",
    config: { url: redis.url, pinDays: 45, valueDays: 180 },
    env: { COATCHECK_MASTER_KEY: key, ...env },
  });
  async function replica(env = {}) {
    const store = await openStore(options(env));
    onTestFinished(() => store.close());
    return store;
  }
  return { redis, key, options, replica };
}

const answers = (store: Store) => () =>
  store.ping().then(
    () => true,
    () => false,
  );

describe.skipIf(!hasRedis()).concurrent("Redis under faults", () => {
  test("replicas that start at once agree, and Redis saves nothing in the clear", async (context) => {
    const { redis, key, replica } = await team(context, ["--rdbcompression", "no"]);
    const [one, two] = await Promise.all([replica(), replica()]);
    context.expect(one.derive("a")).toEqual(two.derive("a"));
    const [secret, callerKey] = [randomUUID(), newKey()];
    await add(one, "caller", VALUES, secret);
    await one.requests.append([secret]);
    await one.keys.add(callerKey, { id: "id", name: secret, admin: false, created: 1 });
    context.expect((await readOne(two, "caller", VALUES)).records).toEqual([secret]);
    await redis.command("SAVE");
    const saved = bytesUnder(redis.folder);
    context.expect([HEADER, secret, callerKey, key].filter((text) => saved.includes(text))).toEqual([HEADER]);
  });

  test("calls fail while it is down; when it is back empty, cursors reset and the root key returns", async (context) => {
    const { expect } = context;
    const { redis, replica } = await team(context);
    const store = await replica();
    await add(store, "caller", VALUES, "lost");
    const { cursor } = await readOne(store, "caller", VALUES);
    await redis.kill();
    await expect(add(store, "caller", VALUES, "refused")).rejects.toMatchObject({ kind: "store" });
    await expect(replica()).rejects.toThrow(/not available \(ECONNREFUSED\)/);
    await redis.start();
    expect((await replica()).derive("a")).toEqual(store.derive("a"));
    await expect.poll(answers(store), PATIENTLY).toBe(true);
    expect(await readOne(store, "caller", VALUES, cursor)).toMatchObject({ records: [], reset: true });
    await redis.command("FLUSHALL");
    expect((await replica()).derive("a")).toEqual(store.derive("a"));
  });

  test("lost last writes reset a cursor even when the log has regrown, and undo no rotation", async (context) => {
    const { expect } = context;
    const { redis, options, replica } = await team(context);
    const store = await replica();
    await add(store, "caller", VALUES, "saved");
    await redis.command("SAVE");
    await add(store, "caller", VALUES, "lost");
    await store.requests.append(["lost"]);
    const { cursor } = await readOne(store, "caller", VALUES);
    const [{ seq }] = await store.requests.after(0, 1);
    const next = masterKey();
    await rotateMasterKey(options({ COATCHECK_NEW_MASTER_KEY: next }));
    const rotated = await redis.command("GET", HEADER);
    await store.ping();
    await store.ping(); // the first may have joined a look that began before the rotation

    await redis.kill();
    await redis.start();
    await expect.poll(answers(store), PATIENTLY).toBe(true);
    await add(store, "caller", VALUES, "anew");
    await store.requests.append(["anew"]);
    expect(await readOne(store, "caller", VALUES, cursor)).toMatchObject({ records: ["saved", "anew"], reset: true });
    expect(await store.requests.after(seq, 9)).toMatchObject([{ text: "anew" }]);
    expect(await redis.command("GET", HEADER)).toBe(rotated);
    expect((await replica({ COATCHECK_MASTER_KEY: next })).derive("a")).toEqual(store.derive("a"));
  });

  test("under another root key's header, or a newer version's, a replica stops and changes nothing", async (context) => {
    const { expect } = context;
    const [ours, theirs] = await Promise.all([team(context), team(context)]);
    const [store] = await Promise.all([ours.replica(), theirs.replica()]);
    const own = `${await ours.redis.command("GET", HEADER)}`;
    for (const [header, message] of [
      [`${await theirs.redis.command("GET", HEADER)}`, /Restart this process/],
      ['{"version":2}', /newer version/],
    ] as const) {
      await ours.redis.command("SET", HEADER, header);
      await expect.poll(() => readOne(store, "caller", PINS).then(() => "", String), PATIENTLY).toMatch(message);
      await expect(add(store, "caller", PINS, "pin")).rejects.toThrow(message);
      expect([await ours.redis.command("KEYS", "*"), await ours.redis.command("GET", HEADER)]).toEqual([
        [HEADER],
        header,
      ]);
    }
    await ours.redis.command("SET", HEADER, own);
    await expect.poll(answers(store), PATIENTLY).toBe(true);
  });

  test("out of memory, an append writes nothing and reads go on", async (context) => {
    const { expect } = context;
    const { redis, replica } = await team(context);
    const store = await replica();
    await add(store, "caller", VALUES, "kept");
    await redis.command("CONFIG", "SET", "maxmemory", "1");
    await expect(add(store, "caller", VALUES, "one", "two")).rejects.toThrow(/store is full/);
    expect((await readOne(store, "caller", VALUES)).records).toEqual(["kept"]);
  });

  test("a silent server times out, and is used again when it wakes", async (context) => {
    const { expect } = context;
    const { redis } = await team(context);
    const connection = await connect(redisTarget(redis.url, {}), 1000);
    context.onTestFinished(() => connection.close());
    redis.freeze();
    await expect(connection.send("", ["PING"])).rejects.toThrow(/ETIMEDOUT/);
    redis.thaw();
    await expect.poll(() => connection.send("", ["PING"]).catch(String), PATIENTLY).toBe("PONG");
  });
});
