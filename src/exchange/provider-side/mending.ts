// Mends what a Chat provider writes before anything else reads it, whether or not the client speaks Chat.
import { tryReadInSteps } from "../../convert/json.js";
import { CoatcheckError } from "../../errors.js";
import { runPaced, type Steps } from "../../steps.js";
import { createNameJoiner } from "../../tools/mend/chat-names.js";
import { createMender, type Mender, strictEdits } from "../../tools/mend/mend.js";
import type { NameTable } from "../../tools/names/names.js";
import type { Frame, FrameFilter } from "../../wire/framing/frame.js";
import { SseFraming } from "../../wire/framing/sse.js";
import { joinInSteps, spliceInPieces } from "../../wire/json/edits.js";
import type { Turn } from "../turn.js";
import { type Ask, gather, type Received, streamedReply, wholeReply } from "./answers.js";

function* each(frames: readonly Frame[], visit: (frame: Frame) => void): Steps<void> {
  for (const frame of frames) {
    visit(frame);
    yield;
  }
}

async function* mendStream(
  { next }: Received,
  joiner: FrameFilter,
  mender: FrameFilter,
  limit: number,
): AsyncGenerator<Buffer, void> {
  const framing = new SseFraming(limit);
  let out: Buffer[] = [];
  const add = (frames: readonly Frame[]): void => {
    for (const frame of frames) out.push(framing.encode(frame));
  };
  const mend = (frame: Frame): void => {
    for (const joined of joiner.push(frame)) add(mender.push(joined));
  };
  // Only `[DONE]` or a finish reason completes a reply, and the mender has seen those by now.
  const release = (): void => {
    for (const joined of joiner.end(true)) add(mender.push(joined));
    add(mender.end(true));
  };
  try {
    for (let chunk = await next(); chunk; chunk = await next()) {
      await runPaced(each(framing.push(chunk), mend));
      yield Buffer.concat(out);
      out = [];
    }
    const { frames, cut, trailer } = framing.end();
    await runPaced(each(frames, mend));
    if (cut)
      throw new CoatcheckError("provider", "the provider's stream ended before the reply was complete. Try again.");
    release();
    yield Buffer.concat(trailer ? [...out, trailer] : out);
  } catch (error) {
    // The client still gets the text that was held.
    add(mender.end(true));
    yield Buffer.concat(out);
    throw error;
  }
}

/** A note to the model would not be in the client's history, so a second try sends the same request again. */
async function mendWhole(
  first: Received,
  askAgain: () => Promise<Received>,
  mender: Mender,
  limit: number,
): Promise<Received> {
  const mended = mender.whole(await gather(first, limit));
  if (!mended.cutOff) return wholeReply(first.status, first.headers, mended.body);
  const second = await askAgain();
  if (second.status !== 200) return second;
  const again = mender.whole(await gather(second, limit));
  if (!again.cutOff) return wholeReply(second.status, second.headers, again.body);
  throw new CoatcheckError(
    "provider",
    "the model's tool call was cut off twice. Raise max_tokens, or ask for a smaller step.",
  );
}

/** `names` is the table by which the request's tools got their wire names. */
export function mending(ask: Ask, names: NameTable, { policy, budget }: Turn): Ask {
  const { tools, limits } = policy.config;
  return async (path, pieces) => {
    const bytes = await runPaced(joinInSteps(pieces));
    const request = await runPaced(tryReadInSteps(bytes, budget));
    const mender = request && createMender(tools, request, names);
    if (!mender) return ask(path, pieces);
    const body = tools.strict ? await runPaced(spliceInPieces(bytes, strictEdits(request))) : pieces;
    const received = await ask(path, body);
    const { status, headers } = received;
    if (status !== 200) return received;
    const type = String(headers["content-type"]);
    if (type.includes("json") || !(request.has("stream") || type.includes("event-stream")))
      return mendWhole(received, () => ask(path, body), mender, limits.eventBytes);
    return streamedReply(
      status,
      headers,
      mendStream(received, createNameJoiner(names), mender.stream(), limits.eventBytes),
    );
  };
}
