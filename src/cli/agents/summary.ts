// The few lines with which `run` ends.

import { sep } from "node:path";
import type { EventType, RequestRow } from "../../audit/record.js";
import { printable } from "../../config/file.js";
import { withoutPrefix } from "../../errors.js";
import type { SourceReport } from "../../sources/sources.js";
import { warningsOf } from "../lines.js";
import { pathFor, type Start } from "./agent.js";

const MAX_WARNINGS_SHOWN = 3;
const MAX_KINDS_SHOWN = 4;
const MAX_FILES_SHOWN = 8;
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
  /** Each says how to allow the call, so they come before the other warnings. */
  readonly #stops = new Set<string>();
  #stoppedCalls = 0;
  #files: string[] = [];

  add(row: RequestRow): void {
    this.#requests++;
    if (row.transport === "websocket" || !["GET", "HEAD"].includes(row.method)) this.#prompts++;
    for (const { type, placeholder, rule = "" } of row.events) {
      const seen = this.#secrets.get(type);
      if (seen && seen.size < MAX_REMEMBERED) seen.set(placeholder ?? rule, rule);
    }
    const stops = row.events.filter(({ type }) => type === "stopped");
    // A call has one event for each of its values.
    this.#stoppedCalls += new Set(stops.map(({ where }) => where)).size;
    for (const stop of warningsOf({ ...row, events: stops, error: undefined }))
      if (this.#stops.size < MAX_REMEMBERED) this.#stops.add(stop);
    for (const warning of warningsOf(row)) if (!this.#stops.has(warning)) this.warn(warning);
  }

  warn(message: string): void {
    if (this.#warnings.size < MAX_REMEMBERED) this.#warnings.add(withoutPrefix(message));
  }

  /** Notes the files from which the gateway learned values. */
  read(report: readonly SourceReport[], start: Start): void {
    const [project, user] = [start.cwd + sep, pathFor(start, "~").replace(/[/\\]?$/, sep)];
    const short = (path: string): string => {
      if (path.startsWith(project)) return path.slice(project.length);
      return path.startsWith(user) ? `~${sep}${path.slice(user.length)}` : path;
    };
    this.#files = report.filter(({ kind }) => kind === "file").map(({ name }) => short(name));
  }

  lines(title: string): string[] {
    const warnings = [this.#stops, this.#warnings]
      .flatMap((all) => [...all].slice(0, MAX_WARNINGS_SHOWN))
      .map((warning) => `warning: ${warning}`);
    const more = this.#stops.size + this.#warnings.size - warnings.length;
    if (more > 0) warnings.push(`${counted(more, "more warning")}: see "coatcheck log".`);
    const alarm =
      `WARNING: NO ${this.#requests > 0 ? "PROMPT" : "REQUEST"} CAME THROUGH THE GATEWAY. If ${title} talked to a model, ` +
      'it did so UNPROTECTED. Run "coatcheck doctor".';
    const unnamed = this.#files.length - MAX_FILES_SHOWN;
    const files = this.#files.slice(0, MAX_FILES_SHOWN).join(", ") + (unnamed > 0 ? ` and ${unnamed} more` : "");
    return [
      ...(files ? [`read ${files}.`] : []),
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
    if (this.#stoppedCalls > 0) parts.push(`stopped ${counted(this.#stoppedCalls, "call")}`);
    return parts.join("; ") || "nothing was hidden or restored";
  }
}
