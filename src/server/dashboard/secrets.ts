// The list of stored secrets.
import type { Summary } from "../../audit/reader-index.js";
import type { Issued, Ledger } from "../../core/ledger.js";
import type { Engine } from "../../exchange/engine.js";
import { describe, isListed, type Sighted } from "../../exchange/ledger-admin.js";
import { remaskers } from "../../exchange/record/remask.js";
import { runPaced, type Steps } from "../../steps.js";
import { type ListedSecret, SECRETS_PER_PAGE, type SecretList } from "./api.js";
import { ROWS_PER_STEP } from "./requests.js";

/** Every newer page is sorted on the way to an older one. Past this many, the filter finds a value. */
const MAX_PAGES = 50;

function* sightingsIn(rows: readonly Summary[]): Steps<Map<string, Sighted>> {
  const sighted = new Map<string, Required<Sighted>>();
  // Rows share their outcomes, and the first row with an outcome is its newest.
  const outcomes = new Set<Summary["outcome"]>();
  for (let i = 0; i < rows.length; i++) {
    if (i % ROWS_PER_STEP === 0) yield;
    const { time, outcome } = rows[i] as Summary;
    if (outcome.placeholders.length === 0 || outcomes.has(outcome)) continue;
    outcomes.add(outcome);
    for (const placeholder of outcome.placeholders)
      if (!sighted.has(placeholder)) sighted.set(placeholder, { lastSeen: time, wasObserved: false });
    for (const { type, placeholder = "" } of outcome.alerts) {
      const value = type === "observed" && sighted.get(placeholder);
      if (value) value.wasObserved = true;
    }
    yield;
  }
  return sighted;
}

/** The most recently seen of those that match, and how many match. A ledger may hold a million. */
function* latestIn(
  ledger: Ledger,
  matches: (issued: Issued) => boolean,
  seen: (issued: Issued) => number,
  count: number,
): Steps<[Issued[], number]> {
  const latest = (list: Issued[]): Issued[] => list.sort((a, b) => seen(b) - seen(a)).slice(0, count);
  let [found, looked, matching] = [[] as Issued[], 0, 0];
  for (const issued of ledger.entries()) {
    if (++looked % ROWS_PER_STEP === 0) yield;
    if (!isListed(issued) || !matches(issued)) continue;
    matching++;
    if (found.push(issued) > 4 * count) found = latest(found);
  }
  return [latest(found), matching];
}

/** `callers` gives each one's name by its id. Pages count from 1. */
export async function listSecrets(
  engine: Engine,
  callers: ReadonlyMap<string, string>,
  rows: readonly Summary[],
  { terms, page }: { terms: readonly string[]; page: number },
): Promise<Omit<SecretList, "isLoading">> {
  const sighted = await runPaced(sightingsIn(rows));
  const seen = (it: Issued): number => Math.max(it.firstSeen, sighted.get(it.placeholder)?.lastSeen ?? 0);
  const wanted = Math.min(page, MAX_PAGES) * SECRETS_PER_PAGE;
  let damaged = 0;
  const remaskerOf = remaskers(engine, () => damaged++);
  let latest: { caller: string; callerName: string; issued: Issued }[] = [];
  let matching = 0;
  for (const [caller, callerName] of callers) {
    const { ledger } = await remaskerOf(caller);
    const matches = ({ placeholder, traits, allowed, exposed }: Issued): boolean => {
      if (terms.length === 0) return true;
      const state = allowed ? "allowed" : exposed || sighted.get(placeholder)?.wasObserved ? "exposed" : "hidden";
      const hosts = [traits.homes, ledger.trust.hostsFor(placeholder)];
      const words = [placeholder, traits.rule, traits.name, hosts, callerName, state].join(" ").toLowerCase();
      return terms.every((term) => words.includes(term));
    };
    const [found, count] = await runPaced(latestIn(ledger, matches, seen, wanted));
    matching += count;
    latest = latest
      .concat(found.map((issued) => ({ caller, callerName, issued })))
      .sort((a, b) => seen(b.issued) - seen(a.issued))
      .slice(0, wanted);
  }
  // A page past the end, as after forgetting the last value on it, is the last page.
  const skipped = Math.max(0, Math.ceil(latest.length / SECRETS_PER_PAGE) - 1) * SECRETS_PER_PAGE;
  const secrets: ListedSecret[] = [];
  for (const { caller, callerName, issued } of latest.slice(skipped))
    secrets.push({
      ...describe(engine, await remaskerOf(caller), issued, sighted.get(issued.placeholder)),
      callerName,
    });
  return { secrets, matching, skipped, damaged, hasOlder: matching > wanted && page < MAX_PAGES };
}
