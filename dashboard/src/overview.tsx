// The overview: first what needs action, then the totals and charts of a range.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Alert, Overview } from "../../src/server/dashboard/api.js";
import { explain, NextStep } from "./alerts.js";
import { Chart, type Series } from "./chart.js";
import { useAnswer } from "./client.js";
import { counted, duration, number, visible } from "./format.js";
import { Ago, Badge, Choice, GettingStarted, Trouble } from "./parts.js";
import { refine, type ViewProps } from "./place.js";

const RANGES = [
  ["1", "1 hour"],
  ["24", "24 hours"],
  ["168", "7 days"],
  ["720", "30 days"],
] as const;
const REFRESH_MS = 4000;
const CHARTED_KINDS = 5;
const FOLDED_ALERTS = 5;
const DISMISSED = "coatcheck dismissed";
const MAX_DISMISSED = 1000;

const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
const shortDuration = (ms: number): string => (ms < 1000 ? `${compact(ms)} ms` : duration(ms));

function AlertItem({ alert, isShared, dismiss }: { alert: Alert; isShared: boolean; dismiss(): void }): VNode | null {
  const explanation = explain(alert);
  if (!explanation) return null;
  return (
    <li class="alert">
      <Badge tone={explanation.tone}>{explanation.label}</Badge>
      <div>
        <h3>{visible(explanation.title)}</h3>
        <NextStep {...explanation} />
      </div>
      <div class="aside">
        <span class="muted">
          {isShared && `${alert.callerName} · `}
          {alert.requests > 1 && `${counted(alert.requests, "request")} · `}
          <Ago time={alert.time} />
        </span>
        <a href={`#/requests/${alert.id}?show=attention`}>Inspect</a>
        <button type="button" class="quiet" title="Hide it in this browser until it happens again" onClick={dismiss}>
          Dismiss
        </button>
      </div>
    </li>
  );
}

function Alerts({ overview: { alerts, moreAlerts }, isShared }: { overview: Overview; isShared: boolean }): VNode {
  // By cause and latest request, so that an alert comes back when it happens again.
  const [dismissed, setDismissed] = useState<string[]>(() => JSON.parse(localStorage.getItem(DISMISSED) ?? "[]"));
  const [isUnfolded, setUnfolded] = useState(false);
  const nameOf = ({ id, key }: Alert): string => `${id} ${key}`;
  const save = (names: string[]): void => {
    localStorage.setItem(DISMISSED, JSON.stringify(names.slice(-MAX_DISMISSED)));
    setDismissed(names);
  };
  const open = alerts.filter((alert) => !dismissed.includes(nameOf(alert)));
  const shown = isUnfolded ? open : open.slice(0, FOLDED_ALERTS);
  const unlisted = open.length - shown.length + moreAlerts;
  return (
    <section class="card" aria-labelledby="attention">
      <header>
        <h2 id="attention">Needs attention</h2>
        {open.length < alerts.length && (
          <button type="button" class="quiet" onClick={() => save([])}>
            Show {alerts.length - open.length} dismissed
          </button>
        )}
      </header>
      {open.length + moreAlerts === 0 && <p class="empty">Nothing in this range needs action.</p>}
      <ul>
        {shown.map((alert) => (
          <AlertItem
            key={alert.key}
            alert={alert}
            isShared={isShared}
            dismiss={() => save([...dismissed, nameOf(alert)])}
          />
        ))}
      </ul>
      {unlisted > 0 && (
        <footer>
          {shown.length < open.length ? (
            <button type="button" class="quiet" onClick={() => setUnfolded(true)}>
              Show {number(unlisted)} more
            </button>
          ) : (
            <a href="#/requests?show=attention">See the rest under Requests</a>
          )}
        </footer>
      )}
    </section>
  );
}

function Totals({ overview: { requests, counts, median, p95 } }: { overview: Overview }): VNode {
  const totals = [
    ["Requests", number(requests)],
    ["Hidden", number(counts.hidden)],
    ["Restored", number(counts.restored)],
    ["Withheld", number(counts.withheld)],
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
  const { data, error } = useAnswer<Overview>(`overview?hours=${hours}`, REFRESH_MS);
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
      <Trouble error={error} isLoading={data?.isLoading} />
      {data?.hasRecord === false && !data.isLoading && <GettingStarted isShared={session.isShared} />}
      {data?.hasRecord && (
        <>
          <Alerts overview={data} isShared={session.isShared} />
          <Totals overview={data} />
          <Charts overview={data} />
        </>
      )}
    </>
  );
}
