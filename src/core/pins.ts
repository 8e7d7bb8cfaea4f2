// A pin holds the edits that give one string its wire form. Pins are stored data: keys and records keep their format.
import { createHash, hash } from "node:crypto";
import { runNow, SLICE, type Steps } from "../steps.js";
import type { Edit } from "../wire/json/edits.js";
import type { Text } from "../wire/json/long-text.js";
import type { Search } from "./roles.js";

/** The turn number of everything outside the history: system text, tools, parameters. */
export const PREAMBLE = -1;
/** JSON inside strings is read this many levels deep. Each level doubles the escapes, so real calls stay far below. */
export const MAX_NESTED_LEVELS = 16;
const MAX_SPARSE_EDITS = 4096;
const DIGEST_LENGTH = 22;
/** A rough cost of one pin beside its text. */
const PIN_BYTES = 120;

/** Start, end and replacement of each edit, in a row. */
type Packed = (number | string)[];

/** Usually one entry. A text that stands in a turn several times, with different pasts, has one for each time. */
export type Pin = Packed[];

/** Keys with their pins. A bare key, the usual case, is a pin with no edits. */
export type PinList = (string | [string, Pin])[];

/**
 * A pin with very many edits, in a form that is quick to write and read: its key, its different replacements, and for
 * each edit its distance from the last one, its length, and the index of its replacement.
 */
type DensePin = [key: string, texts: string[], numbers: number[]];

/** One record of a conversation's log. */
export interface PinRecord {
  /** What went up, by key. The first record to pin a key wins, unless a later one begins the conversation anew. */
  sent?: PinList;
  /** More of the same. */
  dense?: DensePin[];
  /** What the model wrote, by key. A later reply for the same turn wins. */
  wrote?: PinList;
  /** The turn that `wrote` belongs to. */
  turn?: number;
  /** Placeholders of values too short to be known outside this conversation. */
  short?: string[];
  /** Placeholders of values that stand in the conversation in the clear, and that the user has been told of. */
  exposed?: string[];
  /** The request that first sent `sent`: its id in the record, and the turn of its reply. */
  request?: { id: string; turn: number };
}

/** What two requests saved, as one record. */
export function joined(earlier: PinRecord | undefined, later: PinRecord): PinRecord {
  if (!earlier) return later;
  return {
    sent: [...(earlier.sent ?? []), ...(later.sent ?? [])],
    dense: [...(earlier.dense ?? []), ...(later.dense ?? [])],
    short: [...(earlier.short ?? []), ...(later.short ?? [])],
    exposed: [...(earlier.exposed ?? []), ...(later.exposed ?? [])],
    request: later.request ?? earlier.request,
  };
}

const UNCHANGED: Pin = [[]];

export function pack(edits: readonly Edit[]): Packed {
  const packed: Packed = [];
  for (const { start, end, text } of edits) packed.push(start, end, text);
  return packed;
}

export function listed(key: string, pin: Pin): PinList[number] {
  return pin.length === 1 && pin[0]?.length === 0 ? key : [key, pin];
}

/** The pins of what is new in one request. */
export class NewPins {
  readonly sent: PinList = [];
  readonly dense: DensePin[] = [];

  add(key: string, edits: readonly Edit[]): void {
    if (edits.length <= MAX_SPARSE_EDITS) {
      this.sent.push(edits.length === 0 ? key : [key, [pack(edits)]]);
      return;
    }
    const indexes = new Map<string, number>();
    const numbers: number[] = [];
    let last = 0;
    for (const { start, end, text } of edits) {
      if (!indexes.has(text)) indexes.set(text, indexes.size);
      numbers.push(start - last, end - start, indexes.get(text) as number);
      last = end;
    }
    this.dense.push([key, [...indexes.keys()], numbers]);
  }
}

function expanded([key, texts, numbers]: DensePin): [string, Pin] {
  const packed: Packed = [];
  for (let i = 0, last = 0; i < numbers.length; i += 3) {
    const start = last + (numbers[i] as number);
    last = start + (numbers[i + 1] as number);
    packed.push(start, last, texts[numbers[i + 2] as number] as string);
  }
  return [key, [packed]];
}

/** Returns whether a pin of the list lost to a different one that was there. */
function addPins(list: PinList, pins: Map<string, Pin>, replaces: boolean): boolean {
  let hasLost = false;
  for (const entry of list) {
    const key = typeof entry === "string" ? entry : entry[0];
    const pin = typeof entry === "string" ? UNCHANGED : entry[1];
    const earlier = replaces ? undefined : pins.get(key);
    if (earlier) hasLost ||= JSON.stringify(earlier) !== JSON.stringify(pin);
    else pins.set(key, pin);
  }
  return hasLost;
}

function unpack(packed: Packed): Edit[] {
  const edits: Edit[] = [];
  for (let i = 0; i < packed.length; i += 3)
    edits.push({ start: packed[i] as number, end: packed[i + 1] as number, text: packed[i + 2] as string });
  return edits;
}

/** Joining a text to the key would copy it into the heap, only for it to be encoded. It is encoded here instead. */
const ENCODED = Buffer.allocUnsafeSlow(1 << 16);
const MIN_ENCODED_IN_PLACE = 256;

/** Digests under one caller's key, so that a stored pin is no way to test a guess at a text. */
export class Digests {
  readonly #key: string;

  constructor(key: Buffer) {
    this.#key = key.toString("base64url");
  }

  /** Cutting the digest short also rules out length extension. */
  of(text: string): string {
    if (text.length > SLICE) return runNow(this.ofLong(text));
    const isMiddling = text.length > MIN_ENCODED_IN_PLACE && 3 * (this.#key.length + text.length) <= ENCODED.length;
    const input = isMiddling
      ? ENCODED.subarray(0, ENCODED.write(this.#key) + ENCODED.write(text, this.#key.length))
      : this.#key + text;
    return hash("sha256", input, "base64url").slice(0, DIGEST_LENGTH);
  }

  *ofLong(text: Text): Steps<string> {
    if (text.length <= SLICE) return this.of(text.slice(0));
    const digest = createHash("sha256").update(this.#key);
    for (let at = 0; at < text.length; at += SLICE) {
      digest.update(text.slice(at, at + SLICE));
      yield;
    }
    return digest.digest("base64url").slice(0, DIGEST_LENGTH);
  }
}

export const textKey = (turn: number, digest: string): string => `${turn}:${digest}`;

const SUFFIXES: Record<Search, string> = { rules: "", "known-values": ":i", nothing: ":a" };
const MARKED = ":m";

/** One text may get different edits in different places: `isMarked` says that its member's name calls it a secret. */
export const sentKey = (key: string, search: Search, isMarked: boolean): string =>
  key + (isMarked ? MARKED : SUFFIXES[search]);

/** Whether the conversation began with the notice about placeholders. */
export const NOTICE_KEY = "notice";

/** `id` is "" for the copy that serves clients which drop or invent call ids. */
export function nameKey(digests: Digests, turn: number, id: string, name: string, group = ""): string {
  return `${turn}:${digests.of(JSON.stringify([id, name, group]))}:n`;
}

/** The pins of one conversation, as rebuilt from its log. */
export class Pins {
  readonly sent = new Map<string, Pin>();
  readonly wrote = new Map<string, Pin>();
  readonly short = new Set<string>();
  readonly exposed = new Set<string>();
  readonly requests: { id: string; turn: number }[] = [];
  /** For each record that may have overruled what was decided before it: the first turn that this touches. */
  readonly replaced: number[] = [];
  /** Whether the log holds anything. */
  known = false;
  bytes = 0;

  /** `size` is the length of the record as stored. */
  apply(record: PinRecord, size: number): void {
    const { dense = [], wrote = [], turn, short = [], exposed = [], request } = record;
    const sent = (record.sent ?? []).concat(dense.map(expanded));
    const before = this.sent.size + this.wrote.size;
    // Only a first reply is saved together with what was sent. Two conversations that begin alike share a log.
    const beginsAnew = this.known && turn !== undefined && sent.length > 0;
    if (beginsAnew) this.sent.delete(NOTICE_KEY);
    // Two requests at the same time may pin one text differently. The later one is then overruled.
    if (addPins(sent, this.sent, beginsAnew)) this.replaced.push(PREAMBLE);
    addPins(wrote, this.wrote, true);
    for (const placeholder of short) this.short.add(placeholder);
    for (const placeholder of exposed) this.exposed.add(placeholder);
    if (request) this.requests.push(request);
    if (turn !== undefined) this.replaced.push(beginsAnew ? PREAMBLE : turn);
    this.bytes += size + PIN_BYTES * (1 + this.sent.size + this.wrote.size - before);
    for (const [, , numbers] of dense) this.bytes += 8 * numbers.length;
    this.known = true;
  }
}

/** Looks up pins for one request, counting the texts that stand in a turn more than once. */
export class PinLookup {
  readonly #pins: Pins;
  #uses: Map<Pin, number> | undefined;

  constructor(pins: Pins) {
    this.#pins = pins;
  }

  /** The edits that give a text the form that the model wrote it in, or that it went up in. */
  recall(key: string, asSent: string, fromModel: boolean): Edit[] | undefined {
    const { sent, known } = this.#pins;
    if (!known) return undefined;
    const written = fromModel ? this.wrote(key) : undefined;
    if (written) return written;
    // Which names mark a secret, and which places are scanned, may have been different when the text first went up.
    const packed = (sent.get(asSent) ?? sent.get(asSent === key ? key + MARKED : key))?.[0];
    return packed && unpack(packed);
  }

  wrote(key: string): Edit[] | undefined {
    const pin = this.#pins.wrote.get(key);
    if (!pin || pin.length === 1) return pin && unpack(pin[0] as Packed);
    this.#uses ??= new Map();
    const used = this.#uses.get(pin) ?? 0;
    this.#uses.set(pin, used + 1);
    return unpack(pin[Math.min(used, pin.length - 1)] as Packed);
  }
}
