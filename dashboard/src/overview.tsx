// The overview: first what needs action, then the totals and charts of a range.
import type { VNode } from "preact";
import type { Overview } from "../../src/server/dashboard/api.js";
import { Alerts } from "./alerts.js";
import { Chart, type Series } from "./chart.js";
import { useAnswer } from "./client.js";
import { duration, number } from "./format.js";
import { Choice, GettingStarted, Trouble } from "./parts.js";
import { queryOf, refine, type ViewProps } from "./place.js";

const RANGES = [
  ["1", "1 hour"],
  ["24", "24 hours"],
  ["168", "7 days"],
  ["720", "30 days"],
] as const;
const REFRESH_MS = 4000;
const CHARTED_KINDS = 5;

const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
const shortDuration = (ms: number): string => (ms < 1000 ? `${compact(ms)} ms` : duration(ms));

function Totals({ overview: { requests, counts, median, p95 } }: { overview: Overview }): VNode {
  const totals = [
    ["Requests", number(requests)],
    ["Hidden", number(counts.hidden)],
    ["Restored", number(counts.restored)],
    ["Stopped or withheld", number((counts.stopped ?? 0) + (counts.withheld ?? 0))],
    ["Median added", duration(median)],
    ["p95 added", duration(p95)],
  ];
  return (
    <dl class="card totals">
      {totals.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function findingSeries({ kinds, buckets }: Overview): Series[] {
  const rules = kinds.map(([rule]) => rule);
  const sum = (label: string, summed: string[]): Series => ({
    label,
    values: buckets.map(({ findings }) =>
      summed.reduce((total, rule) => total + (Object.hasOwn(findings, rule) ? (findings[rule] as number) : 0), 0),
    ),
  });
  const series = rules.slice(0, CHARTED_KINDS).map((rule) => sum(rule, [rule]));
  if (rules.length > CHARTED_KINDS) series.push(sum("other", rules.slice(CHARTED_KINDS)));
  return series.length > 0 ? series : [sum("none", [])];
}

function Charts({ overview }: { overview: Overview }): VNode {
  const { buckets } = overview;
  const times = buckets.map(({ time }) => time);
  const series = (label: string, key: "requests" | "median" | "p95"): Series => ({
    label,
    values: buckets.map((bucket) => bucket[key]),
  });
  const latency = [series("median", "median"), series("95th percentile", "p95")];
  return (
    <div class="charts">
      <Chart title="Requests" shape="bars" times={times} series={[series("requests", "requests")]} format={compact} />
      <Chart title="Findings by kind" shape="bars" times={times} series={findingSeries(overview)} format={compact} />
      <Chart title="Added latency" shape="lines" times={times} series={latency} format={shortDuration} />
    </div>
  );
}

export function OverviewView({ place, session }: ViewProps): VNode {
  const hours = RANGES.find(([range]) => range === place.parameters.hours)?.[0] ?? "24";
  const query = queryOf({ hours, dismissed: place.parameters.dismissed });
  const { data, error, reload } = useAnswer<Overview>(`overview${query}`, REFRESH_MS);
  return (
    <>
      <div class="toolbar">
        <h1>Overview</h1>
        {data?.hasRecord && (
          <Choice<string>
            label="Range"
            options={RANGES}
            value={hours}
            onChange={(next) => refine(place, { hours: next })}
          />
        )}
      </div>
      <Trouble error={error} record={data} />
      {data?.hasRecord === false && !data.isLoading && <GettingStarted isShared={session.isShared} />}
      {data?.hasRecord && (
        <>
          <Alerts overview={data} place={place} session={session} reload={reload} />
          <Totals overview={data} />
          <Charts overview={data} />
        </>
      )}
    </>
  );
}
