// What is stored of a stopped call, so that any replica can undo the stop. Each has a log of its own, under its name
// and again under its id: some clients drop the id, and some send back nothing else.
import type { Store } from "../../store/store.js";
import type { Call } from "../down/call.js";
import type { Account, Write } from "../memory.js";
import type { Position } from "../position.js";

/** Stored data: members may be added, but only optional ones. It holds placeholders, and no value. */
export interface StopRecord {
  /** The name that the client was given. */
  name: string;
  id: string;
  /** The tool as the client knows it, and the input as the model wrote it. */
  tool: string;
  input?: string;
  explanation: string;
  /** The text that was added to the reply. */
  note?: string;
  stopsInARow: number;
}

export const byName = (name: string): string => `stopped name\n${name}`;
export const byId = (id: string): string => `stopped id\n${id}`;

export function stopWrites({ account }: Position, { id, name: tool, written: input, stopped }: Call): Write[] {
  if (!stopped) return [];
  const { name, explanation, note, stopsInARow } = stopped;
  const record = JSON.stringify({ name, id, tool, input, explanation, note, stopsInARow } satisfies StopRecord);
  return [byName(name), ...(id ? [byId(id)] : [])].map((key) => ({
    kind: "pins",
    name: account.digests.of(key),
    record,
  }));
}

/** The records under each key, newest first. */
export async function readStops(
  store: Store,
  { caller, digests }: Account,
  keys: readonly string[],
): Promise<Map<string, StopRecord[]>> {
  const found = new Map(keys.map((key) => [key, [] as StopRecord[]]));
  let behind = [...found.keys()].map((key) => ({ key, kind: "pins" as const, name: digests.of(key), cursor: "" }));
  while (behind.length > 0) {
    const pages = await store.read(caller, behind);
    behind = behind.flatMap((log, i) => {
      const { records = [], more, cursor = "" } = pages[i] ?? {};
      for (const record of records) found.get(log.key)?.unshift(JSON.parse(record) as StopRecord);
      return more ? [{ ...log, cursor }] : [];
    });
  }
  return found;
}
