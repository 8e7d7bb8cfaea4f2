// The overview's list of what needs attention, or of what has been dismissed.
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Alert, Overview, Session } from "../../src/server/dashboard/api.js";
import { type ApiError, ask } from "./client.js";
import { explain } from "./explain.js";
import { counted, number, visible } from "./format.js";
import { NextStep } from "./next-step.js";
import { Ago, Badge, Trouble } from "./parts.js";
import { refine, type ViewProps } from "./place.js";

const FOLDED_ALERTS = 5;

interface ItemProps {
  alert: Alert;
  session: Session;
  toggle(): void;
  onTrust(): void;
}

function Item({ alert, session, toggle, onTrust }: ItemProps): VNode | null {
  const { id, event, requests, time, callerName, isDismissed } = alert;
  const explanation = explain(alert, session);
  if (!explanation) return null;
  return (
    <li class="alert">
      <Badge tone={explanation.tone}>{explanation.label}</Badge>
      <div>
        <h3>{visible(explanation.title)}</h3>
        <NextStep cause={alert} explanation={explanation} session={session} callerName={callerName} onTrust={onTrust} />
      </div>
      <div class="aside">
        <span class="muted">
          {session.isShared && `${callerName} · `}
          {requests > 1 && `${counted(requests, event?.type === "exposed" ? "conversation" : "request")} · `}
          <Ago time={time} />
        </span>
        {id && <a href={`#/requests/${id}?show=attention`}>Inspect</a>}
        <button
          type="button"
          class="quiet"
          title={isDismissed ? undefined : "Hide it until it happens again"}
          onClick={toggle}
        >
          {isDismissed ? "Bring back" : "Dismiss"}
        </button>
      </div>
    </li>
  );
}

export function Alerts({
  overview,
  place,
  session,
  reload,
}: ViewProps & { overview: Overview; reload(): void }): VNode {
  const { alerts, moreAlerts, dismissed } = overview;
  const listsDismissed = place.parameters.dismissed !== undefined;
  const heading = useRef<HTMLHeadingElement>(null);
  const [isUnfolded, setUnfolded] = useState(false);
  const [error, setError] = useState<ApiError>();
  // The alert that had the focus is about to leave the list.
  function settle(): void {
    setError(undefined);
    heading.current?.focus({ preventScroll: true });
    reload();
  }
  const toggle = ({ key, id, isDismissed }: Alert): Promise<void> =>
    ask("dismissals", { key, id: isDismissed ? undefined : id }).then(settle, setError);
  // Folding must not put a whole type out of sight, as old exposures would do to a call that was just stopped.
  const isFirstOfType = (alert: Alert, i: number): boolean => alert.event?.type !== alerts[i - 1]?.event?.type;
  const shown = alerts.filter((alert, i) => isUnfolded || i < FOLDED_ALERTS || isFirstOfType(alert, i));
  const unlisted = alerts.length - shown.length + moreAlerts;

  return (
    <section class="card" aria-labelledby="attention">
      <header>
        <h2 id="attention" tabIndex={-1} ref={heading}>
          {listsDismissed ? "Dismissed" : "Needs attention"}
        </h2>
        {(listsDismissed || dismissed > 0) && (
          <button
            type="button"
            class="quiet"
            onClick={() => refine(place, { dismissed: listsDismissed ? undefined : "1" })}
          >
            {listsDismissed ? "Show what needs attention" : `Show ${number(dismissed)} dismissed`}
          </button>
        )}
      </header>
      <Trouble error={error} />
      {alerts.length === 0 && (
        <p class="empty">
          {listsDismissed ? "Nothing in this range is dismissed." : "Nothing in this range needs action."}
        </p>
      )}
      <ul>
        {shown.map((alert) => (
          <Item key={alert.key} alert={alert} session={session} toggle={() => toggle(alert)} onTrust={settle} />
        ))}
      </ul>
      {unlisted > 0 && (
        <footer>
          {shown.length < alerts.length ? (
            <button type="button" class="quiet" onClick={() => setUnfolded(true)}>
              Show {number(unlisted)} more
            </button>
          ) : (
            <a href="#/requests?show=attention">See the other {number(unlisted)} under Requests</a>
          )}
        </footer>
      )}
    </section>
  );
}
