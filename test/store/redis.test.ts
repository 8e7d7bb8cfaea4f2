import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { openStore } from "../../src/store/open.js";
import type { Store } from "../../src/store/store.js";
import { hasRedis, startCluster, startRedis } from "../support/redis.js";
import { conformance } from "./conformance.js";
import { add, masterKey, open, optionsFor, PINS, readOne, VALUES } from "./support.js";

describe.skipIf(!hasRedis())("Redis", () => {
  const password = `${randomUUID()}/@ %`;
  const env = { COATCHECK_MASTER_KEY: masterKey() };

  async function over<Server extends { url: string }>(starting: Promise<Server>) {
    const server = await starting;
    const config = { url: server.url, pinDays: 45, valueDays: 180 };
    return { ...server, store: await openStore({ home: "unused", config, env }) };
  }
  const startAll = () =>
    Promise.all([
      over(startRedis()),
      over(startRedis({ tls: true, password })),
      over(startCluster({ password, args: ["--cluster-require-full-coverage", "no"] })),
    ]);
  let all: Awaited<ReturnType<typeof startAll>>;
  beforeAll(async () => {
    all = await startAll();
  });
  afterAll(async () => {
    for (const { store, stop } of all) await store.close().finally(stop);
  });

  describe.each([
    ["alone", 0],
    ["over TLS, with a password", 1],
    ["as a Cluster", 2],
  ])("%s", (_name, index) => conformance((): Store => all[index].store));

  test("the password is one of the store's secrets, and not in its description", () => {
    const { store } = all[1];
    expect(store.ownSecrets).toEqual(expect.arrayContaining([password, env.COATCHECK_MASTER_KEY]));
    expect(store.description).toMatch(/^Redis at rediss:\/\/127\.0\.0\.1:\d+$/);
  });

  test("the password may come from the environment", async () => {
    const url = all[1].url.replace(/:[^/]+@/, "");
    await expect(open(optionsFor(url, env))).rejects.toThrow(/refused access \(NOAUTH\)/);
    const store = await open(optionsFor(url, { ...env, COATCHECK_STORE_PASSWORD: password }));
    expect(store.derive("a")).toEqual(all[1].store.derive("a"));
  });

  test("a wrong password, an untrusted certificate and a wrong master key are each refused", async () => {
    for (const { url } of all.slice(1)) {
      await expect(open(optionsFor(url.replace("@", "x@"), env))).rejects.toThrow(/refused access \(WRONGPASS\)/);
    }
    await expect(open(optionsFor(all[1].url.split("?")[0], env))).rejects.toThrow(/SELF_SIGNED/);
    await expect(open(optionsFor(all[0].url, { COATCHECK_MASTER_KEY: masterKey() }))).rejects.toThrow(/is wrong/);
    await expect(open(optionsFor(all[0].url))).rejects.toThrow(/master\.key is missing/);
  });

  test("logs expire when idle, and a read renews a stamp that is a day old", async () => {
    const { store, command } = all[0];
    await add(store, "expiring", PINS, "pin");
    await add(store, "expiring", VALUES, "value");
    const [pins, values] = ((await command("KEYS", "*expiring*")) as string[]).sort();
    const days = async (key: string) => Math.round(Number(await command("TTL", key)) / 86_400);
    expect([await days(pins), await days(values)]).toEqual([46, 181]);
    await command("EXPIRE", pins, "1000");
    await readOne(store, "expiring", PINS);
    expect(await days(pins)).toBe(46);
  });

  test("a Cluster spreads callers, serves some while a node is down, and all once it is back", async () => {
    const { store, nodes } = all[2];
    const callers = [..."abcdefgh"];
    const served = async () => {
      const results = await Promise.allSettled(callers.map((caller) => add(store, caller, VALUES, "value")));
      return results.filter(({ status }) => status === "fulfilled").length;
    };
    expect(await served()).toBe(callers.length);
    expect(await store.callers()).toEqual(expect.arrayContaining(callers));
    await nodes[0].kill();
    await expect.poll(served, { timeout: 20_000 }).toSatisfy((count: number) => count > 0 && count < callers.length);
    await nodes[0].start();
    await expect.poll(served, { timeout: 20_000 }).toBe(callers.length);
  });
});

test.each([
  "postgres://user:hunter2@127.0.0.1",
  "redis:hunter2",
  "redis://user:hunter2%@127.0.0.1",
  "redis://user:hunter2/x@127.0.0.1",
  "redis://127.0.0.1/hunter2",
  "redis://127.0.0.1?password=hunter2",
  "redis://127.0.0.1?ca=hunter2",
  "rediss://127.0.0.1?ca=hunter2",
  "redis+cluster://:hunter2@127.0.0.1/1",
])("%s is refused without being quoted", async (url) => {
  const error = await open(optionsFor(url)).catch((thrown) => thrown);
  expect(error).toMatchObject({ kind: "config", message: expect.not.stringContaining("hunter2") });
});
