// The list of stored secrets, and trials of pasted text.
import { randomBytes } from "node:crypto";
import type { Summary } from "../../audit/reader-index.js";
import { Hider } from "../../core/hider.js";
import { type Issued, Ledger } from "../../core/ledger.js";
import { createKnownValues } from "../../detect/known.js";
import type { Engine } from "../../exchange/engine.js";
import { describe, isListed } from "../../exchange/ledger-admin.js";
import { remaskers } from "../../exchange/record/remask.js";
import { runPaced, type Steps } from "../../steps.js";
import type { ListedSecret, SecretList, TrialHit } from "./api.js";
import { ROWS_PER_STEP } from "./requests.js";

const MAX_LISTED = 200;
/** Trials have placeholders of their own, which say nothing about any caller's. */
const TRIAL_KEY = randomBytes(32);

interface Sightings {
  lastSeen: Map<string, number>;
  callerNames: Map<string, string>;
}

function* sightingsIn(rows: readonly Summary[]): Steps<Sightings> {
  const { lastSeen, callerNames }: Sightings = { lastSeen: new Map(), callerNames: new Map() };
  for (let i = 0; i < rows.length; i++) {
    if (i % ROWS_PER_STEP === 0) yield;
    const { time, origin, outcome } = rows[i] as Summary;
    if (!callerNames.has(origin.caller)) callerNames.set(origin.caller, origin.callerName);
    for (const placeholder of outcome.placeholders)
      if (time > (lastSeen.get(placeholder) ?? 0)) lastSeen.set(placeholder, time);
  }
  return { lastSeen, callerNames };
}

/** The most recently seen of those that match, and how many match. A ledger may hold a million. */
function* latestIn(
  ledger: Ledger,
  matches: (issued: Issued) => boolean,
  seen: (issued: Issued) => number,
): Steps<[Issued[], number]> {
  const latest = (list: Issued[]): Issued[] => list.sort((a, b) => seen(b) - seen(a)).slice(0, MAX_LISTED);
  let [found, looked, matching] = [[] as Issued[], 0, 0];
  for (const issued of ledger.entries()) {
    if (++looked % ROWS_PER_STEP === 0) yield;
    if (!isListed(issued) || !matches(issued)) continue;
    matching++;
    if (found.push(issued) > 4 * MAX_LISTED) found = latest(found);
  }
  return [latest(found), matching];
}

export async function listSecrets(
  engine: Engine,
  callers: readonly string[],
  rows: readonly Summary[],
  terms: readonly string[],
): Promise<Omit<SecretList, "isLoading">> {
  const { lastSeen, callerNames } = await runPaced(sightingsIn(rows));
  const seen = ({ placeholder, firstSeen }: Issued): number => Math.max(firstSeen, lastSeen.get(placeholder) ?? 0);
  let secrets: ListedSecret[] = [];
  let matching = 0;
  for (const caller of callers) {
    const callerName = callerNames.get(caller) ?? caller.slice(0, 12);
    const matches = ({ placeholder, traits, allowed, exposed }: Issued): boolean => {
      if (terms.length === 0) return true;
      const state = allowed ? "allowed" : exposed ? "exposed" : "hidden";
      const words = [placeholder, traits.rule, traits.name, traits.homes, callerName, state].join(" ").toLowerCase();
      return terms.every((term) => words.includes(term));
    };
    const { ledger, text } = await remaskers(engine)(caller);
    const [latest, count] = await runPaced(latestIn(ledger, matches, seen));
    matching += count;
    secrets = secrets
      .concat(latest.map((issued) => ({ ...describe(engine, caller, issued, seen(issued), text), callerName })))
      .sort((a, b) => b.lastSeen - a.lastSeen)
      .slice(0, MAX_LISTED);
  }
  return { secrets, matching };
}

/** Only the rules judge the text. No stored or configured value is looked up, so it cannot be used to test a guess. */
export async function trial(engine: Engine, text: string): Promise<TrialHit[]> {
  const { detector, allow } = engine.policy.rules;
  const hider = new Hider({ detector, allow, standing: createKnownValues() }, new Ledger(TRIAL_KEY));
  const [hits = []] = await runPaced(hider.scan([{ text, fromModel: false }]));
  return hits.map(({ start, end, issued }) => ({
    start,
    end,
    placeholder: issued.placeholder,
    rule: issued.traits.rule,
  }));
}
