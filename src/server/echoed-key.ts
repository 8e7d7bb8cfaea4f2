// A provider may quote the key that it refuses. If that key is the gateway's own, the caller must not read it.
import type { Answer, Headers, Send } from "../exchange/transport.js";

/** A shorter key is a stand-in such as "none", and may be any word of a message. */
const MIN_KEY_LENGTH = 8;

/** The length stays, and with it any content-length. */
const blank = (text: string, key: string): string =>
  key.length < MIN_KEY_LENGTH ? text : text.replaceAll(key, "*".repeat(key.length));

export const bodyWithout = (key: string, body: Buffer): Buffer =>
  Buffer.from(blank(body.toString("latin1"), key), "latin1");

export function headersWithout(key: string, headers: Headers): Headers {
  const blanked = (value: Headers[string]): Headers[string] =>
    typeof value === "string" ? blank(value, key) : value?.map((one) => blank(one, key));
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, blanked(value)]));
}

function answerWithout(key: string, answer: Answer): Answer {
  let isError = false;
  /** The end of what has arrived, where the key may have begun. */
  let held: Buffer = Buffer.alloc(0);
  async function nextOfError(): Promise<Buffer | undefined> {
    const chunk = await answer.next();
    if (!chunk && held.length === 0) return undefined;
    const bytes = chunk ? bodyWithout(key, Buffer.concat([held, chunk])) : held;
    const cut = chunk ? Math.max(0, bytes.length - key.length + 1) : bytes.length;
    held = bytes.subarray(cut);
    return bytes.subarray(0, cut);
  }
  return {
    head: answer.head.then((head) => {
      isError = head.status >= 400;
      return isError ? { ...head, headers: headersWithout(key, head.headers) } : head;
    }),
    next: () => (isError ? nextOfError() : answer.next()),
    get hasEnded() {
      return answer.hasEnded;
    },
    abort: () => answer.abort(),
  };
}

/** Blanks the key in answers with an error status. Others pass unread. */
export function sendWithout(key: string | undefined, send: Send): Send {
  return key ? async (path, body, turn) => answerWithout(key, await send(path, body, turn)) : send;
}
