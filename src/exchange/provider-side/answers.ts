// Lets a wrapper around the transport be written as a plain async function.
import { CoatcheckError } from "../../errors.js";
import { Backlog } from "../../wire/framing/framing.js";
import type { Answer, Headers, Send } from "../transport.js";
import type { Turn } from "../turn.js";

/** A reply whose head is there. */
export interface Received {
  status: number;
  headers: Headers;
  /** The next bytes; undefined at the end. */
  next(): Promise<Buffer | undefined>;
  /** All of it is there, so `next` will not wait. */
  isWhole?: boolean;
}

export type Ask = (path: string, body: readonly Buffer[]) => Promise<Received>;

/** An answer that `work` makes. Calling it off calls off whatever `work` has asked for. */
export function answering(send: Send, turn: Turn, work: (ask: Ask) => Promise<Received>): Answer {
  let asked: Answer | undefined;
  let received: Received | undefined;
  let isCalledOff = false;
  const ask: Ask = async (path, body) => {
    if (isCalledOff) throw new CoatcheckError("provider", "the request was called off.");
    const answer = await send(path, body, turn);
    asked = answer;
    if (isCalledOff) answer.abort();
    return { ...(await answer.head), next: () => answer.next() };
  };
  return {
    head: work(ask).then((reply) => {
      received = reply;
      return reply;
    }),
    next: async () => received?.next(),
    get hasEnded() {
      return received?.isWhole ?? false;
    },
    abort() {
      isCalledOff = true;
      asked?.abort();
    },
  };
}

export async function gather({ next }: Received, limit: number): Promise<Buffer> {
  const backlog = new Backlog(limit);
  for (let chunk = await next(); chunk; chunk = await next()) backlog.add(chunk);
  return backlog.take();
}

export function wholeReply(status: number, headers: Headers, body: Buffer): Received {
  const left = [body];
  return {
    status,
    headers: { ...headers, "content-length": String(body.length) },
    next: async () => left.pop(),
    isWhole: true,
  };
}

export function streamedReply(status: number, headers: Headers, chunks: AsyncGenerator<Buffer, void>): Received {
  return { status, headers, next: async () => (await chunks.next()).value ?? undefined };
}
