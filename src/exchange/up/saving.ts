// What is written to the store before a request goes up: its values, its pins, and which values were exposed.

import type { Hider } from "../../core/hider.js";
import { type Issued, type LedgerRecord, recordsOf } from "../../core/ledger.js";
import { CoatcheckError } from "../../errors.js";
import { SLICE, type Steps } from "../../steps.js";
import type { Engine } from "../engine.js";
import { NOBODY, VALUES_LOG, type Write } from "../memory.js";
import type { Report } from "../record/report.js";

import type { Request } from "../turn.js";

/** Law 3 keeps what was sent as it was, so a value that is recognised late may stand in it. */
export function* findExposed(pieces: readonly Buffer[], hider: Hider, report: Report): Steps<Issued[]> {
  const exposed = new Set<Issued>();
  // Pieces are cut only next to edits, so no value that stands in the clear is split.
  for (const wire of pieces)
    for (let at = 0; at < wire.length; at += SLICE) {
      for (const issued of yield* hider.exposedIn(wire.toString("utf8", at, at + SLICE + SLICE / 8)))
        if (!issued.exposed) exposed.add(issued);
      yield;
    }
  const advice =
    "It went to the provider in the clear before it was recognised, and stays in that conversation's past. Rotate it.";
  for (const issued of exposed) report.noteValue("exposed", issued, "", () => ({ advice }));
  return [...exposed];
}

export async function save(
  engine: Engine,
  { account }: Request,
  values: Iterable<Issued>,
  exposed: readonly Issued[],
  pins: Write[],
  report: Report,
): Promise<void> {
  if (account.caller === NOBODY) return;
  const found = [...[...values, ...exposed].filter(({ saved }) => !saved), ...account.ledger.outdated];
  if (found.length + exposed.length + pins.length === 0) return;
  const unsaved = [...new Set(found)];
  const limit = engine.policy.config.limits.valuesPerCaller;
  if (unsaved.length > 0 && account.ledger.size > limit) {
    const added = unsaved.filter(({ saved }) => !saved);
    account.ledger.apply({ forgotten: added.map(({ placeholder }) => placeholder) });
    throw new CoatcheckError(
      "busy",
      `this caller would have more than ${limit} stored values. Forget some with coatcheck secrets forget, or raise limits.valuesPerCaller.`,
    );
  }
  const records = [...recordsOf(unsaved)];
  if (exposed.length > 0)
    records.push(JSON.stringify({ exposed: exposed.map(({ placeholder }) => placeholder) } satisfies LedgerRecord));
  const writes = [...records.map((record) => ({ ...VALUES_LOG, record })), ...pins];
  await report.timeStore(() => engine.store.append(account.caller, writes));
  for (const issued of unsaved) {
    issued.saved = true;
    account.ledger.outdated.delete(issued);
  }
  for (const issued of exposed) issued.exposed = true;
}
