// The way up, with a cache around it. A conversation's next request repeats its last one, so whatever has the same bytes
// is taken out before the plain path runs, and keeps what was decided about it. Whenever that is in doubt, all of the
// request is read. `test/replay/cache.test.ts` shows that the bytes that go up are the same either way.
import { Budget } from "../../budget.js";
import { PREAMBLE } from "../../core/pins.js";
import { runPaced, type Steps } from "../../steps.js";
import { JsonError } from "../../wire/json/reader.js";
import { includesAny } from "../../wire/search.js";
import type { Engine } from "../engine.js";
import type { Report } from "../record/report.js";
import type { Request, Turn } from "../turn.js";
import { isMultipart, readBody, refusalOfJson } from "../up/body.js";
import type { Job } from "../up/job.js";
import { openingOf } from "../up/opening.js";
import { outline } from "../up/outline.js";
import { type Past, recall, startOf } from "../up/recall.js";
import { plainPath, rewrite } from "../up/request.js";
import type { Memo, Memos } from "./memos.js";
import { type Begun, begin, newPartsOf, type Skimmed, skim } from "./skim.js";
import { foundAt, type Round, stretchesOf } from "./stretches.js";

export const prepare = (engine: Engine, request: Request, report: Report): Promise<Turn> =>
  prepareUnless([], engine, request, report) as Promise<Turn>;

/** Does nothing, and gives undefined, if one of the marks stands in a part of the request that has not gone up before. */
export async function prepareUnless(
  marks: readonly string[],
  engine: Engine,
  request: Request,
  report: Report,
): Promise<Turn | undefined> {
  const refreshing = engine.refresh();
  if (refreshing) await refreshing;
  const { policy, memory } = engine;
  const { body: bytes, contentType, path, budget = new Budget(policy.config.limits) } = request;
  const format = request.dialect.request;
  const job: Job = { bytes, contentType, path, format, budget, request, policy, memory, report };
  const memos = format.history !== undefined && bytes.length > 0 && !isMultipart(contentType) && memory.memos;
  const { drawn } = budget;
  try {
    const begun = memos && (await runPaced(begin(job, memos)));
    for (const part of begun ? newPartsOf(bytes, begun) : [bytes])
      if (await runPaced(includesAny(part, marks))) return undefined;
    return await (begun ? cachedPath(job, memos, begun, drawn) : plainPath(job));
  } catch (error) {
    throw error instanceof JsonError ? refusalOfJson(error) : error;
  } finally {
    // What the steps built is of no more use.
    budget.giveBack(budget.drawn - drawn);
  }
}

/** Whether the plain path would decide as the memo did, about the turns up to `turn`. */
function holds(memo: Memo, { policy, request }: Job, { pins }: Past, turn: number): boolean {
  if (memo.pins !== pins || memo.policy.deref() !== policy || memo.mode !== request.mode) return false;
  return pins.replaced.slice(memo.overruled).every((replaced) => replaced > turn);
}

/** `drawn` is what the budget stood at before the request was read. */
async function cachedPath(job: Job, memos: Memos, begun: Begun, drawn: number): Promise<Turn> {
  const { bytes, request } = job;
  let skimmed = (await runPaced(skim(job, begun))) ?? (await runPaced(readAll(job, drawn)));
  const past = await recall(job, skimmed.body, skimmed.opening);
  const { pins, logs, previous } = past;
  const overruled = pins.replaced.length;
  if (skimmed.memo && (previous || !holds(skimmed.memo, job, past, (skimmed.rounds.at(-1) as Round).lastTurn)))
    skimmed = await runPaced(readAll(job, drawn));

  const { body, rounds } = skimmed;
  const last = rounds.at(-1);
  const { entries, others, replyTurn } = await runPaced(
    outline(job, body, last ? { turn: last.lastTurn } : startOf(past)),
  );
  const kept = memos.get(logs);
  const memo = kept && holds(kept, job, past, PREAMBLE) ? kept : undefined;
  const members = others.map(({ start, end }, i) => {
    const member = memo?.members[i];
    return member?.bytes.length === end - start ? foundAt(member, bytes, start) : undefined;
  });

  const { ledger } = request.account;
  const parts = entries.concat(others.filter((_, i) => !members[i]));
  const decided = [...rounds, ...members].filter((stretch) => stretch !== undefined).map(({ section }) => section);
  const isSearched = memo?.ledger.deref() === ledger && memo.learned === ledger.learned;
  const { turn, sections, searched } = await rewrite(job, { body, past, replyTurn, parts, decided, isSearched });

  const [log] = logs;
  if (log === undefined) return turn;
  // The entries of a request that continues from a reply are never sent again.
  const stretches = stretchesOf(
    bytes,
    { rounds, members },
    previous ? [] : entries,
    sections.slice(0, entries.length),
    sections.slice(entries.length),
  );
  memos.set(log, {
    rounds: stretches.rounds,
    members: stretches.members,
    pins,
    overruled,
    policy: new WeakRef(job.policy),
    mode: request.mode,
    ledger: new WeakRef(ledger),
    learned: searched,
  });
  return turn;
}

/** Starts again, with the budget as it was when `drawn` had been drawn. */
function* readAll(job: Job, drawn: number): Steps<Skimmed> {
  job.budget.giveBack(job.budget.drawn - drawn);
  const body = yield* readBody(job);
  return { body, opening: yield* openingOf(job.format, body), rounds: [] };
}
