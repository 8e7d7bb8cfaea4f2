// Responses over one WebSocket: each client frame is a request, and each `stream_id` a lane of replies.

import type { ReplyRecord } from "../core/conversation.js";
import { Restorer } from "../core/restorer.js";
import { plain } from "../dialects/plain/index.js";
import { asCoatcheckError, CoatcheckError } from "../errors.js";
import type { Frame } from "../wire/framing/frame.js";
import { NO_BYTES } from "../wire/framing/framing.js";
import { lengthOf, splice, whole } from "../wire/json/edits.js";
import type { JsonNode } from "../wire/json/node.js";
import { readJson } from "../wire/json/reader.js";
import { prepare } from "./cache/prepare.js";
import { endedEarly, ReplyStream } from "./down/stream.js";
import type { Engine } from "./engine.js";
import { newReport, record } from "./exchange.js";
import { failureOf } from "./failure.js";
import { type Account, NOBODY } from "./memory.js";
import type { Thread } from "./thread.js";
import type { Route } from "./transport.js";
import type { Turn } from "./turn.js";

const MAX_LANES = 1024;
const MAX_WAITING = 256;
const MAX_KEPT_FRAMES = 1024;
const MAX_KEPT_BYTES = 4 << 20;

interface Lane {
  /** Requests whose replies have not begun. */
  waiting: Turn[];
  stream: ReplyStream | undefined;
  /** Whether the stream's reply has ended, and has its row. */
  isOver: boolean;
  /** The gateway ended the reply, so the rest of it is dropped. */
  isMuted: boolean;
}

function objectIn(message: Buffer): JsonNode | undefined {
  try {
    const root = readJson(message);
    return root.kind === "object" ? root : undefined;
  } catch {
    return undefined;
  }
}

/** What the store will hold under the id of a reply that is still being written. */
function underWay({ savedUnder, logs, replyTurn: turn, opening, waiting, tools }: Thread): ReplyRecord {
  return { logs: [...(savedUnder ?? logs)], turn, empty: false, opening, waiting, tools };
}

const messagesOf = (frames: readonly Frame[]): Buffer[] => frames.map(({ data }) => data);

/** Calls in one direction must not overlap. */
export class SocketExchange {
  readonly #engine: Engine;
  readonly #route: Route;
  readonly #lanes = new Map<string, Lane>();
  /** The newest frames that went up. Later ones only refer to them, so exposed values must be looked for here. */
  readonly #sent: Buffer[] = [];
  #account: Account;
  #lastTurn: Turn | undefined;

  constructor(engine: Engine, route: Route) {
    this.#engine = engine;
    this.#route = route;
    this.#account = engine.memory.account(route.caller.id);
  }

  /** No reply is under way or awaited. */
  get isIdle(): boolean {
    return [...this.#lanes.values()].every(
      ({ waiting, stream, isOver }) => waiting.length === 0 && (!stream || isOver),
    );
  }

  /** A client's frame becomes one for the provider, or an error for the client. `admit` may refuse it first. */
  async up(message: Buffer, admit: () => Promise<void>): Promise<{ up: Buffer } | { down: Buffer }> {
    const route = this.#route;
    // Nobody keeps the values of its own connection.
    if (route.caller.id !== NOBODY) this.#account = this.#engine.memory.account(route.caller.id);
    const report = newReport(this.#engine, route, this.#account);
    const began = performance.now();
    let streamId: string | undefined;
    try {
      const root = objectIn(message);
      streamId = root?.textOf("stream_id");
      await admit();
      const lane = this.#lane(streamId);
      if (lane.waiting.length >= MAX_WAITING)
        throw new CoatcheckError("busy", "too many requests wait on this connection. Wait for their replies.");
      const steered = /^response\.(?:steer|inject)$/.test(root?.textOf("type") ?? "")
        ? lane.stream?.turn.thread
        : undefined;
      const follows = steered && underWay(steered);
      const turn = await this.#prepare(root ? route.dialect : plain, message, report, follows);
      // Until the first reply names the conversation, these pins wait with its own.
      if (steered?.waiting) steered.waiting = turn.thread.waiting ?? steered.waiting;
      report.row.ms.added += performance.now() - began;
      report.row.status = 200;
      if (root?.textOf("type") === "response.create") {
        lane.waiting.push(turn);
        this.#lastTurn = turn;
      } else if (report.row.events.length > 0 || root?.has("input")) await record(this.#engine, route, report, turn);
      return { up: this.#keep(whole(turn.body)) };
    } catch (cause) {
      const error = asCoatcheckError(cause);
      const failure = failureOf(error, route.dialect);
      report.fail(error);
      report.row.status = failure.status;
      await record(this.#engine, route, report);
      const body = route.dialect.errorBody(failure) as object;
      return {
        down: Buffer.from(JSON.stringify({ type: "error", status: failure.status, ...body, stream_id: streamId })),
      };
    }
  }

  /** The frames for the client that follow from one of the provider's. */
  async down(message: Buffer): Promise<Buffer[]> {
    const root = objectIn(message);
    if (!root) {
      const restorer = new Restorer(this.#account.ledger, "text", () => this.#route.upstream.mode !== "off");
      return [splice(message, restorer.push(message.toString("latin1"), true))];
    }
    const type = root.textOf("type") ?? "";
    const lane = this.#lane(root.textOf("stream_id"));
    const out: Buffer[] = [];
    const isCreated = type === "response.created";
    const isAside = /^response\.(?:steer|inject)/.test(type) || !/^(?:response\.|error$)/.test(type);
    const isTerminal = /^(?:response\.(?:completed|incomplete|failed|cancelled)|error)$/.test(type);
    if (lane.isMuted && !isCreated) {
      lane.isMuted = !isTerminal;
      return out;
    }
    const isIdle = !lane.stream || lane.isOver;
    if (isCreated || (isIdle && !isAside && lane.waiting.length > 0)) {
      out.push(...(await this.#end(lane)));
      lane.stream = new ReplyStream(this.#engine, lane.waiting.shift() ?? (await this.#successor(lane)));
      [lane.isOver, lane.isMuted] = [false, false];
    } else if (!lane.stream) {
      lane.stream = new ReplyStream(this.#engine, await this.#successor(lane));
      lane.isOver = true;
    }

    const { stream } = lane;
    try {
      out.push(...messagesOf(await stream.push([{ name: type, data: message, raw: message, edited: false }])));
      if (type === "error" && !lane.isOver) stream.turn.report.row.status = root.numberOf("status") ?? 502;
      if (stream.isOver) this.#record(lane);
    } catch (cause) {
      const { frames, errorEvents } = await stream.breakOff(cause);
      out.push(...messagesOf([...frames, ...errorEvents]));
      lane.isMuted = !isTerminal;
      this.#record(lane);
    }
    return out;
  }

  /** The connection is over. Returns the tails that were still held. */
  async close(byClient: boolean): Promise<Buffer[]> {
    const out: Buffer[] = [];
    for (const lane of this.#lanes.values()) {
      out.push(...(await this.#end(lane, byClient)));
      for (const turn of lane.waiting.splice(0)) {
        turn.report.row.status = byClient ? 499 : 502;
        await record(this.#engine, this.#route, turn.report, turn);
      }
    }
    return out;
  }

  /** The close frame itself tells the client that an open reply was cut short. */
  async #end(lane: Lane, byClient = false): Promise<Buffer[]> {
    if (!lane.stream || lane.isOver) return [];
    const { frames } = await lane.stream.breakOff(endedEarly());
    if (byClient) lane.stream.turn.report.row.error = undefined;
    this.#record(lane);
    return messagesOf(frames);
  }

  #record(lane: Lane): void {
    const { stream } = lane;
    if (!stream || lane.isOver) return;
    lane.isOver = true;
    void record(this.#engine, this.#route, stream.turn.report, stream.turn, stream.reply);
  }

  /** Steering can start a reply that no request asked for. It follows the last one, after the steering input. */
  async #successor(lane: Lane): Promise<Turn> {
    const report = newReport(this.#engine, this.#route, this.#account);
    report.row.status = 200;
    const last = lane.stream?.turn ?? this.#lastTurn;
    if (!last) return this.#prepare(this.#route.dialect, NO_BYTES, report);
    return {
      ...last,
      report,
      body: [],
      thread: {
        ...last.thread,
        logs: last.thread.savedUnder ?? last.thread.logs,
        waiting: undefined,
        replyTurn: last.thread.replyTurn + 2,
      },
    };
  }

  #prepare(dialect: Route["dialect"], body: Buffer, report: Turn["report"], follows?: ReplyRecord): Promise<Turn> {
    const { upstream, path } = this.#route;
    return prepare(
      this.#engine,
      {
        account: this.#account,
        dialect,
        upstream: upstream.url,
        mode: upstream.mode,
        path,
        contentType: "text/plain",
        body,
        follows,
        earlier: this.#sent,
      },
      report,
    );
  }

  #keep(sent: Buffer): Buffer {
    this.#sent.push(sent);
    while (this.#sent.length > MAX_KEPT_FRAMES || lengthOf(this.#sent) > MAX_KEPT_BYTES) this.#sent.shift();
    return sent;
  }

  #lane(id = ""): Lane {
    let lane = this.#lanes.get(id);
    if (!lane) {
      if (this.#lanes.size >= MAX_LANES)
        for (const [key, old] of this.#lanes)
          if (old.waiting.length === 0 && !old.isMuted && (old.isOver || !old.stream)) this.#lanes.delete(key);
      if (this.#lanes.size >= MAX_LANES)
        throw new CoatcheckError("busy", `this connection has ${MAX_LANES} streams open. Wait for some to end.`);
      lane = { waiting: [], stream: undefined, isOver: false, isMuted: false };
      this.#lanes.set(id, lane);
    }
    return lane;
  }
}
