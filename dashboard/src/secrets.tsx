// The stored secrets, by placeholder: where each may go, and allowing or forgetting it.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ListedSecret, SecretList } from "../../src/server/dashboard/api.js";
import { type ApiError, ask, useAnswer, useSettled } from "./client.js";
import { counted, visible } from "./format.js";
import { Ago, Badge, Search, Trouble } from "./parts.js";
import { queryOf, useFilter, type ViewProps } from "./place.js";

const REFRESH_MS = 5000;
const ACTIONS = {
  allow: {
    label: "Allow",
    outcome: "This calls it a false alarm. In new text, its value will go to the provider as it is.",
  },
  forget: {
    label: "Forget",
    outcome:
      "Its value is erased from the store, so a conversation that holds this placeholder no longer gets it back. " +
      "The record stops showing the text of requests from before it was recognised.",
  },
};

interface Pending {
  action: keyof typeof ACTIONS;
  secret: ListedSecret;
}

function Confirmation({ action, secret, onClose }: Pending & { onClose(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [error, setError] = useState<ApiError>();
  useEffect(() => dialog.current?.showModal(), []);
  const close = (): void => dialog.current?.close();
  const { label, outcome } = ACTIONS[action];
  return (
    <dialog ref={dialog} class="card" aria-labelledby="question" onClose={onClose}>
      <h2 id="question">
        {label} {visible(secret.name ?? secret.rule)}?
      </h2>
      <p class="mono">{secret.placeholder}</p>
      <p class="step">{outcome}</p>
      <Trouble error={error} />
      <div class="buttons">
        <button type="button" onClick={close}>
          Cancel
        </button>
        <button
          type="button"
          class="danger"
          onClick={() => ask(`secrets/${secret.placeholder}/${action}`, {}).then(close, setError)}
        >
          {label}
        </button>
      </div>
    </dialog>
  );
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
    <tr>
      <td class="lead">
        <a class="ticket" href={`#/requests?q=${placeholder}`} title="Show its requests">
          {placeholder}
        </a>
        {allowed ? <Badge tone="plain">allowed</Badge> : exposed && <Badge tone="bad">exposed</Badge>}
      </td>
      <td data-label="Kind">{rule}</td>
      <td data-label="Name">
        <span class="name">{visible(name ?? "–")}</span>
      </td>
      {isShared && <td data-label="Caller">{callerName}</td>}
      <td data-label="May go to" class={homes?.length && !allowed ? undefined : "muted"}>
        {allowed ? "anywhere" : homes ? visible(homes.join(", ")) || "no public host" : "any host, logged"}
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
  const [text, setText] = useFilter(place);
  const q = useSettled(text);
  const { data, error, reload } = useAnswer<SecretList>(`secrets${queryOf({ q })}`, REFRESH_MS);
  const [pending, setPending] = useState<Pending>();
  const settle = (): void => {
    setPending(undefined);
    reload();
  };
  return (
    <>
      <div class="toolbar">
        <h1>Secrets</h1>
        <Search hint="Placeholder, kind, name, host…" value={text} onChange={setText} />
      </div>
      <Trouble error={error} isLoading={data?.isLoading} />
      <section class="card list">
        <table class="secrets" aria-label="Secrets">
          <thead>
            <tr>
              <th>Placeholder</th>
              <th>Kind</th>
              <th>Name</th>
              {isShared && <th>Caller</th>}
              <th>May go to</th>
              <th>First seen</th>
              <th>Last seen</th>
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
          <footer class="muted">
            {data.matching > data.secrets.length && `The latest ${data.secrets.length} of `}
            {counted(data.matching, "secret")}. Values stay in the sealed store, and never reach this page.
          </footer>
        )}
      </section>
      {pending && <Confirmation {...pending} onClose={settle} />}
    </>
  );
}
