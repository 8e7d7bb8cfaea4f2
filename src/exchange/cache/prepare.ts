// The way up, with a cache around it. A conversation's next request repeats its last one, so whatever has the same bytes
// is taken out before the plain path runs, and keeps what was decided about it. Whenever that is in doubt, all of the
// request is read. `test/replay/cache.test.ts` shows that the bytes that go up are the same either way.
import { Budget } from "../../budget.js";
import { PREAMBLE } from "../../core/pins.js";
import { runPaced } from "../../steps.js";
import { JsonError } from "../../wire/json/reader.js";
import type { Engine } from "../engine.js";
import type { Report } from "../record/report.js";
import type { Request, Turn } from "../turn.js";
import type { Section } from "../up/assembly.js";
import { type Body, isMultipart, readBody, refusalOf } from "../up/body.js";
import type { Job } from "../up/job.js";
import { openingOf } from "../up/opening.js";
import { type OutlinePart, outline } from "../up/outline.js";
import { type Past, recall, startOf } from "../up/recall.js";
import { plainPath, rewrite } from "../up/request.js";
import type { Memo, Memos, Round, Stretch } from "./memos.js";
import { foundAt, skim } from "./skim.js";

/** Of a larger request, no bytes are kept. */
const MAX_KEPT_BYTES = 32 << 20;

export async function prepare(engine: Engine, request: Request, report: Report): Promise<Turn> {
  const refreshing = engine.refresh();
  if (refreshing) await refreshing;
  const { policy, memory } = engine;
  const { body: bytes, contentType, path, budget = new Budget(policy.config.limits) } = request;
  const format = request.dialect.request;
  const job: Job = { bytes, contentType, path, format, budget, request, policy, memory, report };
  const memos = format.history !== undefined && bytes.length > 0 && !isMultipart(contentType) && memory.memos;
  const { drawn } = budget;
  try {
    return await (memos ? cachedPath(job, memos) : plainPath(job));
  } catch (error) {
    throw error instanceof JsonError ? refusalOf(error) : error;
  } finally {
    // What the steps built is of no more use.
    budget.giveBack(budget.drawn - drawn);
  }
}

/** Whether the plain path would decide as the memo did, about the turns up to `turn`. */
function holds(memo: Memo, { policy, request }: Job, { pins }: Past, turn: number): boolean {
  if (memo.pins !== pins || memo.policy.deref() !== policy || memo.mode !== request.mode) return false;
  return pins.replaced.slice(memo.replies).every((replaced) => replaced > turn);
}

async function cachedPath(job: Job, memos: Memos): Promise<Turn> {
  const { bytes, budget, request } = job;
  const { drawn } = budget;
  const skimmed = await runPaced(skim(job, memos));
  const readWhole = (): Promise<Body> => {
    budget.giveBack(budget.drawn - drawn);
    return runPaced(readBody(job));
  };
  let body = skimmed?.body ?? (await readWhole());
  const past = await recall(job, body, skimmed?.opening ?? (await runPaced(openingOf(job.format, body))));
  const { pins, logs, previous } = past;
  const replies = pins.replaced.length;

  let rounds = skimmed?.rounds ?? [];
  if (skimmed?.memo && (previous || !holds(skimmed.memo, job, past, (rounds.at(-1) as Round).lastTurn))) {
    rounds = [];
    body = await readWhole();
  }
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
  const { learned } = ledger;
  const { turn, sections } = await rewrite(job, {
    body,
    past,
    replyTurn,
    parts: entries.concat(others.filter((_, i) => !members[i])),
    decided: [...rounds, ...members].flatMap((stretch) => (stretch ? [stretch.section] : [])),
    isSearched: memo?.ledger.deref() === ledger && memo.learned === learned,
  });

  const [log] = logs;
  if (log === undefined) return turn;
  const isKept = bytes.length <= MAX_KEPT_BYTES;
  const newRounds = isKept && !previous ? roundsOf(entries, sections, last?.entries ?? 0) : [];
  const newMembers = isKept ? sections.slice(entries.length) : [];
  const copies = copied(bytes, [...newRounds.map(({ section }) => section), ...newMembers]);
  let next = 0;
  memos.set(log, {
    rounds: rounds.concat(newRounds.map((round) => ({ ...round, ...(copies[next++] as Stretch) }))),
    members: isKept ? members.map((member) => member ?? (copies[next++] as Stretch)) : [],
    pins,
    replies,
    policy: new WeakRef(job.policy),
    mode: request.mode,
    ledger: new WeakRef(ledger),
    learned,
  });
  return turn;
}

/** Joins the entries' sections into rounds. The last entries make none, since their round may still grow. */
function roundsOf(
  entries: readonly OutlinePart[],
  sections: readonly Section[],
  before: number,
): Omit<Round, "bytes">[] {
  const rounds: Omit<Round, "bytes">[] = [];
  let first = 0;
  for (const [i, { fromModel, start: end }] of entries.entries()) {
    const last = entries[i - 1];
    if (!fromModel || !last || last.fromModel) continue;
    const own = sections.slice(first, i);
    const section = {
      start: (own[0] as Section).start,
      end,
      edits: own.flatMap(({ edits }) => edits),
      sites: own.flatMap(({ sites }) => sites),
      texts: own.reduce((sum, { texts }) => sum + texts, 0),
    };
    rounds.push({ section, lastTurn: last.turn as number, entries: before + i });
    first = i;
  }
  return rounds;
}

/** Gives the sections bytes of their own, so that the request can go. */
function copied(bytes: Buffer, sections: readonly Section[]): Stretch[] {
  const copy = Buffer.allocUnsafeSlow(sections.reduce((sum, { start, end }) => sum + end - start, 0));
  let at = 0;
  return sections.map((section) => {
    const from = at;
    at += bytes.copy(copy, at, section.start, section.end);
    return { bytes: copy.subarray(from, at), section };
  });
}
