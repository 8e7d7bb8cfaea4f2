// Finds a request's conversation, and catches up with the store. Nothing is read from the store after this.
import { logNames, type ReplyRecord, replyLogName } from "../../core/conversation.js";
import { Pins } from "../../core/pins.js";
import type { Body } from "./body.js";
import type { Job } from "./job.js";
import type { Opening } from "./opening.js";
import type { Start } from "./outline.js";

/** What the store knows of a request's conversation. */
export interface Past {
  pins: Pins;
  /** None before the first reply. */
  logs: readonly string[];
  /** The digest of the first user text. */
  opening: string | undefined;
  /** The reply that the request continues from, in place of sending the history. */
  previous: ReplyRecord | undefined;
}

export async function recall(job: Job, body: Body, { userText, reply }: Opening): Promise<Past> {
  const { memory, request, format, report } = job;
  const { account, upstream } = request;
  const { digests } = account;
  const id = body.kind === "history" ? format.continues?.(body.request) : format.replyInPath?.exec(request.path)?.[1];
  const named = id
    ? await report.timeStore(() => memory.reply(account, replyLogName(digests, upstream, id)))
    : undefined;
  const previous = named ?? request.follows;
  const opening = previous?.opening ?? (userText === undefined ? undefined : digests.of(userText));

  const candidates = previous?.logs.length ? previous.logs : logNames(digests, upstream, opening ?? "", reply);
  const conversation = await report.timeStore(() => memory.open(account, candidates));
  const logs = previous?.logs.length || !conversation ? candidates : [conversation.log.name];
  const pins = conversation?.pins ?? new Pins();
  if (!conversation && previous?.waiting) pins.apply(previous.waiting, 0);
  return { pins, logs, opening, previous };
}

/** A reply that said nothing took no turn. */
export const startOf = ({ previous }: Past): Start =>
  previous ? { turn: previous.turn - (previous.empty ? 1 : 0), calls: previous.calls } : { turn: 0 };
