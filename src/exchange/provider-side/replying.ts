// Brings a provider's reply back in the client's API. A reply's record is kept before its last event goes on.
import { Assembler } from "../../convert/assembler.js";
import { jsonText } from "../../convert/output.js";
import { problemOf } from "../../convert/problems.js";
import { estimateTokens, tokensIn } from "../../convert/prompt.js";
import { isWorthKeeping, type RecordedPart } from "../../convert/records.js";
import { type Block, type BlockEvent, type Ending, NO_USAGE, type Problem } from "../../convert/reply.js";
import { ReplyConverter } from "../../convert/reply-converter.js";
import type { Prompt, Request, Tool } from "../../convert/request.js";
import type { ClientSide, ProviderSide, StreamWriter } from "../../convert/sides.js";
import type { Toolbox } from "../../convert/tools.js";
import { CoatcheckError } from "../../errors.js";
import { runPaced } from "../../steps.js";
import { tryReadJson } from "../../wire/json/reader.js";
import type { Headers } from "../transport.js";
import type { Turn } from "../turn.js";
import { gather, type Received, streamedReply, wholeReply } from "./answers.js";
import type { Sealer } from "./sealing.js";

/**
 * The status waits this long for the model's first word, so that an early error can have its own. A local model may
 * take longer than that over a prompt, and Gemini CLI gives up on a status after a minute.
 */
const HOLD_STATUS_MS = 45_000;
/** While the provider sends what the client does not get, the client hears from us this often. */
const KEEPALIVE_MS = 5000;
const MAX_ERROR_BYTES = 1 << 20;

export interface Conversion {
  client: ClientSide;
  provider: ProviderSide;
  request: Request;
  prompt: Prompt;
  toolbox: Toolbox;
  sealer: Sealer;
  /** Returns the sealed record if the client is to carry it. */
  keep(parts: RecordedPart[]): Promise<string | undefined>;
}

export const jsonReply = (body: object, status = 200, headers: Headers = {}): Received =>
  wholeReply(status, { ...headers, "content-type": "application/json" }, Buffer.from(jsonText(body)));

export function errorReply(client: ClientSide, problem: Problem): Received {
  const { status, body } = client.error(problem);
  return jsonReply(body, status, problem.retrySeconds ? { "retry-after": String(problem.retrySeconds) } : {});
}

export async function problemIn(received: Received): Promise<Problem> {
  const { status, headers } = received;
  if (status < 400)
    throw new CoatcheckError(
      "provider",
      `the provider answered with status ${status}. If that is a redirect, set the upstream to the provider's final URL.`,
    );
  const body = await gather(received, MAX_ERROR_BYTES);
  return problemOf(tryReadJson(body) ?? body.toString(), status, headers["retry-after"]?.toString());
}

class Relay {
  readonly reply: ReplyConverter;
  readonly #conversion: Conversion;
  readonly #asking: Promise<Received>;
  readonly #assembler: Assembler;
  readonly #turn: Turn;
  #received: Received | undefined;

  constructor(conversion: Conversion, asking: Promise<Received>, turn: Turn) {
    const { provider, request, toolbox } = conversion;
    const limit = turn.policy.config.limits.eventBytes;
    this.#conversion = conversion;
    this.#asking = asking;
    this.#turn = turn;
    this.#assembler = new Assembler(request, (produced) => this.#toolOf(produced), limit);
    this.reply = new ReplyConverter(provider.reader(toolbox.names), this.#assembler, turn.report, limit);
  }

  async readOn(): Promise<void> {
    this.#received ??= await this.#asking;
    if (this.#received.status !== 200) return this.reply.fail(await problemIn(this.#received));
    const chunk = await this.#received.next();
    const [began, held] = [performance.now(), this.#assembler.size];
    await runPaced(this.reply.push(chunk));
    this.#turn.budget.draw(2 * (this.#assembler.size - held), "the converted reply");
    this.#turn.report.row.ms.added += performance.now() - began;
  }

  /** The events since the last call. The client sees a summary only sealed. */
  take(): BlockEvent[] {
    const events = this.reply.take();
    return this.#conversion.request.purpose === "summary" ? [] : events;
  }

  /** `last` is the sealed block that ends the reply, if there is one. */
  async finish(): Promise<{ ending: Ending; last: Block | undefined }> {
    const { request, prompt, keep } = this.#conversion;
    const { reason, stopString } = this.reply.finish();
    const { parts, blocks, size } = this.#assembler;
    // Agents decide when to compact by these counts, so an estimate serves them better than none.
    const usage = this.reply.usage ?? { ...NO_USAGE, input: estimateTokens(prompt), output: tokensIn(size) };
    if (request.purpose === "summary") {
      const last = this.#summaryOf(blocks, reason === "end");
      return { ending: { reason, usage, blocks: [last] }, last };
    }
    const sealed = isWorthKeeping(parts) ? await keep(parts) : undefined;
    const last: Block | undefined = sealed ? { kind: "record", text: sealed } : undefined;
    return { ending: { reason, stopString, usage, blocks: last ? [...blocks, last] : blocks }, last };
  }

  /** Reads to the end, so that the connection can be used again. */
  async drain(): Promise<void> {
    while (await this.#received?.next().catch(() => undefined));
  }

  #summaryOf(blocks: readonly Block[], isComplete: boolean): Block {
    const text = blocks.map((block) => (block.kind === "text" ? block.text : "")).join("");
    if (isComplete && text.trim() !== "") return { kind: "summary", text: this.#conversion.sealer.sealSummary(text) };
    throw new CoatcheckError("provider", "the model wrote no whole summary of the conversation. Try again.");
  }

  #toolOf(produced: string): Tool | undefined {
    const { tool, reading } = this.#conversion.toolbox.resolve(produced);
    const { report } = this.#turn;
    if (tool && reading !== "exact")
      report.note("resolved", produced, () => ({
        from: report.safe(produced),
        to: report.safe(tool.name),
        rule: reading,
      }));
    return tool;
  }
}

/** `opening` is the read that was under way when the status went out. */
async function* streamed(
  relay: Relay,
  writer: StreamWriter,
  opening: Promise<void>,
  { report }: Turn,
): AsyncGenerator<Buffer, void> {
  const { reply } = relay;
  const written = (events: readonly BlockEvent[]): string => events.map(writer.write).join("");
  yield Buffer.from(written([{ type: "begin" }]));
  await opening;
  for (let spoke = performance.now(); !reply.isOver; await relay.readOn()) {
    const text =
      written(relay.take()) || (performance.now() - spoke > KEEPALIVE_MS ? written([{ type: "keepalive" }]) : "");
    if (text === "") continue;
    spoke = performance.now();
    yield Buffer.from(text);
  }
  if (reply.problem) {
    yield Buffer.from(written(relay.take()) + (writer.fail?.(reply.problem) ?? ""));
    if (writer.fail) return;
    const kind = reply.problem.kind === "rate" ? "busy" : reply.problem.kind === "overload" ? "overloaded" : "provider";
    throw new CoatcheckError(
      kind,
      `the provider gave up in the middle of its reply: ${report.safe(reply.problem.message)}`,
    );
  }
  const { ending, last } = await relay.finish();
  const sealed: BlockEvent[] = last
    ? [
        { type: "open", block: last },
        { type: "close", block: last },
      ]
    : [];
  yield Buffer.from(written([...relay.take(), ...sealed, { type: "end", ending }]));
  await relay.drain();
}

export async function replyTo(conversion: Conversion, asking: Promise<Received>, turn: Turn): Promise<Received> {
  const { client, request } = conversion;
  const relay = new Relay(conversion, asking, turn);
  const { reply } = relay;
  if (!request.isStreamed) {
    while (!reply.isOver) await relay.readOn();
    if (reply.problem) return errorReply(client, reply.problem);
    return jsonReply(client.whole(request, (await relay.finish()).ending), 200, client.headers);
  }

  let isHolding = true;
  const open = async (): Promise<void> => {
    while (isHolding && !reply.hasSpoken && !reply.isOver) await relay.readOn();
  };
  const opening = open();
  let timer: NodeJS.Timeout | undefined;
  const impatience = new Promise((resolve) => {
    timer = setTimeout(resolve, HOLD_STATUS_MS);
  });
  await Promise.race([opening, impatience]).finally(() => clearTimeout(timer));
  isHolding = false;
  if (reply.problem && !reply.hasSpoken) return errorReply(client, reply.problem);
  const writer = client.stream(request);
  const headers = { ...client.headers, "content-type": writer.contentType, "cache-control": "no-cache" };
  return streamedReply(200, headers, streamed(relay, writer, opening, turn));
}
