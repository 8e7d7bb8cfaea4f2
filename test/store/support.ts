// Stores for tests: each in a new home folder, and closed and removed when its test ends.
import { randomBytes } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { openStore, type StoreOptions } from "../../src/store/open.js";
import type { LogName, Store } from "../../src/store/store.js";

export const DAY = 24 * 60 * 60 * 1000;
export const VALUES = { kind: "values", name: "all" } as const;
export const PINS = { kind: "pins", name: "talk" } as const;

export const masterKey = () => randomBytes(32).toString("base64");

export function newHome() {
  const folder = mkdtempSync(join(tmpdir(), "coatcheck-store-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, "home");
}

export function optionsFor(url?: string, env: NodeJS.ProcessEnv = {}): StoreOptions {
  return { home: newHome(), config: { url, pinDays: 45, valueDays: 180 }, env };
}

export async function open(options: StoreOptions) {
  const store = await openStore(options);
  onTestFinished(() => store.close());
  return store;
}

export async function readOne(store: Store, caller: string, log: LogName, cursor = "") {
  return (await store.read(caller, [{ ...log, cursor }]))[0];
}

export function add(store: Store, caller: string, log: LogName, ...records: string[]) {
  return store.append(
    caller,
    records.map((record) => ({ ...log, record })),
  );
}

export function passDays(days: number) {
  const now = Date.now() + days * DAY;
  const clock = vi.spyOn(Date, "now").mockReturnValue(now);
  onTestFinished(() => clock.mockRestore());
}

export function bytesUnder(folder: string) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return Buffer.concat(files.map((file) => readFileSync(join(file.parentPath, file.name))));
}
