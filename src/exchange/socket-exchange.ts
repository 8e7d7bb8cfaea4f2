// Requests and replies over one WebSocket. Each message from the client is a request, and the replies of one channel
// come one after another.
import type { Budget } from "../budget.js";
import type { ReplyRecord } from "../core/conversation.js";
import type { Dialect, SocketFormat, SocketMessage } from "../dialects/dialect.js";
import { plain } from "../dialects/plain/index.js";
import { asCoatcheckError, CoatcheckError } from "../errors.js";
import { runPaced } from "../steps.js";
import type { Frame } from "../wire/framing/frame.js";
import { NO_BYTES } from "../wire/framing/framing.js";
import { lengthOf, whole } from "../wire/json/edits.js";
import type { JsonNode } from "../wire/json/node.js";
import { JsonReader } from "../wire/json/reader.js";
import { jsonOf } from "./down/reading.js";
import { endedEarly, ReplyStream } from "./down/stream.js";
import type { Engine } from "./engine.js";
import { failureOf } from "./failure.js";
import { type Account, NOBODY } from "./memory.js";
import { type Position, replyLogs } from "./position.js";
import { withoutRecords } from "./provider-side/index.js";
import { newReport, record } from "./record/recording.js";
import type { Report } from "./record/report.js";
import { prepareTurn } from "./stops/undo.js";
import type { Route } from "./transport.js";
import type { Turn } from "./turn.js";

const MAX_CHANNELS = 1024;
const MAX_WAITING = 256;
const MAX_KEPT_MESSAGES = 1024;
const MAX_KEPT_BYTES = 4 << 20;
const NOT_JSON: SocketMessage = { channel: undefined, role: "other" };

interface Channel {
  /** Requests whose replies have not begun. */
  waiting: Turn[];
  /** The reply under way, or the last one. */
  stream: ReplyStream | undefined;
  /** `idle`: the last reply has its row. `muted`: the gateway ended it, so the rest of it is dropped. */
  state: "idle" | "replying" | "muted";
}

async function objectIn(message: Buffer): Promise<JsonNode | undefined> {
  const root = await runPaced(jsonOf(new JsonReader(message))).catch(() => undefined);
  return root?.kind === "object" ? root : undefined;
}

/** Where a reply stands, with the logs that it goes into. */
function positionOf({ turn: { position }, reply }: ReplyStream): Position {
  const isNamed = reply.state === "complete" || reply.state === "failed";
  return isNamed ? { ...position, logs: replyLogs(position, reply.remembered.fingerprints()) } : position;
}

/** What the store will hold under the id of a reply that is still being written. */
function underWay(stream: ReplyStream): ReplyRecord {
  const { logs, replyTurn: turn, opening, waiting, tools } = positionOf(stream);
  return { logs, turn, empty: false, opening, waiting, tools };
}

const messagesOf = (frames: readonly Frame[]): Buffer[] => frames.map(({ data }) => data);

/** Calls in one direction must not overlap. */
export class SocketExchange {
  readonly #engine: Engine;
  readonly #route: Route;
  readonly #format: SocketFormat;
  readonly #channels = new Map<string, Channel>();
  /** The newest messages that went up. Later ones only refer to them, so exposed values must be looked for here. */
  readonly #sent: Buffer[] = [];
  #account: Account;
  #lastTurn: Turn | undefined;

  /** The route's dialect must have a `socket`. */
  constructor(engine: Engine, route: Route) {
    this.#engine = engine;
    this.#route = route;
    this.#format = route.dialect.socket as SocketFormat;
    this.#account = engine.memory.account(route.caller.id);
  }

  /** No reply is under way or awaited. */
  get isIdle(): boolean {
    return [...this.#channels.values()].every(({ waiting, state }) => waiting.length === 0 && state !== "replying");
  }

  /** A client's message becomes one for the provider, or an error for the client. `admit` may refuse it first. */
  async up(message: Buffer, admit: () => Promise<void>): Promise<{ up: Buffer } | { down: Buffer }> {
    const route = this.#route;
    // A caller without a key has no stored values, only those of this connection.
    if (route.caller.id !== NOBODY) this.#account = this.#engine.memory.account(route.caller.id);
    const report = newReport(this.#engine, route, this.#account);
    const budget = this.#budget();
    const began = performance.now();
    const root = await objectIn(message);
    const { channel: id, role } = root ? this.#format.fromClient(root) : NOT_JSON;
    try {
      await admit();
      const channel = this.#channel(id);
      if (channel.waiting.length >= MAX_WAITING)
        throw new CoatcheckError("busy", "too many requests wait on this connection. Wait for their replies.");
      const steered = role === "steers" ? channel.stream : undefined;
      const turn = await this.#prepare(
        root ? route.dialect : plain,
        message,
        report,
        budget,
        steered && underWay(steered),
      );
      // Until the first reply names the conversation, these pins wait with its own.
      const position = steered?.turn.position;
      if (position?.waiting) position.waiting = turn.position.waiting ?? position.waiting;
      report.row.ms.added += performance.now() - began;
      report.row.status = 200;
      const up = this.#keep(whole(await withoutRecords(turn.body, this.#engine, route, turn)));
      if (role === "asks") {
        channel.waiting.push(turn);
        this.#lastTurn = turn;
      } else if (report.row.events.length > 0 || role === "steers") await this.#record(turn);
      else budget.release();
      return { up };
    } catch (cause) {
      const error = asCoatcheckError(cause);
      const failure = failureOf(error, route.dialect);
      report.fail(error);
      report.row.status = failure.status;
      budget.release();
      await record(this.#engine, route, report);
      return { down: Buffer.from(JSON.stringify(this.#format.refusal(failure, id))) };
    }
  }

  /** The messages for the client that follow from one of the provider's. */
  async down(message: Buffer): Promise<Buffer[]> {
    const root = await objectIn(message);
    const { channel: id, role, status } = root ? this.#format.fromProvider(root) : NOT_JSON;
    const channel = this.#channel(id);
    const out: Buffer[] = [];
    if (channel.state === "muted" && role !== "begins") {
      if (role === "ends") channel.state = "idle";
      return out;
    }
    if (role === "begins" || (channel.state === "idle" && role !== "other" && channel.waiting.length > 0)) {
      out.push(...(await this.#end(channel)));
      channel.stream = new ReplyStream(
        this.#engine,
        channel.waiting.shift() ?? (await this.#successor(channel)),
        "stream",
      );
      channel.state = "replying";
    }
    channel.stream ??= new ReplyStream(this.#engine, await this.#successor(channel), "stream");

    const { stream } = channel;
    let frames: Frame[];
    try {
      frames = await stream.push([{ name: undefined, data: message, raw: message, edited: false }]);
      if (status && channel.state === "replying") stream.turn.report.row.status = status;
      if (stream.isOver) this.#finish(channel);
    } catch (cause) {
      const last = await stream.breakOff(cause);
      frames = [...last.frames, ...last.errorEvents];
      this.#finish(channel);
      if (role !== "ends") channel.state = "muted";
    }
    return out.concat(messagesOf(frames));
  }

  /** The connection is over. Returns the tails that were still held. */
  async close(byClient: boolean): Promise<Buffer[]> {
    const out: Buffer[] = [];
    for (const channel of this.#channels.values()) {
      out.push(...(await this.#end(channel, byClient)));
      for (const turn of channel.waiting.splice(0)) {
        turn.report.row.status = byClient ? 499 : 502;
        await this.#record(turn);
      }
    }
    return out;
  }

  /** The close frame itself tells the client that an open reply was cut short. */
  async #end(channel: Channel, byClient = false): Promise<Buffer[]> {
    if (!channel.stream || channel.state !== "replying") return [];
    const { frames } = await channel.stream.breakOff(endedEarly());
    if (byClient) channel.stream.turn.report.row.error = undefined;
    this.#finish(channel);
    return messagesOf(frames);
  }

  #finish(channel: Channel): void {
    if (!channel.stream || channel.state !== "replying") return;
    channel.state = "idle";
    void this.#record(channel.stream.turn, channel.stream);
  }

  #record(turn: Turn, stream?: ReplyStream): Promise<void> {
    turn.budget.release();
    return record(this.#engine, this.#route, turn.report, turn, stream?.reply);
  }

  /** Steering can start a reply that no request asked for. It follows the last one, after the steering input. */
  async #successor({ stream, state }: Channel): Promise<Turn> {
    const report = newReport(this.#engine, this.#route, this.#account);
    report.row.status = 200;
    const budget = this.#budget();
    // A message that belongs to no reply gets no row, and so would never give back what it drew.
    if (!stream && state === "idle") budget.release();
    const last = stream?.turn ?? this.#lastTurn;
    if (!last) return this.#prepare(this.#route.dialect, NO_BYTES, report, budget);
    const position = stream ? positionOf(stream) : last.position;
    return {
      ...last,
      report,
      budget,
      body: [],
      position: { ...position, waiting: undefined, replyTurn: position.replyTurn + 2 },
    };
  }

  #budget(): Budget {
    return this.#engine.memory.budget(this.#engine.policy.config.limits);
  }

  #prepare(dialect: Dialect, body: Buffer, report: Report, budget: Budget, follows?: ReplyRecord): Promise<Turn> {
    const { upstream, path } = this.#route;
    const from = { account: this.#account, dialect, upstream: upstream.url, mode: upstream.mode, path };
    return prepareTurn(
      this.#engine,
      { ...from, contentType: "text/plain", body, budget, follows, earlier: this.#sent },
      report,
    );
  }

  #keep(sent: Buffer): Buffer {
    this.#sent.push(sent);
    while (this.#sent.length > MAX_KEPT_MESSAGES || lengthOf(this.#sent) > MAX_KEPT_BYTES) this.#sent.shift();
    return sent;
  }

  #channel(id = ""): Channel {
    let channel = this.#channels.get(id);
    if (!channel) {
      if (this.#channels.size >= MAX_CHANNELS)
        for (const [key, old] of this.#channels)
          if (old.waiting.length === 0 && old.state === "idle") this.#channels.delete(key);
      if (this.#channels.size >= MAX_CHANNELS)
        throw new CoatcheckError("busy", `this connection has ${MAX_CHANNELS} streams open. Wait for some to end.`);
      channel = { waiting: [], stream: undefined, state: "idle" };
      this.#channels.set(id, channel);
    }
    return channel;
  }
}
