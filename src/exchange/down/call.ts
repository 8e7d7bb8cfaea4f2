// One tool call of a reply, from its first frame to the decision about it.
//
//   streaming ──▶ held ──▶ released      A call that is told again differently, or goes on after its end,
//       └───────────┴────▶ stopped       is held and decided again.
//
// A call is stopped by giving it another name, and the name comes first. So a call that could hold a value is held from
// its start. Only calls to editing tools, which people watch being written, stream up to their first placeholder.
import { MAX_LENGTH, unfinishedFrom } from "../../core/placeholder.js";
import { type Gate, release, type Swap } from "../../core/release.js";
import type { Spelling } from "../../core/reply-pins.js";
import type { CallHead, Delta, Whole } from "../../dialects/reply.js";
import { CoatcheckError } from "../../errors.js";
import { STEP_BYTES, type Steps } from "../../steps.js";
import { unsettledLength } from "../../syntax/landing.js";
import type { Resolved } from "../../tools/names/names.js";
import { spliceText } from "../../wire/json/edits.js";
import { describeStop, noteSendings, type StoppedCall, stopCall } from "../stops/stops.js";
import type { Turn } from "../turn.js";
import { type Input, inputOf, miscopiedIn, withPlainLetters } from "./call-input.js";
import { FIELD_BYTES, Field } from "./field.js";

/** How much of a streaming call's end is looked at for each piece. */
const RECENT_LENGTH = 1024;
/** A stopped call is stored, and read again with every later request. A longer one ends the reply instead. */
const MAX_STOPPED_LENGTH = 1 << 20;

export class Call {
  readonly #turn: Turn;
  readonly #gate: Gate;
  readonly #part: string;
  state: "streaming" | "held" | "released" | "stopped" | undefined;
  id = "";
  /** Its tool, as the client knows it and as the model spelled it. */
  client: Spelling | undefined;
  produced: Spelling | undefined;
  /** Whether another name can still be put in place of its own. */
  canBeRenamed = false;
  stopped: StoppedCall | undefined;
  readonly #fields = new Map<string, Field>();
  /** Earlier tellings that a later frame contradicted. A client may act on any of them. */
  readonly #contradicted: Map<string, Field>[] = [];
  /** In a resumed stream: the deltas, which are only the end of the input that follows them whole. */
  #resumed: { end: Field; whole: Field } | undefined;
  readonly #recent = new Map<Field, string>();

  constructor(turn: Turn, gate: Gate, part: string) {
    this.#turn = turn;
    this.#gate = gate;
    this.#part = part;
  }

  get name(): string {
    return this.client?.name ?? "";
  }

  /** As the model wrote it, if it came in one field. */
  get written(): string | undefined {
    return this.#fields.size === 1 ? this.#fields.get("")?.text : undefined;
  }

  /** About what it costs to judge the call once. */
  get #bytes(): number {
    let bytes = 0;
    for (const { text } of this.#fields.values()) bytes += FIELD_BYTES + text.length;
    return bytes;
  }

  /** Returns the client's spelling of the name in this frame, if there is one. */
  head({ id = "", name, group, builtIn }: CallHead): Resolved | undefined {
    const { policy, plugins } = this.#turn;
    const { isOpen, ledger } = this.#gate;
    const earlier = this.name;
    this.id ||= id;
    if (builtIn) this.client = { name: builtIn };
    const resolved = name?.text && !builtIn ? this.#resolve(name.text, group?.text) : undefined;
    if (!this.state) {
      const mayHoldValue = isOpen && ledger.size > 0 && !policy.wall.onlyEdits(this.name);
      this.state = mayHoldValue || policy.wall.denies || plugins.has("call") ? "held" : "streaming";
      this.canBeRenamed = name !== undefined;
    } else if (this.name !== earlier) this.#hold();
    return resolved;
  }

  #resolve(written: string, writtenGroup: string | undefined): Resolved {
    const { table, report } = this.#turn;
    // A later frame may repeat the name without its namespace.
    const group = writtenGroup ?? (this.produced?.name === written ? this.produced.group : undefined);
    const client = table.resolve(written, group);
    const hasDrifted =
      client.reading === "unknown" ? table.offered.length > 0 : client.reading !== "exact" && client.name !== written;
    if (hasDrifted && !this.produced)
      report.note("resolved", written, () => ({
        rule: client.reading,
        from: report.safe(written),
        to: report.safe(client.name),
      }));
    this.produced = { name: written, group };
    this.client = client;
    return client;
  }

  /** Takes a piece of a field, or all of it so far. Returns the field. */
  add({ type, field: key, node, form }: Delta | Whole): Field {
    const isObject = node.kind !== "string";
    const text = isObject ? withPlainLetters(node.source) : (node.text as string);
    const earlier = this.#fields.get(key);
    const isWhole = type === "whole";
    const goesOn =
      earlier?.isObject === isObject &&
      (!isWhole || text === earlier.text || (form === "json" && text.startsWith(earlier.text)));
    const field = goesOn ? earlier : new Field(form, isObject);
    if (earlier && !goesOn) {
      if (this.#turn.body.length === 0 && text.endsWith(earlier.text)) this.#resumed = { end: earlier, whole: field };
      else {
        this.#turn.budget.draw(this.#bytes, "calls that are told again differently");
        this.#contradicted.push(new Map(this.#fields));
      }
    }
    this.#fields.set(key, field);
    if (isWhole && text === field.text) return field;

    field.text = isWhole ? text : field.text + text;
    if (this.state === "stopped") field.decide([]);
    else if (this.state === "streaming" && !isWhole && text.length <= STEP_BYTES) this.#stream(field, text);
    else this.#hold();
    return field;
  }

  #hold(): void {
    if (this.state !== "stopped") this.state = "held";
  }

  #stream(field: Field, piece: string): void {
    const { ledger, isOpen } = this.#gate;
    const recent = (this.#recent.get(field) ?? "") + piece;
    const window = recent.slice(-piece.length - 2 * MAX_LENGTH);
    this.#recent.set(field, recent.slice(-RECENT_LENGTH));
    const mayHoldValue = isOpen && ledger.size > 0;
    // Some clients run a call as soon as its JSON is complete, so one that may be refused must not get that far.
    const mayLoosen = /coatcheck/i.test(window) && !this.#turn.policy.wall.onlyEdits(this.name);
    if (mayLoosen || (mayHoldValue && ledger.resembled(window))) this.#hold();
    else if (!mayHoldValue) field.decided = field.text.length;
    else {
      // A quote may have to go in front of the word that a placeholder turns out to be in.
      const unsettled = Math.max(
        unsettledLength(recent.slice(-RECENT_LENGTH)),
        window.length - unfinishedFrom(window, 0),
      );
      field.decided = field.text.length - unsettled;
    }
  }

  /** Decides about the complete call. Throws if it must not reach the client at all. */
  *close(isCut: boolean): Steps<void> {
    if (this.state === "released" || this.state === "stopped") return;
    const inputs = [...this.#contradicted.splice(0), this.#fields].map((fields) => inputOf(this.name, fields));
    const decisions: (readonly Swap[])[] = [];
    for (const input of inputs) if (!this.stopped) decisions.push(yield* this.#judge(input, isCut));
    for (const [i, input] of inputs.entries()) input.decide(this.stopped ? [] : (decisions[i] ?? []));
    if (this.#resumed) {
      const { end, whole } = this.#resumed;
      const missed = whole.text.length - end.text.length;
      const edits = whole.edits.filter((edit) => edit.end > missed);
      end.decide(edits.map((edit) => ({ ...edit, start: Math.max(0, edit.start - missed), end: edit.end - missed })));
    }
    this.state = this.stopped ? "stopped" : "released";
  }

  *#judge({ name, input, form, delivered }: Input, isCut: boolean): Steps<readonly Swap[]> {
    const turn = this.#turn;
    const { policy, plugins, report } = turn;
    const { ledger, isOpen } = this.#gate;
    const asRead = (source: string): string => (form === "json" ? withPlainLetters(source) : source);
    const call = { name, input: asRead(input), form };
    const released = release(this.#gate, input, { kind: "call", call, delivered });
    yield;
    plugins.call(name, call.input);
    if (released.stop) {
      const stop = describeStop(turn, name, input, released);
      if (!this.canBeRenamed || input.length > MAX_STOPPED_LENGTH) throw stop.error;
      this.stopped = stopCall(turn, stop, `${this.#part} ${this.id} ${input}`);
      return [];
    }
    const miscopied = isOpen && ledger.size > 0 && (yield* miscopiedIn(turn, ledger, { name, input, form }, isCut));
    if (miscopied) {
      report.stopped({ tool: name, reason: "miscopied", issued: ledger.get(miscopied), input });
      throw new CoatcheckError(
        "provider",
        `the model miscopied the placeholder ${miscopied} in a call to ${report.safe(name)}, which could have overwritten the real value. Try again.`,
      );
    }

    noteSendings(turn, released.sendings, `call ${report.safe(name)}`, input);

    const rule =
      policy.wall.denies && policy.wall.deniedBy({ ...call, input: asRead(spliceText(input, released.edits)) });
    if (!rule) return released.edits;
    report.stopped({ tool: name, reason: "denied", advice: `It matches the rule "${rule}" of wall.deny.`, input });
    throw new CoatcheckError(
      "policy",
      `a call to ${report.safe(name)} was stopped by the rule "${rule}". Ask for it another way, or change wall.deny.`,
    );
  }
}
