// What every backend must do. The tests share one store, each with callers of its own.
import { randomUUID } from "node:crypto";
import fc from "fast-check";
import { beforeEach, expect, test } from "vitest";
import { PAGE_BYTES } from "../../src/store/backend.js";
import { newKey } from "../../src/store/keys.js";
import type { Store } from "../../src/store/store.js";
import { add, PINS, passDays, readOne, VALUES } from "./support.js";

export function conformance(shared: () => Store) {
  let store: Store;
  let caller: string;
  beforeEach(async () => {
    store = shared();
    caller = randomUUID();
    for (const journal of [store.requests, store.bodies]) await journal.trim({ bytes: 0, days: 1 });
  });
  const texts = (entries: { text: string }[]) => entries.map(({ text }) => text);

  test("a log that was never written is empty, and empty calls do nothing", async () => {
    expect(await readOne(store, caller, PINS)).toEqual({ records: [], cursor: "", more: false, reset: false });
    await store.append(caller, []);
    await store.requests.append([]);
    expect(await store.read(caller, [])).toEqual([]);
    await store.ping();
  });

  test("a cursor gets only what was appended after it, log by log", async () => {
    await store.append(caller, [
      { ...VALUES, record: "one" },
      { ...PINS, record: "pin" },
      { ...VALUES, record: "two" },
    ]);
    const [values, pins] = await store.read(caller, [
      { ...VALUES, cursor: "" },
      { ...PINS, cursor: "" },
    ]);
    expect([values.records, pins.records]).toEqual([["one", "two"], ["pin"]]);
    await add(store, caller, VALUES, "three");
    expect(await readOne(store, caller, VALUES, values.cursor)).toMatchObject({ records: ["three"], reset: false });
    expect(await readOne(store, caller, PINS, pins.cursor)).toEqual({ ...pins, records: [] });
  });

  test("any text comes back, under any caller and name, and only there", async () => {
    const records = ["", "\0", "\ufeffé😀\r\n", "'); DROP TABLE records; --"];
    const places = [
      [`${caller}}:a`, "b"],
      [caller, "a}:b"],
      ["", caller],
      [`{${caller}*é`, ""],
    ];
    for (const [who, name] of places) await add(store, who, { kind: "values", name }, ...records);
    for (const [who, name] of places) {
      expect((await readOne(store, who, { kind: "values", name })).records).toEqual(records);
      expect((await readOne(store, who, { kind: "pins", name })).records).toEqual([]);
    }
    expect(await store.callers()).toEqual(expect.arrayContaining(places.map(([who]) => who)));
  });

  test("callers are those with values, each named once", async () => {
    await add(store, caller, PINS, "pin");
    expect(await store.callers()).not.toContain(caller);
    await add(store, caller, VALUES, "value");
    await add(store, caller, { kind: "values", name: "other" }, "value");
    expect((await store.callers()).filter((who) => who === caller)).toHaveLength(1);
  });

  test("a large log comes in pages, and a record larger than a page comes whole", async () => {
    const sizes = [PAGE_BYTES * 2, ...Array(300).fill(2000), PAGE_BYTES];
    const records = sizes.map((size, index) => `${index}`.padEnd(size, "x"));
    await add(store, caller, VALUES, ...records);
    const pages = [await readOne(store, caller, VALUES)];
    while (pages[0].more) pages.unshift(await readOne(store, caller, VALUES, pages[0].cursor));
    expect(pages).toHaveLength(4);
    expect(pages.reverse().flatMap((page) => page.records)).toEqual(records);
    for (const page of pages) expect(page.records.slice(0, -1).join("").length).toBeLessThan(PAGE_BYTES);
  });

  test("appends made at once keep their order", async () => {
    const records = Array.from({ length: 100 }, (_, index) => `${index}`);
    await Promise.all(records.map((record) => add(store, caller, PINS, record)));
    expect((await readOne(store, caller, PINS)).records).toEqual(records);
  });

  test("replace fails once the log has grown, and otherwise resets its readers", async () => {
    await add(store, caller, VALUES, "a");
    const early = await readOne(store, caller, VALUES);
    await add(store, caller, VALUES, "b");
    const late = await readOne(store, caller, VALUES);
    expect(await store.replace(caller, { ...VALUES, cursor: "" }, ["x"])).toBe(false);
    expect(await store.replace(caller, { ...VALUES, cursor: early.cursor }, ["x"])).toBe(false);
    expect(await store.replace(caller, { ...VALUES, cursor: late.cursor }, ["a", "b"])).toBe(true);
    expect(await store.replace(caller, { ...VALUES, cursor: late.cursor }, ["x"])).toBe(false);
    const after = await readOne(store, caller, VALUES, late.cursor);
    expect(after).toMatchObject({ records: ["a", "b"], reset: true });
    expect(await store.replace(caller, { ...VALUES, cursor: after.cursor }, [])).toBe(true);
    expect(await readOne(store, caller, VALUES, after.cursor)).toMatchObject({ records: [], cursor: "", reset: true });
    expect(await store.callers()).not.toContain(caller);
  });

  test.each(["nonsense", "0.", "-1.x", "1.1.1", "99999999999999999999999.0"])(
    "cursor %s is a reset",
    async (cursor) => {
      await add(store, caller, PINS, "a");
      expect(await readOne(store, caller, PINS, cursor)).toMatchObject({ records: ["a"], reset: true });
    },
  );

  test("a reader that follows its cursor holds what the log holds, whatever happens between reads", async () => {
    const step = fc.tuple(fc.constantFrom("append", "replace", "read"), fc.array(fc.string(), { maxLength: 3 }));
    const follows = fc.asyncProperty(fc.array(step, { maxLength: 12 }), async (steps) => {
      const log = { kind: "pins", name: randomUUID() } as const;
      let [truth, seen, cursor] = [[] as string[], [] as string[], ""];
      for (const [action, records] of [...steps, ["read", []] as const]) {
        if (action === "append") {
          await add(store, caller, log, ...records);
          truth = [...truth, ...records];
        } else if (action === "replace") {
          await store.replace(caller, { ...log, cursor: (await readOne(store, caller, log)).cursor }, records);
          truth = [...records];
        } else {
          const page = await readOne(store, caller, log, cursor);
          [seen, cursor] = [[...(page.reset ? [] : seen), ...page.records], page.cursor];
          expect(seen).toEqual(truth);
        }
      }
    });
    await fc.assert(follows, { seed: 7, numRuns: 25 });
  });

  test("a journal pages in both directions, apart from the other", async () => {
    await store.requests.append(["a", "b"]);
    await store.bodies.append(["body"]);
    await store.requests.append(["c", "c"]);
    const all = await store.requests.after(0, Infinity);
    expect(texts(all)).toEqual(["a", "b", "c", "c"]);
    expect(await store.requests.after(all[0].seq, 2)).toEqual(all.slice(1, 3));
    expect(await store.requests.before(Infinity, 3)).toEqual(all.slice(1).reverse());
    expect(await store.requests.before(all[2].seq, 9)).toEqual([all[1], all[0]]);
    expect(await store.requests.after(all[3].seq, 9)).toEqual([]);
    expect(await store.requests.after(0, 0)).toEqual([]);
    expect(texts(await store.bodies.before(Infinity, 9))).toEqual(["body"]);
  });

  test("a journal is trimmed by size and by age, and never reuses a number", async () => {
    const entries = Array.from({ length: 300 }, (_, index) => `${index}`.padEnd(1000));
    await store.bodies.append(entries);
    await store.bodies.trim({ bytes: 3500, days: 30 });
    const kept = await store.bodies.after(0, 999);
    expect(texts(kept)).toEqual(entries.slice(-3));
    passDays(20);
    await store.bodies.append(["young"]);
    passDays(20);
    await store.bodies.trim({ bytes: Infinity, days: 30 });
    const [young, ...others] = await store.bodies.after(0, 9);
    expect([young.text, others]).toEqual(["young", []]);
    await store.bodies.trim({ bytes: 0, days: 30 });
    await store.bodies.append(["later"]);
    expect(texts(await store.bodies.after(young.seq, 9))).toEqual(["later"]);
  });

  test("keys are found whole, listed, and revoked by caller", async () => {
    const [first, second, other] = [newKey(), newKey(), newKey()];
    const about = { id: caller, name: "ci", admin: true, created: 1 };
    await store.keys.add(other, { ...about, id: `${caller}-other`, created: 2 });
    await store.keys.add(first, about);
    expect(await store.keys.find(first)).toEqual(about);
    expect(await store.keys.find(first.slice(0, -1))).toBeUndefined();
    expect((await store.keys.list()).map(({ id }) => id)).toEqual([caller, `${caller}-other`]);
    await store.keys.add(second, about);
    expect(await store.keys.revoke(caller, second)).toBe(true);
    expect([await store.keys.find(first), await store.keys.find(second)]).toEqual([undefined, about]);
    expect([await store.keys.revoke(caller), await store.keys.revoke(caller)]).toEqual([true, false]);
    expect(await store.keys.list()).toHaveLength(1);
  });

  test("derived keys are stable and differ by purpose", () => {
    expect(store.derive("a")).toHaveLength(32);
    expect(store.derive("a")).toEqual(store.derive("a"));
    expect(store.derive("a")).not.toEqual(store.derive("b"));
  });
}
