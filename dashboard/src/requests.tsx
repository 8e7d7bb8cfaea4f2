// The live list of requests, with the chosen one beside it.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { EventType } from "../../src/audit/record.js";
import type { ListedRequest, RequestList } from "../../src/server/dashboard/api.js";
import { useAnswer, useSettled } from "./client.js";
import { counted, duration, moment, visible } from "./format.js";
import { useKeys } from "./keys.js";
import { Badge, Choice, GettingStarted, Search, type Tone, Trouble } from "./parts.js";
import { linkTo, queryOf, refine, useFilter, type ViewProps } from "./place.js";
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
  ["withheld", "warn"],
  ["blocked", "warn"],
  ["observed", "warn"],
  ["sent", "info"],
  ["shell", "info"],
  ["prefix", "info"],
  ["hidden", "good"],
  ["restored", "plain"],
  ["resolved", "plain"],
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
  isShared: boolean;
}

function Row({ row, link, isChosen, isShared }: RowProps): VNode {
  const { time, status, method, path, model = "", agent, callerName, counts, added, hasError } = row;
  return (
    <tr class={isChosen ? "chosen" : undefined}>
      <td class="when">
        <a class="whole-row" href={link} aria-current={isChosen}>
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
        {BADGES.map(([type, tone]) => counts[type] && <Badge tone={tone}>{`${counts[type]} ${type}`}</Badge>)}
      </td>
      <td class="wide amount muted">{duration(added)}</td>
    </tr>
  );
}

export function RequestsView({ place, session: { isShared } }: ViewProps): VNode {
  const { show = "" } = place.parameters;
  const [text, setText] = useFilter(place);
  const q = useSettled(text);
  /** The last id of each newer page. */
  const [pages, setPages] = useState<string[]>([]);
  const [isPaused, setPaused] = useState(false);
  const path = `requests${queryOf({ q, show, before: pages.at(-1) })}`;
  const { data, error } = useAnswer<RequestList>(path, isPaused ? undefined : REFRESH_MS);
  useEffect(() => setPages([]), [q, show]);
  useKeys({ j: () => move(1), k: () => move(-1) });
  const isEmpty = data?.matching === 0 && !data.isLoading;

  return (
    <div class={place.id ? "split" : "stack"}>
      <div class="toolbar">
        <h1>Requests</h1>
        <Search hint="Agent, model, kind, host…" value={text} onChange={setText} />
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
      <Trouble error={error} isLoading={data?.isLoading} />
      {isEmpty && !q && !show && !place.id ? (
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
                  isShared={isShared}
                />
              ))}
            </tbody>
          </table>
          {isEmpty && <p class="empty">No request matches.</p>}
          {data && !isEmpty && (
            <footer>
              <span class="muted">{counted(data.matching, "request")}</span>
              <span class="hints wide muted">
                <kbd>/</kbd> filter <kbd>j</kbd>
                <kbd>k</kbd> move <kbd>Enter</kbd> open <kbd>Esc</kbd> close
              </span>
              <button type="button" disabled={pages.length === 0} onClick={() => setPages(pages.slice(0, -1))}>
                Newer
              </button>
              <button
                type="button"
                disabled={!data.hasOlder}
                onClick={() => setPages([...pages, data.rows.at(-1)?.id ?? ""])}
              >
                Older
              </button>
            </footer>
          )}
        </section>
      )}
      {place.id && <RequestPanel key={place.id} id={place.id} back={linkTo({ ...place, id: "" })} />}
    </div>
  );
}
