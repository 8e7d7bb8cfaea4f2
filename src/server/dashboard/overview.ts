// The overview: what needs action, and the totals and time series of one range.
import type { Summary } from "../../audit/reader-index.js";
import type { EventType } from "../../audit/record.js";
import type { Remaskers } from "../../exchange/record/remask.js";
import { runPaced, type Steps } from "../../steps.js";
import type { Alert, Bucket, Latency, Overview } from "./api.js";
import { ROWS_PER_STEP } from "./requests.js";

const HOUR_MS = 3600_000;
const BUCKET_MS: Record<number, number> = { 1: 60_000, 24: HOUR_MS / 2, 168: 3 * HOUR_MS, 720: 12 * HOUR_MS };
const MAX_ALERTS = 50;
const MAX_ALERTS_OF_A_TYPE = 2000;
/** The most pressing first. */
const ORDER = ["exposed", "stopped", "withheld", "error", "observed", "sent", "prefix", "shell"] as const;

type Cause = Pick<Alert, "event" | "error">;
type Owned = Alert & { caller: string };
type Tally = Omit<Overview, "isLoading" | "hasRecord" | "alerts" | "moreAlerts"> & { alerts: Owned[] };

/** Rows share their outcomes, so each one's causes are named once. */
const causesByOutcome = new WeakMap<Summary["outcome"], Map<string, Cause>>();

function causesOf(outcome: Summary["outcome"]): Map<string, Cause> {
  let causes = causesByOutcome.get(outcome);
  if (!causes) {
    const { alerts, error } = outcome;
    causes = new Map(
      alerts.map((event) => [[event.type, event.placeholder, event.rule, event.host].join(), { event }]),
    );
    if (error) causes.set(error.message, { error });
    causesByOutcome.set(outcome, causes);
  }
  return causes;
}

function latencyOf(samples: readonly number[]): Latency {
  const sorted = Float64Array.from(samples).sort();
  const at = (share: number): number | null => sorted[Math.ceil(share * sorted.length) - 1] ?? null;
  return { median: at(0.5), p95: at(0.95) };
}

/** Each type has a table of its own, so that a flood of one cannot crowd out another. */
function noteAlerts({ id, time, origin, outcome }: Summary, tables: Map<string, Map<string, Owned>>): void {
  const { caller, callerName } = origin;
  for (const [name, cause] of causesOf(outcome)) {
    const table = tables.get(cause.event?.type ?? "error");
    const key = `${caller} ${name}`;
    const alert = table?.get(key);
    if (alert) alert.requests++;
    else if (table && table.size < MAX_ALERTS_OF_A_TYPE)
      table.set(key, { key, ...cause, requests: 1, id, time, caller, callerName });
  }
}

function* tally(rows: readonly Summary[], hours: number): Steps<Tally> {
  const width = BUCKET_MS[hours] as number;
  const length = (hours * HOUR_MS) / width;
  const from = (Math.floor(Date.now() / width) + 1 - length) * width;
  const slots = Array.from({ length }, () => ({
    requests: 0,
    added: [] as number[],
    kinds: new Map<string, number>(),
  }));
  const tables = new Map(ORDER.map((type) => [type, new Map<string, Owned>()]));
  const kinds = new Map<string, number>();
  const counts: Overview["counts"] = {};
  const added: number[] = [];
  let requests = 0;

  for (let i = 0; i < rows.length; i++) {
    if (i % ROWS_PER_STEP === 0) yield;
    const row = rows[i] as Summary;
    // Another replica's clock may be ahead.
    const slot = slots[Math.min(length - 1, Math.floor((row.time - from) / width))];
    if (!slot) continue;
    const { outcome } = row;
    requests++;
    slot.requests++;
    if (!outcome.error) {
      slot.added.push(row.added);
      added.push(row.added);
    }
    for (const type in outcome.counts)
      counts[type as EventType] = (counts[type as EventType] ?? 0) + (outcome.counts[type as EventType] ?? 0);
    for (const [rule, count] of outcome.kinds)
      for (const sums of [kinds, slot.kinds]) sums.set(rule, (sums.get(rule) ?? 0) + count);
    if (outcome.error || outcome.alerts.length > 0) noteAlerts(row, tables);
  }

  const buckets: Bucket[] = [];
  for (const [i, slot] of slots.entries()) {
    const findings = Object.fromEntries(slot.kinds);
    buckets.push({ time: from + i * width, requests: slot.requests, findings, ...latencyOf(slot.added) });
    yield;
  }
  const alerts = [...tables.values()].flatMap((table) => [...table.values()]);
  return { requests, counts, alerts, buckets, kinds: [...kinds].sort((a, b) => b[1] - a[1]), ...latencyOf(added) };
}

export async function overviewOf(
  rows: readonly Summary[],
  hours: number,
  remaskerOf: Remaskers,
): Promise<Omit<Overview, "isLoading">> {
  const { alerts: all, ...totals } = await runPaced(tally(rows, hours));
  const alerts: Alert[] = [];
  let looked = 0;
  for (const { caller, event, error, ...alert } of all) {
    if (alerts.length === MAX_ALERTS) break;
    looked++;
    const remasker = await remaskerOf(caller);
    if (event?.placeholder && remasker.ledger.get(event.placeholder)?.allowed) continue;
    const cause = {
      event: event && remasker.event(event),
      error: error && { ...error, message: remasker.text(error.message) },
    };
    alerts.push({ ...alert, ...cause, key: remasker.text(alert.key) });
  }
  return { ...totals, alerts, moreAlerts: all.length - looked, hasRecord: rows.length > 0 };
}
