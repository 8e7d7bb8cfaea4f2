// Reads a request without the rounds of its history that the conversation's last request began with too. JSON means the
// same wherever it stands, so bytes that were whole entries once are whole entries again.
import { logNames } from "../../core/conversation.js";
import { STEP_BYTES, type Steps } from "../../steps.js";
import type { JsonNode } from "../../wire/json/node.js";
import { finishReading, JsonReader } from "../../wire/json/reader.js";
import { afterBom, assertUtf8, type Body, bodyOf } from "../up/body.js";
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

/** A request that has been read up to the end of its opening, or to its own end. */
export interface Begun extends Omit<Skimmed, "body"> {
  reader: JsonReader;
  /** Once all is read. */
  root?: JsonNode;
  /** What seems to be the history. */
  list?: JsonNode;
}

/** Reads as far as it takes to find the rounds that can be left out. */
export function* begin(job: Job, memos: Memos): Steps<Begun> {
  const { bytes, format, budget, request } = job;
  assertUtf8(job);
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

/** Reads the rest. Undefined if what was left out turns out not to have been whole rounds of the history. */
export function* skim(
  { format }: Job,
  { reader, root, list, opening, memo, rounds }: Begun,
): Steps<Skimmed | undefined> {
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

/** The body without the rounds that were left out. */
export function newPartsOf(bytes: Buffer, { rounds }: Begun): Buffer[] {
  const [first, last] = [rounds[0], rounds.at(-1)];
  return first && last ? [bytes.subarray(0, first.section.start), bytes.subarray(last.section.end)] : [bytes];
}
