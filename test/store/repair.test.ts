// Damaged and lost stores, and the ways back: repair, backup and restore.
import {
  appendFileSync,
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { journalPlace, logId } from "../../src/store/backend.js";
import { backUp, restore } from "../../src/store/backup.js";
import { newKey } from "../../src/store/keys.js";
import { moveMasterKey, openStore, rotateMasterKey } from "../../src/store/open.js";
import { examineStore, repairStore } from "../../src/store/repair.js";
import { seal } from "../../src/store/seal.js";
import { rewriteLog, withVault } from "../../src/store/vault.js";
import { hasRedis, startRedis } from "../support/redis.js";
import { newFolder } from "../support/rig.js";
import { add, bytesUnder, masterKey, open, optionsFor, PINS, readOne, VALUES } from "./support.js";

const recordsOf = async (store, caller, log) => (await readOne(store, caller, log)).records;
const about = (id) => ({ id, name: id, admin: false, created: 1 });
const newBackup = () => join(newFolder(), "monday.backup");

function flipped(sealed, at = sealed.length - 20) {
  const copy = Buffer.from(sealed);
  copy[at] ^= 4;
  return copy;
}

const flipIn = (options, caller, log, index, at?) =>
  withVault(options, (vault) =>
    rewriteLog(vault, logId(caller, log), (records) => records.with(index, flipped(records[index], at))),
  );

async function filled(options) {
  const [store, key] = [await open(options), newKey()];
  await add(store, "ada", VALUES, "first value", "second value", "third value");
  await add(store, "ada", PINS, "first pin", "second pin");
  await add(store, "bob", VALUES, "bob's value");
  await store.keys.add(key, about("ada"));
  await store.requests.append(["first row"]);
  return { store, key };
}

async function redisOptions(env = {}) {
  const redis = await startRedis({ args: ["--appendonly", "yes"] });
  onTestFinished(() => redis.stop());
  return optionsFor(redis.url, env);
}

describe.each([
  ["SQLite", async (env?) => optionsFor(undefined, env)],
  ...(hasRedis() ? [["Redis", redisOptions]] : []),
])("in %s", (_name, newOptions) => {
  test("damaged records are found, and set aside under a running gateway, and nothing else is lost", async () => {
    const options = await newOptions();
    const { store, key } = await filled(options);
    expect([await examineStore(options), await repairStore(options)]).toEqual([[], []]);
    await flipIn(options, "ada", VALUES, 1);
    await flipIn(options, "ada", PINS, 0, 0);
    await withVault(options, async (vault) => {
      await vault.data.journal("requests").append([flipped(seal(vault.key, journalPlace("requests"), "a bad row"))]);
      await vault.data.keys.put("00", Buffer.alloc(3));
    });
    await store.requests.append(["last row"]);

    await expect(readOne(store, "ada", VALUES)).rejects.toThrow("doctor --repair");
    expect(await recordsOf(store, "bob", VALUES)).toEqual(["bob's value"]);
    expect(await store.keys.list()).toEqual([about("ada")]);
    expect((await store.requests.after(0, 9)).map((row) => row.damaged ?? row.text)).toEqual([
      "first row",
      true,
      "last row",
    ]);
    expect((await examineStore(options)).map(({ verdict }) => verdict)).toEqual(Array(4).fill("fail"));

    expect((await repairStore(options))[0]).toMatch(/^Set aside 1 damaged record of callers' values \(caller ada\)/);
    expect(await recordsOf(store, "ada", VALUES)).toEqual(["first value", "third value"]);
    expect(await recordsOf(store, "ada", PINS)).toEqual(["second pin"]);
    expect([await store.keys.find(key), await examineStore(options)]).toEqual([about("ada"), []]);
    const aside = readdirSync(options.home).find((name) => name.startsWith("damaged-"));
    expect(readFileSync(join(options.home, aside), "utf8").trim().split("\n")).toHaveLength(4);
  });

  test("a restore into a live store mends it, keeps what is newer, and brings no revoked key back", async () => {
    const [options, file] = [await newOptions(), newBackup()];
    const { store, key } = await filled(options);
    expect(await backUp(options, file)).toEqual({ records: 8, damaged: 0 });
    await add(store, "ada", VALUES, "newer value");
    await store.keys.revoke("ada");
    await flipIn(options, "ada", VALUES, 0);

    expect([await restore(options, file), await restore(options, file)]).toEqual([1, 0]);
    expect(await recordsOf(store, "ada", VALUES)).toEqual([
      "first value",
      "second value",
      "third value",
      "newer value",
    ]);
    expect(await store.keys.find(key)).toBeUndefined();
  });

  test("a backup of SQLite, taken while it is written to, fills an empty store, with the same keys", async () => {
    const env = { COATCHECK_MASTER_KEY: masterKey() };
    const [from, to, file] = [optionsFor(undefined, env), await newOptions(env), newBackup()];
    const { store, key } = await filled(from);
    await add(store, "eve", VALUES, ...Array(30).fill("long".repeat(5000)));
    await Promise.all([backUp(from, file), add(store, "bob", PINS, "meanwhile")]);
    expect(readFileSync(file, "utf8")).not.toMatch(/first value|first row/);

    await restore(to, file);
    const copy = await open(to);
    expect(copy.derive("placeholders")).toEqual(store.derive("placeholders"));
    expect(await recordsOf(copy, "ada", PINS)).toEqual(["first pin", "second pin"]);
    expect([await copy.keys.find(key), (await copy.requests.after(0, 9))[0].text]).toEqual([about("ada"), "first row"]);
    expect((await backUp(to, newBackup())).records).toBeGreaterThanOrEqual(38);
  });
});

test("a backup that is cut, changed, of another store or under another key restores nothing", async () => {
  const env = { COATCHECK_MASTER_KEY: masterKey() };
  const [from, file] = [optionsFor(undefined, env), newBackup()];
  await filled(from);
  await backUp(from, file);
  expect(() => backUp(from, file)).toThrow("exists");
  const text = readFileSync(file, "utf8");
  const saved = (content) => {
    const path = newBackup();
    writeFileSync(path, content);
    return path;
  };
  const empty = optionsFor(undefined, env);
  for (const content of ["", "null", text.slice(0, -40), text.replace("bob", "eve"), text.replace(/.*\n$/, "")])
    await expect(restore(empty, saved(content))).rejects.toThrow("not a whole backup");
  await expect(restore(optionsFor(undefined, { COATCHECK_MASTER_KEY: masterKey() }), file)).rejects.toThrow("is wrong");
  const other = optionsFor(undefined, env);
  await open(other);
  await expect(restore(other, file)).rejects.toThrow("another store");
  expect(await restore(empty, saved(`\ufeff${text.replaceAll("\n", "\r\n")}`))).toBe(8);
});

describe.each([
  ["emptied", (path) => truncateSync(path)],
  ["deleted", (path) => rmSync(path)],
  ["put back without its write-ahead log", (path, young) => writeFileSync(path, young)],
])("a SQLite store that was %s", (_name, lose) => {
  async function lost() {
    const [made, options, file] = [optionsFor(), optionsFor(), newBackup()];
    await filled(made);
    const young = readFileSync(join(made.home, "store.db"));
    await backUp(made, file);
    mkdirSync(options.home);
    for (const name of ["master.key", "store.db.made", "store.db"])
      copyFileSync(join(made.home, name), join(options.home, name));
    lose(join(options.home, "store.db"), young);
    for (const _ of [1, 2]) await expect(openStore(options)).rejects.toThrow("empty or gone");
    return { options, file };
  }

  test("does not open until it is restored", async () => {
    const { options, file } = await lost();
    await restore(options, file);
    expect(await recordsOf(await open(options), "bob", VALUES)).toEqual(["bob's value"]);
  });

  test("does not open until it is given up", async () => {
    const { options } = await lost();
    expect(await repairStore(options)).toEqual([expect.stringContaining("Every placeholder changes")]);
    expect(await recordsOf(await open(options), "bob", VALUES)).toEqual([]);
  });
});

test("beside a master key, an empty file is a lost store even with no note, and no file is a new one", async () => {
  const options = optionsFor();
  mkdirSync(options.home);
  writeFileSync(join(options.home, "master.key"), masterKey());
  appendFileSync(join(options.home, "store.db"), "");
  await expect(openStore(options)).rejects.toThrow("empty or gone");
  rmSync(join(options.home, "store.db"));
  await expect(openStore(options).then((store) => store.close())).resolves.toBeUndefined();
});

describe("the keychain", () => {
  test("takes the master key out of the home folder, through a rotation and back", async () => {
    const keychain = new Map();
    const options = { ...optionsFor(), keychain };
    await filled(options);
    const key = readFileSync(join(options.home, "master.key"), "utf8").trim();
    await moveMasterKey(options, "keychain");
    expect([[...keychain.values()], bytesUnder(options.home).includes(key)]).toEqual([[key], false]);
    expect(await rotateMasterKey(options)).toContain("keychain");
    await expect(openStore({ ...options, keychain: new Map() })).rejects.toThrow("the keychain has no entry");
    await moveMasterKey(options, "file");
    expect(await recordsOf(await open({ ...options, keychain: new Map() }), "bob", VALUES)).toEqual(["bob's value"]);
  });

  test("that keeps nothing leaves master.key as it was", async () => {
    const options = { ...optionsFor(), keychain: { get() {}, set() {} } };
    await filled(options);
    await expect(moveMasterKey(options, "keychain")).rejects.toThrow("did not keep");
    expect(await recordsOf(await open(options), "bob", VALUES)).toEqual(["bob's value"]);
  });
});
