// The small pieces that every view is made of. Captured text only ever becomes text nodes.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { placeholdersIn } from "../../src/core/placeholder.js";
import type { Span } from "../../src/detect/types.js";
import type { Growing } from "../../src/server/dashboard/api.js";
import type { ApiError } from "./client.js";
import { ago, visible } from "./format.js";
import { useKeys } from "./keys.js";

export type Tone = "good" | "info" | "warn" | "bad" | "plain";

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

interface MarkedProps<T> {
  text: string;
  spans: readonly T[];
  mark(span: T, inside: string): VNode;
}

export function Marked<T extends Span>({ text, spans, mark }: MarkedProps<T>): VNode {
  const before = (i: number): string => visible(text.slice(spans[i - 1]?.end ?? 0, spans[i]?.start));
  const pieces = spans.flatMap((span, i) => [before(i), mark(span, visible(text.slice(span.start, span.end)))]);
  return <pre class="text">{[...pieces, before(spans.length)]}</pre>;
}

interface MaskedProps {
  text: string;
  /** Where a placeholder masks a value that the provider had. */
  inClear?: readonly number[];
  /** Only this one stands out. */
  focus?: string;
}

export function Masked({ text, inClear = [], focus }: MaskedProps): VNode {
  const [spans, starts] = [placeholdersIn(text), new Set(inClear)];
  const mark = ({ start }: Span, placeholder: string): VNode =>
    starts.has(start) ? (
      <mark class="bad in-clear">
        {placeholder} <small>in the clear</small>
      </mark>
    ) : (
      <mark class={focus && focus !== placeholder ? "faint" : undefined}>{placeholder}</mark>
    );
  return (
    <>
      <Marked text={text} spans={spans} mark={mark} />
      {spans.some(({ start }) => starts.has(start)) && (
        <p class="notice bad">
          What is marked in red went up in the clear. The provider has the value; it is masked only here.
        </p>
      )}
    </>
  );
}

export function PlaceholderLink({ placeholder }: { placeholder: string }): VNode {
  return (
    <a class="ticket" href={`#/secrets?q=${encodeURIComponent(placeholder)}`}>
      {placeholder}
    </a>
  );
}

export function Ago({ time }: { time: number }): VNode {
  return (
    <time dateTime={new Date(time).toISOString()} title={new Date(time).toLocaleString()}>
      {ago(time)}
    </time>
  );
}

/** Something to paste into a terminal or the configuration. */
export function Snippet({ text }: { text: string }): VNode {
  const [label, setLabel] = useState("Copy");
  useEffect(() => {
    const timer = setTimeout(() => setLabel("Copy"), 2000);
    return () => clearTimeout(timer);
  }, [label]);
  async function copy({ currentTarget }: MouseEvent): Promise<void> {
    const code = (currentTarget as HTMLElement).previousElementSibling as HTMLElement;
    try {
      await navigator.clipboard.writeText(code.textContent ?? "");
      setLabel("Copied");
    } catch {
      // A page that came over plain HTTP from another machine has no clipboard.
      getSelection()?.selectAllChildren(code);
      setLabel("Selected");
    }
  }
  return (
    <div class="snippet">
      <code>{visible(text)}</code>
      <button type="button" class="quiet" onClick={copy} aria-live="polite">
        {label}
      </button>
    </div>
  );
}

interface ChoiceProps<T> {
  label: string;
  options: readonly (readonly [T, string])[];
  value: T;
  onChange(value: T): void;
}

export function Choice<T>({ label, options, value, onChange }: ChoiceProps<T>): VNode {
  return (
    <fieldset class="choice" aria-label={label}>
      {options.map(([option, name]) => (
        <button type="button" key={name} aria-pressed={option === value} onClick={() => onChange(option)}>
          {name}
        </button>
      ))}
    </fieldset>
  );
}

export function Search({
  hint,
  value,
  onChange,
}: {
  hint: string;
  value: string;
  onChange(text: string): void;
}): VNode {
  const input = useRef<HTMLInputElement>(null);
  useKeys({ "/": () => input.current?.focus() });
  return (
    <input
      ref={input}
      type="search"
      aria-label="Filter"
      aria-keyshortcuts="/"
      placeholder={hint}
      spellcheck={false}
      autocomplete="off"
      value={value}
      onInput={({ currentTarget }) => onChange(currentTarget.value)}
      onKeyDown={({ key, currentTarget }) => key === "Enter" && currentTarget.blur()}
    />
  );
}

export function Trouble({ error, record }: { error?: Pick<ApiError, "message">; record?: Growing }): VNode {
  return (
    <div role="status" class="trouble">
      {error && <p class="notice bad">{error.message}</p>}
      {record?.isLoading && !error && <p class="notice">Older requests are still being read.</p>}
      {record && record.damaged > 0 && (
        <p class="notice warn">
          A part of the store is damaged, and is left out. Run <code>coatcheck doctor</code>.
        </p>
      )}
    </div>
  );
}

interface PagerProps {
  /** Each is absent at its end of the list. */
  newer: (() => void) | undefined;
  older: (() => void) | undefined;
}

/** A button at the end of the list is not truly disabled, since it would then drop the focus. */
export function Pager({ newer, older }: PagerProps): VNode | null {
  if (!newer && !older) return null;
  return (
    <>
      <button type="button" aria-disabled={!newer} onClick={newer}>
        Newer
      </button>
      <button type="button" aria-disabled={!older} onClick={older}>
        Older
      </button>
    </>
  );
}

export function GettingStarted({ isShared }: { isShared: boolean }): VNode {
  return (
    <section class="card start">
      <h2>Nothing is on record yet</h2>
      {isShared ? (
        <>
          <p>Set your client's base URL to this gateway, with your key in it. Its requests will show here.</p>
          <Snippet text={`${new URL("..", location.href).href}k/YOUR_KEY`} />
        </>
      ) : (
        <>
          <p>Start an agent behind coatcheck in another terminal. Its requests will show here as they happen.</p>
          <Snippet text="coatcheck run -- claude" />
          <p>For any other client, run the gateway and use a base URL that it prints.</p>
          <Snippet text="coatcheck serve" />
          <p>Or look around with made-up traffic.</p>
          <Snippet text="coatcheck demo --dashboard" />
        </>
      )}
    </section>
  );
}
