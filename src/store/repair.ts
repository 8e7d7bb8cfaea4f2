// Finds the records that no longer open, and sets them aside. A gateway never skips such a record by itself, since a
// value that it held would then go up in the clear: that cost is for a person to accept.
import { join } from "node:path";
import { callerOf, type JournalName, journalPlace, keyPlace } from "./backend.js";
import { abandonLostStore, LostStore } from "./lost.js";
import { MEMORY_URL, openStore, type StoreOptions } from "./open.js";
import { createPrivate } from "./private-file.js";
import { JOURNALS, journalEntries, opens, rewriteLog, type Vault, wholeLog, withVault } from "./vault.js";

type Damaged = { place: string; sealed: Buffer } & (
  | { kind: "values" | "pins" }
  | { kind: "key"; digest: string }
  | { kind: "row"; journal: JournalName; seq: number }
);

export interface StoreFinding {
  verdict: "warn" | "fail";
  text: string;
}

const MAX_CALLERS_NAMED = 5;

const COSTS: Record<Damaged["kind"], [what: string, cost: string]> = {
  values: [
    "of callers' values",
    "Placeholders for those values are not restored, and nothing hides them where no rule finds them, until they are " +
      'recognised again. A change to trusted hosts may be lost too: check "coatcheck trust --list".',
  ],
  pins: [
    "of conversations' pins",
    "Those turns are scanned afresh, so the provider's cache may miss once, and signed thinking may be rejected.",
  ],
  key: [
    "of callers' keys",
    'Those keys do not work. Give each caller another with "coatcheck keys create NAME --id ID".',
  ],
  row: ["of past requests", "Those requests are missing from the log and the dashboard."],
};

async function findDamage(vault: Vault): Promise<Damaged[]> {
  const found: Damaged[] = [];
  const check = (record: Damaged): void => void (opens(vault, record.place, record.sealed) || found.push(record));
  for (const kind of ["values", "pins"] as const)
    for (const place of await vault.data.logs(kind))
      for (const sealed of (await wholeLog(vault, place)).records) check({ kind, place, sealed });
  for (const [digest, sealed] of await vault.data.keys.all())
    check({ kind: "key", digest, place: keyPlace(digest), sealed });
  for (const journal of JOURNALS)
    for await (const { seq, sealed } of journalEntries(vault, journal))
      check({ kind: "row", journal, seq, place: journalPlace(journal), sealed });
  return found;
}

/** For each kind of record: how many are damaged, and what their loss costs. */
function tally(damage: readonly Damaged[]): { count: string; cost: string }[] {
  return Object.entries(COSTS).flatMap(([kind, [what, cost]]) => {
    const found = damage.filter((record) => record.kind === kind);
    if (found.length === 0) return [];
    const callers = kind === "values" ? [...new Set(found.map(({ place }) => callerOf(place)))] : [];
    const whose = callers.length > 0 && callers.length <= MAX_CALLERS_NAMED ? ` (caller ${callers.join(", ")})` : "";
    return [{ count: `${found.length} damaged ${found.length === 1 ? "record" : "records"} ${what}${whose}`, cost }];
  });
}

/** Reads every record, and changes nothing. No finding means that all is well. */
export async function examineStore(options: StoreOptions): Promise<StoreFinding[]> {
  if (options.config.url === MEMORY_URL) return [];
  return withVault(options, async (vault) => {
    await vault.backend.checkIntegrity?.();
    const risks = (await vault.backend.risks?.()) ?? [];
    const damage = tally(await findDamage(vault));
    return [
      ...risks.map((text): StoreFinding => ({ verdict: "warn", text })),
      ...damage.map(
        ({ count, cost }): StoreFinding => ({
          verdict: "fail",
          text: `${count}. "coatcheck doctor --repair" sets them aside, at this cost: ${cost}`,
        }),
      ),
    ];
  });
}

async function remove(vault: Vault, damage: readonly Damaged[]): Promise<void> {
  const logs = new Set<string>();
  for (const record of damage) {
    if (record.kind === "key") await vault.data.keys.remove([record.digest]);
    else if (record.kind === "row") await vault.data.journal(record.journal).remove(record.seq);
    else logs.add(record.place);
  }
  for (const id of logs) await rewriteLog(vault, id, (records) => records.filter((sealed) => opens(vault, id, sealed)));
}

async function setAside(vault: Vault, home: string): Promise<string[]> {
  await vault.backend.checkIntegrity?.();
  const damage = await findDamage(vault);
  if (damage.length === 0) return [];
  const path = join(home, `damaged-${new Date().toISOString().replace(/\W/g, "")}.jsonl`);
  const lines = damage.map(({ place, sealed }) => `${JSON.stringify({ place, sealed: sealed.toString("base64") })}\n`);
  createPrivate(path, lines.join(""));
  await remove(vault, damage);
  return [
    ...tally(damage).map(({ count, cost }) => `Set aside ${count}. ${cost}`),
    `They are in ${path}, still sealed. If you have a backup, "coatcheck store restore FILE" brings back what it holds.`,
  ];
}

/** Gateways may be running. Returns sentences that say what was done and what it costs; none if nothing was damaged. */
export async function repairStore(options: StoreOptions): Promise<string[]> {
  if (options.config.url === MEMORY_URL) return [];
  try {
    await (await openStore(options)).close();
  } catch (error) {
    if (!(error instanceof LostStore)) throw error;
    abandonLostStore(options.home);
    return [
      "The store was empty or gone, so a new one takes its place. Every placeholder changes, callers need new keys, " +
        "and values that were known are hidden only once they are recognised again.",
    ];
  }
  return withVault(options, (vault) => setAside(vault, options.home));
}
