// The stored secrets, by placeholder: where each may go, and allowing or forgetting it.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type ListedSecret, SECRETS_PER_PAGE, type SecretList } from "../../src/server/dashboard/api.js";
import { useAnswer, useSettled } from "./client.js";
import { Confirmation } from "./confirmation.js";
import { stretch, visible } from "./format.js";
import { Ago, Badge, Pager, Search, Trouble } from "./parts.js";
import { setFilter, turnPage, type ViewProps } from "./place.js";

const REFRESH_MS = 5000;
const ACTIONS = {
  allow: {
    label: "Allow",
    outcome: "This calls it a false alarm. In new text, its value will go to the provider as it is.",
  },
  forget: {
    label: "Forget",
    outcome:
      "From now on its value goes up in the clear, wherever no rule finds it and no source lists it. It is erased " +
      "from the store in all its spellings, so a conversation that holds this placeholder no longer gets it back. " +
      "The record stops showing the text of requests from before it was recognised.",
  },
};

interface Pending {
  action: keyof typeof ACTIONS;
  secret: ListedSecret;
}

function Question({
  action,
  secret,
  isShared,
  onClose,
}: Pending & { isShared: boolean; onClose(isDone: boolean): void }): VNode {
  const { placeholder, name, rule, callerName } = secret;
  const { label, outcome } = ACTIONS[action];
  const question = `${label} ${visible(name ?? rule)}${isShared ? ` for ${callerName}` : ""}?`;
  return (
    <Confirmation question={question} label={label} path={`secrets/${placeholder}/${action}`} onClose={onClose}>
      <p class="mono">{placeholder}</p>
      <p class="step">{outcome}</p>
      <p class="step">This applies to the caller {callerName} only.</p>
    </Confirmation>
  );
}

/** The button that had the focus is about to be disabled, or to leave with its row. */
function focusAfter({ action, secret }: Pending): void {
  const row = document.getElementById(secret.placeholder);
  const stays = action === "allow" ? row : (row?.nextElementSibling ?? row?.previousElementSibling);
  (stays?.querySelector("a") ?? document.querySelector("input"))?.focus();
}

function destinationsOf({ homes, trusted, allowed }: ListedSecret): string {
  if (allowed) return "anywhere";
  return homes ? visible([...homes, ...trusted].join(", ")) || "no public host" : "any host";
}

function Row({
  secret,
  isShared,
  propose,
}: {
  secret: ListedSecret;
  isShared: boolean;
  propose(it: Pending): void;
}): VNode {
  const { placeholder, rule, name, callerName, homes, firstSeen, lastSeen, allowed, exposed } = secret;
  return (
    <tr id={placeholder}>
      <td class="lead">
        <a class="ticket" href={`#/requests?q=${placeholder}`} title="Show its requests">
          {placeholder}
        </a>
        {allowed ? <Badge tone="plain">allowed</Badge> : exposed && <Badge tone="bad">exposed</Badge>}
      </td>
      <td data-label="Kind" title={rule}>
        {rule}
      </td>
      <td data-label="Name" title={name && visible(name)}>
        {visible(name ?? "–")}
      </td>
      {isShared && (
        <td data-label="Caller" title={callerName}>
          {callerName}
        </td>
      )}
      <td data-label="May go to" class={homes?.length && !allowed ? undefined : "muted"}>
        {destinationsOf(secret)}
      </td>
      <td data-label="First seen" class="muted">
        <Ago time={firstSeen} />
      </td>
      <td data-label="Last seen" class="muted">
        <Ago time={lastSeen} />
      </td>
      <td class="actions">
        {(["allow", "forget"] as const).map((action) => (
          <button
            type="button"
            class="quiet"
            key={action}
            aria-label={`${ACTIONS[action].label} ${placeholder}`}
            disabled={action === "allow" && allowed}
            onClick={() => propose({ action, secret })}
          >
            {ACTIONS[action].label}
          </button>
        ))}
      </td>
    </tr>
  );
}

export function SecretsView({ place, session: { isShared } }: ViewProps): VNode {
  const q = useSettled(place.filter);
  const { data, error, reload } = useAnswer<SecretList>("secrets/search", REFRESH_MS, {
    q,
    page: place.parameters.page,
  });
  const [pending, setPending] = useState<Pending>();
  function settle(isDone: boolean): void {
    if (isDone && pending) focusAfter(pending);
    setPending(undefined);
    reload();
  }
  const turnBy = (pages: number) => (): void =>
    turnPage(place, { page: String((data?.skipped ?? 0) / SECRETS_PER_PAGE + 1 + pages) });
  return (
    <>
      <div class="toolbar">
        <h1>Secrets</h1>
        <Search
          hint="Placeholder, kind, name, host…"
          value={place.filter}
          onChange={(text) => setFilter(place, text)}
        />
      </div>
      <Trouble error={error} record={data} />
      <section class="card list">
        <table class="secrets" aria-label="Secrets">
          <thead>
            <tr>
              <th class="lead">Placeholder</th>
              <th>Kind</th>
              <th>Name</th>
              {isShared && <th>Caller</th>}
              <th class="hosts">May go to</th>
              <th class="when">First seen</th>
              <th class="when">Last seen</th>
              <th class="actions">Actions</th>
            </tr>
          </thead>
          <tbody>
            {data?.secrets.map((secret) => (
              <Row key={secret.placeholder} secret={secret} isShared={isShared} propose={setPending} />
            ))}
          </tbody>
        </table>
        {data?.matching === 0 && (
          <p class="empty">{q ? "No stored secret matches." : "When a request holds a secret, it is listed here."}</p>
        )}
        {data && (
          <footer>
            <span class="muted">
              {stretch(data.skipped, data.secrets.length, data.matching, "secret")}. Values stay in the sealed store,
              and never reach this page.
            </span>
            <Pager newer={data.skipped > 0 ? turnBy(-1) : undefined} older={data.hasOlder ? turnBy(1) : undefined} />
          </footer>
        )}
      </section>
      {pending && <Question {...pending} isShared={isShared} onClose={settle} />}
    </>
  );
}
