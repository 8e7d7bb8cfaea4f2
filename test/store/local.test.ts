import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { memoryBackend } from "../../src/store/memory.js";
import { openStore } from "../../src/store/open.js";
import type { Store } from "../../src/store/store.js";
import { conformance } from "./conformance.js";
import { add, DAY, open, optionsFor, PINS, passDays, readOne, VALUES } from "./support.js";

describe.each([
  ["memory", "memory:"],
  ["SQLite", undefined],
])("%s", (_name, url) => {
  let home: string;
  let store: Store;
  beforeAll(async () => {
    home = mkdtempSync(join(tmpdir(), "coatcheck-store-"));
    store = await openStore({ home, config: { url, pinDays: 45, valueDays: 180 }, env: {} });
  });
  afterAll(async () => {
    await store.close();
    rmSync(home, { recursive: true });
  });

  conformance(() => store);

  test("idle logs are swept, each kind in its time, and reading keeps a log", async () => {
    const own = await open(optionsFor(url));
    for (const caller of ["idle", "reader"]) {
      await add(own, caller, PINS, "one", "two");
      await add(own, caller, VALUES, "value");
    }
    const { cursor } = await readOne(own, "idle", PINS);
    passDays(40);
    await readOne(own, "reader", PINS);
    passDays(40);
    await own.sweep();
    expect(await readOne(own, "idle", PINS, cursor)).toMatchObject({ records: [], reset: true });
    expect((await readOne(own, "reader", PINS)).records).toEqual(["one", "two"]);
    expect((await readOne(own, "reader", VALUES)).records).toEqual(["value"]);
    passDays(110);
    await own.sweep();
    expect(await own.callers()).toEqual(["reader"]);
  });

  test("a closed store refuses work", async () => {
    const own = await open(optionsFor(url));
    await own.close();
    await expect(add(own, "caller", PINS, "a")).rejects.toMatchObject({ kind: "store" });
    await expect(own.ping()).rejects.toThrow(/closed/);
  });
});

describe("memory", () => {
  test("touches no file, and has a key of its own", async () => {
    const options = optionsFor("memory:");
    const [one, two] = [await open(options), await open(options)];
    expect(one.derive("a")).not.toEqual(two.derive("a"));
    expect(existsSync(options.home)).toBe(false);
  });

  test("when full it evicts the least recently used pins and the oldest entries, and never values", async () => {
    const data = memoryBackend({ pins: DAY, values: DAY }, { logBytes: 35_000, journalBytes: 25_000 }).data("");
    const sealed = Buffer.alloc(10_000);
    const write = (...ids: string[]) => data.append(ids.map((id) => ({ id, sealed })));
    const sizes = async (...ids: string[]) =>
      (await data.read(ids.map((id) => ({ id, cursor: "" })))).map((page) => page.records.length);
    await write("values:a", "pins:b", "pins:c");
    await sizes("pins:b");
    await write("pins:d");
    expect(await sizes("values:a", "pins:b", "pins:c", "pins:d")).toEqual([1, 1, 0, 1]);
    await expect(write("values:a", "values:a", "values:a")).rejects.toThrow(/full/);
    expect(await sizes("values:a", "pins:b", "pins:d")).toEqual([1, 1, 1]);
    await data.journal("bodies").append([sealed, sealed, sealed]);
    expect((await data.journal("bodies").after(0, 9)).map(({ seq }) => seq)).toEqual([2, 3]);
  });
});
