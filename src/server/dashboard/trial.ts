// Trials of pasted text. Only the rules judge it: no hidden value is looked up, so it cannot be used to test a guess.
import { randomBytes } from "node:crypto";
import { Hider } from "../../core/hider.js";
import { createKnownValues } from "../../detect/known/values.js";
import type { Engine } from "../../exchange/engine.js";
import { ledgerOf, unlessDamaged } from "../../exchange/ledger-admin.js";
import { createLedger } from "../../exchange/memory.js";
import { runPaced } from "../../steps.js";
import type { TrialHit } from "./api.js";

/** Trials have placeholders of their own, which say nothing about any caller's. */
const TRIAL_KEY = randomBytes(32);

async function hitsIn(engine: Engine, text: string, allow: ReadonlySet<string>): Promise<TrialHit[]> {
  const rules = { detector: engine.policy.rules.detector, allow, standing: createKnownValues<never>() };
  const [hits = []] = await runPaced(new Hider(rules, createLedger(TRIAL_KEY)).scan([{ text, fromModel: false }]));
  return hits.map(({ start, end, issued }) => ({
    start,
    end,
    placeholder: issued.placeholder,
    rule: issued.traits.rule,
  }));
}

/** A value that one of `callers` allows is no secret, and is shown as one that goes up. */
export async function trial(engine: Engine, callers: readonly string[], text: string): Promise<TrialHit[]> {
  const configured = engine.policy.rules.allow;
  const found = await hitsIn(engine, text, configured);
  const values = found.map(({ start, end }) => text.slice(start, end));
  const allow = new Set(configured);
  for (const caller of callers) {
    const ledger = await unlessDamaged(ledgerOf(engine, caller));
    for (const value of values) if (ledger?.ofValue(value)?.allowed) allow.add(value);
  }
  if (allow.size === configured.size) return found;
  const hidden = await hitsIn(engine, text, allow);
  const allowed = found.filter(({ start, end }) => !hidden.some((hit) => hit.start < end && start < hit.end));
  return [...hidden, ...allowed.map((hit) => ({ ...hit, isAllowed: true }))].sort((a, b) => a.start - b.start);
}
