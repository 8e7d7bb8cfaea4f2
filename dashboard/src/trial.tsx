// "Try it": pasted text as the model would see it, and a draft rule's matches.
// A draft runs here, on the gateway's own rule compiler, so that no pattern costs the gateway any time.
import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { customFinders } from "../../src/detect/custom.js";
import type { Span } from "../../src/detect/types.js";
import { MAX_TRIAL_LENGTH, type Mode, type Session, type TrialHit } from "../../src/server/dashboard/api.js";
import { ApiError, ask, useSettled } from "./client.js";
import { counted, number } from "./format.js";
import { Badge, Choice, Marked, Trouble } from "./parts.js";
import { refine, type ViewProps } from "./place.js";
import { SettingStep } from "./setting.js";

const RULE_NAME = /^[A-Za-z][\w-]{0,63}$/;
const MAX_PATTERN_LENGTH = 1000;
/** No upstream can have this name. */
const OTHERS = "*";
/** The rules may change while the text stays. */
const REFRESH_MS = 3000;
const OUTCOMES: Partial<Record<Mode, string>> = {
  observe: "The mode is observe: what is marked is recorded, and goes up in the clear.",
  block: "The mode is block: a request with this text is refused, and the model sees none of it.",
  off: "This upstream has hide: false. The text is not scanned, and what is marked goes up in the clear.",
};

/** What was typed outlives its view, but only in memory: it may be a secret. */
const typedTexts = new Map<string, string>();
addEventListener("credential", () => typedTexts.clear());

function useTyped(field: string, initial = ""): [string, (text: string) => void] {
  const [text, setText] = useState(typedTexts.get(field) ?? initial);
  function change(next: string): void {
    typedTexts.set(field, next);
    setText(next);
  }
  return [text, change];
}

interface Result {
  /** The text that the hits are in; the user may have typed on. */
  text: string;
  hits: TrialHit[];
  error?: { message: string };
}

function example(): string {
  const password = `m3${crypto.getRandomValues(new BigUint64Array(1))[0]?.toString(36)}K8`;
  return [
    `DATABASE_URL=postgres://app:${password}@db.internal/shop`,
    "LOG_LEVEL=debug",
    "",
    `For ACME-20481234, log in with ${password} and check the orders.`,
  ].join("\n");
}

async function resultOf(text: string): Promise<Result> {
  try {
    if (text.length > MAX_TRIAL_LENGTH) throw new Error(`Try up to ${number(MAX_TRIAL_LENGTH)} characters at a time.`);
    return { text, hits: text ? await ask<TrialHit[]>("try", text) : [] };
  } catch (error) {
    return { text, hits: [], error: error as Error };
  }
}

function useResult(text: string): Result {
  const [result, setResult] = useState<Result>({ text: "", hits: [] });
  useEffect(() => {
    let isCurrent = true;
    let timer: number | undefined;
    async function load(isFirst: boolean): Promise<void> {
      const next = isFirst || !document.hidden ? await resultOf(text) : undefined;
      if (!isCurrent) return;
      if (next) setResult(next);
      if (text) timer = window.setTimeout(() => load(false), REFRESH_MS);
    }
    void load(true);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [text]);
  return result;
}

function Outcome({ result: { text, hits }, mode }: { result: Result; mode: Mode }): VNode {
  const secrets = hits.filter(({ isAllowed }) => !isAllowed);
  const outcome = (secrets.length > 0 || mode === "off") && OUTCOMES[mode];
  const mark = ({ placeholder, rule, isAllowed }: TrialHit, value: string): VNode =>
    mode === "hide" && !isAllowed ? (
      <mark title={rule}>{placeholder}</mark>
    ) : (
      <mark title={rule} class={isAllowed ? "warn" : "bad"}>
        {value} {isAllowed && <small>allowed</small>}
      </mark>
    );
  return (
    <>
      {outcome && <p class="notice bad">{outcome}</p>}
      {!(outcome && mode === "block") && <Marked text={text} spans={hits} mark={mark} />}
      {secrets.length > 0 && (
        <p class="kinds">
          {[...new Set(secrets.map(({ rule }) => rule))].map((rule) => (
            <Badge key={rule} tone={mode === "hide" ? "good" : "bad"}>
              {rule}
            </Badge>
          ))}
        </p>
      )}
    </>
  );
}

function matchesOf(name: string, pattern: string, text: string): { spans: Span[]; error?: ApiError } {
  try {
    return { spans: pattern ? customFinders([{ name, pattern }]).flatMap((find) => find(text)) : [] };
  } catch (error) {
    return { spans: [], error: new ApiError(0, (error as Error).message) };
  }
}

function Draft({ text, session }: { text: string; session: Session }): VNode {
  const [name, setName] = useTyped("name", "ticket");
  const [typed, setTyped] = useTyped("pattern");
  const pattern = useSettled(typed);
  const result = useMemo(() => matchesOf(name, pattern, text), [name, pattern, text]);
  const isNamed = RULE_NAME.test(name);
  const setting = { path: ["secrets", "rules"], value: { name, pattern }, appends: true };
  return (
    <>
      <section class="card pane" aria-labelledby="draft">
        <h2 id="draft">Draft a rule</h2>
        <div class="fields">
          <label>
            Name
            <input spellcheck={false} value={name} onInput={(event) => setName(event.currentTarget.value)} />
          </label>
          <label>
            Pattern
            <input
              class="mono"
              placeholder="ACME-[0-9]{8}"
              spellcheck={false}
              autocomplete="off"
              maxLength={MAX_PATTERN_LENGTH}
              value={typed}
              onInput={(event) => setTyped(event.currentTarget.value)}
            />
          </label>
        </div>
        <p class="step">
          RE2 syntax. To hide only a part of each match, put it in <code>{"(?P<secret>…)"}</code>.
        </p>
        {!isNamed && <p class="notice bad">A name is a letter, then up to 63 letters, digits, - and _.</p>}
        <Trouble error={result.error} />
        {pattern && isNamed && !result.error && <SettingStep setting={setting} session={session} />}
      </section>
      <section class="card pane" aria-labelledby="matches">
        <h2 id="matches">Its matches {pattern && <span class="muted">{number(result.spans.length)}</span>}</h2>
        {pattern && text ? (
          <Marked text={text} spans={result.spans} mark={(_, match) => <mark class="draft">{match}</mark>} />
        ) : (
          <p class="step">They are marked here as you type.</p>
        )}
      </section>
    </>
  );
}

export function TrialView({ place, session }: ViewProps): VNode {
  const [typed, setTyped] = useTyped("text");
  const text = useSettled(typed);
  const result = useResult(text);
  const upstream = session.upstreams.find(({ name }) => name === place.parameters.upstream) ?? session.upstreams[0];
  const isOther = place.parameters.upstream === OTHERS || !upstream;
  const options = [...session.upstreams.map(({ name }) => [name, name] as const), [OTHERS, "any other"] as const];
  return (
    <>
      <div class="toolbar">
        <h1>Try it</h1>
        <p class="muted">Nothing here is stored, or sent to a provider.</p>
        {upstream && (
          <Choice<string>
            label="Upstream"
            options={options}
            value={isOther ? OTHERS : upstream.name}
            onChange={(next) => refine(place, { upstream: next })}
          />
        )}
      </div>
      <div class="panes">
        <section class="card pane">
          <h2>
            <label for="pasted">Your text</label>
            <button type="button" class="quiet" onClick={() => setTyped(example())}>
              Use an example
            </button>
          </h2>
          <textarea
            id="pasted"
            placeholder="Paste a .env file, a log or a command's output."
            spellcheck={false}
            autocomplete="off"
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
        </section>
        <section class="card pane" aria-labelledby="seen">
          <h2 id="seen">
            As the model would see it
            <span class="muted" role="status">
              {result.text !== text
                ? "Asking coatcheck…"
                : text && !result.error && counted(result.hits.length, "finding")}
            </span>
          </h2>
          <Trouble error={result.error} />
          {result.text && !result.error && <Outcome result={result} mode={isOther ? session.mode : upstream.mode} />}
          <p class="step">Only the rules judge it here. In a real request, known values and plugins count too.</p>
        </section>
        <Draft text={text.slice(0, MAX_TRIAL_LENGTH)} session={session} />
      </div>
    </>
  );
}
