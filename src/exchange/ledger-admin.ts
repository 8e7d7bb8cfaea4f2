// What a user may do to stored values: list, allow and forget them, by placeholder. No value is returned.
// Changes go to the store, from which every running gateway picks them up at its next request.
import { setImmediate } from "node:timers/promises";
import type { SecretSummary } from "../audit/record.js";
import { LITERAL } from "../core/hider.js";
import type { Issued, Ledger, LedgerRecord } from "../core/ledger.js";
import { createKnownValues } from "../detect/known/values.js";
import type { Span, Traits } from "../detect/types.js";
import { CoatcheckError } from "../errors.js";
import { runPaced, type Steps } from "../steps.js";
import { DamagedRecord } from "../store/problems.js";
import type { Cursor, LogName, LogPage, Store } from "../store/store.js";
import type { Engine } from "./engine.js";
import { VALUES_LOG } from "./memory.js";

/** For each time that values were forgotten: when the newest of them had been recognised. */
const FORGETTINGS_LOG: LogName = { kind: "values", name: "forgettings" };
const MAX_FORGET_TRIES = 20;
const VALUES_PER_STEP = 512;

export interface Secret extends SecretSummary {
  category: Traits["category"];
}

export async function ledgerOf({ memory }: Engine, caller: string): Promise<Ledger> {
  const account = memory.account(caller);
  await memory.open(account);
  return account.ledger;
}

/** For what looks at many callers: one damaged log must not put the others out of sight. */
export function unlessDamaged<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => {
    if (error instanceof DamagedRecord) return undefined;
    throw error;
  });
}

/** Text that only had a placeholder's shape is stored too, but is no secret. */
export const isListed = ({ traits, saved }: Issued): boolean => saved && traits.rule !== LITERAL.rule;

/** What the record says of a value. */
export interface Sighted {
  lastSeen?: number;
  /** It went up as it was, under `mode: observe`. */
  wasObserved?: boolean;
}

/** A name or a host was read from the text around the value, so `mask` is applied to both. */
export function describe(
  engine: Engine,
  { caller, ledger, text: mask }: { caller: string; ledger: Ledger; text(text: string): string },
  issued: Issued,
  { lastSeen = 0, wasObserved = false }: Sighted = {},
): Secret {
  const { config, wall } = engine.policy;
  const { placeholder, traits, firstSeen, allowed, exposed } = issued;
  return {
    placeholder,
    caller,
    rule: traits.rule,
    category: traits.category,
    name: traits.name && mask(traits.name),
    firstSeen,
    lastSeen: Math.max(firstSeen, lastSeen),
    homes: config.wall.mode === "enforce" ? wall.homesOf(issued)?.map(mask) : undefined,
    trusted: [...config.wall.trusted, ...ledger.trust.hostsFor(placeholder)].map(mask),
    allowed,
    exposed: exposed || wasObserved,
  };
}

const notStored = (): CoatcheckError =>
  new CoatcheckError("config", 'no stored value has that placeholder. "coatcheck secrets list" shows them.');

/** The placeholders by the caller that holds them. Throws unless one of `callers` holds each. */
export async function ownersOf(
  engine: Engine,
  callers: readonly string[],
  placeholders: readonly string[],
): Promise<Map<string, string[]>> {
  const owners = new Map<string, string[]>();
  const missing = new Set(placeholders);
  for (const caller of callers) {
    if (missing.size === 0) break;
    const ledger = await unlessDamaged(ledgerOf(engine, caller));
    const held = [...missing].filter((placeholder) => ledger?.get(placeholder) && missing.delete(placeholder));
    if (held.length > 0) owners.set(caller, held);
  }
  if (missing.size > 0) throw notStored();
  return owners;
}

/** Calls them false alarms: from now on they go up as they are. */
export async function allow(engine: Engine, caller: string, placeholders: readonly string[]): Promise<string[]> {
  const record = JSON.stringify({ allowed: [...placeholders] } satisfies LedgerRecord);
  await engine.store.append(caller, [{ ...VALUES_LOG, record }]);
  return [...placeholders];
}

export async function readWhole(
  store: Store,
  caller: string,
  log: LogName,
): Promise<{ records: string[]; cursor: Cursor }> {
  let records: string[] = [];
  for (let cursor = ""; ; await setImmediate()) {
    const [page] = (await store.read(caller, [{ ...log, cursor }])) as [LogPage];
    records = page.reset ? page.records : records.concat(page.records);
    cursor = page.cursor;
    if (!page.more) return { records, cursor };
  }
}

/** The log without these values. Its first record names all that were ever forgotten and have not come back. */
async function without(records: readonly string[], gone: ReadonlySet<string>): Promise<string[]> {
  const forgotten = new Set(gone);
  const kept: string[] = [];
  const stays = (placeholder: string): boolean => !gone.has(placeholder);
  for (const text of records) {
    const record = JSON.parse(text) as LedgerRecord;
    const values = record.values?.filter(({ placeholder }) => stays(placeholder));
    const [allowed, exposed] = [record.allowed?.filter(stays), record.exposed?.filter(stays)];
    const trust = record.trust?.filter(({ placeholder }) => placeholder === undefined || stays(placeholder));
    for (const { placeholder } of values ?? []) forgotten.delete(placeholder);
    for (const placeholder of record.forgotten ?? []) forgotten.add(placeholder);
    const rest: LedgerRecord = { values, allowed, exposed, trust };
    if (Object.values(rest).some((list) => list?.length)) kept.push(JSON.stringify(rest));
    if (kept.length % 16 === 0) await setImmediate();
  }
  // A running gateway saves again whatever a replaced log neither holds nor calls forgotten.
  return [JSON.stringify({ forgotten: [...forgotten] } satisfies LedgerRecord), ...kept];
}

/**
 * A value that was seen encoded, escaped or in pieces is stored once for each spelling. These are all the spellings of
 * the same values. Older stores do not say which belong together, so they are also recognised as the hider would.
 */
function* spellingsOf(ledger: Ledger, placeholders: readonly string[]): Steps<Issued[]> {
  const covers = ({ start, end }: Span, value: string): boolean => start === 0 && end === value.length;
  const family = new Set(placeholders.flatMap((placeholder) => ledger.get(placeholder) ?? []));
  for (const { value, of } of family) {
    const originals = ledger.sightings(value).filter((sighting) => covers(sighting, value));
    for (const original of [ledger.get(of ?? ""), ...originals.map(({ item }) => ledger.ofValue(item))])
      if (original) family.add(original);
    yield;
  }
  const known = createKnownValues<true>();
  for (const { value, spellings = [] } of family)
    for (const spelling of [value, ...spellings]) known.add(spelling, true);
  let looked = 0;
  for (const issued of ledger.entries()) {
    const original = ledger.get(issued.of ?? "");
    if ((original && family.has(original)) || known.find(issued.value).some((it) => covers(it, issued.value)))
      family.add(issued);
    if (++looked % VALUES_PER_STEP === 0) yield;
  }
  return [...family];
}

/**
 * Erases the values in all their spellings, and returns the placeholders of those. They are no longer restored. A value
 * that a rule finds again gets the same placeholder; anywhere else it goes up in the clear.
 */
export async function forget(engine: Engine, caller: string, placeholders: readonly string[]): Promise<string[]> {
  const { store } = engine;
  const family = await runPaced(spellingsOf(await ledgerOf(engine, caller), placeholders));
  const gone = new Set(family.map(({ placeholder }) => placeholder));
  const recognised = family.reduce((latest, it) => (it.allowed ? latest : Math.max(latest, it.firstSeen)), 0);
  if (recognised > 0) await store.append(caller, [{ ...FORGETTINGS_LOG, record: String(recognised) }]);
  for (let tries = 0; tries < MAX_FORGET_TRIES; tries++) {
    const { records, cursor } = await readWhole(store, caller, VALUES_LOG);
    if (await store.replace(caller, { ...VALUES_LOG, cursor }, await without(records, gone))) return [...gone];
  }
  throw new CoatcheckError("busy", "that caller is saving new values too fast to forget one. Try again.");
}

/** Text recorded up to this time may hold a forgotten value in the clear, which nothing can mask any more. */
export async function unmaskableUntil(store: Store, caller: string): Promise<number> {
  const { records } = await readWhole(store, caller, FORGETTINGS_LOG);
  return records.reduce((latest, record) => Math.max(latest, Number(record)), 0);
}
