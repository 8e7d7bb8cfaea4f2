// Reads a request without the rounds of its history that the conversation's last request began with too. JSON means the
// same wherever it stands, so bytes that were whole entries once are whole entries again.
import { Budget } from "../../budget.js";
import { logNames } from "../../core/conversation.js";
import { STEP_BYTES, type Steps } from "../../steps.js";
import type { JsonNode } from "../../wire/json/node.js";
import { finishReading, JsonError, JsonReader } from "../../wire/json/reader.js";
import type { Request } from "../turn.js";
import { afterBom, assertUtf8, type Body, bodyOf, type Source } from "../up/body.js";
import type { Job } from "../up/job.js";
import { Opening, openingOf } from "../up/opening.js";
import type { Memo, Memos } from "./memos.js";
import { foundAt, type Round } from "./stretches.js";

/** A history is a member of the body, or of a request inside a wrapper. */
const HISTORY_DEPTH = 2;
const WRAPPED_HISTORY_DEPTH = 3;

export interface Skimmed {
  /** Its entries are those that follow the rounds. */
  body: Body;
  opening: Opening;
  /** Where the rounds came from. */
  memo?: Memo;
  /** The rounds that were left out, with the offsets that they have in this request. */
  rounds: Round[];
}

function roundsFrom(memo: Memo | undefined, bytes: Buffer, start: number): Round[] {
  const rounds: Round[] = [];
  for (const kept of memo?.rounds ?? []) {
    const round = foundAt(kept, bytes, rounds.at(-1)?.section.end ?? start);
    if (!round) break;
    rounds.push(round);
  }
  return rounds;
}

type Skimming = Source & Pick<Job, "request">;

/** A request that has been read up to the end of its opening, or to its own end. */
interface Begun extends Omit<Skimmed, "body"> {
  reader: JsonReader;
  /** Once all is read. */
  root?: JsonNode;
  /** What seems to be the history. */
  list?: JsonNode;
}

function* begin({ bytes, format, budget, request }: Skimming, memos: Memos): Steps<Begun> {
  const reader = new JsonReader(bytes, afterBom(bytes, 0), bytes.length, budget);
  const depth = format.unwrap ? WRAPPED_HISTORY_DEPTH : HISTORY_DEPTH;
  const opening = new Opening(format);
  let list: JsonNode | undefined;
  // Until the opening has shown which conversation this is, the reader pauses before each entry.
  for (let yielded = 0; !opening.isComplete; ) {
    const root = reader.read(STEP_BYTES, depth);
    if (root) return { reader, root, opening, rounds: [] };
    const { pause } = reader;
    if (pause?.inside.kind === "array" && pause.inside.key === format.history) list ??= pause.inside;
    if (list && pause?.inside === list) opening.read(list.children);
    if (pause && pause.offset - yielded < STEP_BYTES / 4) continue;
    yielded = pause?.offset ?? yielded;
    yield;
  }
  const { digests } = request.account;
  const { userText, reply } = opening;
  const memo = memos.get(
    logNames(digests, request.upstream, userText === undefined ? "" : digests.of(userText), reply),
  );
  const rounds = roundsFrom(memo, bytes, list?.children[0]?.start ?? 0);
  const isAhead = (rounds.at(-1)?.section.end ?? 0) >= (reader.pause?.offset ?? Infinity);
  return isAhead ? { reader, list, opening, memo, rounds } : { reader, opening, rounds: [] };
}

/** Undefined if what was left out turns out not to have been whole rounds of the history. */
export function* skim(job: Skimming, memos: Memos): Steps<Skimmed | undefined> {
  const { format } = job;
  assertUtf8(job);
  const { reader, root, list, opening, memo, rounds } = yield* begin(job, memos);
  const last = rounds.at(-1);
  const read = list?.children.length;
  if (last) reader.skipTo(last.section.end);
  const body = bodyOf(format, root ?? (yield* finishReading(reader)));
  if (!last) return { body, opening: yield* openingOf(format, body), rounds };

  if (body.kind !== "history" || body.history !== list) return undefined;
  const entries = body.entries.slice(read);
  if (!entries[0] || format.speaker(entries[0], entries, 0) !== "model") return undefined;
  return { body: { ...body, entries, firstIndex: last.entries }, opening, memo, rounds };
}

/**
 * A body without the rounds that went up unchanged in the conversation's last request, for a step that searches each
 * request before the way up reads it.
 */
export function* newPartsOf(request: Request, memos: Memos | undefined): Steps<Buffer[]> {
  const { body: bytes, contentType, path, dialect, budget = new Budget() } = request;
  if (!memos || dialect.request.history === undefined) return [bytes];
  const { drawn } = budget;
  try {
    const { rounds } = yield* begin({ bytes, contentType, path, format: dialect.request, budget, request }, memos);
    const [first, last] = [rounds[0], rounds.at(-1)];
    return first && last ? [bytes.subarray(0, first.section.start), bytes.subarray(last.section.end)] : [bytes];
  } catch (error) {
    // The way up says what is wrong with it.
    if (error instanceof JsonError) return [bytes];
    throw error;
  } finally {
    budget.giveBack(budget.drawn - drawn);
  }
}
