// The totals and time series of one range.
import type { Summary } from "../../audit/reader-index.js";
import type { EventType } from "../../audit/record.js";
import type { Steps } from "../../steps.js";
import type { Bucket, Latency, Overview } from "./api.js";
import { ROWS_PER_STEP } from "./requests.js";

const HOUR_MS = 3600_000;
const BUCKET_MS: Record<number, number> = { 1: 60_000, 24: HOUR_MS / 2, 168: 3 * HOUR_MS, 720: 12 * HOUR_MS };

type Tally = Pick<Overview, "requests" | "counts" | "kinds" | "buckets" | "median" | "p95">;

function latencyOf(samples: readonly number[]): Latency {
  const sorted = Float64Array.from(samples).sort();
  const at = (share: number): number | null => sorted[Math.ceil(share * sorted.length) - 1] ?? null;
  return { median: at(0.5), p95: at(0.95) };
}

/** A range is a whole number of buckets, the last of which is still filling. */
export function startOf(hours: number): number {
  const width = BUCKET_MS[hours] as number;
  return (Math.floor(Date.now() / width) + 1) * width - hours * HOUR_MS;
}

export function* tally(rows: readonly Summary[], hours: number): Steps<Tally> {
  const width = BUCKET_MS[hours] as number;
  const length = (hours * HOUR_MS) / width;
  const from = startOf(hours);
  const slots = Array.from({ length }, () => ({
    requests: 0,
    added: [] as number[],
    kinds: new Map<string, number>(),
  }));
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
  }

  const buckets: Bucket[] = [];
  for (const [i, slot] of slots.entries()) {
    const findings = Object.fromEntries(slot.kinds);
    buckets.push({ time: from + i * width, requests: slot.requests, findings, ...latencyOf(slot.added) });
    yield;
  }
  return { requests, counts, buckets, kinds: [...kinds].sort((a, b) => b[1] - a[1]), ...latencyOf(added) };
}
