// The small pieces that every view is made of. Captured text only ever becomes text nodes.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ApiError } from "./client.js";
import { ago, visible } from "./format.js";
import { useKeys } from "./keys.js";

export type Tone = "good" | "info" | "warn" | "bad" | "plain";

const PLACEHOLDER = /(CCK(?:_[A-Z]{2,12}_)?[0-9A-HJKMNP-TV-Z]{13})/;

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** Text with its placeholders marked. With `focus`, only that one stands out. */
export function Masked({ text, focus }: { text: string; focus?: string }): VNode {
  const parts = visible(text).split(PLACEHOLDER);
  const marked = (part: string): VNode => <mark class={focus && focus !== part ? "faint" : undefined}>{part}</mark>;
  return <pre class="text">{parts.map((part, i) => (i % 2 === 1 ? marked(part) : part))}</pre>;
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

export function Trouble({ error, isLoading }: { error?: ApiError; isLoading?: boolean }): VNode {
  return (
    <div role="status" class="trouble">
      {error && <p class="notice bad">{error.message}</p>}
      {isLoading && !error && <p class="notice">Older requests are still being read.</p>}
    </div>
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
