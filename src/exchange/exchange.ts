// One HTTP request and its reply, from bytes to bytes. The server and the library's `fetch` both run this.
import { setTimeout as sleep } from "node:timers/promises";
import type { Budget } from "../budget.js";
import { Restorer } from "../core/restorer.js";
import { asCoatcheckError, CoatcheckError } from "../errors.js";
import { EventStreamFraming } from "../wire/framing/event-stream.js";
import type { Frame } from "../wire/framing/frame.js";
import { Backlog, type Framing, join, NO_BYTES } from "../wire/framing/framing.js";
import { JsonSequenceFraming } from "../wire/framing/json-sequence.js";
import { SseFraming } from "../wire/framing/sse.js";
import { shifted, splice } from "../wire/json/edits.js";
import { prepare } from "./cache/prepare.js";
import { EarlyRelease } from "./down/early-release.js";
import { Reply } from "./down/reply.js";
import { endedEarly, ReplyStream, savePins } from "./down/stream.js";
import type { Engine } from "./engine.js";
import { failureOf, refusal } from "./failure.js";
import { newReport, record } from "./record/recording.js";
import type { Answer, Headers, Outlet, Rerouted, Route, Send } from "./transport.js";
import type { Turn } from "./turn.js";

/** A whole answer that is complete within this time can still be refused with a status; a slower one is passed on as it arrives. */
const GRACE_MS = 100;
/** Gemini's SDK sees a bare error only in a chunk of its own. */
const BARE_ERROR_DELAY_MS = 50;

/** For those who still import them from here. */
export { newReport, record };

class HttpExchange {
  readonly #engine: Engine;
  readonly #turn: Turn;
  readonly #send: Send;
  readonly #outlet: Outlet;
  #answer: Answer | undefined;
  #status = 0;
  #headers: Headers = {};
  hasBegun = false;
  /** What the provider wrote, for the record. */
  wrote: Buffer | Reply = NO_BYTES;

  constructor(engine: Engine, turn: Turn, send: Send, outlet: Outlet) {
    this.#engine = engine;
    this.#turn = turn;
    this.#send = send;
    this.#outlet = outlet;
    // V8 puts a function that is written straight into a property in its old generation, where it would keep the
    // whole request alive until the next full collection.
    const abort = (): void => this.#answer?.abort();
    outlet.onGone = abort;
  }

  async run(method: string): Promise<void> {
    try {
      const answer = await this.#ask(this.#turn.body);
      await this.#relay(answer, method === "HEAD");
    } finally {
      this.#answer?.abort();
    }
  }

  async #ask(body: readonly Buffer[]): Promise<Answer> {
    const answer = await this.#send(this.#turn.path, body, this.#turn);
    this.#answer = answer;
    if (this.#outlet.isGone) answer.abort();
    ({ status: this.#status, headers: this.#headers } = await answer.head);
    // The client would follow it with its own copy of the body, which has nothing hidden.
    if (body.length > 0 && this.#status >= 300 && this.#status < 400 && this.#headers.location)
      throw new CoatcheckError(
        "provider",
        "the provider answered with a redirect, which would take the request past the gateway. Set the upstream to the provider's final URL.",
      );
    return answer;
  }

  #begin(length?: string | number): void {
    const headers = this.#headers;
    if (length === undefined) delete headers["content-length"];
    else headers["content-length"] = String(length);
    this.hasBegun = true;
    this.#turn.report.row.status = this.#status;
    this.#outlet.head(this.#status, headers);
  }

  /** Goes by the content type, and by the first bytes where that is missing or says little. */
  async #relay(answer: Answer, hasNoBody: boolean): Promise<void> {
    const { dialect, policy, path } = this.#turn;
    const limit = policy.config.limits.eventBytes;
    const type = String(this.#headers["content-type"] ?? "").toLowerCase();
    if (hasNoBody || this.#status === 204 || this.#status === 304) return this.#pass(answer, NO_BYTES, false);
    if (type.includes("amazon.eventstream")) return this.#stream(answer, NO_BYTES, new EventStreamFraming(limit));
    if (type.includes("event-stream") && this.#status < 400)
      return this.#stream(answer, NO_BYTES, new SseFraming(limit));
    if (/jsonl|ndjson/.test(type)) return this.#stream(answer, NO_BYTES, new JsonSequenceFraming(limit, false), true);
    if (this.#status < 400 && /streamGenerateContent/.test(path) && type.includes("json"))
      return this.#stream(answer, NO_BYTES, new JsonSequenceFraming(limit, true));
    if (/^(?:image|audio|video)\//.test(type)) return this.#pass(answer, NO_BYTES, false);
    if (type.includes("json") && !dialect.history) return this.#whole(answer, NO_BYTES);

    let first = NO_BYTES;
    for (
      let chunk: Buffer | undefined = first;
      chunk && !/^\s*(?:[{[]|\S{6}|\S+\s)|^\s{64}/.test(first.toString("latin1", 0, 80));
    ) {
      chunk = await answer.next();
      if (chunk) first = first.length === 0 ? chunk : Buffer.concat([first, chunk]);
    }
    const start = first.toString("latin1", 0, 80).trimStart();
    if (/^(?:data|event|id|retry)?:/.test(start)) return this.#stream(answer, first, new SseFraming(limit));
    if (type.includes("json") || (dialect.history && /^[{[]/.test(start))) return this.#whole(answer, first);
    if (start.startsWith("{")) return this.#stream(answer, first, new JsonSequenceFraming(limit, false), true);
    return this.#pass(answer, first, type.startsWith("text/") && this.#turn.hides);
  }

  /** Bytes with no structure. Text is restored; anything else passes. */
  async #pass(answer: Answer, first: Buffer, isText: boolean): Promise<void> {
    const restorer = isText ? new Restorer(this.#turn.thread.account.ledger, "raw", () => true) : undefined;
    this.#begin(isText ? undefined : (this.#headers["content-length"] as string | undefined));
    for (let chunk: Buffer | undefined = first; chunk; chunk = await answer.next())
      await this.#outlet.write(restorer ? splice(chunk, restorer.push(chunk.toString("latin1"), false)) : chunk);
    this.#outlet.end(restorer && Buffer.from(restorer.flush()));
  }

  /** Reads a whole answer. If it is slow to arrive, what can be decided already goes to the client. */
  async #gather(answer: Answer, first: Buffer): Promise<{ body: Buffer; released: number }> {
    const backlog = new Backlog(this.#turn.policy.config.limits.eventBytes);
    backlog.add(first);
    let early: EarlyRelease | undefined;
    let behind: Promise<void> | undefined;
    const release = (bytes: Buffer): void => {
      const out = early?.push(bytes);
      if (!out?.length) return;
      if (!this.hasBegun) this.#begin();
      behind = this.#outlet.write(out);
    };
    const beginEarly = (): void => {
      const arrived = backlog.take();
      backlog.add(arrived);
      early = new EarlyRelease(this.#turn);
      release(arrived);
    };
    const timer = answer.hasEnded ? undefined : setTimeout(beginEarly, GRACE_MS);
    try {
      for (let chunk = await answer.next(); chunk; chunk = await answer.next()) {
        backlog.add(chunk);
        release(chunk);
        if (behind) await behind;
      }
    } finally {
      clearTimeout(timer);
    }
    return { body: backlog.take(), released: early?.released ?? 0 };
  }

  async #whole(answer: Answer, first: Buffer): Promise<void> {
    const turn = this.#turn;
    const { body, released } = await this.#gather(answer, first);
    const began = performance.now();
    this.wrote = body;
    if (this.#status === 400 && body.includes("bound to a different conversation"))
      turn.report.prefixChanged("rejected", turn.thread.isKnown);
    const reply = new Reply(turn);
    const edits = reply.answer(body).filter(({ start }) => start >= released);
    if (this.#status < 300) await savePins(this.#engine, turn, reply);
    const rest = released === 0 ? splice(body, edits) : splice(body.subarray(released), shifted(edits, -released));
    turn.report.row.ms.added += performance.now() - began;
    if (!this.hasBegun) this.#begin(rest.length);
    this.#outlet.end(rest);
  }

  async #stream(answer: Answer, first: Buffer, framing: Framing, areAnswers = false): Promise<void> {
    const outlet = this.#outlet;
    const { dialect } = this.#turn;
    const stream = new ReplyStream(this.#engine, this.#turn, areAnswers);
    const encode = (frames: readonly Frame[]): Buffer => {
      const pieces: Buffer[] = [];
      for (const frame of frames) pieces.push(framing.encode(frame));
      return join(pieces);
    };
    this.wrote = stream.reply;
    this.#begin();
    try {
      for (let chunk: Buffer | undefined = first; chunk; chunk = await answer.next())
        await outlet.write(encode(await stream.push(framing.push(chunk))));
      const { frames, cut, trailer = NO_BYTES } = framing.end();
      await outlet.write(encode(await stream.push(frames)));
      if (cut) throw endedEarly();
      outlet.end(Buffer.concat([encode(await stream.end()), trailer]));
    } catch (cause) {
      answer.abort();
      const { frames, errorEvents, error } = await stream.breakOff(cause);
      if (outlet.isGone) return;
      await outlet.write(encode([...frames, ...errorEvents]));
      if (framing instanceof JsonSequenceFraming || !dialect.history) outlet.breakOff();
      else if (!dialect.endsWithBareError) outlet.end();
      else {
        await sleep(BARE_ERROR_DELAY_MS);
        await outlet.write(Buffer.from(JSON.stringify(dialect.errorBody(failureOf(error, dialect)))));
        // opencode heeds neither error, only a connection that breaks.
        await sleep(BARE_ERROR_DELAY_MS);
        outlet.breakOff();
      }
    }
  }
}

/** Never rejects: every failure goes to the client and into the record. `read` gives the decompressed body. */
export async function exchange(
  engine: Engine,
  asked: Route,
  read: (budget: Budget) => Promise<Buffer | Rerouted>,
  usualSend: Send,
  outlet: Outlet,
): Promise<void> {
  let route = asked;
  const { dialect } = route;
  const account = engine.memory.account(route.caller.id);
  const report = newReport(engine, route, account);
  const budget = engine.memory.budget(engine.policy.config.limits);
  let turn: Turn | undefined;
  let http: HttpExchange | undefined;
  try {
    const received = await read(budget);
    const request = Buffer.isBuffer(received) ? { body: received, route, send: usualSend } : received;
    const { body, send } = request;
    route = request.route;
    const { upstream, path } = route;
    report.row.upstream = upstream.name;
    const began = performance.now();
    const contentType = String(route.headers["content-type"] ?? "");
    turn = await prepare(
      engine,
      { account, dialect, upstream: upstream.url, mode: upstream.mode, path, contentType, body, budget },
      report,
    );
    report.row.ms.added += performance.now() - began;
    http = new HttpExchange(engine, turn, send, outlet);
    if (!outlet.isGone) await http.run(route.method);
  } catch (cause) {
    const error = asCoatcheckError(cause);
    report.fail(error);
    if (http?.hasBegun) outlet.breakOff();
    else if (!outlet.isGone) {
      const { status, headers, body } = refusal(error, dialect);
      report.row.status = status;
      outlet.head(status, headers);
      outlet.end(body);
    }
  }
  budget.release();
  if (outlet.isGone) report.row.error = undefined;
  await record(engine, route, report, turn, http?.wrote);
}
