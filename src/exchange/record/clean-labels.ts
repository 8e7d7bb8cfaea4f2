// The same paths, agents, models and tool names come up in every row, and masking them is most of a row's cost.
// A label that needed no mask needs none until the rules change or the caller's ledger learns a value.
import type { Rules } from "../../core/hider.js";
import type { Ledger } from "../../core/ledger.js";

const MAX_LABELS = 512;

const byLedger = new WeakMap<Ledger, { rules: Rules; learned: number; labels: Set<string> }>();

export function cleanLabels(rules: Rules, ledger: Ledger): Set<string> {
  let clean = byLedger.get(ledger);
  if (clean?.rules !== rules || clean.learned !== ledger.learned || clean.labels.size > MAX_LABELS) {
    clean = { rules, learned: ledger.learned, labels: new Set() };
    byLedger.set(ledger, clean);
  }
  return clean.labels;
}
