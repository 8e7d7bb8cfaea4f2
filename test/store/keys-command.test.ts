import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { keysCommand } from "../../src/cli/store-commands.js";
import { looksLikeKey } from "../../src/store/keys.js";
import type { StoreOptions } from "../../src/store/open.js";
import { open, optionsFor } from "./support.js";

let options: StoreOptions;
beforeEach(() => {
  options = optionsFor();
  for (const name of Object.keys(process.env)) if (name.startsWith("COATCHECK_")) vi.stubEnv(name, undefined);
  vi.stubEnv("COATCHECK_HOME", options.home);
});
afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

/** Runs the command, and returns its standard output. */
async function keys(...words: string[]) {
  const log = vi.spyOn(console, "log").mockClear().mockReturnValue();
  vi.spyOn(console, "error").mockReturnValue();
  await keysCommand().parseAsync(words, { from: "user" });
  return log.mock.calls.join("\n");
}

test("a key is shown once, works, is listed without itself, and can be revoked", async () => {
  const key = await keys("create", "build server", "--admin");
  expect(looksLikeKey(key)).toBe(true);
  const store = await open(options);
  const [{ id }] = JSON.parse(await keys("list", "--json"));
  expect(await store.keys.find(key)).toMatchObject({ id, name: "build server", admin: true });
  expect(await keys("list")).toMatch(new RegExp(`^ID +CREATED +ROLE +NAME\n${id} +[\\d-]{10} +admin +build server$`));
  await keys("revoke", id);
  expect(await store.keys.find(key)).toBeUndefined();
  expect(await keys("list", "--json")).toBe("[]");
});

test("a reissued key, and one made with a revoked id, stand for the same caller", async () => {
  const first = await keys("create", "ci");
  const store = await open(options);
  const [{ id }] = await store.keys.list();
  const second = await keys("reissue", id);
  expect([await store.keys.find(first), await store.keys.find(second)]).toMatchObject([
    undefined,
    { id, admin: false },
  ]);
  await expect(keys("create", "other", "--id", id)).rejects.toThrow(/has a key/);
  await keys("revoke", id);
  expect(await store.keys.find(await keys("create", "ci", "--id", id))).toMatchObject({ id });
});

test("rotate-master changes the key file, and callers' keys still work", async () => {
  const key = await keys("create", "ci");
  const master = () => readFileSync(join(options.home, "master.key"), "utf8");
  const before = master();
  await keys("rotate-master");
  expect(master()).not.toBe(before);
  expect(await (await open(options)).keys.find(key)).toMatchObject({ name: "ci" });
});

test("bad names, unknown ids and the memory store are refused", async () => {
  await expect(keys("create", "red\u001b[31m")).rejects.toThrow(/name cannot be used/);
  await expect(keys("create", "ci", "--id", "local")).rejects.toThrow(/not a caller's id/);
  await expect(keys("revoke", "unknown")).rejects.toThrow(/no caller has that id/);
  await expect(keys("reissue", "unknown")).rejects.toThrow(/no caller has that id/);
  const file = join(options.home, "memory.yaml");
  writeFileSync(file, 'store: { url: "memory:" }\n');
  await expect(keys("list", "--config", file)).rejects.toThrow(/keeps no keys/);
});
