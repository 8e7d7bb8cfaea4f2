// Puts a conversation into the order that every provider accepts, and gives the provider its own turns back.
// Each turn is decided by what came before it and nothing else, so every request extends the last one.
import { hash } from "node:crypto";
import { type Steps, Work } from "../steps.js";
import { decoded, isBlank, tryReadInSteps } from "./json.js";
import type { FullProfile } from "./profile.js";
import { cannotCarry, textPart, wordOf } from "./reading.js";
import { isUnchanged, type ProviderTurn, startOf } from "./records.js";
import type {
  Call,
  Content,
  Media,
  ModelPart,
  ModelTurn,
  Notes,
  PromptTurn,
  Result,
  TextPart,
  Turn,
} from "./request.js";
import type { Toolbox } from "./tools.js";
import { PART_WORK } from "./writing.js";

/** What the client's turns do not hold themselves. */
export interface Recall {
  /** The turn's record, if the provider that is being asked wrote it. */
  recordOf(turn: ModelTurn): ProviderTurn | undefined;
  summaryOf(sealed: string): string;
}

export interface Surroundings {
  recall: Recall;
  toolbox: Toolbox;
  profile: FullProfile;
  takes(media: Media): boolean;
  notes: Notes;
}

const GO_ON: PromptTurn = { role: "user", parts: [textPart("Continue.")] };
const NO_RESULT = [textPart("This call was interrupted, and has no result.")];
const CALLS_PER_STEP = 256;
const LEGAL_IDS = { any: /^[\w-]{1,40}$/, nine: /^[A-Za-z0-9]{9}$/ };
const HOLDS_TEXT = /^text\/|^application\/(?:json|xml|x-yaml|yaml)$/;

interface OpenCall {
  asked: Call;
  result: Result;
  isAnswered: boolean;
}

/** The calls of one turn. A client answers each by its id, or where it keeps none, by its name and in order. */
class OpenCalls {
  readonly results: Result[] = [];
  readonly #calls: OpenCall[] = [];
  /** Results mostly come in order. Only when one does not are the calls listed by key, last first. */
  #next = 0;
  #byKey: Map<string, OpenCall[]> | undefined;

  add(asked: Call, { id, name }: Call): void {
    const result: Result = { kind: "result", id, name, content: NO_RESULT, isError: true };
    this.results.push(result);
    this.#calls.push({ asked, result, isAnswered: false });
  }

  /** The result that stands for the call which this one answers. */
  take({ id, name }: Result): Result | undefined {
    const next = this.#byKey ? undefined : this.#calls[this.#next];
    const call = id && next?.asked.id === id ? this.#calls[this.#next++] : this.#find(id, name);
    if (call) call.isAnswered = true;
    return call?.result;
  }

  #find(id: string | undefined, name: string | undefined): OpenCall | undefined {
    this.#byKey ??= this.#listed();
    const byId = this.#byKey.get(`id:${id}`) ?? this.#byKey.get(`no id:${name}`);
    const calls = id ? byId : this.#byKey.get(`name:${name}`);
    while (calls?.at(-1)?.isAnswered) calls.pop();
    return calls?.pop();
  }

  #listed(): Map<string, OpenCall[]> {
    const byKey = new Map<string, OpenCall[]>();
    for (const call of this.#calls.toReversed()) {
      const { id, name } = call.asked;
      for (const key of [`name:${name}`, id ? `id:${id}` : `no id:${name}`]) {
        if (!byKey.has(key)) byKey.set(key, []);
        byKey.get(key)?.push(call);
      }
    }
    return byKey;
  }
}

class Arrangement {
  readonly turns: PromptTurn[] = [];
  readonly #around: Surroundings;
  readonly #ids = new Set<string | undefined>();
  #open = new OpenCalls();

  constructor(around: Surroundings) {
    this.#around = around;
  }

  *addModel(turn: ModelTurn): Steps<void> {
    const record = this.#around.recall.recordOf(turn);
    const start = record && (isUnchanged(record, turn) ? 0 : yield* startOf(record, turn));
    if (record && start === undefined) this.#around.notes.dropped("reasoning of a turn that the client changed");
    if (start !== 0) yield* this.#addForeign(turn.parts.slice(0, start));
    if (!record || start === undefined) return;

    const asked = turn.parts.slice(start).filter((part) => part.kind === "call");
    const open = new OpenCalls();
    for (const part of record.parts) {
      if (part.kind !== "call") continue;
      this.#ids.add(part.id);
      open.add(asked[open.results.length] as Call, part);
    }
    this.#push({ role: "model", parts: record.parts, isOwn: true }, open);
  }

  addOther({ role, parts }: Exclude<Turn, ModelTurn>): void {
    const rest: (TextPart | Media)[] = [];
    for (const part of parts) {
      if (part.kind === "summary") rest.push(textPart(this.#around.recall.summaryOf(part.sealed)));
      else if (part.kind !== "result") this.#addPlain(rest, [part]);
      else if (!this.#answer(part)) this.#addPlain(rest, [textPart("The result of an earlier call:"), ...part.content]);
    }
    if (rest.length > 0) this.turns.push({ role, parts: rest });
  }

  /** No provider can be relied on to go on from the model's own words. */
  end(): void {
    if (this.turns.at(-1)?.role !== "model") return;
    this.#around.notes.dropped("prefill");
    this.turns.push(GO_ON);
  }

  /** A turn that another model wrote, or whose record is lost. */
  *#addForeign(asked: readonly ModelPart[]): Steps<void> {
    const parts: ModelPart[] = [];
    const open = new OpenCalls();
    for (const part of asked) {
      if (part.kind === "text" && !isBlank(part.text)) parts.push(part);
      if (part.kind !== "call") continue;
      const input = typeof part.input === "string" ? yield* asObject(part.input) : part.input;
      const call: Call = { kind: "call", id: this.#legalId(part.id), name: this.#around.toolbox.wireName(part), input };
      parts.push(call);
      open.add(part, call);
      if (parts.length % CALLS_PER_STEP === 0) yield;
    }
    this.#push({ role: "model", parts }, open);
  }

  #push(turn: ModelTurn, open: OpenCalls): void {
    // Providers reject a turn that is empty, or that only reasons.
    if (!turn.parts.some((part) => part.kind === "call" || (part.kind === "text" && !isBlank(part.text)))) return;
    const before = this.turns.findLast(({ role }) => role !== "system");
    if (!before || this.turns.at(-1)?.role === "model") this.turns.push(GO_ON);
    this.turns.push(turn);
    if (open.results.length > 0) this.turns.push({ role: "results", parts: open.results });
    this.#open = open;
  }

  #legalId(id = ""): string {
    const { callIds } = this.#around.profile;
    let legal = id;
    while (!LEGAL_IDS[callIds].test(legal) || this.#ids.has(legal)) {
      const digest = hash("sha256", `${legal}\n${this.#ids.size}`, "base64").replace(/\W/g, "");
      legal = callIds === "nine" ? digest.slice(0, 9) : `call_${digest.slice(0, 24)}`;
    }
    this.#ids.add(legal);
    return legal;
  }

  #answer(given: Result): boolean {
    const result = this.#open.take(given);
    if (!result) return false;
    const { toolbox, profile } = this.#around;
    const { content, isError } = given;
    result.isError = isError;
    result.content = [];
    const loadsTools =
      profile.deferredTools && content.every((part) => part.kind === "reference" && toolbox.isFound(part));
    if (!loadsTools) this.#addPlain(result.content, content);
    else
      for (const part of content)
        if (part.kind === "reference") result.content.push({ kind: "reference", name: toolbox.wireName(part) });
    return true;
  }

  #addPlain(into: Content[], content: readonly Content[]): void {
    for (const part of content) {
      if (part.kind === "reference") into.push(textPart(this.#around.toolbox.announce(part)));
      else if (part.kind === "media") into.push(this.#carried(part));
      else if (!isBlank(part.text)) into.push(part);
    }
  }

  #carried(media: Media): TextPart | Media {
    const { type, data, where } = media;
    if (data && HOLDS_TEXT.test(type)) return textPart(textOfFile(Buffer.from(decoded(data), "base64")) || "(empty)");
    if (this.#around.profile.media && this.#around.takes(media)) return media;
    const next = data ? "Leave it out, or use a model that takes it." : "Send its content inline, or leave it out.";
    throw cannotCarry(`${where} (${wordOf(type)})`, next);
  }
}

/** Windows saves text as UTF-16, and says so in its first two bytes. */
const ENCODINGS: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };
const textOfFile = (bytes: Buffer): string => new TextDecoder(ENCODINGS[bytes.toString("hex", 0, 2)]).decode(bytes);

/** Providers parse the arguments in a history, and reject the request if they are not an object. */
function* asObject(input: string): Steps<string> {
  if (input.trim() === "") return "{}";
  return (yield* tryReadInSteps(Buffer.from(input)))?.kind === "object" ? input : JSON.stringify({ arguments: input });
}

export function* arrange(turns: readonly Turn[], around: Surroundings): Steps<PromptTurn[]> {
  const arrangement = new Arrangement(around);
  const work = new Work();
  for (const turn of turns) {
    if (turn.role === "model") yield* arrangement.addModel(turn);
    else arrangement.addOther(turn);
    if (work.isDue(PART_WORK * turn.parts.length)) yield;
  }
  arrangement.end();
  return arrangement.turns;
}
