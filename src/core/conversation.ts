// How a conversation is recognised: by caller, upstream, first user text and first reply.
import type { Call } from "../detect/types.js";
import type { OfferedTool } from "../tools/names/names.js";
import type { Digests, PinRecord } from "./pins.js";

/** This much of a text identifies it. */
export const TELLING_LENGTH = 1 << 16;

/** What tells one first reply from another: the first of each of these in it, as the client holds them. */
export interface Fingerprint {
  callId?: string;
  callName?: string;
  text?: string;
  /** Of its first item, which is all that a client may keep of a reply that the provider stores. */
  itemId?: string;
}

/**
 * The logs under which a conversation may be found, best first; none before its first reply. Some clients drop call
 * ids, so there are two. A reply with neither text nor a named call is told by its item, or by being blank.
 */
export function logNames(
  digests: Digests,
  upstream: string,
  opening: string,
  reply: Fingerprint | undefined,
): string[] {
  if (!reply) return [];
  const text = reply.text?.slice(0, TELLING_LENGTH).trim();
  const byContent = text ? `text:${digests.of(text)}` : reply.callName && `name:${reply.callName}`;
  const marks = [reply.callId && `id:${reply.callId}`, byContent || (reply.itemId ? `item:${reply.itemId}` : "blank")];
  return marks.filter(Boolean).map((mark) => digests.of(`${upstream}\n${opening}\n${mark}`));
}

export const replyLogName = (digests: Digests, upstream: string, id: string): string =>
  digests.of(`${upstream}\nreply\n${id}`);

/** A call that a result may answer. Some APIs give it no id. */
export interface AnsweredCall extends Call {
  id?: string;
}

/** Saved under a reply's id, for a request that names the reply instead of sending the history. */
export interface ReplyRecord {
  /** The conversation's logs; none while the model has said nothing. */
  logs: readonly string[];
  turn: number;
  /** A warm-up or a queued reply: it takes no turn. */
  empty: boolean;
  /** The digest of the first user text. */
  opening?: string;
  /** Pins that wait for the first reply. */
  waiting?: PinRecord;
  tools: readonly OfferedTool[];
  calls?: readonly AnsweredCall[];
}
