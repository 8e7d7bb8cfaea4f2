// What coatcheck covers: the agents on this machine, the sources of known values, and the hosts that are trusted.
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { AgentStatus, Coverage, ListedGrant } from "../../src/server/dashboard/api.js";
import { useAnswer } from "./client.js";
import { Confirmation } from "./confirmation.js";
import { counted, sentence, visible } from "./format.js";
import { Ago, Badge, PlaceholderLink, Snippet, type Tone, Trouble } from "./parts.js";
import type { ViewProps } from "./place.js";

const REFRESH_MS = 10_000;
const STATES: Record<AgentStatus["state"], [Tone, string]> = {
  routed: ["good", "routed"],
  "partly-routed": ["warn", "partly routed"],
  "not-routed": ["bad", "not routed"],
  "cannot-be-routed": ["plain", "cannot be routed"],
};

function Card({ title, note, children }: { title: string; note: string; children: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2 id={title} tabIndex={-1}>
          {title} <span class="muted">{note}</span>
        </h2>
      </header>
      {children}
    </section>
  );
}

function Agents({ agents }: { agents: AgentStatus[] }): VNode {
  return (
    <Card title="Agents" note="by their settings; coatcheck run covers an agent either way">
      {agents.length === 0 && <p class="empty">No agent that coatcheck knows is installed here.</p>}
      <ul>
        {agents.map(({ name, title, state, details, lastRequest }) => (
          <li class="entry" key={name}>
            <Badge tone={STATES[state][0]}>{STATES[state][1]}</Badge>
            <div>
              <h3>{visible(title)}</h3>
              {details.length > 0 && <p class="step">{visible(details.join(" "))}</p>}
              {state === "not-routed" && <Snippet text={`coatcheck setup ${name}`} />}
            </div>
            <span class="muted">
              {lastRequest ? (
                <>
                  last request <Ago time={lastRequest} />
                </>
              ) : (
                "no request on record"
              )}
            </span>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Sources({ sources, isShared }: { sources: NonNullable<Coverage["sources"]>; isShared: boolean }): VNode {
  return (
    <Card title="Sources" note="their values are hidden even where nothing marks them">
      {sources.length === 0 && <p class="empty">None is configured. See secrets.files and secrets.commands.</p>}
      <ul>
        {sources.map(({ kind, name, values, problem }) => (
          <li class="entry" key={kind + name}>
            <Badge tone={problem ? "warn" : "plain"}>{kind}</Badge>
            <code>{visible(name)}</code>
            <span class="muted">{values === undefined ? "run only by a gateway" : counted(values, "value")}</span>
          </li>
        ))}
      </ul>
      {!isShared && (
        <footer class="muted">coatcheck run also reads its project's .env files and the usual credential files.</footer>
      )}
    </Card>
  );
}

function Grants({ isShared }: { isShared: boolean }): VNode {
  const { data, reload } = useAnswer<{ grants: ListedGrant[] }>("trust", REFRESH_MS);
  const [revoked, setRevoked] = useState<ListedGrant>();
  function settle(isDone: boolean): void {
    if (isDone) document.getElementById("Trusted hosts")?.focus();
    setRevoked(undefined);
    reload();
  }
  return (
    <Card title="Trusted hosts" note="beside those in the configuration">
      {data?.grants.length === 0 && <p class="empty">When a call is stopped, you can trust its host from the alert.</p>}
      <ul>
        {data?.grants.map((grant) => (
          <li class="entry" key={[grant.caller, grant.host, grant.placeholder].join()}>
            <Badge tone="good">trusted</Badge>
            <p>
              <b>{visible(grant.host)}</b> may have {visible(grant.name ?? "")}{" "}
              {grant.placeholder ? <PlaceholderLink placeholder={grant.placeholder} /> : "every secret"}
              {isShared && ` of ${grant.callerName}`}
            </p>
            <span class="muted">
              <Ago time={grant.time} />{" "}
              <button type="button" class="quiet" aria-label={`Revoke ${grant.host}`} onClick={() => setRevoked(grant)}>
                Revoke
              </button>
            </span>
          </li>
        ))}
      </ul>
      {revoked && (
        <Confirmation
          question={`Stop trusting ${visible(revoked.host)}${isShared ? ` for ${revoked.callerName}` : ""}?`}
          label="Revoke"
          path="trust/revoke"
          body={{ hosts: [revoked.host], placeholders: [revoked.placeholder ?? []].flat(), caller: revoked.caller }}
          onClose={settle}
        >
          <p class="step">The wall judges calls to it as it did before. What the host has been sent, it still has.</p>
        </Confirmation>
      )}
    </Card>
  );
}

export function CoverageView({ session: { isShared } }: ViewProps): VNode {
  const { data, error } = useAnswer<Coverage>("coverage", REFRESH_MS);
  return (
    <>
      <div class="toolbar">
        <h1>Coverage</h1>
      </div>
      <Trouble error={error} />
      {data?.problems.map((problem) => (
        <p class="notice warn" key={problem}>
          {sentence(visible(problem))}
        </p>
      ))}
      {data?.agents && <Agents agents={data.agents} />}
      {data?.sources && <Sources sources={data.sources} isShared={isShared} />}
      <Grants isShared={isShared} />
    </>
  );
}
