// Former names of what is in position.ts.
import type { Fingerprint } from "../core/conversation.js";
import type { Write } from "./memory.js";
import { type ReplyFacts as Facts, type Position, replyLogs, replyWrites as writesOf } from "./position.js";

export type Thread = Position & { savedUnder?: readonly string[] };
export type ReplyFacts = Omit<Facts, "fingerprints"> & { gists: readonly Fingerprint[] };
export const isRemembered = ({ thread }: { thread: Thread }): boolean => thread.isRemembered;

export function replyWrites(thread: Thread, facts: ReplyFacts): Write[] {
  thread.savedUnder = replyLogs(thread, facts.gists);
  return writesOf(thread, { ...facts, fingerprints: facts.gists });
}
