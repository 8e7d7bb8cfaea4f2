// Where one exchange stands in its conversation, and what is saved about its reply.

import { type Gist, logNames, type ReplyRecord, replyLogName } from "../core/conversation.js";
import type { PinList, PinRecord } from "../core/pins.js";
import type { Dialect } from "../dialects/dialect.js";
import type { LogName } from "../store/store.js";
import type { OfferedTool } from "../tools/names/names.js";
import { type Account, NOBODY } from "./memory.js";

export type Write = LogName & { record: string };

export interface Thread {
  account: Account;
  upstream: string;
  /** None until the model has said something: the first reply names the conversation. */
  logs: readonly string[];
  /** The logs that the reply went into. */
  savedUnder?: readonly string[];
  isKnown: boolean;
  opening: string | undefined;
  /** Pins that wait for the first reply. */
  waiting: PinRecord | undefined;
  replyTurn: number;
  /** Whether a later request may name the reply. */
  isStateful: boolean;
  tools: readonly OfferedTool[];
}

export interface ReplyFacts {
  id: string | undefined;
  /** One for each choice. */
  gists: readonly Gist[];
  wrote: PinList | undefined;
}

/** Whether anything is kept of a turn's reply. */
export function isRemembered({ thread, dialect }: { thread: Thread; dialect: Dialect }): boolean {
  return thread.account.caller !== NOBODY && dialect.history !== undefined;
}

export function pinWrites(logs: readonly string[], pins: PinRecord): Write[] {
  const record = JSON.stringify(pins);
  return logs.map((name) => ({ kind: "pins", name, record }));
}

export function replyWrites(thread: Thread, { id, gists, wrote }: ReplyFacts): Write[] {
  const { account, upstream, opening, waiting, replyTurn: turn, tools } = thread;
  const logs = [...thread.logs];
  if (logs.length === 0)
    for (const gist of gists)
      for (const log of logNames(account.digests, upstream, opening ?? "", gist))
        if (!logs.includes(log)) logs.push(log);
  thread.savedUnder = logs;
  const writes = wrote || waiting ? pinWrites(logs, { sent: waiting?.sent, short: waiting?.short, wrote, turn }) : [];
  if (thread.isStateful && id) {
    const reply: ReplyRecord = {
      logs,
      turn,
      empty: !wrote && gists.length === 0,
      opening,
      tools,
      waiting: logs.length > 0 ? undefined : waiting,
    };
    writes.push({ kind: "pins", name: replyLogName(account.digests, upstream, id), record: JSON.stringify(reply) });
  }
  return writes;
}
