// Restores the fields of a reply, streamed or whole, and pins what the model wrote in them.
import { isUtf8 } from "node:buffer";
import type { Issued } from "../../core/ledger.js";
import { DIGITS, PREFIX, unfinishedFrom } from "../../core/placeholder.js";
import type { ReplyPins } from "../../core/reply-pins.js";
import { type Form, type Permit, Restorer, type Swap } from "../../core/restorer.js";
import type { LaneForm, MakeDelta } from "../../dialects/dialect.js";
import type { Frame } from "../../wire/framing/frame.js";
import { difference, type Edit, editsInString, setString, spliceText } from "../../wire/json/edits.js";
import { holdsJson } from "../../wire/json/nesting.js";
import type { JsonNode } from "../../wire/json/node.js";
import { escapeString } from "../../wire/json/string.js";
import type { Turn } from "../turn.js";
import type { Call } from "./call.js";

/** The tag of a node that has been dealt with. */
export const SEEN = "seen";
/** Reasoning is never restored, even in a place that no dialect lists. */
const REASONING = /^(?:thinking|reasoning|encrypted_|signature)/i;
const SHORTEST_WITH_PLACEHOLDER = PREFIX.length + DIGITS;

/** An event on its way through. */
export interface Passing {
  frame: Frame;
  /** For an event that was only compared with an earlier one, that event's root. */
  root: JsonNode | undefined;
  isCompared: boolean;
  edits: Edit[];
  /** Events that were made to go before it. */
  before: Frame[] | undefined;
  isDropped: boolean;
}

export interface Part {
  key: string;
  lanes: Map<string, Lane>;
  call: Call | undefined;
  /** Nothing from here on reaches the client until the part is complete. */
  isHeld: boolean;
  isOpen: boolean;
}

export class Lane {
  readonly part: Part;
  readonly field: string;
  readonly form: LaneForm;
  /** The pieces that have been passed on, joined. */
  wrote = "";
  /** For a plugin that edits replies: all pieces, also those that still wait. */
  seen = "";
  restorer: Restorer | undefined;
  /** The last piece, and the event that it came in. */
  node: JsonNode | undefined;
  passing: Passing | undefined;
  makeDelta: MakeDelta | undefined;
  /** The last text that was pinned, the edits that it got, and the result. */
  settled: { wrote: string; edits: readonly Edit[]; given: string } | undefined;
  /** The source of the last object that was pinned. */
  settledSource: string | undefined;
  settledPieces = 0;
  /** What the client had got when the reply broke off, if a tail was held then. */
  withoutTail: string | undefined;

  constructor(part: Part, field: string, form: LaneForm) {
    this.field = field;
    this.part = part;
    this.form = form;
  }
}

function edit(passing: Passing, node: JsonNode, text: string, edits: readonly Edit[]): void {
  if (edits.length === 0) return;
  // Offsets cannot be trusted in bytes that are not UTF-8.
  if (!isUtf8(node.bytes.subarray(node.start, node.end))) passing.edits.push(setString(node, spliceText(text, edits)));
  else for (const one of editsInString(node, edits)) passing.edits.push(one);
}

export class Lanes {
  readonly #turn: Turn;
  readonly #pins: ReplyPins;
  readonly #pluginEdits = new Map<string, readonly Edit[]>();
  readonly #judgedLinks = new Set<string>();
  readonly editsProse: boolean;
  /** With `audit.bodies`: what the model wrote, part by part. */
  readonly transcript: { kind: string; name?: string; text: string }[] | undefined;

  constructor(turn: Turn, pins: ReplyPins) {
    this.#turn = turn;
    this.#pins = pins;
    this.editsProse = turn.plugins.has("reply");
    this.transcript = turn.policy.config.audit.bodies ? [] : undefined;
  }

  piece(lane: Lane, passing: Passing, node: JsonNode, text: string): void {
    const isFirst = lane.wrote === "";
    lane.wrote += text;
    lane.node = node;
    lane.passing = passing;
    if (lane.form === "verbatim") return;
    if (lane.form === "prose" && this.editsProse) {
      const edits = this.#throughPlugins(lane, lane.seen);
      if (edits.length > 0) passing.edits.push(setString(node, isFirst ? spliceText(lane.seen, edits) : ""));
      return;
    }
    if (!lane.restorer) {
      // A request with no body resumes a stream, perhaps in the middle of a call.
      const isResumed = lane.form === "json" && this.#turn.body.length === 0 && !/^\s*(?:\{\s*(?:"|$)|$)/.test(text);
      lane.restorer = this.#restorer(lane.part.call, isResumed ? "fragment" : lane.form);
    }
    edit(passing, node, text, lane.restorer.push(text, false));
  }

  /** Releases a held tail: in this event if it has a piece of the lane, else in a delta of its own before it. */
  flush(lane: Lane, passing: Passing, previous: () => JsonNode | undefined): void {
    const tail = lane.restorer?.flush();
    const { node, makeDelta } = lane;
    const sample = lane.passing?.root;
    if (!tail || !node || !makeDelta || !sample) return;
    if (lane.passing === passing)
      passing.edits.push({ start: node.end - 1, end: node.end - 1, text: escapeString(tail) });
    else passing.before = [...(passing.before ?? []), makeDelta(tail, sample, previous() ?? sample)];
  }

  /** Pins the pieces that have been passed on. */
  settle(lane: Lane): void {
    if (lane.wrote.length === lane.settledPieces) return;
    lane.settledPieces = lane.wrote.length;
    if (lane.settled?.wrote === lane.wrote) return;
    const edits =
      lane.form === "prose" && this.editsProse ? this.#throughPlugins(lane, lane.seen) : (lane.restorer?.swaps ?? []);
    this.#settle(lane, lane.wrote, edits, lane.form);
  }

  /** A client that has left never gets the tail, and may keep what came before it. */
  pinWithoutTail(lane: Lane): void {
    const end = lane.form === "prose" ? unfinishedFrom(lane.wrote, lane.restorer?.swaps.at(-1)?.end ?? 0) : undefined;
    if (!lane.restorer || !end || end === lane.wrote.length) return;
    lane.withoutTail = this.#pins.text(lane.wrote.slice(0, end), lane.restorer.swaps, false);
  }

  whole(lane: Lane, passing: Passing, node: JsonNode): void {
    if (node.kind !== "string") {
      const { source } = node;
      this.#leaves(lane, passing, node, source !== lane.settledSource);
      // Such an object may be one piece of streamed reasoning, with a part of a secret that cannot be recognised.
      if (source !== lane.settledSource && lane.form !== "verbatim") this.#transcribe(lane, source);
      lane.settledSource = source;
      return;
    }
    const text = node.text as string;
    this.settle(lane);
    if (lane.settled?.wrote !== text)
      this.#settle(
        lane,
        text,
        lane.form === "prose" && this.editsProse
          ? this.#throughPlugins(lane, text)
          : this.#swaps(lane.part.call, text, lane.form),
        lane.form,
      );
    edit(passing, node, text, lane.settled?.edits ?? []);
  }

  /** Restores the strings that no dialect has spoken for: echoes, error messages, fields from next year. */
  rest(passing: Passing, node: JsonNode, isNoted: boolean): void {
    for (const child of node.children) {
      if (child.tag === SEEN) continue;
      if (child.key.length >= SHORTEST_WITH_PLACEHOLDER)
        edit(passing, child.keyNode(), child.key, this.#swaps(undefined, child.key, "text"));
      if (child.end - child.start < SHORTEST_WITH_PLACEHOLDER) continue;
      const text = child.text;
      if (text?.includes(PREFIX) === false || REASONING.test(child.key)) continue;
      if (text === undefined) this.rest(passing, child, isNoted);
      else {
        const swaps = this.#swaps(undefined, text, holdsJson(child.key, node.key) ? "json" : "prose");
        edit(passing, child, text, swaps);
        if (isNoted) this.#note(undefined, text, swaps);
      }
    }
  }

  #leaves(lane: Lane, passing: Passing, node: JsonNode, isNew: boolean): void {
    const form = lane.form === "verbatim" || lane.form === "prose" ? lane.form : "text";
    const restore = (leaf: JsonNode, text: string, isJson: boolean): void => {
      const swaps = this.#swaps(lane.part.call, text, isJson && form !== "verbatim" ? "json" : form);
      edit(passing, leaf, text, swaps);
      if (!isNew) return;
      this.#pins.text(text, swaps, isJson);
      this.#note(lane.part.call, text, swaps);
    };
    for (const child of node.children) {
      if (child.keyStart >= 0) restore(child.keyNode(), child.key, false);
      if (child.kind === "string") restore(child, child.text as string, holdsJson(child.key, node.key));
      else this.#leaves(lane, passing, child, isNew);
    }
  }

  #settle(lane: Lane, wrote: string, edits: readonly Edit[], form: LaneForm): void {
    lane.settled = {
      wrote,
      edits: [...edits],
      given: this.#pins.text(wrote, edits, form === "json" || form === "verbatim"),
    };
    this.#note(lane.part.call, wrote, edits);
    this.#transcribe(lane, wrote);
  }

  #transcribe({ form, part: { call } }: Lane, text: string): void {
    this.transcript?.push({
      kind: call ? "call" : form === "verbatim" ? "other" : "text",
      name: call?.produced?.name,
      text,
    });
  }

  #note(call: Call | undefined, wrote: string, edits: readonly Edit[]): void {
    const { report } = this.#turn;
    for (const { issued, start } of edits as readonly Partial<Swap>[])
      if (issued)
        report.noteValue("restored", issued, call ? `${call.name} ${call.id}` : "", () => ({
          where: call ? `call ${report.safe(call.name)}` : "text",
          context: report.contextIn(wrote, start as number, issued.placeholder),
        }));
  }

  #throughPlugins(lane: Lane, wrote: string): readonly Edit[] {
    let edits = this.#pluginEdits.get(wrote);
    if (!edits) {
      const edited = this.#turn.plugins.reply(wrote);
      const swaps = this.#swaps(undefined, edited, lane.form);
      if (edited !== wrote) this.#note(undefined, edited, swaps);
      edits = edited === wrote ? swaps : difference(wrote, spliceText(edited, swaps));
      this.#pluginEdits.set(wrote, edits);
    }
    return edits;
  }

  #swaps(call: Call | undefined, text: string, form: LaneForm): readonly Swap[] {
    if (form === "verbatim" || !text.includes(PREFIX)) return [];
    const restorer = this.#restorer(call, form);
    restorer.push(text, true);
    return restorer.swaps;
  }

  #restorer(call: Call | undefined, form: Form): Restorer {
    const permit: Permit = (issued, url) =>
      this.#turn.hides &&
      (call ? call.cleared.has(issued.placeholder) : url === undefined || this.#mayLink(issued, url));
    return new Restorer(this.#turn.thread.account.ledger, form, permit);
  }

  #mayLink(issued: Issued, url: string): boolean {
    const { policy, report } = this.#turn;
    const [sending] = policy.wall.judgeUrl(url, [issued]);
    if (!sending) return true;
    const { host, withheld, allowWith } = sending;
    const key = `${issued.placeholder} ${host}`;
    if (!this.#judgedLinks.has(key))
      report.noteValue(withheld ? "withheld" : "sent", issued, `link ${host}`, () => ({
        where: "link",
        context: report.safe(url),
        host: report.safe(host),
        advice: withheld ? report.mask(allowWith) : undefined,
      }));
    this.#judgedLinks.add(key);
    return !withheld;
  }
}

/** Where a position in what the model wrote stands in what the client got. */
export function shiftedOffset(lanes: readonly Lane[], offset: number, unit: "character" | "byte"): number {
  const measure = (text: string): number =>
    unit === "byte" ? Buffer.byteLength(text) : text.length - (text.match(/[\udc00-\udfff]/g)?.length ?? 0);
  let position = 0;
  let shift = 0;
  for (const lane of lanes) {
    const { wrote, edits } =
      lane.settled && lane.settled.wrote.length >= lane.wrote.length
        ? lane.settled
        : { wrote: lane.wrote, edits: lane.restorer?.swaps ?? [] };
    let from = 0;
    for (const { start, end, text } of edits) {
      position += measure(wrote.slice(from, end));
      if (position > offset) return offset + shift;
      shift += measure(text) - measure(wrote.slice(start, end));
      from = end;
    }
    if (lane !== lanes.at(-1)) position += measure(wrote.slice(from));
  }
  return offset + shift;
}
