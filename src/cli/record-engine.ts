// Opens the store for a command that reads the record.
import { once } from "node:events";
import { homeFolder } from "../config/home.js";
import { loadConfig } from "../config/load.js";
import type { Config } from "../config/schema.js";
import { CoatcheckError } from "../errors.js";
import { Engine } from "../exchange/engine.js";
import { MEMORY_URL } from "../store/open.js";

export interface RecordOptions {
  config?: string;
}

/** A reader runs no plugin, and may be in a terminal that lacks the gateway's variables. */
export async function readerConfig(options: RecordOptions): Promise<Config> {
  const config = await loadConfig({ file: options.config, home: homeFolder() });
  const env = config.secrets.env.filter((name) => process.env[name] !== undefined);
  return { ...config, secrets: { ...config.secrets, env }, plugins: [] };
}

export async function withEngine(options: RecordOptions, work: (engine: Engine) => Promise<void>): Promise<void> {
  const config = await readerConfig(options);
  if (config.store.url === MEMORY_URL)
    throw new CoatcheckError(
      "config",
      "a memory store can be read only by its own gateway. Use the dashboard link that coatcheck serve shows, or remove store.url.",
    );
  const engine = await Engine.open(config, { home: homeFolder(), env: process.env, sweeps: false });
  // As with `| head`: the reader has all that it wants.
  process.stdout.on("error", () => process.exit(0));
  try {
    await work(engine);
  } finally {
    await engine.close();
  }
}

let hasWarnedOfDamage = false;

export function warnOfDamage(): void {
  if (!hasWarnedOfDamage)
    console.error('coatcheck: a part of the store is damaged, and is left out. Run "coatcheck doctor".');
  hasWarnedOfDamage = true;
}

export async function print(line: string): Promise<void> {
  if (!process.stdout.write(`${line}\n`)) await once(process.stdout, "drain");
}

/** Aborts on Ctrl+C or SIGTERM. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => controller.abort());
  return controller.signal;
}

/** `2026-03-01`, in local time. */
export const dayOf = (time: number): string =>
  new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
