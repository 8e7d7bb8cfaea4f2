// Where one exchange stands in its conversation, and what is saved about its reply.
import { type AnsweredCall, type Fingerprint, logNames, type ReplyRecord, replyLogName } from "../core/conversation.js";
import type { PinList, PinRecord } from "../core/pins.js";
import { MAX_CALL } from "../detect/types.js";
import type { OfferedTool } from "../tools/names/names.js";
import type { Account, Write } from "./memory.js";

/** A reply's record keeps this many of its calls. */
const MAX_KEPT_CALLS = 64;
/** A first reply's pins go into the logs of each of its choices. Past this much, a later choice is scanned anew. */
const MAX_COPIED_LENGTH = 8 << 20;
const LOGS_PER_CHOICE = 2;

export interface Position {
  account: Account;
  upstream: string;
  /** None until the model has said something: the first reply names the conversation. */
  logs: readonly string[];
  /** Whether the store knew the conversation. */
  isKnown: boolean;
  /** Whether anything is kept of the reply. */
  isRemembered: boolean;
  /** The digest of the first user text. */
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
  /** One for each way in which a client may hold the reply. */
  fingerprints: readonly Fingerprint[];
  wrote: PinList | undefined;
  /** As the model wrote them. A request that names this reply brings their results without them. */
  calls?: readonly AnsweredCall[];
}

export function pinWrites(logs: readonly string[], pins: PinRecord): Write[] {
  const record = JSON.stringify(pins);
  const copies = Math.max(LOGS_PER_CHOICE, MAX_COPIED_LENGTH / record.length);
  return logs.slice(0, copies).map((name) => ({ kind: "pins", name, record }));
}

/** The logs that a reply goes into. */
export function replyLogs(position: Position, fingerprints: readonly Fingerprint[]): readonly string[] {
  const { account, upstream, opening = "", logs } = position;
  if (logs.length > 0) return logs;
  return [...new Set(fingerprints.flatMap((one) => logNames(account.digests, upstream, opening, one)))];
}

export function replyWrites(position: Position, { id, fingerprints, wrote, calls = [] }: ReplyFacts): Write[] {
  const { account, upstream, opening, waiting, replyTurn: turn, tools } = position;
  const logs = replyLogs(position, fingerprints);
  const writes = wrote || waiting ? pinWrites(logs, { wrote, turn, ...waiting }) : [];
  if (!position.isStateful || !id) return writes;
  const reply: ReplyRecord = {
    logs,
    turn,
    empty: !wrote && fingerprints.length === 0,
    opening,
    tools,
    waiting: logs.length > 0 ? undefined : waiting,
    calls: calls.slice(0, MAX_KEPT_CALLS).map((call) => ({ ...call, arguments: call.arguments.slice(0, MAX_CALL) })),
  };
  const name = replyLogName(account.digests, upstream, id);
  return [...writes, { kind: "pins", name, record: JSON.stringify(reply) }];
}
