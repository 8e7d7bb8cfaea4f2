// `coatcheck log`: the record, oldest first, as lines or as JSON lines.
import { setTimeout as sleep } from "node:timers/promises";
import { findRow, needsAttention, newestSeq, pagesOf, rowsBefore, rowsOf } from "../audit/reader.js";
import type { AuditEvent, EventType, RequestRow } from "../audit/record.js";
import { printable } from "../config/file.js";
import { placeholdersIn } from "../core/placeholder.js";
import { CoatcheckError } from "../errors.js";
import type { Engine } from "../exchange/engine.js";
import { remaskers } from "../exchange/record/remask.js";
import { spliceText } from "../wire/json/edits.js";
import { linesOf } from "./lines.js";
import { dayOf, interruption, print, type RecordOptions, warnOfDamage, withEngine } from "./record-engine.js";

const POLL_MS = 250;

export interface LogOptions extends RecordOptions {
  limit: number;
  follow?: boolean;
  json?: boolean;
  verbose?: boolean;
  attention?: boolean;
  since?: number;
  status?: string;
  event?: EventType;
  rule?: string;
  secret?: string;
  caller?: string;
  upstream?: string;
  agent?: string;
  model?: string;
}

export const noSuchRequest = (): CoatcheckError =>
  new CoatcheckError("config", 'no request on record has that id. "coatcheck log" shows the ids.');

/** Says so after each placeholder that stands for a value which the provider got. */
function contextOf({ context = "", inClear = [] }: AuditEvent): string {
  const marked = placeholdersIn(context).filter(({ start }) => inClear.includes(start));
  return spliceText(
    context,
    marked.map(({ end }) => ({ start: end, end, text: "[went up in the clear]" })),
  );
}

function matches(row: RequestRow, options: LogOptions): boolean {
  const { attention, since = 0, status = "", event, rule, secret, caller, upstream, agent, model } = options;
  const holds = (text = "", part = ""): boolean => text.toLowerCase().includes(part.toLowerCase());
  const fits = (it: AuditEvent): boolean =>
    (!event || it.type === event) &&
    (!rule || it.rule === rule) &&
    (!secret || it.placeholder === secret || it.name === secret);
  return (
    row.time >= since &&
    String(row.status).startsWith(status) &&
    (!attention || needsAttention(row)) &&
    (!(event || rule || secret) || row.events.some(fits)) &&
    (!caller || row.caller === caller || row.callerName === caller) &&
    (!upstream || row.upstream === upstream) &&
    holds(row.agent, agent) &&
    holds(row.model, model)
  );
}

function eventLines(event: AuditEvent): string[] {
  const { type, count, name, rule, placeholder, reason, media, where, from, to, context } = event;
  const subject = from === undefined ? [reason, media, name, rule, placeholder] : [`${from} → ${to}`, rule];
  const title = [type, ...subject, count > 1 && `×${count}`, where && `in ${where}`].filter(Boolean).join("  ");
  const quoted = context
    ? contextOf(event)
        .split(/\r?\n/)
        .map((line) => `  │ ${line}`)
    : [];
  return [title, ...quoted].map((line) => `    ${printable(line)}`);
}

function factsLine({ callerName, agent, upstream, mode, ms, usage = {}, kept }: RequestRow): string {
  const tokens = Object.entries(usage).flatMap(([kind, count]) => (count ? `${count} ${kind}` : []));
  const facts = [
    `caller: ${callerName}`,
    agent && `agent: ${agent}`,
    `upstream: ${upstream}`,
    mode && `mode: ${mode}`,
    `added: ${ms.added} ms`,
    tokens.length > 0 && `tokens: ${tokens.join(", ")}`,
    kept && "bodies kept",
  ];
  return `    ${printable(facts.filter(Boolean).join("  "))}`;
}

function textOf(row: RequestRow, { json, verbose }: LogOptions): string {
  if (json) return printable(JSON.stringify(row));
  const [first, ...warnings] = linesOf(row);
  const details = verbose ? [factsLine(row), ...row.events.flatMap(eventLines)] : [];
  return [`${row.id}  ${dayOf(row.time)} ${first}`, ...warnings, ...details].join("\n");
}

async function show(engine: Engine, rows: readonly RequestRow[], options: LogOptions): Promise<void> {
  const remaskerOf = remaskers(engine, warnOfDamage);
  for (const row of rows)
    await print(textOf(await (await remaskerOf(row.caller)).row(row, options.verbose === true), options));
}

async function follow(engine: Engine, from: number, options: LogOptions): Promise<void> {
  const stop = interruption();
  for (let seq = from; !stop.aborted; await sleep(POLL_MS))
    for await (const page of pagesOf(engine.store.requests, "after", seq)) {
      const rows = page.flatMap((entry) => rowsOf(entry, warnOfDamage)).filter((row) => matches(row, options));
      await show(engine, rows, options);
      seq = page.at(-1)?.seq ?? seq;
    }
}

export function log(id: string | undefined, options: LogOptions): Promise<void> {
  if (id !== undefined && options.follow)
    throw new CoatcheckError("config", "one request cannot be followed. Give an id or --follow, not both.");
  return withEngine(options, async (engine) => {
    if (id !== undefined) {
      const row = await findRow(engine.store, id);
      if (!row) throw noSuchRequest();
      return show(engine, [row], { ...options, verbose: true });
    }
    const newest = await newestSeq(engine.store);
    const rows: RequestRow[] = [];
    for await (const row of rowsBefore(engine.store, newest + 1, warnOfDamage)) {
      if (rows.length >= options.limit) break;
      if (matches(row, options)) rows.push(row);
    }
    await show(engine, rows.reverse(), options);
    if (options.follow) return follow(engine, newest, options);
    if (newest === 0) console.error('Nothing is on record yet. Start an agent with "coatcheck run -- claude".');
    else if (rows.length === 0 && options.limit > 0) console.error("No request on record matches.");
  });
}
