// The live list of requests, with the chosen one beside it.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { EventType } from "../../src/audit/record.js";
import type { ListedRequest, RequestList } from "../../src/server/dashboard/api.js";
import { useAnswer, useSettled } from "./client.js";
import { duration, moment, stretch, visible } from "./format.js";
import { useKeys } from "./keys.js";
import { Badge, Choice, GettingStarted, Pager, Search, type Tone, Trouble } from "./parts.js";
import { linkTo, refine, setFilter, turnPage, type ViewProps } from "./place.js";
import { RequestPanel } from "./request.js";

const REFRESH_MS = 1500;
const FILTERS = [
  ["", "All"],
  ["attention", "Attention"],
  ["hidden", "Findings"],
  ["restored", "Restored"],
  ["failed", "Errors"],
] as const;
const BADGES: readonly [EventType, Tone][] = [
  ["exposed", "bad"],
  ["stopped", "warn"],
  ["withheld", "warn"],
  ["blocked", "warn"],
  ["observed", "warn"],
  ["sent", "info"],
  ["shell", "info"],
  ["prefix", "info"],
  ["media", "info"],
  ["hidden", "good"],
  ["restored", "plain"],
  ["resolved", "plain"],
  ["dropped", "plain"],
];
const ARROWS: Record<string, number> = { ArrowDown: 1, ArrowUp: -1 };

/** Goes to a neighbouring row. While a request is open, that row's takes its place. */
function move(by: number): void {
  const links = [...document.querySelectorAll<HTMLAnchorElement>("a.whole-row")];
  const chosen = links.findIndex((link) => link.closest(".chosen"));
  const focused = links.indexOf(document.activeElement as HTMLAnchorElement);
  const from = focused < 0 ? chosen : focused;
  const next = links[from < 0 ? 0 : from + by];
  next?.focus();
  if (next && chosen >= 0) location.replace(next.href);
}

/** Outside the table, the arrows are left to scroll the page. */
function moveByArrow(event: KeyboardEvent): void {
  const by = ARROWS[event.key];
  if (!by) return;
  event.preventDefault();
  move(by);
}

interface RowProps {
  row: ListedRequest;
  link: string;
  isChosen: boolean;
  /** The list is one stop for the Tab key, and the arrows move within it. */
  isTabStop: boolean;
  isShared: boolean;
}

function Row({ row, link, isChosen, isTabStop, isShared }: RowProps): VNode {
  const {
    time,
    status,
    method,
    path,
    model = "",
    agent,
    callerName,
    counts,
    added,
    hasError,
    isScanned,
    isConverted,
    wentUp,
  } = row;
  return (
    <tr class={isChosen ? "chosen" : undefined}>
      <td class="when">
        <a class="whole-row" href={link} aria-current={isChosen} data-id={row.id} tabIndex={isTabStop ? 0 : -1}>
          {moment(time)}
        </a>
      </td>
      <td class={status >= 400 || hasError ? "code failed" : "code muted"}>{status}</td>
      {isShared && <td class="wide">{callerName}</td>}
      <td>{visible(agent)}</td>
      <td class="wide">{visible(model)}</td>
      <td class="wide muted mono">{visible(`${method} ${path}`)}</td>
      <td class="events">
        {hasError && <Badge tone="warn">error</Badge>}
        {wentUp && !counts.exposed && <Badge tone="bad">exposed</Badge>}
        {!isScanned && <Badge tone="warn">not scanned</Badge>}
        {BADGES.map(([type, tone]) => counts[type] && <Badge tone={tone}>{`${counts[type]} ${type}`}</Badge>)}
        {isConverted && <Badge tone="plain">converted</Badge>}
      </td>
      <td class="wide amount muted">{duration(added)}</td>
    </tr>
  );
}

/** When the panel closes, the focus goes back to its row, or to the list if that row is not shown. */
function useFocusOnClose(id: string): void {
  const last = useRef(id);
  useEffect(() => {
    const isLost = document.activeElement === document.body;
    const row = document.querySelector<HTMLElement>(`a[data-id="${last.current}"]`);
    if (last.current && !id && isLost) (row ?? document.querySelector<HTMLElement>("a.whole-row, input"))?.focus();
    last.current = id;
  }, [id]);
}

export function RequestsView({ place, session }: ViewProps): VNode {
  const { isShared } = session;
  const { show = "", agent, before } = place.parameters;
  const q = useSettled(place.filter);
  const [isPaused, setPaused] = useState(false);
  const query = { q, show, agent, before };
  const { data, error } = useAnswer<RequestList>("requests/search", isPaused ? undefined : REFRESH_MS, query);
  const tabStop = data?.rows.find(({ id }) => id === place.id) ?? data?.rows[0];
  useFocusOnClose(place.id);
  useKeys({ j: () => move(1), k: () => move(-1) });
  const isEmpty = data?.matching === 0 && !data.isLoading;

  return (
    <div class={place.id ? "split" : "stack"}>
      <div class="toolbar">
        <h1>Requests</h1>
        {agent && (
          <button
            type="button"
            class="chip"
            title="Show every agent"
            onClick={() => refine(place, { agent: undefined })}
          >
            Agent: {visible(agent)} ×
          </button>
        )}
        <Search hint="Agent, model, kind, host…" value={place.filter} onChange={(text) => setFilter(place, text)} />
        <Choice<string>
          label="Show"
          options={FILTERS}
          value={show}
          onChange={(next) => refine(place, { show: next })}
        />
        <button type="button" class="live" aria-pressed={!isPaused} onClick={() => setPaused(!isPaused)}>
          Live
        </button>
      </div>
      <Trouble error={error} record={data} />
      {isEmpty && !q && !show && !agent && !place.id ? (
        <GettingStarted isShared={isShared} />
      ) : (
        <section class="card list">
          <table class="requests" aria-label="Requests" onKeyDown={moveByArrow}>
            <thead>
              <tr>
                <th class="when">Time</th>
                <th class="code">Status</th>
                {isShared && <th class="wide">Caller</th>}
                <th>Agent</th>
                <th class="wide">Model</th>
                <th class="wide">Request</th>
                <th class="events">Events</th>
                <th class="wide amount">Added</th>
              </tr>
            </thead>
            <tbody>
              {data?.rows.map((row) => (
                <Row
                  key={row.id}
                  row={row}
                  link={linkTo({ ...place, id: row.id })}
                  isChosen={row.id === place.id}
                  isTabStop={row === tabStop}
                  isShared={isShared}
                />
              ))}
            </tbody>
          </table>
          {isEmpty && <p class="empty">No request matches.</p>}
          {data && !isEmpty && (
            <footer>
              <span class="muted">{stretch(data.skipped, data.rows.length, data.matching, "request")}</span>
              <span class="hints wide muted">
                <kbd>/</kbd> filter <kbd>j</kbd>
                <kbd>k</kbd> move <kbd>Enter</kbd> open <kbd>Esc</kbd> close
              </span>
              <Pager
                newer={data.skipped > 0 ? () => turnPage(place, { before: data.newer }) : undefined}
                older={data.hasOlder ? () => turnPage(place, { before: data.rows.at(-1)?.id }) : undefined}
              />
            </footer>
          )}
        </section>
      )}
      {place.id && <RequestPanel key={place.id} id={place.id} back={linkTo({ ...place, id: "" })} session={session} />}
    </div>
  );
}
