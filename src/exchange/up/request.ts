// The way up, in the order of its steps:
//
//   read → recall → outline → hide → assemble → look for exposed values → save
//
// This is the plain path. It reads all of every request, and keeps nothing of one for the next. cache/prepare.ts takes
// the first three steps for less of the request, and then joins it at `rewrite`.
import { setImmediate } from "node:timers/promises";
import { Hider } from "../../core/hider.js";
import type { Issued, LedgerRecord } from "../../core/ledger.js";
import { joined, type NewPins, type PinRecord } from "../../core/pins.js";
import { Plugins } from "../../plugins/plugins.js";
import { runPaced } from "../../steps.js";
import { NOBODY, VALUES_LOG, type Write } from "../memory.js";
import { type Position, pinWrites } from "../position.js";
import type { Turn } from "../turn.js";
import { assemble, type Section } from "./assembly.js";
import { type Body, readBody } from "./body.js";
import { hide, NOTHING_HIDDEN } from "./hiding.js";
import type { Job } from "./job.js";
import { openingOf } from "./opening.js";
import { type OutlinePart, outline } from "./outline.js";
import { type Past, recall, startOf } from "./recall.js";
import { findExposed, lineFinder } from "./sent.js";

/** Past this, saving the pins takes tens of milliseconds, so other work is let in on both sides of it. */
const HUGE_BYTES = 8 << 20;

export async function plainPath(job: Job): Promise<Turn> {
  const body = await runPaced(readBody(job));
  const past = await recall(job, body, await runPaced(openingOf(job.format, body)));
  const { entries, others, replyTurn } = await runPaced(outline(job, body, startOf(past)));
  return (await rewrite(job, { body, past, replyTurn, parts: entries.concat(others) })).turn;
}

export interface Task {
  body: Body;
  past: Past;
  replyTurn: number;
  /** What is to be decided. */
  parts: readonly OutlinePart[];
  /** What has been decided about the rest of the request, if the parts are not all of it. */
  decided?: readonly Section[];
  /** What is decided has been searched for every value that is known, unless this request adds one. */
  isSearched?: boolean;
}

export interface Rewritten {
  turn: Turn;
  /** One for each of the task's parts. */
  sections: Section[];
  /** How much the ledger had learned when the request was last searched for its values. */
  searched: number;
}

export async function rewrite(job: Job, task: Task): Promise<Rewritten> {
  const { policy, request, format, budget, report } = job;
  const { account, dialect, mode } = request;
  const { body, past, parts, decided = [] } = task;
  const { pins, logs, previous } = past;
  const { ledger } = account;
  const { learned } = ledger;
  const maxValues = policy.config.limits.valuesPerCaller;
  const hider = new Hider(policy.rules, ledger, { short: pins.short, homes: policy.wall, budget, maxValues });
  report.mask = hider.mask.bind(hider);
  const plugins = new Plugins(policy.plugins, {
    valueOf: (placeholder) => ledger.get(placeholder)?.value,
    mask: report.mask,
  });
  const replyTurn = body.kind === "history" ? task.replyTurn : (previous?.turn ?? 1);

  const hiding =
    mode === "off" ? NOTHING_HIDDEN : await hide(job, { body, parts, pins, replyTurn, mode, hider, plugins });
  if (hiding.refusal) {
    await save(job, hiding.values, []);
    throw hiding.refusal;
  }
  const assembled = await runPaced(assemble(job, { body, past, parts, hiding, decided }));
  const { sections, path, table, clientModel, body: wire } = assembled;

  const searched = ledger.learned;
  const mayHaveExposed = pins.known && (mode === "hide" || mode === "block");
  const unsearched = task.isSearched && searched === learned ? sections : undefined;
  const exposed = mayHaveExposed ? await runPaced(findExposed(job, wire, past, hider, unsearched)) : [];

  const record = recordOf(assembled.pins, hider.foundShort, exposed, { id: report.row.id, turn: replyTurn });
  const isHuge = job.bytes.length > HUGE_BYTES;
  if (isHuge) await setImmediate();
  const writes = record && logs.length > 0 ? pinWrites(logs, record) : [];
  if (record?.exposed)
    writes.push({ ...VALUES_LOG, record: JSON.stringify({ exposed: record.exposed } satisfies LedgerRecord) });
  if (isHuge) await setImmediate();
  await save(job, exposed.length > 0 ? [...hiding.values, ...exposed] : hiding.values, writes);
  for (const issued of exposed) issued.exposed = true;
  if (isHuge) await setImmediate();

  const position: Position = {
    account,
    upstream: request.upstream,
    logs,
    isKnown: pins.known,
    isRemembered: account.caller !== NOBODY && format.history !== undefined,
    opening: past.opening,
    waiting: logs.length > 0 ? undefined : joined(previous?.waiting, record ?? {}),
    replyTurn,
    isStateful: body.kind === "history" ? (format.isStateful?.(body.request) ?? false) : previous !== undefined,
    tools: table.offered,
  };
  const wasRead = lineFinder(job, wire);
  const hides = mode !== "off";
  const turn = {
    policy,
    budget,
    dialect,
    hides,
    path,
    body: wire,
    position,
    wasRead,
    table,
    clientModel,
    plugins,
    hider,
    report,
  };
  return { turn, sections, searched };
}

/** What a request adds to its conversation's log, if anything. */
function recordOf(
  { sent, dense }: NewPins,
  short: readonly string[],
  exposed: readonly Issued[],
  request: PinRecord["request"],
): PinRecord | undefined {
  if (sent.length + dense.length + short.length + exposed.length === 0) return undefined;
  const record: PinRecord = sent.length + dense.length > 0 ? { sent, request } : {};
  if (dense.length > 0) record.dense = dense;
  if (short.length > 0) record.short = [...short];
  if (exposed.length > 0) record.exposed = exposed.map(({ placeholder }) => placeholder);
  return record;
}

/** Values and pins are committed before the request goes up, so that no crash can change what it was sent as. */
function save(
  { memory, request, report }: Job,
  values: Iterable<Issued>,
  writes: readonly Write[],
): Promise<void> | undefined {
  const began = performance.now();
  return memory.save(request.account, values, writes)?.finally(() => {
    report.row.ms.store += performance.now() - began;
  });
}
