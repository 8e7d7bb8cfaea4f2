// Stores that earlier versions wrote. Every later version must open them: add fixtures, and never rewrite one.
import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import type { Store } from "../../src/store/store.js";
import { hasRedis, startRedis } from "../support/redis.js";
import { add, open, optionsFor, PINS, readOne, VALUES } from "./support.js";

const env = { COATCHECK_MASTER_KEY: createHash("sha256").update("fixture master").digest("base64") };
const fixture = (name: string) => new URL(`fixtures/${name}`, import.meta.url);

async function expectVersion1(store: Store, derived: string) {
  expect(store.derive("fixture").toString("hex", 0, 4)).toBe(derived);
  await add(store, "caller", VALUES, "third");
  expect((await readOne(store, "caller", VALUES)).records).toEqual(["first é", "second", "third"]);
  expect((await readOne(store, "caller", PINS)).records).toEqual(["pin"]);
  expect(await store.requests.after(0, 9)).toMatchObject([{ text: "request" }]);
  expect(await store.bodies.after(0, 9)).toMatchObject([{ text: "body" }]);
  expect(await store.keys.find("fixture caller")).toEqual({ id: "0123456789ab", name: "ci", admin: true, created: 1 });
}

test("a SQLite store of version 1 opens", async () => {
  const options = optionsFor(undefined, env);
  mkdirSync(options.home);
  copyFileSync(fixture("v1.db"), join(options.home, "store.db"));
  await expectVersion1(await open(options), "39e4b523");
});

test.skipIf(!hasRedis())("a Redis store of version 1 opens", async () => {
  const redis = await startRedis();
  onTestFinished(redis.stop);
  await redis.kill();
  copyFileSync(fixture("v1.rdb"), join(redis.folder, "dump.rdb"));
  await redis.start();
  await expectVersion1(await open(optionsFor(redis.url, env)), "9baf78ba");
});
