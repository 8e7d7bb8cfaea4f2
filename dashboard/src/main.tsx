// The page's frame: the tabs, the modes and the theme.
import "uplot/dist/uPlot.min.css";
import "./base.css";
import "./parts.css";
import "./overview.css";
import "./lists.css";
import "./trial.css";
import { render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Mode, Session } from "../../src/server/dashboard/api.js";
import { useAnswer, useEvent } from "./client.js";
import { CoverageView } from "./coverage.js";
import { setKey } from "./credential.js";
import icon from "./icon.svg";
import { useKeys } from "./keys.js";
import { OverviewView } from "./overview.js";
import { Badge, type Tone } from "./parts.js";
import { type Place, usePlace } from "./place.js";
import { RequestsView } from "./requests.js";
import { SecretsView } from "./secrets.js";
import { SignIn } from "./sign-in.js";
import { TrialView } from "./trial.js";

const VIEWS = [
  { path: "", name: "Overview", View: OverviewView },
  { path: "requests", name: "Requests", View: RequestsView },
  { path: "secrets", name: "Secrets", View: SecretsView },
  { path: "try", name: "Try it", View: TrialView },
  { path: "coverage", name: "Coverage", View: CoverageView },
] as const;
const THEME = "coatcheck theme";
const SESSION_MS = 3000;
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

function Modes({ session: { mode, upstreams, wall } }: { session: Session }): VNode {
  const others = upstreams.filter((upstream) => upstream.mode !== mode);
  const toneOf = (it: Mode): Tone => (it === "observe" || it === "off" ? "warn" : "good");
  return (
    <>
      {wall.mode !== "enforce" && <Badge tone="warn">{`wall: ${wall.mode}`}</Badge>}
      {others.map(({ name, mode: own }) => (
        <Badge key={name} tone={toneOf(own)}>{`${name}: ${own === "off" ? "not scanned" : own}`}</Badge>
      ))}
      <Badge tone={toneOf(mode)}>{`${others.length > 0 ? "elsewhere" : "mode"}: ${mode}`}</Badge>
    </>
  );
}

function Status({ session, isOffline }: { session: Session; isOffline: boolean }): VNode {
  const { isShared, name, isAdmin } = session;
  return (
    <>
      {isOffline ? <Badge tone="bad">no answer</Badge> : <Modes session={session} />}
      {isShared && (
        <>
          <span class="viewer">{isAdmin ? `${name} (admin)` : name}</span>
          <button type="button" class="quiet" onClick={() => setKey("")}>
            Sign out
          </button>
        </>
      )}
    </>
  );
}

function Frame({ place }: { place: Place }): VNode {
  const { data, error, reload } = useAnswer<Session>("session", SESSION_MS);
  const session = error?.status === 401 ? undefined : data;
  const current = VIEWS.find(({ path }) => path === place.view) ?? VIEWS[0];
  useEvent("refused", reload);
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
          {session && <Status session={session} isOffline={error !== undefined} />}
          <button type="button" class="quiet" aria-label="Switch theme" title="Switch theme" onClick={switchTheme}>
            <span class="half-moon" />
          </button>
        </div>
      </header>
      <main>{session ? <current.View place={place} session={session} /> : error && <SignIn error={error} />}</main>
    </>
  );
}

/** A new credential gets a new frame, so that nothing which the last one saw stays on screen. */
function App(): VNode {
  const [credentials, setCredentials] = useState(0);
  useEvent("credential", () => setCredentials((count) => count + 1));
  return <Frame key={credentials} place={usePlace()} />;
}

prefersDark.addEventListener("change", applyTheme);
applyTheme();
render(<App />, document.getElementById("app") as HTMLElement);
