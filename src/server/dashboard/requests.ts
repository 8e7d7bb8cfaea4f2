// The list of requests, and one request in full.
import { findBodies, rowsOf } from "../../audit/reader.js";
import type { Summary } from "../../audit/reader-index.js";
import type { RequestRow } from "../../audit/record.js";
import type { Remaskers } from "../../exchange/record/remask.js";
import { runPaced, type Steps } from "../../steps.js";
import type { Store } from "../../store/store.js";
import type { Bodies, Growing, ListedRequest, RequestList, SHOWN } from "./api.js";

export const ROWS_PER_STEP = 2048;
const PAGE_ROWS = 100;
const MAX_SHOWN_BODY_LENGTH = 256 << 10;
const MAX_TERMS = 8;

const TESTS: Record<(typeof SHOWN)[number], (outcome: Summary["outcome"], wentUp: boolean) => boolean> = {
  all: () => true,
  attention: ({ alerts, error }, wentUp) => wentUp || alerts.length > 0 || error !== undefined,
  hidden: ({ kinds }) => kinds.length > 0,
  restored: ({ counts }) => counts.restored !== undefined,
  failed: ({ status, error }) => status >= 400 || error !== undefined,
};

export interface Query {
  terms: readonly string[];
  show: keyof typeof TESTS;
  /** A whole name, as rows have it. */
  agent: string | undefined;
  /** The id after which the page starts. */
  before: string | undefined;
}

export const termsOf = (text = ""): string[] => text.toLowerCase().split(/\s+/).filter(Boolean).slice(0, MAX_TERMS);

/** The rows that match, and the ids of those that a later request found an exposed value in. */
function* search(rows: readonly Summary[], { terms, show, agent }: Query): Steps<[Summary[], Set<string | undefined>]> {
  const matching: Summary[] = [];
  const carriers = new Set<string | undefined>();
  for (let i = 0; i < rows.length; i++) {
    if (i % ROWS_PER_STEP === 0) yield;
    const row = rows[i] as Summary;
    const { id, origin, outcome } = row;
    if (outcome.counts.exposed) for (const { wentUp } of outcome.alerts) carriers.add(wentUp?.request);
    const wentUp = carriers.has(id);
    const holds = (term: string): boolean =>
      origin.words.includes(term) ||
      outcome.words.includes(term) ||
      id === term ||
      (wentUp && "exposed".includes(term));
    if (TESTS[show](outcome, wentUp) && (!agent || origin.agent === agent) && terms.every(holds)) matching.push(row);
  }
  return [matching, carriers];
}

export async function listRequests(
  all: readonly Summary[],
  query: Query,
  remaskerOf: Remaskers,
): Promise<Omit<RequestList, keyof Growing>> {
  const [matching, carriers] = await runPaced(search(all, query));
  const skipped = query.before ? matching.findIndex(({ id }) => id === query.before) + 1 : 0;
  const rows: ListedRequest[] = [];
  for (const { id, time, added, origin, outcome } of matching.slice(skipped, skipped + PAGE_ROWS)) {
    const { text } = await remaskerOf(origin.caller);
    const { callerName, method, agent, path, model, mode, conversion } = origin;
    const { status, counts, error } = outcome;
    const labels = { agent: text(agent), path: text(path), model: model && text(model) };
    const marks = { hasError: !!error, isScanned: mode !== "off", isConverted: !!conversion, wentUp: carriers.has(id) };
    rows.push({ id, time, added, callerName, method, ...labels, status, counts, ...marks });
  }
  const newer = matching[skipped - PAGE_ROWS - 1]?.id ?? "";
  return { rows, matching: matching.length, skipped, newer, hasOlder: matching.length > skipped + PAGE_ROWS };
}

export async function storedRow(store: Store, rows: readonly Summary[], id: string): Promise<RequestRow | undefined> {
  const summary = rows.find((row) => row.id === id);
  const [entry] = summary ? await store.requests.before(summary.seq + 1, 1) : [];
  return entry && rowsOf(entry).find((row) => row.id === id && row.caller === summary?.origin.caller);
}

/** Masked whole, and only then cut short. */
export async function bodiesOf(store: Store, row: RequestRow, remaskerOf: Remaskers): Promise<Bodies | undefined> {
  const kept = await findBodies(store, row);
  const remasker = await remaskerOf(row.caller);
  if (!kept || !remasker.canShowText(row)) return undefined;
  const { request, reply, inClear } = await remasker.bodies(kept);
  return {
    request: request.slice(0, MAX_SHOWN_BODY_LENGTH),
    reply: reply.slice(0, MAX_SHOWN_BODY_LENGTH),
    inClear,
    isCut: Math.max(request.length, reply.length) > MAX_SHOWN_BODY_LENGTH,
  };
}
