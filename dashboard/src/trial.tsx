// "Try it": pasted text as the model would see it, and a draft rule's matches.
// A draft runs here, on the gateway's own rule compiler, so that no pattern costs the gateway any time.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Span } from "../../src/detect/types.js";
import { MAX_TRIAL_LENGTH, type TrialHit } from "../../src/server/dashboard/api.js";
import { ApiError, ask, useSettled } from "./client.js";
import { counted, number, visible } from "./format.js";
import { Badge, Snippet, Trouble } from "./parts.js";

const RULE_NAME = /^[A-Za-z][\w-]{0,63}$/;
const MAX_PATTERN_LENGTH = 1000;

interface Result<T> {
  /** The text that the spans are in; the user may have typed on. */
  text: string;
  spans: T[];
  error?: ApiError;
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

function useSpans<T>(text: string, find: () => Promise<T[]>, pattern?: string): Result<T> {
  const [result, setResult] = useState<Result<T>>({ text: "", spans: [] });
  useEffect(() => {
    let isCurrent = true;
    find().then(
      (spans) => isCurrent && setResult({ text, spans }),
      (error: Error) => isCurrent && setResult({ text: "", spans: [], error: new ApiError(0, error.message) }),
    );
    return () => {
      isCurrent = false;
    };
  }, [text, pattern]);
  return result;
}

function Marked<T extends Span>({ result, mark }: { result: Result<T>; mark(span: T): VNode }): VNode {
  const { text, spans } = result;
  const before = (i: number): string => visible(text.slice(spans[i - 1]?.end ?? 0, spans[i]?.start));
  return <pre class="text">{[...spans.flatMap((span, i) => [before(i), mark(span)]), before(spans.length)]}</pre>;
}

function Draft({ text }: { text: string }): VNode {
  const [name, setName] = useState("ticket");
  const [typed, setTyped] = useState("");
  const pattern = useSettled(typed);
  async function matches(): Promise<Span[]> {
    if (!pattern) return [];
    const { customFinders } = await import("../../src/detect/custom.js");
    return customFinders([{ name, pattern }]).flatMap((find) => find(text));
  }
  const result = useSpans(text, matches, pattern);
  const isNamed = RULE_NAME.test(name);
  // JSON's strings are valid YAML.
  const yaml = `secrets:\n  rules:\n    - name: ${JSON.stringify(name)}\n      pattern: ${JSON.stringify(pattern)}`;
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
        {pattern && isNamed && !result.error && <Snippet text={yaml} />}
      </section>
      <section class="card pane" aria-labelledby="matches">
        <h2 id="matches">Its matches {pattern && <span class="muted">{number(result.spans.length)}</span>}</h2>
        {pattern && result.text ? (
          <Marked
            result={result}
            mark={({ start, end }) => <mark class="draft">{visible(result.text.slice(start, end))}</mark>}
          />
        ) : (
          <p class="step">They are marked here as you type.</p>
        )}
      </section>
    </>
  );
}

export function TrialView(): VNode {
  const [typed, setTyped] = useState("");
  const text = useSettled(typed);
  const result = useSpans(text, async () => {
    if (text.length > MAX_TRIAL_LENGTH) throw new Error(`Try up to ${number(MAX_TRIAL_LENGTH)} characters at a time.`);
    return text ? ask<TrialHit[]>("try", text) : [];
  });
  const rules = [...new Set(result.spans.map(({ rule }) => rule))];
  return (
    <>
      <div class="toolbar">
        <h1>Try it</h1>
        <p class="muted">Nothing here is stored, or sent to a provider.</p>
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
            {result.text && <span class="muted">{counted(result.spans.length, "finding")}</span>}
          </h2>
          <Trouble error={result.error} />
          {result.text && (
            <Marked result={result} mark={({ placeholder, rule }) => <mark title={rule}>{placeholder}</mark>} />
          )}
          {rules.length > 0 && (
            <p class="kinds">
              {rules.map((rule) => (
                <Badge key={rule} tone="good">
                  {rule}
                </Badge>
              ))}
            </p>
          )}
          <p class="step">Only the rules judge it here. A real request also has every known value hidden.</p>
        </section>
        <Draft text={text.slice(0, MAX_TRIAL_LENGTH)} />
      </div>
    </>
  );
}
