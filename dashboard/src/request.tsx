// One request: what needs action, what was hidden and where, what was restored, and which tool names changed.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { AuditEvent, EventType, RequestRow } from "../../src/audit/record.js";
import type { Bodies, RequestDetail } from "../../src/server/dashboard/api.js";
import { type Explanation, explain, NextStep } from "./alerts.js";
import { useAnswer } from "./client.js";
import { clock, counted, day, duration, number, visible } from "./format.js";
import { useKeys } from "./keys.js";
import { Badge, Masked, PlaceholderLink, Trouble } from "./parts.js";

const FINDINGS: readonly [EventType, string, string][] = [
  ["blocked", "Blocked", "as it would have been hidden"],
  ["hidden", "Hidden", "as the provider saw it"],
  ["restored", "Restored", "as the model wrote it"],
];

function Section({ title, note, children }: { title: string; note?: string; children: ComponentChildren }): VNode {
  return (
    <section aria-label={title}>
      <h3>
        {title} <span class="muted">{note}</span>
      </h3>
      {children}
    </section>
  );
}

function Finding({ event: { placeholder, name, rule, count, where, context } }: { event: AuditEvent }): VNode {
  return (
    <div class="finding">
      <p>
        {placeholder && <PlaceholderLink placeholder={placeholder} />}
        {name && <b>{visible(name)}</b>}
        <span class="muted">{count > 1 ? `${rule} ×${count}` : rule}</span>
        {where && <code class="where">{visible(where)}</code>}
      </p>
      {context && <Masked text={context} focus={placeholder} />}
    </div>
  );
}

function Warning({ explanation, event }: { explanation: Explanation | undefined; event?: AuditEvent }): VNode | null {
  if (!explanation) return null;
  return (
    <section class="warning">
      <h3>
        <Badge tone={explanation.tone}>{explanation.label}</Badge> {visible(explanation.title)}
      </h3>
      {event?.placeholder && <Finding event={event} />}
      <NextStep {...explanation} />
    </section>
  );
}

function Facts({ row }: { row: RequestRow }): VNode {
  const { time, agent, model, callerName, upstream, dialect, transport, ms, usage, texts, id } = row;
  const tokens = usage && Object.entries(usage).map(([kind, count]) => `${number(count)} ${kind}`);
  const facts = {
    Time: `${day(time)} ${clock(time)}`,
    Agent: agent,
    Caller: callerName,
    Model: model,
    Upstream: upstream,
    API: `${dialect} over ${transport}`,
    Duration: `${duration(ms.total)}, ${duration(ms.added)} added`,
    Tokens: tokens?.join(", "),
    Texts: `${number(texts.scanned)} scanned, ${number(texts.pinned)} pinned`,
    Id: id,
  };
  return (
    <dl class="facts">
      {Object.entries(facts).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{visible(value || "–")}</dd>
        </div>
      ))}
    </dl>
  );
}

function KeptBodies({ id }: { id: string }): VNode {
  const { data, error } = useAnswer<Bodies>(`requests/${id}/bodies`);
  if (!data) return <Trouble error={error} />;
  return (
    <>
      <Masked text={data.request} />
      <Masked text={data.reply} />
      {data.isCut && <p class="muted">Only the beginning is shown.</p>}
    </>
  );
}

function Details({ row, showsText }: RequestDetail): VNode {
  const [showsBodies, setShowsBodies] = useState(false);
  const { events, counts, error } = row;
  const names = events.filter(({ type }) => type === "renamed" || type === "resolved");
  const unlisted = Object.values(counts).reduce((a, b) => a + b, 0) - events.reduce((sum, it) => sum + it.count, 0);
  return (
    <>
      <Warning explanation={explain({ error })} />
      {events.map((event) => (
        <Warning explanation={explain({ event })} event={event} />
      ))}
      <Facts row={row} />
      {FINDINGS.map(
        ([type, title, note]) =>
          counts[type] && (
            <Section title={title} note={note}>
              {events.map((event) => event.type === type && <Finding event={event} />)}
            </Section>
          ),
      )}
      {names.length > 0 && (
        <Section title="Tool names">
          {names.map(({ type, from, to, rule }) => (
            <p class="mapping">
              <code>{visible(`${from} → ${to}`)}</code>
              <span class="muted">{type === "renamed" ? "mapped for the provider" : `resolved (${rule})`}</span>
            </p>
          ))}
        </Section>
      )}
      {row.kept && showsText && (
        <Section title="Bodies" note="request and reply, masked">
          {showsBodies ? (
            <KeptBodies id={row.id} />
          ) : (
            <button type="button" onClick={() => setShowsBodies(true)}>
              Show bodies
            </button>
          )}
        </Section>
      )}
      {events.length === 0 && !error && <p class="empty">No secret was found in this request's new text.</p>}
      {unlisted > 0 && <p class="empty">The record has no room for {counted(unlisted, "further event")}.</p>}
      {!showsText && <p class="empty">Its text is not shown, because it may hold a value that was forgotten since.</p>}
    </>
  );
}

export function RequestPanel({ id, back }: { id: string; back: string }): VNode {
  const { data, error } = useAnswer<RequestDetail>(`requests/${id}`);
  const panel = useRef<HTMLElement>(null);
  useEffect(() => {
    const opener = document.querySelector<HTMLElement>(".chosen a");
    // On a narrow screen the panel takes the list's place, and so the focus too.
    if (opener?.offsetParent) return;
    panel.current?.focus();
    return () => opener?.focus();
  }, []);
  useKeys({ Escape: () => location.assign(back) });

  const row = data?.row;
  return (
    <aside class="card panel" aria-label="Request" tabIndex={-1} ref={panel}>
      <header>
        {row && <Badge tone={row.status >= 400 ? "bad" : "plain"}>{row.status}</Badge>}
        <h2 class="mono">{row ? visible(`${row.method} ${row.path}`) : "Request"}</h2>
        <a href={back}>Close</a>
      </header>
      <Trouble error={error} />
      {data && <Details {...data} />}
    </aside>
  );
}
