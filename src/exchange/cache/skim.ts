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

/** Undefined if what was left out turns out not to have been whole rounds of the history. */
export function* skim(job: Job, memos: Memos): Steps<Skimmed | undefined> {
  const { bytes, format, budget, request } = job;
  assertUtf8(job);
  const reader = new JsonReader(bytes, afterBom(bytes, 0), bytes.length, budget);
  const depth = format.unwrap ? WRAPPED_HISTORY_DEPTH : HISTORY_DEPTH;
  const opening = new Opening(format);
  let list: JsonNode | undefined;
  let root: JsonNode | undefined;
  // Until the opening has shown which conversation this is, the reader pauses before each entry.
  for (let paused = 0; !root && !opening.isComplete; ) {
    root = reader.read(STEP_BYTES, depth);
    const { pause } = reader;
    if (pause?.inside.kind === "array" && pause.inside.key === format.history) list ??= pause.inside;
    if (list && pause?.inside === list) opening.read(list.children);
    if (!pause || pause.offset - paused > STEP_BYTES / 4) {
      paused = pause?.offset ?? paused;
      if (!root) yield;
    }
  }

  let memo: Memo | undefined;
  let rounds: Round[] = [];
  const read = list?.children.length ?? 0;
  if (list && !root) {
    const { digests } = request.account;
    const { userText, reply } = opening;
    memo = memos.get(logNames(digests, request.upstream, userText === undefined ? "" : digests.of(userText), reply));
    rounds = roundsFrom(memo, bytes, (list.children[0] as JsonNode).start);
    const end = rounds.at(-1)?.section.end ?? 0;
    if (end >= (reader.pause?.offset ?? Infinity)) reader.skipTo(end);
    else rounds = [];
  }
  const body = bodyOf(format, root ?? (yield* finishReading(reader)));

  const last = rounds.at(-1);
  if (!last) return { body, opening: yield* openingOf(format, body), rounds };
  if (body.kind !== "history" || body.history !== list) return undefined;
  const entries = body.entries.slice(read);
  if (!entries[0] || format.speaker(entries[0], entries, 0) !== "model") return undefined;
  return { body: { ...body, entries, firstIndex: last.entries }, opening, memo, rounds };
}
