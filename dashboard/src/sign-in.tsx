// What is shown in place of the views until the gateway accepts a token or a key.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ApiError } from "./client.js";
import { hasKey, hasToken, setKey } from "./credential.js";
import { Snippet } from "./parts.js";

/** A token lasts as long as its process, so one that is refused was an earlier process's. */
function NewLink(): VNode {
  return (
    <section class="card start">
      <h2>{hasToken() ? "coatcheck restarted" : "This page needs its link"}</h2>
      <p>
        A link works only while the command that printed it is running. Paste the one that <code>coatcheck serve</code>{" "}
        shows now into this tab, or get a new one:
      </p>
      <Snippet text="coatcheck dashboard" />
    </section>
  );
}

export function SignIn({ error }: { error: ApiError }): VNode {
  const [typed, setTyped] = useState("");
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.focus(), []);
  const submit = (event: Event): void => {
    event.preventDefault();
    setKey(typed);
  };
  if (error.status !== 401) return <p class="notice bad">{error.message}</p>;
  if (!error.takesKey) return <NewLink />;
  return (
    <form class="card start" onSubmit={submit}>
      <h2>Sign in</h2>
      <p>A caller's key shows that caller's traffic, and an admin key all of it. The key stays in this tab.</p>
      <label>
        coatcheck key
        <input
          type="password"
          autocomplete="off"
          ref={input}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </label>
      {hasKey() && (
        <p class="notice bad" role="alert">
          {error.message}
        </p>
      )}
      <button type="submit" class="primary">
        Sign in
      </button>
    </form>
  );
}
