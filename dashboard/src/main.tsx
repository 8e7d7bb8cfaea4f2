// The page's frame: signing in, the tabs and the theme.
import "uplot/dist/uPlot.min.css";
import "./base.css";
import "./parts.css";
import "./overview.css";
import "./lists.css";
import "./trial.css";
import { render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Session } from "../../src/server/dashboard/api.js";
import { type ApiError, hasCredential, setCredential, useAnswer } from "./client.js";
import icon from "./icon.svg";
import { useKeys } from "./keys.js";
import { OverviewView } from "./overview.js";
import { Badge, Snippet } from "./parts.js";
import { usePlace } from "./place.js";
import { RequestsView } from "./requests.js";
import { SecretsView } from "./secrets.js";
import { TrialView } from "./trial.js";

const VIEWS = [
  { path: "", name: "Overview", View: OverviewView },
  { path: "requests", name: "Requests", View: RequestsView },
  { path: "secrets", name: "Secrets", View: SecretsView },
  { path: "try", name: "Try it", View: TrialView },
] as const;
const THEME = "coatcheck theme";
const SESSION_MS = 10_000;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** The system's theme, until the user picks one. */
function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? (prefersDark.matches ? "dark" : "light");
  dispatchEvent(new Event("theme"));
}

function switchTheme(): void {
  localStorage.setItem(THEME, document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  applyTheme();
}

function SignIn({ error }: { error: ApiError }): VNode {
  const [key, setKey] = useState("");
  const submit = (event: Event): void => {
    event.preventDefault();
    setCredential(key);
  };
  if (error.status !== 401) return <p class="notice bad">{error.message}</p>;
  if (!error.takesKey)
    return (
      <section class="card start">
        <h2>This page needs its link</h2>
        <p>A link works only while the command that printed it is running. To get a new one:</p>
        <Snippet text="coatcheck dashboard" />
      </section>
    );
  return (
    <form class="card start" onSubmit={submit}>
      <h2>Sign in</h2>
      <p>A caller's key shows that caller's traffic, and an admin key all of it. The key stays in this tab.</p>
      <label>
        coatcheck key
        <input type="password" autocomplete="off" value={key} onInput={(event) => setKey(event.currentTarget.value)} />
      </label>
      {hasCredential() && <p class="notice bad">That key or link is not valid here.</p>}
      <button type="submit" class="primary">
        Sign in
      </button>
      <p class="step">
        On your own machine, <code>coatcheck dashboard</code> gives a link that needs no key.
      </p>
    </form>
  );
}

function Status({ session }: { session: Session }): VNode {
  const { mode, isShared, name, isAdmin } = session;
  return (
    <>
      <Badge tone={mode === "observe" ? "warn" : "good"}>mode: {mode}</Badge>
      {isShared && (
        <>
          <span class="viewer">{isAdmin ? `${name} (admin)` : name}</span>
          <button type="button" class="quiet" onClick={() => setCredential("")}>
            Sign out
          </button>
        </>
      )}
    </>
  );
}

function App(): VNode {
  const place = usePlace();
  const { data, error, reload } = useAnswer<Session>("session", SESSION_MS);
  const session = error?.status === 401 ? undefined : data;
  const current = VIEWS.find(({ path }) => path === place.view) ?? VIEWS[0];
  useEffect(() => {
    addEventListener("credential", reload);
    return () => removeEventListener("credential", reload);
  }, []);
  useEffect(() => {
    document.title = `${current.name} · coatcheck`;
  }, [current]);
  useKeys(Object.fromEntries(VIEWS.map(({ path }, i) => [i + 1, () => location.assign(`#/${path}`)])));

  return (
    <>
      <header class="top">
        <span class="brand">
          <img src={icon} alt="" width="20" height="20" />
          coatcheck
        </span>
        {session && (
          <nav aria-label="Views">
            {VIEWS.map((view, i) => (
              <a
                key={view.path}
                href={`#/${view.path}`}
                aria-keyshortcuts={`${i + 1}`}
                title={`Press ${i + 1}`}
                aria-current={view === current ? "page" : undefined}
              >
                {view.name}
              </a>
            ))}
          </nav>
        )}
        <div class="status">
          {session && <Status session={session} />}
          <button type="button" class="quiet" aria-label="Switch theme" title="Switch theme" onClick={switchTheme}>
            <span class="half-moon" />
          </button>
        </div>
      </header>
      <main>{session ? <current.View place={place} session={session} /> : error && <SignIn error={error} />}</main>
    </>
  );
}

prefersDark.addEventListener("change", applyTheme);
applyTheme();
render(<App />, document.getElementById("app") as HTMLElement);
