// The overview's alerts: one for each cause, the most pressing first. A dismissed one returns when it happens again.
// An exposure is listed whatever the range, and even once its request has left the record.
import { hash } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import type { Summary } from "../../audit/reader-index.js";
import { type AuditEvent, hostsOf } from "../../audit/record.js";
import type { Ledger } from "../../core/ledger.js";
import type { Engine } from "../../exchange/engine.js";
import { ledgerOf, unlessDamaged } from "../../exchange/ledger-admin.js";
import { remaskers } from "../../exchange/record/remask.js";
import { runPaced, type Steps } from "../../steps.js";
import type { Alert, Cause, Overview } from "./api.js";
import { causesOf, whereFound, withStanding } from "./causes.js";
import { ROWS_PER_STEP } from "./requests.js";

/** Both limits are for each type, so that a flood of one type cannot crowd out another. */
const MAX_LISTED = 25;
const MAX_COUNTED = 10_000;
const ORDER = ["exposed", "stopped", "withheld", "error", "observed", "sent", "prefix", "shell"] as const;
const ALERTS_PER_STEP = 256;
const KEY_LENGTH = 22;

/** Not yet masked again. Its key is still the cause's name. */
export type Owned = Alert & { caller: string };

export interface AlertQuery {
  since: number;
  /** The request's id by the alert's key. */
  dismissals: ReadonlyMap<string, string>;
  listsDismissed: boolean;
  /** From `exposuresBefore`. */
  offRecord: readonly Owned[];
}

function nameOf({ event, error }: Cause): string {
  if (!event) return error?.message ?? "";
  return [event.type, event.placeholder, event.rule, event.reason, event.tool, ...hostsOf(event)].join();
}

/** Rows share their outcomes, so each one's causes are named once. */
const namedCauses = new WeakMap<Summary["outcome"], Map<string, Cause>>();

function causesIn(outcome: Summary["outcome"]): Map<string, Cause> {
  let named = namedCauses.get(outcome);
  if (!named) {
    const { alerts, error } = outcome;
    // A stop that ends its reply is that reply's error too, and one alert says enough.
    const isStop = alerts.some(
      ({ type, reason }) => type === "stopped" && (error?.kind === "policy" || reason === "miscopied"),
    );
    named = new Map(
      [...causesOf(alerts), ...(error && !isStop ? [{ error }] : [])].map((cause) => [nameOf(cause), cause]),
    );
    namedCauses.set(outcome, named);
  }
  return named;
}

function* gather(rows: readonly Summary[], { since, offRecord }: AlertQuery): Steps<Owned[][]> {
  const tables = new Map<string, Map<string, Owned>>(ORDER.map((type) => [type, new Map()]));
  for (let i = 0; i < rows.length; i++) {
    const { id, time, origin, outcome } = rows[i] as Summary;
    if (i % ROWS_PER_STEP === 0 || outcome.alerts.length > MAX_LISTED) yield;
    if ((!outcome.error && outcome.alerts.length === 0) || (time < since && !outcome.counts.exposed)) continue;
    const { caller, callerName, upstream } = origin;
    for (const [name, cause] of causesIn(outcome)) {
      const type = cause.event?.type ?? "error";
      const table = type === "exposed" || time >= since ? tables.get(type) : undefined;
      // What stops a value from being observed depends on the upstream.
      const key = `${caller} ${name} ${type === "observed" ? upstream : ""}`;
      const alert = table?.get(key);
      if (alert) alert.requests++;
      else if (table && table.size < MAX_COUNTED)
        table.set(key, { ...cause, key, requests: 1, id, time, caller, callerName, upstream });
    }
  }
  const exposures = tables.get("exposed") as Map<string, Owned>;
  for (const alert of offRecord) if (!exposures.has(alert.key)) exposures.set(alert.key, alert);
  return [...tables.values()].map((table) => [...table.values()]);
}

function* exposedIn(ledger: Ledger, before: number): Steps<AuditEvent[]> {
  const events: AuditEvent[] = [];
  let looked = 0;
  for (const { placeholder, traits, exposed, firstSeen } of ledger.entries()) {
    if (exposed && firstSeen < before && events.length < MAX_COUNTED)
      events.push({ type: "exposed", count: 1, placeholder, rule: traits.rule, name: traits.name });
    if (++looked % ROWS_PER_STEP === 0) yield;
  }
  return events;
}

/** The exposed values that are older than the oldest request on record. `callers` gives each one's name by its id. */
export async function exposuresBefore(
  engine: Engine,
  callers: ReadonlyMap<string, string>,
  before: number,
): Promise<Owned[]> {
  const alerts: Owned[] = [];
  for (const [caller, callerName] of callers) {
    const ledger = await unlessDamaged(ledgerOf(engine, caller));
    if (!ledger) continue;
    for (const cause of causesOf(await runPaced(exposedIn(ledger, before)))) {
      const time = ledger.get(cause.event?.placeholder ?? "")?.firstSeen ?? 0;
      alerts.push({ ...cause, key: `${caller} ${nameOf(cause)} `, requests: 1, id: "", time, caller, callerName });
    }
  }
  return alerts;
}

export async function listAlerts(
  engine: Engine,
  rows: readonly Summary[],
  query: AlertQuery,
): Promise<Pick<Overview, "alerts" | "moreAlerts" | "dismissed">> {
  const remaskerOf = remaskers(engine);
  // A name may hold a host or a message that has yet to be masked, so the page and the store get only its digest.
  const salt = engine.store.derive("alerts").toString("base64url");
  const list = { alerts: [] as Alert[], moreAlerts: 0, dismissed: 0 };
  for (const ofOneType of await runPaced(gather(rows, query))) {
    let listed = 0;
    for (const [i, { caller, event, error, ...alert }] of ofOneType.entries()) {
      if (i > 0 && i % ALERTS_PER_STEP === 0) await setImmediate();
      const key = hash("sha256", salt + alert.key, "base64url").slice(0, KEY_LENGTH);
      const isDismissed = alert.id ? query.dismissals.get(key) === alert.id : query.dismissals.has(key);
      if (isDismissed) list.dismissed++;
      if (isDismissed !== query.listsDismissed) continue;
      if (listed === MAX_LISTED) {
        list.moreAlerts++;
        continue;
      }
      const remasker = await remaskerOf(caller);
      const masked = {
        event: event && remasker.event(event),
        error: error && { ...error, message: remasker.text(error.message) },
      };
      const cause = withStanding({ ...alert, ...masked }, remasker, engine.policy.wall);
      const isSettled = cause.isTrusted || remasker.ledger.get(event?.placeholder ?? "")?.allowed;
      if (isSettled && !isDismissed) continue;
      listed++;
      list.alerts.push({
        ...alert,
        ...cause,
        key,
        isDismissed,
        found: await whereFound(engine.store, rows, cause, remasker),
      });
    }
  }
  return list;
}
