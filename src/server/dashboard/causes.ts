// What in a request needs attention, with what the user needs to know to act on it.

import { setImmediate } from "node:timers/promises";
import { isFinding } from "../../audit/reader.js";
import type { Summary } from "../../audit/reader-index.js";
import { type AuditEvent, hostsOf } from "../../audit/record.js";
import type { Remasker } from "../../exchange/record/remask.js";
import type { Store } from "../../store/store.js";
import type { Wall } from "../../wall/wall.js";
import type { Cause } from "./api.js";
import { storedRow } from "./requests.js";

/** A private key has a placeholder for each line, and is still one secret. */
const isKeyLine = ({ rule = "" }: AuditEvent): boolean => rule.includes("private-key");

/** One cause for each alerting event, but only one for all the lines of a key. */
export function causesOf(events: readonly AuditEvent[]): Cause[] {
  const causes = new Map<unknown, Cause>();
  for (const event of events) {
    const { type, name, where, placeholder } = event;
    const group = isKeyLine(event) ? JSON.stringify([type, name, where, hostsOf(event)]) : event;
    const cause = causes.get(group) ?? { event, placeholders: [] };
    causes.set(group, cause);
    if (placeholder) cause.placeholders?.push(placeholder);
  }
  return [...causes.values()];
}

/** Adds what the caller's ledger and the wall say today. The cause's own texts must have been masked again. */
export function withStanding(cause: Cause, { ledger, text }: Remasker, wall: Wall): Cause {
  const { event, placeholders = [] } = cause;
  const hosts = event ? hostsOf(event) : [];
  function isTrusted(placeholder: string): boolean {
    const issued = ledger.get(placeholder);
    const trusted = ledger.trust.hostsFor(placeholder);
    return issued !== undefined && wall.foreign({ placeholder, traits: issued.traits, trusted }, hosts).length === 0;
  }
  return {
    ...cause,
    homes: ledger.get(event?.placeholder ?? "")?.traits.homes?.map(text),
    isTrusted: hosts.length > 0 && placeholders.length > 0 && placeholders.every(isTrusted),
  };
}

/** The oldest request on record that has the exposed value as a finding. */
export async function whereFound(
  store: Store,
  rows: readonly Summary[],
  { event }: Cause,
  { caller, text }: Remasker,
): Promise<Cause["found"]> {
  if (event?.type !== "exposed") return undefined;
  const { placeholder = "" } = event;
  // Each search may go through the whole index.
  await setImmediate();
  const first = rows.findLast(({ origin, outcome }) => outcome.found.includes(placeholder) && origin.caller === caller);
  const row = first && (await storedRow(store, [first], first.id));
  const where = row?.events.find((it) => isFinding(it) && it.placeholder === placeholder)?.where;
  return row && { request: row.id, where: where && text(where) };
}
