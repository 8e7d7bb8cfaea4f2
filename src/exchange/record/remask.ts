// Masks the record again as it is read. It was masked when written, but a value may have been recognised since.
import type { AuditEvent, KeptBodies, RequestRow } from "../../audit/record.js";
import { Hider } from "../../core/hider.js";
import type { Issued, Ledger } from "../../core/ledger.js";
import { placeholdersIn } from "../../core/placeholder.js";
import { runPaced, type Steps } from "../../steps.js";
import { type Edit, spliceText } from "../../wire/json/edits.js";
import type { Engine } from "../engine.js";
import { ledgerOf, unlessDamaged, unmaskableUntil } from "../ledger-admin.js";
import { createLedger, NOBODY } from "../memory.js";
import { type Marked, masked, maskedBody, unmarked } from "./marked.js";

/** A shorter piece of a value, at the edge of a context, cannot be told from chance. */
const MIN_FRAGMENT = 4;
const COMPARISONS_PER_STEP = 4096;
const HOST_LABEL = /^[\w-]{1,63}$/;
const LABELS = ["name", "where", "host", "from", "to", "advice", "tool", "command", "media"] as const;

/** A context is cut out of a longer text, so it may begin or end in the middle of a value. */
function fragmentsIn(context: string, value: string): Edit[] {
  if (context.length < MIN_FRAGMENT) return [];
  const [head, tail] = [context.slice(0, MIN_FRAGMENT), context.slice(-MIN_FRAGMENT)];
  let [start, end] = [0, context.length];
  for (let at = value.indexOf(head, 1); at >= 0 && start === 0; at = value.indexOf(head, at + 1))
    if (context.startsWith(value.slice(at))) start = value.length - at;
  for (let at = value.indexOf(tail); at >= 0; at = value.indexOf(tail, at + 1))
    if (context.endsWith(value.slice(0, at + MIN_FRAGMENT))) end = context.length - at - MIN_FRAGMENT;
  const ends = [
    { start: 0, end: start, text: "…" },
    { start: Math.max(start, end), end: context.length, text: "…" },
  ];
  return ends.filter((fragment) => fragment.start < fragment.end);
}

const foldedByLedger = new WeakMap<Ledger, { learned: number; folded: Map<string, Issued> }>();

/** Hosts are recorded in lower case, so a value that stood in one no longer has the spelling that is known. */
function* foldedValues(ledger: Ledger): Steps<Map<string, Issued>> {
  const { learned } = ledger;
  const cached = foldedByLedger.get(ledger);
  if (cached?.learned === learned) return cached.folded;
  const folded = new Map<string, Issued>();
  let seen = 0;
  for (const issued of ledger.entries()) {
    if (issued.known && HOST_LABEL.test(issued.value)) folded.set(issued.value.toLowerCase(), issued);
    if (++seen % COMPARISONS_PER_STEP === 0) yield;
  }
  foldedByLedger.set(ledger, { learned, folded });
  return folded;
}

/** For one caller's rows. */
export class Remasker {
  readonly caller: string;
  readonly ledger: Ledger;
  readonly #hider: Hider;
  readonly #folded: ReadonlyMap<string, Issued>;
  readonly #unmaskableUntil: number;
  /** A batch of rows repeats a few labels many times. */
  readonly #shown = new Map<string, string>();

  constructor(engine: Engine, caller: string, ledger: Ledger, folded: ReadonlyMap<string, Issued>, until: number) {
    this.caller = caller;
    this.#folded = folded;
    this.ledger = ledger;
    this.#hider = new Hider(engine.policy.rules, ledger);
    this.#unmaskableUntil = until;
  }

  readonly text = (text: string): string => {
    let shown = this.#shown.get(text);
    if (shown === undefined) {
      const rest = this.#hider.mask(text);
      shown = spliceText(rest, this.#foldedIn(rest));
      this.#shown.set(text, shown);
    }
    return shown;
  };

  /** False if the row's contexts and bodies may hold a value that has been forgotten. */
  canShowText({ time }: RequestRow): boolean {
    return time > this.#unmaskableUntil;
  }

  event(event: AuditEvent): AuditEvent {
    const shown = { ...event, context: undefined };
    for (const label of LABELS) shown[label] &&= this.text(shown[label]);
    shown.hosts &&= shown.hosts.map(this.text);
    shown.wentUp &&= { ...shown.wentUp, where: shown.wentUp.where && this.text(shown.wentUp.where) };
    return shown;
  }

  row(row: RequestRow, withContexts: boolean): Promise<RequestRow> {
    return runPaced(this.#row(row, withContexts && this.canShowText(row)));
  }

  async bodies(kept: KeptBodies): Promise<KeptBodies> {
    const headers = Object.fromEntries(Object.entries(kept.headers).map(([name, text]) => [name, this.text(text)]));
    const request = await this.#body({ text: kept.request, inClear: kept.inClear?.request ?? [] });
    const reply = await this.#body({ text: kept.reply, inClear: kept.inClear?.reply ?? [] });
    const inClear = { request: request.inClear, reply: reply.inClear };
    return { ...kept, path: this.text(kept.path), headers, request: request.text, reply: reply.text, inClear };
  }

  async document(text: string): Promise<string> {
    return (await this.#body(unmarked(text))).text;
  }

  #body(body: Marked): Promise<Marked> {
    return runPaced(maskedBody(body, this.#hider));
  }

  #foldedIn(text: string): Edit[] {
    return [...text.matchAll(/[\w-]+/g)].flatMap(({ 0: word, index: start }) => {
      const issued = this.#folded.get(word);
      return issued && !issued.allowed ? { start, end: start + word.length, text: issued.placeholder } : [];
    });
  }

  /** A context was stored as the provider saw it, so whatever must be masked now went up in the clear. */
  *#context({ type, context: text = "" }: AuditEvent, later: readonly string[]): Steps<Partial<AuditEvent>> {
    let context: Marked = { text, inClear: type === "observed" ? placeholdersIn(text).map(({ start }) => start) : [] };
    context = masked(context, yield* this.#hider.masks(text));
    context = masked(context, this.#foldedIn(context.text));
    for (const [i, value] of later.entries()) {
      const fragments = fragmentsIn(context.text, value);
      if (fragments.length > 0) context = masked(context, fragments);
      if (i % COMPARISONS_PER_STEP === 0) yield;
    }
    const inClear = context.inClear.filter((at) => context.text[at] !== "…");
    return { context: context.text, inClear: inClear.length > 0 && type !== "blocked" ? inClear : undefined };
  }

  *#row(row: RequestRow, withContexts: boolean): Steps<RequestRow> {
    const later = withContexts && row.events.length > 0 ? yield* this.#recognisedSince(row.time) : [];
    const events: AuditEvent[] = [];
    for (const event of row.events) {
      const context = withContexts && event.context ? yield* this.#context(event, later) : {};
      yield void events.push({ ...this.event(event), ...context });
    }
    const { path, agent, model, conversion, error } = row;
    return {
      ...row,
      path: this.text(path),
      agent: this.text(agent),
      model: model && this.text(model),
      conversion: conversion && { ...conversion, model: conversion.model && this.text(conversion.model) },
      error: error && { ...error, message: this.text(error.message) },
      events,
    };
  }

  *#recognisedSince(time: number): Steps<string[]> {
    const values: string[] = [];
    let seen = 0;
    for (const { value, firstSeen, allowed } of this.ledger.entries()) {
      if (firstSeen >= time && !allowed) values.push(value);
      if (++seen % COMPARISONS_PER_STEP === 0) yield;
    }
    return values;
  }
}

export type Remaskers = (caller: string) => Promise<Remasker>;

/**
 * Catches up on each caller once, so make a new one for each batch of rows. A caller whose log is damaged has no values
 * to mask with, so none of its text is shown.
 */
export function remaskers(engine: Engine, onDamage?: () => void): Remaskers {
  const opened = new Map<string, Remasker>();
  return async (caller) => {
    let remasker = opened.get(caller);
    if (!remasker) {
      // In this order: a forgetting is noted before the value is erased.
      const sound = await unlessDamaged(ledgerOf(engine, caller));
      const until = caller === NOBODY ? 0 : sound && (await unlessDamaged(unmaskableUntil(engine.store, caller)));
      if (until === undefined) onDamage?.();
      const ledger = sound ?? createLedger(engine.store.derive("masks"));
      remasker = new Remasker(engine, caller, ledger, await runPaced(foldedValues(ledger)), until ?? Infinity);
      opened.set(caller, remasker);
    }
    return remasker;
  };
}
