// Turns a provider's events into blocks for the client, and keeps the provider's own parts for the record.
// Blocks go out one at a time, however the provider interleaves them, and a call closes only if it is whole.
import { CoatcheckError } from "../errors.js";
import { Brackets } from "../tools/mend/brackets.js";
import { tooLarge } from "../wire/framing/framing.js";
import { tryReadJson } from "../wire/json/reader.js";
import type { RecordedPart } from "./records.js";
import type { Block, BlockEvent, CallBlock, ReplyEvent } from "./reply.js";
import type { Native, Request, Tool } from "./request.js";
import { relayed, unwrapped } from "./tools.js";
import { newId } from "./writing.js";

type PartEvent = Extract<ReplyEvent, { key: unknown }>;
type RecordedCall = Extract<RecordedPart, { kind: "call" }>;

/** A provider's id is passed on if every API accepts it and it is too long to be a mere counter. */
const GOOD_ID = /^[\w-]{16,40}$/;
/** What a part costs beside its text, so that a flood of empty ones meets the limit too. */
const PART_BYTES = 1024;

interface Queued {
  block: Block;
  /** What has come of its text since the client last got some. */
  unsent: string;
  isOpen: boolean;
  call?: { part: RecordedCall; brackets: Brackets; isRelayed?: boolean; hasEnded: boolean; isWhole?: boolean };
}

const brokenCall = (): CoatcheckError =>
  new CoatcheckError(
    "provider",
    "the model's tool call is cut off or is not a JSON object. Try again; for a Chat provider, tools.repair may help.",
  );

const isObject = (input: string): boolean => tryReadJson(Buffer.from(input))?.kind === "object";

const clientsTool = (produced: string, tool: Tool | undefined): Pick<CallBlock, "name" | "group" | "form"> => ({
  name: tool?.name ?? produced,
  group: tool?.group,
  form: tool?.form ?? "function",
});

function callIdsIn({ turns }: Request): Set<string | undefined> {
  const ids = new Set<string | undefined>();
  for (const { parts } of turns) for (const part of parts) if (part.kind === "call") ids.add(part.id);
  return ids;
}

export class Assembler {
  readonly #request: Request;
  readonly #toolOf: (produced: string) => Tool | undefined;
  readonly #limit: number;
  readonly #parts = new Map<string | number, RecordedPart>();
  readonly #calls = new Map<string | number, Queued>();
  readonly #queue: Queued[] = [];
  #usedIds: Set<string | undefined> | undefined;
  /** The place in the queue of the block that is going out. */
  #current = 0;
  #size = 0;

  constructor(request: Request, toolOf: (produced: string) => Tool | undefined, limit: number) {
    this.#request = request;
    this.#toolOf = toolOf;
    this.#limit = limit;
  }

  /** How much the model has written. */
  get size(): number {
    return this.#size - PART_BYTES * (this.#parts.size + this.#queue.length);
  }

  /** The provider's turn, without a call that was cut off. */
  get parts(): RecordedPart[] {
    const kept: RecordedPart[] = [];
    for (const [key, part] of this.#parts) {
      if (part.kind === "call" ? !this.#calls.get(key)?.call?.isWhole : !part.text && !part.native) continue;
      kept.push(part.kind === "reasoning" && part.native?.source ? { ...part, text: "" } : part);
    }
    return kept;
  }

  get blocks(): Block[] {
    return this.#queue.map(({ block }) => block).filter((block) => block.kind !== "call" || !block.isCut);
  }

  push(event: PartEvent, out: BlockEvent[]): void {
    if (event.type === "call") this.#beginCall(event);
    else if (event.type === "input") this.#addInput(event.key, event.text, event.native);
    else if (event.type !== "called") this.#addText(event.type, event.key, event.text, event.native);
    else {
      const call = this.#calls.get(event.key)?.call;
      if (call) call.hasEnded = true;
    }
    if (this.#size > this.#limit) throw tooLarge("the converted reply");
    this.#advance(out, undefined);
  }

  /** Throws if a call is not whole, unless the provider has said that the reply `isCut`. */
  finish(isCut: boolean, out: BlockEvent[]): void {
    this.#advance(out, isCut ? "cut" : "complete");
  }

  #addText(kind: "text" | "reasoning", key: string | number, text: string, native: Native | undefined): void {
    const part = this.#parts.get(key) ?? this.#addPart(key, { kind, text: "" });
    if (part.kind !== kind) return;
    part.text += text;
    this.#keep(part, text, native);
    if (text === "" || (kind === "reasoning" && !this.#request.showsReasoning)) return;
    // Neighbours join, since a placeholder may be split between them.
    const last = this.#queue.at(-1);
    const queued = last?.block.kind === kind ? last : this.#enqueue({ kind, text: "" });
    queued.block.text += text;
    queued.unsent += text;
  }

  #beginCall({ key, id, name, native }: Extract<ReplyEvent, { type: "call" }>): void {
    if (this.#parts.has(key)) return;
    const tool = this.#toolOf(name);
    const part: RecordedCall = { kind: "call", id: id || undefined, given: this.#idFor(id), name, input: "" };
    this.#keep(this.#addPart(key, part), name + part.id, native);
    const queued = this.#enqueue({ kind: "call", id: part.given, ...clientsTool(name, tool), text: "" });
    queued.call = { part, brackets: new Brackets(), isRelayed: tool?.isRelay, hasEnded: false };
    this.#calls.set(key, queued);
  }

  #addInput(key: string | number, text: string, native: Native | undefined): void {
    const queued = this.#calls.get(key);
    if (!queued?.call) return;
    const { part, brackets } = queued.call;
    this.#keep(part, text, native);
    if (text.slice(brackets.push(text)).trim() !== "") throw brokenCall();
    part.input += text;
    queued.unsent += text;
  }

  #addPart(key: string | number, part: RecordedPart): RecordedPart {
    this.#size += PART_BYTES;
    this.#parts.set(key, part);
    return part;
  }

  #keep(part: RecordedPart, text: string, native: Native | undefined): void {
    this.#size += text.length;
    if (!native) return;
    for (const [member, value] of Object.entries(native)) {
      if (!value || part.native?.[member as keyof Native] === value) continue;
      part.native = { ...part.native, [member]: value };
      this.#size += value.length;
    }
  }

  #enqueue(block: Block): Queued {
    const queued: Queued = { block, unsent: "", isOpen: false };
    this.#size += PART_BYTES;
    this.#queue.push(queued);
    return queued;
  }

  /** Claude Code drops a call whose id it has seen before, and some providers count from zero in every reply. */
  #idFor(id: string | undefined): string {
    this.#usedIds ??= callIdsIn(this.#request);
    const given = id && GOOD_ID.test(id) && !this.#usedIds.has(id) ? id : newId("call_");
    this.#usedIds.add(given);
    return given;
  }

  #advance(out: BlockEvent[], ending: "cut" | "complete" | undefined): void {
    for (let queued = this.#queue[this.#current]; queued; queued = this.#queue[++this.#current]) {
      const { block, call } = queued;
      const hasNext = this.#current + 1 < this.#queue.length;
      const isOver = call ? this.#settle(queued, block as CallBlock, hasNext, ending) : hasNext || ending !== undefined;
      // Unwrapping an input takes all of it.
      if (block.kind === "call" && (block.form !== "function" || call?.isRelayed) && !call?.isWhole) {
        if (isOver) continue;
        return;
      }
      if (!queued.isOpen) out.push({ type: "open", block });
      // Pieces that arrived together go on as one.
      const last = out.at(-1);
      if (last?.type === "add" && last.block === block) last.text += queued.unsent;
      else if (queued.unsent) out.push({ type: "add", block, text: queued.unsent });
      queued.isOpen = true;
      queued.unsent = "";
      if (!isOver) return;
      out.push({ type: "close", block });
    }
  }

  /** Whether the call is over. One that is not whole waits for the end, which tells whether it was cut off. */
  #settle(queued: Queued, block: CallBlock, hasNext: boolean, ending: "cut" | "complete" | undefined): boolean {
    const call = queued.call as NonNullable<Queued["call"]>;
    const { part, brackets, hasEnded } = call;
    if (!ending && !(brackets.closed ? hasEnded || hasNext : hasEnded && hasNext && !brackets.isOpen)) return false;
    if (part.input.trim() === "" && (ending !== "cut" || (hasEnded && hasNext))) {
      part.input = "{}";
      queued.unsent += "{}";
    }
    const { name, input } = call.isRelayed && isObject(part.input) ? relayed(part.input) : { input: part.input };
    if (name) Object.assign(block, clientsTool(name, this.#toolOf(name)));
    call.isWhole = isObject(input);
    if (!call.isWhole && ending !== "cut") throw brokenCall();
    block.isCut = !call.isWhole;
    block.text = block.form === "custom" && call.isWhole ? unwrapped(input) : input;
    if (block.form === "custom" || call.isRelayed) queued.unsent = block.text;
    return true;
  }
}
