// One request: what needs action, what was hidden and where, what was restored, and which tool names changed.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { AuditEvent, EventType, RequestRow } from "../../src/audit/record.js";
import type { Bodies, Cause, RequestDetail, Session } from "../../src/server/dashboard/api.js";
import { useAnswer } from "./client.js";
import { explain } from "./explain.js";
import { clock, counted, day, duration, number, visible } from "./format.js";
import { useKeys } from "./keys.js";
import { NextStep } from "./next-step.js";
import { Badge, Masked, PlaceholderLink, Trouble } from "./parts.js";
import { queryOf } from "./place.js";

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

function Finding({ event }: { event: AuditEvent }): VNode {
  const { placeholder, name, rule, count, where, context, inClear } = event;
  return (
    <div class="finding">
      <p>
        {placeholder && <PlaceholderLink placeholder={placeholder} />}
        {name && <b>{visible(name)}</b>}
        <span class="muted">{count > 1 ? `${rule} ×${count}` : rule}</span>
        {where && <code class="where">{visible(where)}</code>}
      </p>
      {context && <Masked text={context} inClear={inClear} focus={placeholder} />}
    </div>
  );
}

interface WarningProps {
  cause: Cause;
  session: Session;
  callerName: string;
  onTrust(): void;
}

function Warning(props: WarningProps): VNode | null {
  const { event } = props.cause;
  const explanation = explain(props.cause, props.session);
  if (!explanation) return null;
  return (
    <section class="warning">
      <h3>
        <Badge tone={explanation.tone}>{explanation.label}</Badge> {visible(explanation.title)}
      </h3>
      {event && event.type !== "exposed" && (event.placeholder || event.context) && <Finding event={event} />}
      <NextStep {...props} explanation={explanation} />
    </section>
  );
}

function Facts({ row }: { row: RequestRow }): VNode {
  const { time, agent, model, mode, callerName, upstream, dialect, transport, ms, usage = {}, texts, id } = row;
  const tokens = Object.entries(usage).map(([kind, count]) => `${number(count)} ${kind}`);
  const facts = {
    Time: `${day(time)} ${clock(time)}`,
    Agent: agent && (
      <a href={`#/requests${queryOf({ agent })}`} title="Show its requests">
        {visible(agent)}
      </a>
    ),
    Caller: callerName,
    Model: model,
    Upstream: upstream,
    Mode: mode === "off" ? "not scanned" : mode,
    API: `${dialect} over ${transport}`,
    Duration: `${duration(ms.total)}, ${duration(ms.added)} added`,
    Tokens: tokens.join(", "),
    Texts: `${number(texts.scanned)} scanned, ${number(texts.pinned)} pinned`,
    Id: id,
  };
  return (
    <dl class="facts">
      {Object.entries(facts).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{typeof value === "object" ? value : visible(value || "–")}</dd>
        </div>
      ))}
    </dl>
  );
}

/** What became of the request on its way, apart from its secrets. */
function Changes({ row: { conversion, events } }: { row: RequestRow }): VNode {
  const ofType = (...types: EventType[]): AuditEvent[] => events.filter(({ type }) => types.includes(type));
  const [dropped, media, names] = [ofType("dropped"), ofType("media"), ofType("renamed", "resolved")];
  const line = (subject = "", note = ""): VNode => (
    <p class="mapping">
      <code>{visible(subject)}</code>
      <span class="muted">{visible(note)}</span>
    </p>
  );
  return (
    <>
      {media.length > 0 && (
        <Section title="Unscanned media" note="a secret in these would have gone up">
          {media.map(({ media, count, where }) => line(count > 1 ? `${media} ×${count}` : media, where))}
        </Section>
      )}
      {(conversion || dropped.length > 0) && (
        <Section title="Converted">
          {conversion && line(`${conversion.from} → ${conversion.to}`, conversion.model && `for ${conversion.model}`)}
          {dropped.map(({ where }) => line(where, "dropped: the provider's API has no place for it"))}
        </Section>
      )}
      {names.length > 0 && (
        <Section title="Tool names">
          {names.map(({ type, from, to, rule }) =>
            line(`${from} → ${to}`, type === "renamed" ? "mapped for the provider" : `resolved (${rule})`),
          )}
        </Section>
      )}
    </>
  );
}

/** What can truly be said of a request in which nothing was found. Older rows do not say whether they were scanned. */
function verdictOf({ mode, texts, events, error }: RequestRow): string | undefined {
  if (mode === "off" || error || events.some(({ placeholder }) => placeholder)) return undefined;
  if (texts.scanned === 0) return "No text in this request was scanned.";
  return "No secret was recognised in its new text at the time.";
}

function KeptBodies({ id }: { id: string }): VNode {
  const { data, error } = useAnswer<Bodies>(`requests/${id}/bodies`);
  if (!data) return <Trouble error={error} />;
  return (
    <>
      <Masked text={data.request} inClear={data.inClear?.request} />
      {data.reply ? <Masked text={data.reply} inClear={data.inClear?.reply} /> : <p class="muted">No reply is kept.</p>}
      {data.isCut && <p class="muted">Only the beginning is shown.</p>}
    </>
  );
}

function Details({
  row,
  causes,
  showsText,
  ...rest
}: RequestDetail & Pick<WarningProps, "session" | "onTrust">): VNode {
  const [showsBodies, setShowsBodies] = useState(false);
  const { events, counts } = row;
  const verdict = causes.length === 0 && verdictOf(row);
  const unlisted = Object.values(counts).reduce((a, b) => a + b, 0) - events.reduce((sum, it) => sum + it.count, 0);
  return (
    <>
      {row.mode === "off" && (
        <section class="warning">
          <h3>
            <Badge tone="warn">Not scanned</Badge> Any secret in this request went up in the clear
          </h3>
          <p class="step">The upstream {row.upstream} had hide: false.</p>
        </section>
      )}
      {causes.map((cause) => (
        <Warning cause={cause} callerName={row.callerName} {...rest} />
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
      <Changes row={row} />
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
      {verdict && <p class="empty">{verdict}</p>}
      {unlisted > 0 && <p class="empty">The record has no room for {counted(unlisted, "further event")}.</p>}
      {!showsText && (
        <p class="empty">Its text is not shown, because it may hold a value that was forgotten, or lost, since.</p>
      )}
    </>
  );
}

export function RequestPanel({ id, back, session }: { id: string; back: string; session: Session }): VNode {
  const { data, error, reload } = useAnswer<RequestDetail>(`requests/${id}`);
  const panel = useRef<HTMLElement>(null);
  useEffect(() => {
    // On a narrow screen the panel takes the list's place, and so the focus too.
    if (!document.querySelector<HTMLElement>(".chosen a")?.offsetParent) panel.current?.focus();
  }, []);
  function onTrust(): void {
    panel.current?.focus();
    reload();
  }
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
      {data && <Details {...data} session={session} onTrust={onTrust} />}
    </aside>
  );
}
