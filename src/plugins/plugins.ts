// Plugins: trusted code with typed hooks. They see decoded text with placeholders in it.
import type { Span } from "../detect/types.js";
import { CoatcheckError, codeOf } from "../errors.js";

const DEFAULT_TIMEOUT_MS = 5000;
const MAX_REASON = 300;

/** What a hook can ask of the gateway. */
export interface Bridge {
  /** The value behind one of this caller's placeholders. Throws unless the plugin's entry says `reveal: true`. */
  reveal(placeholder: string): string | undefined;
}

export interface Refusal {
  refuse: string;
}

export interface PluginFinding {
  start: number;
  end: number;
  /** A short word for the record; the plugin's name by default. */
  kind?: string;
}

export interface Plugin {
  name: string;
  /** Finds more to hide in a new text of a request. */
  find?(
    text: string,
    bridge: Bridge,
  ): readonly PluginFinding[] | undefined | Promise<readonly PluginFinding[] | undefined>;
  /** Edits or refuses a new message, tool result or system text. Nothing returned leaves it as it is. */
  request?(text: string, bridge: Bridge): string | Refusal | undefined | Promise<string | Refusal | undefined>;
  /** Edits one whole text of a reply, which is held until it is complete. */
  reply?(text: string, bridge: Bridge): string | undefined;
  /** Judges one whole tool call, which is held until it is complete. For a JSON tool, `input` is JSON source. */
  call?(call: { name: string; input: string }, bridge: Bridge): Refusal | undefined;
}

export interface PluginEntry {
  plugin: Plugin;
  reveal?: boolean;
  timeoutMs?: number;
}

/** What the plugins get from one exchange. */
export interface PluginHost {
  valueOf(placeholder: string): string | undefined;
  mask(text: string): string;
}

const HOOKS = ["find", "request", "reply", "call"] as const;
type Hook = (typeof HOOKS)[number];

/** A misspelt hook would otherwise check nothing, in silence. `subject` says where the plugin came from. */
export function checkPlugin(given: unknown, subject: string): Plugin {
  const wrong = (what: string): CoatcheckError =>
    new CoatcheckError("config", `${subject} ${what}. See docs/plugins.md.`);
  const plugin = given as Partial<Plugin> | null | undefined;
  if (typeof plugin?.name !== "string" || plugin.name === "") throw wrong("must be an object with a name");
  const hooks = HOOKS.filter((hook) => plugin[hook] !== undefined);
  if (hooks.length === 0) throw wrong(`has no hook. Give it one of: ${HOOKS.join(", ")}`);
  for (const hook of hooks) if (typeof plugin[hook] !== "function") throw wrong(`needs a function as its ${hook} hook`);
  return plugin as Plugin;
}

const faultOf = ({ plugin }: PluginEntry, what: string): CoatcheckError =>
  new CoatcheckError("policy", `the plugin "${plugin.name}" ${what}. Fix it, or remove it from the configuration.`);
const overran = (entry: PluginEntry): CoatcheckError =>
  faultOf(entry, `took more than its ${entry.timeoutMs ?? DEFAULT_TIMEOUT_MS} ms (timeoutMs)`);

export class Plugins {
  readonly #entries: readonly PluginEntry[];
  readonly #host: PluginHost;

  constructor(entries: readonly PluginEntry[], host: PluginHost) {
    this.#entries = entries;
    this.#host = host;
  }

  has(hook: Hook): boolean {
    return this.#entries.some(({ plugin }) => plugin[hook] !== undefined);
  }

  async find(text: string): Promise<(Span & { rule: string })[]> {
    const found: (Span & { rule: string })[] = [];
    for (const entry of this.#entries) {
      const spans = (await this.#await(entry, (bridge) => entry.plugin.find?.(text, bridge))) ?? [];
      const isSpan = (span: PluginFinding): boolean =>
        Number.isInteger(span?.start) &&
        Number.isInteger(span.end) &&
        span.start >= 0 &&
        span.start < span.end &&
        span.end <= text.length;
      if (!Array.isArray(spans) || !spans.every(isSpan))
        throw faultOf(entry, "found something that is not a span of the text");
      for (const { start, end, kind } of spans as PluginFinding[])
        found.push({ start, end, rule: kind && /^[a-z][a-z-]{0,31}$/.test(kind) ? kind : entry.plugin.name });
    }
    return found;
  }

  async request(text: string): Promise<string> {
    let edited = text;
    for (const entry of this.#entries)
      edited =
        this.#textOf(entry, await this.#await(entry, (bridge) => entry.plugin.request?.(edited, bridge)), "request") ??
        edited;
    return edited;
  }

  reply(text: string): string {
    let edited = text;
    for (const entry of this.#entries)
      edited =
        this.#textOf(
          entry,
          this.#run(entry, (bridge) => entry.plugin.reply?.(edited, bridge)),
          "reply",
        ) ?? edited;
    return edited;
  }

  call(name: string, input: string): void {
    for (const entry of this.#entries) {
      const result = this.#run(entry, (bridge) => entry.plugin.call?.({ name, input }, bridge));
      if (this.#textOf(entry, result, "tool call") !== undefined)
        throw faultOf(entry, 'returned text for a tool call, where only { refuse: "why" } or nothing will do');
    }
  }

  /** Throws for a refusal, and for anything that no hook may return. */
  #textOf(entry: PluginEntry, result: unknown, subject: string): string | undefined {
    if (result === undefined || typeof result === "string") return result;
    if (result instanceof Promise) result.catch(() => {});
    const reason = (result as Partial<Refusal> | null)?.refuse;
    if (typeof reason !== "string") throw faultOf(entry, `returned something unexpected for a ${subject}`);
    const shown = this.#host.mask(reason).slice(0, MAX_REASON);
    throw new CoatcheckError("policy", `the plugin "${entry.plugin.name}" refused this ${subject}: ${shown}`);
  }

  /** Synchronous code cannot be stopped, only found to have taken too long. */
  #run<T>(entry: PluginEntry, hook: (bridge: Bridge) => T): T {
    const bridge: Bridge = {
      reveal: (placeholder) => {
        if (!entry.reveal) throw faultOf(entry, "asked for a value, but its entry does not say reveal: true");
        return this.#host.valueOf(placeholder);
      },
    };
    const began = performance.now();
    let result: T;
    try {
      result = hook(bridge);
    } catch (error) {
      throw this.#thrown(entry, error);
    }
    if (performance.now() - began <= (entry.timeoutMs ?? DEFAULT_TIMEOUT_MS)) return result;
    if (result instanceof Promise) result.catch(() => {});
    throw overran(entry);
  }

  async #await<T>(entry: PluginEntry, hook: (bridge: Bridge) => T | Promise<T>): Promise<T> {
    const result = this.#run(entry, hook);
    if (!(result instanceof Promise)) return result;
    let timer: NodeJS.Timeout | undefined;
    const limit = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(overran(entry)), entry.timeoutMs ?? DEFAULT_TIMEOUT_MS);
    });
    try {
      return await Promise.race([result, limit]);
    } catch (error) {
      throw this.#thrown(entry, error);
    } finally {
      clearTimeout(timer);
    }
  }

  /** A plugin's own message may quote anything, so only the error's class is shown. */
  #thrown(entry: PluginEntry, error: unknown): CoatcheckError {
    return error instanceof CoatcheckError ? error : faultOf(entry, `threw an error (${codeOf(error)})`);
  }
}
