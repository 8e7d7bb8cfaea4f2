// Mending one choice of a Chat reply: its text and each call's arguments, fed in pieces. A whole reply is one piece,
// so whole and streamed replies agree.
import { randomBytes } from "node:crypto";
import type { Config } from "../../config/schema.js";
import { CoatcheckError } from "../../errors.js";
import type { JsonNode } from "../../wire/json/node.js";
import type { NameTable } from "../names/names.js";
import { Brackets } from "./brackets.js";
import { type Block, CallFinder } from "./call-finder.js";
import { objectAt } from "./chat-calls.js";
import { callsIn, type WrittenCall } from "./recover.js";
import { parseJson, repairJson } from "./repair.js";
import { functionsOf } from "./schema.js";
import { becomesStrict, dropAddedNulls } from "./strict.js";

const MAX_HELD_ARGUMENTS = 64 << 20;
/** A text is searched for calls without a pause, so a longer one stays text. This is about 130,000 tokens. */
const MAX_SEARCHED_LENGTH = 512 << 10;

/** What one request offers and allows. */
export class Offer {
  readonly options: Config["tools"];
  /** Under structured output, bare JSON is the answer. */
  readonly wantsJson: boolean;
  readonly #table: NameTable;
  readonly #tools: Map<string | undefined, JsonNode>;
  /** The names that `tool_choice` allows, if it limits them. */
  readonly #allowed: Set<string | undefined> | undefined;

  constructor(options: Config["tools"], request: JsonNode, table: NameTable) {
    this.options = options;
    this.wantsJson = request.get("response_format")?.textOf("type")?.startsWith("json") ?? false;
    this.#table = table;
    this.#tools = new Map(functionsOf(request).map((tool) => [tool.textOf("name"), tool]));
    const choice = request.get("tool_choice");
    const named = choice?.kind === "object" ? (choice.get("allowed_tools")?.list("tools") ?? [choice]) : undefined;
    if (choice?.text === "none") this.#allowed = new Set();
    else if (named) this.#allowed = new Set(named.map((tool) => tool.get("function")?.textOf("name")));
  }

  get recovers(): boolean {
    return this.options.recover && this.#tools.size > 0 && this.#allowed?.size !== 0;
  }

  toolOf(produced: string): JsonNode | undefined {
    const { name, reading } = this.#table.resolve(produced);
    return reading === "unknown" ? undefined : this.#tools.get(this.#table.wireName(name));
  }

  /** The client's schema, if the provider was given a strict form of it. */
  strictSchemaOf(produced: string): JsonNode | undefined {
    const tool = this.options.strict ? this.toolOf(produced) : undefined;
    return tool && becomesStrict(tool) ? objectAt(tool, "parameters") : undefined;
  }

  /** The calls of a block under their wire names, if the model may make them all. */
  callsOf(block: Block): WrittenCall[] | undefined {
    if (this.wantsJson && !block.tagged) return undefined;
    const written = callsIn(block, this.options.repair, (name) => objectAt(this.toolOf(name), "parameters")) ?? [];
    const calls: WrittenCall[] = [];
    for (const call of written) {
      const name = this.toolOf(call.name)?.textOf("name");
      if (name === undefined || this.#allowed?.has(name) === false) return undefined;
      const schema = this.strictSchemaOf(call.name);
      const input = schema ? dropAddedNulls(call.arguments, schema) : call.arguments;
      calls.push({ name, arguments: input });
    }
    return calls.length > 0 ? calls : undefined;
  }
}

/** Holds one call's arguments until their brackets close. */
export class ArgumentsMender {
  /** Under repair: the arguments are cut off, or past mending. */
  failed = false;
  readonly #repair: boolean;
  readonly #schema: JsonNode | undefined;
  readonly #brackets = new Brackets();
  #held = "";

  constructor(offer: Offer, name: string) {
    this.#repair = offer.options.repair;
    this.#schema = offer.strictSchemaOf(name);
  }

  push(text: string): string {
    if (!this.#repair && !this.#schema) return text;
    if (this.#brackets.closed) return this.#trailing(text);
    const length = this.#brackets.push(text);
    this.#held += text.slice(0, length);
    if (this.#held.length > MAX_HELD_ARGUMENTS)
      throw new CoatcheckError("provider", "a tool call is too large to mend. Turn off tools.repair and tools.strict.");
    if (!this.#brackets.closed) return "";

    const repaired = this.#repair ? repairJson(this.#held) : this.#held;
    this.#held = "";
    this.failed = repaired === undefined;
    return (
      (this.#schema ? dropAddedNulls(repaired ?? "", this.#schema) : (repaired ?? "")) +
      this.#trailing(text.slice(length))
    );
  }

  /** What is still held. No arguments at all is a call without any, unless the model ran out of tokens. */
  finish(truncated: boolean): string {
    const held = this.#held;
    this.#held = "";
    if (this.#repair && !this.#brackets.closed) this.failed = held.trim() === "" ? truncated : !parseJson(held);
    return held;
  }

  #trailing(text: string): string {
    if (!this.#repair) return text;
    this.failed ||= /[^\s`,]/.test(text);
    return text.replace(/[^ \t\r\n]/g, "");
  }
}

/** Looks for calls in one choice's content and reasoning. Reasoning may be signed, so it is read but never changed. */
export class TextMender {
  readonly #offer: Offer;
  readonly #content = new CallFinder();
  readonly #reasoning = new CallFinder();
  #active: boolean;
  #answered = false;
  #contentLength = 0;
  #reasoningLength = 0;

  constructor(offer: Offer) {
    this.#offer = offer;
    this.#active = offer.recovers;
  }

  get isHolding(): boolean {
    return this.#content.isHolding;
  }

  /** Reads a message or a delta. Returns the content to pass on in place of its own. */
  push(message: JsonNode | undefined): string {
    const content = message?.textOf("content") ?? "";
    if (!this.#active) return content;
    this.#contentLength += content.length;
    if (this.#contentLength > MAX_SEARCHED_LENGTH) return this.giveUp() + content;
    this.#answered ||= content.trim() !== "" || message?.get("content")?.kind === "array";
    const reasoning = this.#answered ? "" : message?.textOf("reasoning_content") || message?.textOf("reasoning") || "";
    this.#reasoningLength += reasoning.length;
    if (this.#reasoningLength > MAX_SEARCHED_LENGTH) this.#reasoning.release();
    else this.#reasoning.push(reasoning);
    return this.#content.push(content);
  }

  /** Stops looking, and returns the content that was held. */
  giveUp(): string {
    this.#active = false;
    return this.#content.release();
  }

  /** The held content that stays text, and the calls as elements of `tool_calls`. */
  finish(streamed: boolean): { text: string; calls: string[] } {
    const blocks = this.#active ? (this.#answered ? this.#content : this.#reasoning).blocks : [];
    const text = this.giveUp();
    const found = blocks.map((block) => this.#offer.callsOf(block));
    // Plain JSON before the calls stays text. A failed call among them stops them all: the rest may depend on it.
    const first = blocks.findIndex((block, i) => block.tagged || found[i]);
    if (first < 0 || found.includes(undefined, first)) return { text, calls: [] };
    const calls = found
      .slice(first)
      .flat()
      .map((call, index) =>
        JSON.stringify({ ...(streamed && { index }), id: newCallId(), type: "function", function: call }),
      );
    return { text: text.slice(0, blocks[first]?.start), calls };
  }
}

const newCallId = (): string => `call_${randomBytes(12).toString("hex")}`;
