import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readHeader } from "../../src/store/header.js";
import { masterKeySource } from "../../src/store/master-key.js";
import { rotateMasterKey } from "../../src/store/open.js";
import { rewrap } from "../../src/store/root-key.js";
import { sqliteBackend } from "../../src/store/sqlite.js";
import { add, bytesUnder, DAY, masterKey, open, optionsFor, readOne, VALUES } from "./support.js";

async function used(env = {}) {
  const options = optionsFor(undefined, env);
  const store = await open(options);
  await add(store, "caller", VALUES, "value");
  const backend = await sqliteBackend(join(options.home, "store.db"), { pins: DAY, values: DAY });
  onTestFinished(() => backend.close());
  async function expectIntact(changes = {}) {
    const again = await open({ ...options, ...changes });
    expect(again.derive("placeholders")).toEqual(store.derive("placeholders"));
    expect((await readOne(again, "caller", VALUES)).records).toEqual(["value"]);
  }
  const file = join(options.home, "master.key");
  return { options, store, backend, expectIntact, file, keyInFile: () => readFileSync(file, "utf8").trim() };
}

test("the key may come from the file or the environment, and is one of the store's own secrets", async () => {
  const { store, file, keyInFile, expectIntact } = await used();
  const key = keyInFile();
  expect(store.ownSecrets).toContain(key);
  rmSync(file);
  await expectIntact({ env: { COATCHECK_MASTER_KEY: key } });
  expect(existsSync(file)).toBe(false);
});

test("a missing, wrong or malformed key is refused, and no new one is made", async () => {
  const { options, file } = await used();
  writeFileSync(file, masterKey());
  await expect(open(options)).rejects.toThrow(/is wrong for this store/);
  rmSync(file);
  await expect(open(options)).rejects.toThrow(/is missing/);
  expect(existsSync(file)).toBe(false);
  for (const key of ["", "short", "ab".repeat(32)]) {
    await expect(open({ ...options, env: { COATCHECK_MASTER_KEY: key } })).rejects.toThrow(/32 bytes in base64/);
  }
});

test("rotating the key file keeps the data, locks out the old key and leaves running stores at work", async () => {
  const { options, store, backend, keyInFile, expectIntact } = await used();
  const [old, { wrapped }] = [keyInFile(), readHeader(`${await backend.header()}`)];
  const retired = await rotateMasterKey(options);
  expect(keyInFile()).not.toBe(old);
  expect(readFileSync(`${retired}`, "utf8").trim()).toBe(old);
  await store.ping();
  await expectIntact();
  await expect(open({ ...options, env: { COATCHECK_MASTER_KEY: old } })).rejects.toThrow(/is wrong/);
  expect(bytesUnder(options.home).includes(wrapped)).toBe(false);
});

test("a crash before the header is written leaves the old key, and one after it the new", async () => {
  const { options, backend, keyInFile, expectIntact } = await used();
  const old = keyInFile();
  const source = masterKeySource(options.home, {});
  await expect(rewrap({ ...backend, swapHeader: () => Promise.reject(new Error("crash")) }, source)).rejects.toThrow();
  await expectIntact();
  expect(keyInFile()).toBe(old);
  await rewrap(backend, source);
  expect(keyInFile()).toBe(old);
  await expectIntact();
  expect(keyInFile()).not.toBe(old);
});

test("rotations that race each other and a start leave a store that opens", async () => {
  const { options, expectIntact } = await used();
  const [rotations] = await Promise.all([
    Promise.allSettled([1, 2, 3].map(() => rotateMasterKey(options))),
    expectIntact(),
  ]);
  expect(rotations.map(({ status }) => status)).toContain("fulfilled");
  await expectIntact();
});

test("a key from the environment is rotated to the one named there, and no key is written down", async () => {
  const [old, next] = [masterKey(), masterKey()];
  const { options, expectIntact } = await used({ COATCHECK_MASTER_KEY: old });
  const to = (key?: string) => rotateMasterKey({ ...options, env: { ...options.env, COATCHECK_NEW_MASTER_KEY: key } });
  await expect(to(undefined)).rejects.toThrow(/COATCHECK_NEW_MASTER_KEY/);
  await expect(to(old)).rejects.toThrow(/is the old one/);
  expect(await to(next)).toBeUndefined();
  await expectIntact({ env: { COATCHECK_MASTER_KEY: next } });
  expect(readdirSync(options.home).filter((name) => name.startsWith("master"))).toEqual([]);
});

test("there is nothing to rotate in an empty store", async () => {
  await expect(rotateMasterKey(optionsFor())).rejects.toThrow(/no store yet/);
});
