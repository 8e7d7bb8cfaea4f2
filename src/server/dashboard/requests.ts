// The list of requests, and one request in full.
import { findBodies, rowsOf } from "../../audit/reader.js";
import type { Summary } from "../../audit/reader-index.js";
import type { RequestRow } from "../../audit/record.js";
import type { Remaskers } from "../../exchange/record/remask.js";
import { runPaced, type Steps } from "../../steps.js";
import type { Store } from "../../store/store.js";
import type { Bodies, ListedRequest, RequestList, SHOWN } from "./api.js";

export const ROWS_PER_STEP = 2048;
const PAGE_ROWS = 100;
const MAX_SHOWN_BODY_LENGTH = 256 << 10;
const MAX_TERMS = 8;

const TESTS: Record<(typeof SHOWN)[number], (outcome: Summary["outcome"]) => boolean> = {
  all: () => true,
  attention: ({ alerts, error }) => alerts.length > 0 || error !== undefined,
  hidden: ({ kinds }) => kinds.length > 0,
  restored: ({ counts }) => counts.restored !== undefined,
  failed: ({ status, error }) => status >= 400 || error !== undefined,
};

export interface Query {
  terms: readonly string[];
  show: keyof typeof TESTS;
  /** The id after which the page starts. */
  before: string | undefined;
}

export const termsOf = (text = ""): string[] => text.toLowerCase().split(/\s+/).filter(Boolean).slice(0, MAX_TERMS);

function* search(rows: readonly Summary[], { terms, show, before }: Query): Steps<[Summary[], number]> {
  const page: Summary[] = [];
  let matching = 0;
  let hasBegun = before === undefined;
  for (let i = 0; i < rows.length; i++) {
    if (i % ROWS_PER_STEP === 0) yield;
    const row = rows[i] as Summary;
    const { id, origin, outcome } = row;
    if (
      TESTS[show](outcome) &&
      terms.every((term) => origin.words.includes(term) || outcome.words.includes(term) || id === term)
    ) {
      matching++;
      if (hasBegun && page.length <= PAGE_ROWS) page.push(row);
    }
    hasBegun ||= id === before;
  }
  return [page, matching];
}

export async function listRequests(
  all: readonly Summary[],
  query: Query,
  remaskerOf: Remaskers,
): Promise<Omit<RequestList, "isLoading">> {
  const [page, matching] = await runPaced(search(all, query));
  const rows: ListedRequest[] = [];
  for (const { id, time, added, origin, outcome } of page.slice(0, PAGE_ROWS)) {
    const { text } = await remaskerOf(origin.caller);
    const { callerName, method, agent, path, model } = origin;
    const { status, counts, error } = outcome;
    const labels = { agent: text(agent), path: text(path), model: model && text(model) };
    rows.push({ id, time, added, callerName, method, ...labels, status, counts, hasError: error !== undefined });
  }
  return { rows, matching, hasOlder: page.length > PAGE_ROWS };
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
  const { request, reply } = await remasker.bodies(kept);
  return {
    request: request.slice(0, MAX_SHOWN_BODY_LENGTH),
    reply: reply.slice(0, MAX_SHOWN_BODY_LENGTH),
    isCut: Math.max(request.length, reply.length) > MAX_SHOWN_BODY_LENGTH,
  };
}
