// The SQLite file under several processes, locks, damage and a full disk. Child processes run the built code.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { logId } from "../../src/store/backend.js";
import { localKey, looksLikeKey, newKey } from "../../src/store/keys.js";
import type { StoreOptions } from "../../src/store/open.js";
import { bytesOf, connect } from "../../src/store/sqlite-connection.js";
import { sqliteLogs } from "../../src/store/sqlite-logs.js";
import { add, bytesUnder, DAY, newHome, open, optionsFor, PINS, readOne, VALUES } from "./support.js";

const run = promisify(execFile);
const built = (name: string) => JSON.stringify(new URL(`../../dist/store/${name}.js`, import.meta.url));

function program(options: StoreOptions, body: string) {
  const source = `import { openStore } from ${built("open")}; import { localKey } from ${built("keys")};
    const options = ${JSON.stringify(options)}, store = await openStore(options);
    const add = (...records) => store.append("caller", records.map((record) => ({ ...${JSON.stringify(VALUES)}, record })));
    ${body}`;
  return ["--input-type=module", "--eval", source];
}

function direct({ home }: StoreOptions) {
  const connection = connect(join(home, "store.db"));
  onTestFinished(() => connection.close());
  return connection;
}

/** A store that no process has open, all of it in store.db. */
async function written() {
  const options = optionsFor();
  await run(process.execPath, program(options, `await add("x".repeat(50000)); await store.close();`), { env: {} });
  return { options, file: join(options.home, "store.db") };
}

test("racing first starts agree on every key, lose no write and print no warning", async () => {
  const options = optionsFor();
  const body = `for (let n = 0; n < 100; n++) await add(process.pid + " " + n);
    console.log(store.derive("a").toString("hex"), localKey(options.home));`;
  const results = await Promise.all([1, 2, 3, 4].map(() => run(process.execPath, program(options, body), { env: {} })));
  const store = await open(options);
  const stdout = `${store.derive("a").toString("hex")} ${localKey(options.home)}\n`;
  expect(results).toEqual(Array(4).fill({ stdout, stderr: "" }));
  expect(new Set((await readOne(store, "caller", VALUES)).records).size).toBe(400);
});

test("a killed process keeps every append that resolved, and no half of one", async () => {
  const options = optionsFor();
  const body = `for (let n = 1; ; n++) { await add("a", "b"); await new Promise((done) => process.stdout.write(".", done)); }`;
  const child = spawn(process.execPath, program(options, body), { env: {} });
  let resolved = 0;
  child.stdout.on("data", (dots) => {
    resolved += dots.length;
    if (resolved > 50) child.kill("SIGKILL");
  });
  await once(child, "close");
  const { records } = await readOne(await open(options), "caller", VALUES);
  expect(resolved).toBeGreaterThan(50);
  expect(records.length).toBeGreaterThanOrEqual(resolved * 2);
  expect(records.join("")).toMatch(/^(ab)+$/);
});

test("behind another's lock, timers and reads go on, and writes wait in order", async () => {
  const options = optionsFor();
  const [store, other] = [await open(options), await open(options)];
  const holder = direct(options);
  await holder.read((sql) => sql.exec("BEGIN IMMEDIATE"));
  const early = add(store, "caller", PINS, "early");
  await sleep(30);
  expect((await readOne(store, "caller", PINS)).records).toEqual([]);
  await holder.read((sql) => sql.exec("COMMIT"));
  await Promise.all([early, add(store, "caller", PINS, "late")]);
  expect((await readOne(other, "caller", PINS)).records).toEqual(["early", "late"]);
});

test.each([1, 2])("after a write of %i gave up behind a lock, the next ones are committed", async (count) => {
  const options = optionsFor();
  const [store, other] = [await open(options), await open(options)];
  const holder = direct(options);
  await holder.read((sql) => sql.exec("BEGIN IMMEDIATE"));
  let now = performance.now();
  const hurried = vi.spyOn(performance, "now").mockImplementation(() => (now += 1000));
  await expect(add(store, "caller", PINS, ...Array(count).fill("refused"))).rejects.toThrow(/locked/);
  hurried.mockRestore();
  await holder.read((sql) => sql.exec("COMMIT"));

  await add(store, "caller", VALUES, "one");
  expect((await readOne(other, "caller", VALUES)).records).toEqual(["one"]);
  await add(other, "caller", VALUES, "other's");
  await add(store, "caller", VALUES, "two", "three");
  expect((await readOne(other, "caller", VALUES)).records).toEqual(["one", "other's", "two", "three"]);
  expect((await readOne(other, "caller", PINS)).records).toEqual([]);
});

test("a read writes nothing", async () => {
  const options = optionsFor();
  const store = await open(options);
  await add(store, "caller", PINS, "pin");
  const size = () => statSync(join(options.home, "store.db-wal")).size;
  const before = size();
  await readOne(store, "caller", PINS);
  expect(size()).toBe(before);
});

test("the folder and its files are private, and hold nothing in the clear", async () => {
  const options = optionsFor();
  const store = await open(options);
  const key = newKey();
  localKey(options.home);
  await add(store, "caller", VALUES, "in the clear");
  await store.bodies.append(["in the clear"]);
  await store.keys.add(key, { id: "id", name: "in the clear", admin: false, created: 1 });
  const modes = readdirSync(options.home).map((name) => statSync(join(options.home, name)).mode & 0o777);
  expect([statSync(options.home).mode & 0o777, modes]).toEqual([0o700, Array(6).fill(0o600)]);
  expect([key, "in the clear"].filter((text) => bytesUnder(options.home).includes(text))).toEqual([]);
});

test("replace leaves no trace of a log's sealed records in any file, even of those that SQLite has moved", async () => {
  const options = optionsFor();
  const store = await open(options);
  const writes = fc.sample(fc.noBias(fc.tuple(fc.nat(11), fc.nat(600))), { seed: 2, numRuns: 3000 });
  for (const [caller, size] of writes) await add(store, `${caller}`, VALUES, "x".repeat(size === 600 ? 9000 : size));
  const rows = await direct(options).read((sql) =>
    sql.all<{ log: string; sealed: Buffer }>("SELECT log, sealed FROM value_records"),
  );
  expect(rows).toHaveLength(writes.length);
  for (let caller = 0; caller < 12; caller++) {
    const { cursor } = await readOne(store, `${caller}`, VALUES);
    expect(await store.replace(`${caller}`, { ...VALUES, cursor }, ["new"])).toBe(true);
    const files = bytesUnder(options.home);
    const erased = rows.filter(({ log }) => log === logId(`${caller}`, VALUES));
    expect(erased.filter(({ sealed }) => files.includes(bytesOf(sealed).subarray(-16))).length).toBe(0);
  }
});

test.each([
  ["moved to another caller", "UPDATE value_records SET log = replace(log, 'victim', 'caller')"],
  ["moved to another log", "UPDATE value_records SET log = replace(log, ':other', ':all')"],
  ["cut short", "UPDATE value_records SET log = replace(log, 'victim', 'caller'), sealed = substr(sealed, 1, 9)"],
])("a record that is %s does not open", async (_name, change) => {
  const options = optionsFor();
  const store = await open(options);
  await add(store, "victim", VALUES, "value");
  await add(store, "caller", { ...VALUES, name: "other" }, "value");
  await direct(options).write((sql) => sql.exec(change));
  await expect(readOne(store, "caller", VALUES)).rejects.toThrow(/damaged/);
});

test.each([
  ["PRAGMA user_version = 2", /newer version/],
  [`UPDATE header SET text = '{"version":2}'`, /newer version/],
  ["PRAGMA user_version = 0", /damaged/],
  ["UPDATE header SET text = 'null'", /damaged/],
  [`UPDATE header SET text = replace(text, '"generation":0', '"generation":9')`, /damaged/],
  ["DELETE FROM header", /damaged/],
  ["DROP TABLE value_records", /damaged/],
])("after %s the store is refused and left as it is", async (change, message) => {
  const options = optionsFor();
  await add(await open(options), "caller", VALUES, "value");
  await direct(options).write((sql) => sql.exec(change));
  const contents = () =>
    ["store.db", "store.db-wal", "master.key"].map((name) => readFileSync(join(options.home, name), "hex"));
  const before = contents();
  await expect(open(options)).rejects.toThrow(message);
  expect(contents()).toEqual(before);
});

test.each([
  ["overwritten", (bytes: Buffer) => bytes.fill("x")],
  ["cut short", (bytes: Buffer) => bytes.subarray(0, 20_000)],
  ["overwritten at its end", (bytes: Buffer) => bytes.fill(0xff, bytes.length - 20_000)],
])("a file that is %s is reported and left as it is", async (_name, harm) => {
  const { options, file } = await written();
  const harmed = harm(readFileSync(file));
  writeFileSync(file, harmed);
  await expect(open(options).then((store) => readOne(store, "caller", VALUES))).rejects.toThrow(/damaged/);
  expect(readFileSync(file).equals(harmed)).toBe(true);
});

test("on a full disk an append writes nothing, and works again once there is room", async () => {
  const options = optionsFor();
  await open(options);
  const connection = direct(options);
  const logs = sqliteLogs(connection, { pins: DAY, values: DAY });
  const writes = [100, 100_000].map((size) => ({ id: "pins:a", sealed: Buffer.alloc(size) }));
  const count = () => direct(options).read((sql) => sql.all("SELECT start FROM pin_records").length);
  await connection.read((sql) => sql.exec("PRAGMA max_page_count = 1"));
  await expect(logs.append(writes)).rejects.toThrow(/store is full/);
  expect(await count()).toBe(0);
  await connection.read((sql) => sql.exec("PRAGMA max_page_count = 1000"));
  await logs.append(writes);
  expect(await count()).toBe(2);
});

test("a home that cannot be made is reported", async () => {
  const { options, file } = await written();
  await expect(open({ ...options, home: join(file, "home") })).rejects.toThrow(/ENOTDIR.*COATCHECK_HOME/);
});

test("the local key is made once, and a broken one is not replaced", () => {
  const home = newHome();
  const key = localKey(home);
  expect([looksLikeKey(key), looksLikeKey(`${key}\n`), looksLikeKey(key.slice(0, -1))]).toEqual([true, false, false]);
  expect(localKey(home)).toBe(key);
  writeFileSync(join(home, "local.key"), "");
  expect(() => localKey(home)).toThrow(/does not hold a key/);
});
