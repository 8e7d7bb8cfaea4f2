// The few lines with which `run` ends.
import type { EventType, RequestRow } from "../../audit/record.js";
import { printable } from "../../config/file.js";
import { warningsOf } from "../lines.js";

const MAX_WARNINGS_SHOWN = 3;
const MAX_KINDS_SHOWN = 4;
/** A session may run for weeks. Past this many secrets or warnings, further ones are not told apart. */
const MAX_REMEMBERED = 10_000;

const VERBS: readonly [EventType, string][] = [
  ["hidden", "hid"],
  ["observed", "saw, but did not hide,"],
  ["blocked", "blocked"],
  ["restored", "restored"],
];

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export class Summary {
  #requests = 0;
  #prompts = 0;
  /** For each type of event, the rule of each placeholder. */
  readonly #secrets = new Map(VERBS.map(([type]) => [type, new Map<string, string>()]));
  readonly #warnings = new Set<string>();

  add(row: RequestRow): void {
    this.#requests++;
    if (row.transport === "websocket" || !["GET", "HEAD"].includes(row.method)) this.#prompts++;
    for (const { type, placeholder, rule = "" } of row.events) {
      const seen = this.#secrets.get(type);
      if (seen && seen.size < MAX_REMEMBERED) seen.set(placeholder ?? rule, rule);
    }
    for (const warning of warningsOf(row))
      if (this.#warnings.size < MAX_REMEMBERED) this.#warnings.add(warning.replace(/^coatcheck: /, ""));
  }

  lines(title: string): string[] {
    const warnings = [...this.#warnings].slice(0, MAX_WARNINGS_SHOWN).map((warning) => `warning: ${warning}`);
    const more = this.#warnings.size - warnings.length;
    if (more > 0) warnings.push(`${counted(more, "more warning")}: see "coatcheck log".`);
    const alarm =
      `WARNING: NO ${this.#requests > 0 ? "PROMPT" : "REQUEST"} CAME THROUGH THE GATEWAY. If ${title} talked to a model, ` +
      'it did so UNPROTECTED. Run "coatcheck doctor".';
    return [
      ...(this.#requests > 0 ? [`${counted(this.#requests, "request")}; ${this.#secretsLine()}.`] : []),
      ...warnings,
      ...(this.#prompts === 0 ? [alarm] : []),
    ].map((line) => `coatcheck: ${printable(line)}`);
  }

  #secretsLine(): string {
    const parts = VERBS.flatMap(([type, verb]) => {
      const seen = this.#secrets.get(type);
      if (!seen?.size) return [];
      const kinds = [...new Set(seen.values())];
      const shown = kinds.length > MAX_KINDS_SHOWN ? [...kinds.slice(0, MAX_KINDS_SHOWN), "…"] : kinds;
      return `${verb} ${counted(seen.size, "value")} (${shown.join(", ")})`;
    });
    return parts.join("; ") || "nothing was hidden or restored";
  }
}
