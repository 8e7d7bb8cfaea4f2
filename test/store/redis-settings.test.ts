// Redis as docs/storage.md prescribes it, and as it warns against.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { backUp } from "../../src/store/backup.js";
import { newKey } from "../../src/store/keys.js";
import { openStore, rotateMasterKey } from "../../src/store/open.js";
import { examineStore } from "../../src/store/repair.js";
import { withVault } from "../../src/store/vault.js";
import { hasRedis, startCluster, startRedis } from "../support/redis.js";
import { newFolder, startInProcess } from "../support/rig.js";
import { add, open, optionsFor, readOne, VALUES } from "./support.js";

const page = readFileSync(new URL("../../docs/storage.md", import.meta.url), "utf8");
const PRESCRIBED = /```conf\n([^`]+)\n```/
  .exec(page)[1]
  .split("\n")
  .flatMap((line) => `--${line}`.split(" "));
const CALLERS = ["a", "b", "c", "d", "e", "f"];

async function started(start, args) {
  const server = await start({ args });
  onTestFinished(() => server.stop());
  return server;
}

const asUser = (url) => url.replace("//", "//coatcheck:PASSWORD@");

describe.skipIf(!hasRedis())("Redis", () => {
  test.each([
    ["one server", startRedis, "/2"],
    ["a Cluster", startCluster, ""],
  ])("%s with the manual's settings allows all that coatcheck does", async (_name, start, database) => {
    const server = await started(start, PRESCRIBED);
    const options = optionsFor(asUser(server.url) + database);
    const [store, key] = [await open(options), newKey()];
    for (const caller of CALLERS) await add(store, caller, VALUES, "one");
    expect(await store.replace("a", { ...VALUES, cursor: (await readOne(store, "a", VALUES)).cursor }, ["two"])).toBe(
      true,
    );
    await store.keys.add(key, { id: "a", name: "a", admin: false, created: 1 });
    expect([(await store.keys.find(key)).id, await store.keys.revoke("a")]).toEqual(["a", true]);
    await store.requests.append(["one", "two"]);
    await withVault(options, async ({ data }) =>
      data.journal("requests").remove((await store.requests.after(0, 1))[0].seq),
    );
    await store.requests.trim({ bytes: 0, days: 1 });
    await store.probe();
    await rotateMasterKey(options);
    expect([(await store.callers()).sort(), await examineStore(options)]).toEqual([CALLERS, []]);
    expect((await backUp(options, join(newFolder(), "backup"))).records).toBe(CALLERS.length);
    for (const node of server.nodes ?? [server]) expect(await node.command("ACL", "LOG")).toEqual([]);
  });

  test("a user who may run scripts, but not their commands, is told so", async () => {
    const server = await started(startRedis, "--user coatcheck on >PASSWORD ~coatcheck:* +eval +get".split(" "));
    await expect(openStore(optionsFor(asUser(server.url)))).rejects.toThrow("that user's rights");
  });

  test("a Cluster that closes idle connections goes on answering", async () => {
    const store = await open(optionsFor((await started(startCluster, ["--timeout", "1"])).url));
    for (const caller of CALLERS) await add(store, caller, VALUES, "one");
    await sleep(3000);
    for (const caller of CALLERS) expect((await readOne(store, caller, VALUES)).records).toEqual(["one"]);
  });

  test("an eviction policy on any one server of a Cluster gets a warning", async () => {
    const cluster = await started(startCluster, ["--appendonly", "yes"]);
    const options = optionsFor(cluster.url);
    await open(options);
    await cluster.nodes[1].command("CONFIG", "SET", "maxmemory-policy", "volatile-lru");
    expect(await examineStore(options)).toEqual([{ verdict: "warn", text: expect.stringContaining("volatile-lru") }]);
  });

  test.each([
    ["is out of memory", ["maxmemory", "1"], ["maxmemory", "0"]],
    ["takes no writes", ["min-replicas-to-write", "1"], ["min-replicas-to-write", "0"]],
  ])("/readyz fails while it %s", async (_name, broken, mended) => {
    const server = await started(startRedis, []);
    const gateway = await startInProcess({ store: { url: server.url } }, {});
    const statuses = [];
    for (const setting of [mended, broken, mended]) {
      await server.command("CONFIG", "SET", ...setting);
      statuses.push((await fetch(`${gateway.url}/readyz`)).status);
    }
    expect(statuses).toEqual([200, 503, 200]);
  });
});
