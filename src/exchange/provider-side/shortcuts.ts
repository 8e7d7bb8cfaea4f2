// A cache around the converter's reading and writing. A request begins as its conversation's last one did, so that
// part need not be read again, and what is written for it need not be copied again. Each half compares what it is given
// with what it remembers, so with or without them the same bytes go up.
import { LRUCache } from "lru-cache";
import { NO_HISTORY, readEntries } from "../../convert/entries.js";
import { Written } from "../../convert/json.js";
import { writeElements, writeJson } from "../../convert/output.js";
import type { Notes } from "../../convert/request.js";
import type { ClientSide } from "../../convert/sides.js";
import { type Steps, Work } from "../../steps.js";
import { lengthOf, whole } from "../../wire/json/edits.js";
import { JsonNode } from "../../wire/json/node.js";
import type { Turn } from "../turn.js";
import { type Read, readBody } from "./reading.js";

const CACHE_BYTES = 48 << 20;
const EMPTY_BYTES = 2048;
const IDLE_MS = 15 * 60_000;
/** A shorter stretch of history is converted quickly enough, and a larger request would push all others out. */
const [LEAST_BYTES, MOST_BYTES] = [32 << 10, 8 << 20];
/** Cache marks move on from the last entries of a history, so those are not remembered. */
const UNSETTLED_ENTRIES = 3;

/** What is left of the pieces after `start`, if they begin with it. */
function after(start: readonly Buffer[], pieces: readonly Buffer[]): Buffer[] | undefined {
  let [i, at] = [0, 0];
  for (const known of start)
    for (let from = 0; from < known.length; ) {
      const piece = pieces[i];
      if (!piece) return undefined;
      const length = Math.min(known.length - from, piece.length - at);
      if (known.compare(piece, at, at + length, from, from + length) !== 0) return undefined;
      from += length;
      at += length;
      if (at === piece.length) [i, at] = [i + 1, 0];
    }
  return pieces.slice(i).map((piece, n) => (n === 0 ? piece.subarray(at) : piece));
}

/** Whether two values are written alike. It may say no to some that are. */
function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || !a || !b || a.constructor !== b.constructor) return false;
  if (Array.isArray(a)) return a.length === (b as unknown[]).length && startsWith(b as unknown[], 0, a);
  if (a instanceof JsonNode && b instanceof JsonNode)
    return a.bytes.compare(b.bytes, b.start, b.end, a.start, a.end) === 0;
  if (a instanceof Uint8Array) return Buffer.compare(a, b as Buffer) === 0;
  const keys = Object.keys(b);
  let count = 0;
  for (const key in a) if (key !== keys[count++] || !isSame(a[key as never], b[key as never])) return false;
  return count === keys.length;
}

function startsWith(list: readonly unknown[], from: number, start: readonly unknown[]): boolean {
  for (let i = 0; i < start.length; i++) if (!isSame(start[i], list[from + i])) return false;
  return true;
}

/** The reader decodes long strings as it checks them, and the converter only copies their bytes. */
function forgetTexts(node: JsonNode): void {
  node.decoded = undefined;
  for (const child of node.children) forgetTexts(child);
}

/** The start of a conversation. One request has it at a time. */
export class Memo {
  /** The client's body up to its first entry, and then stretches of whole entries, each up to the next one. */
  readonly #bytes: Buffer[] = [];
  /** What those entries came to, how many they are, and what was dropped from them. */
  #history = NO_HISTORY;
  #count = 0;
  readonly #dropped = new Set<string>();
  /** Stretches of the provider's entries, and how each was written. */
  readonly #written: { entries: unknown[]; written: Written }[] = [];
  #hasGrown = false;
  /** How many of the current request's bytes were read. */
  #readBytes = 0;
  size = EMPTY_BYTES;

  constructor(
    readonly log: string,
    readonly client: ClientSide,
  ) {}

  /** Undefined if the request does not begin as this remembers. */
  *read(body: readonly Buffer[], { budget }: Turn, notes: Notes): Steps<Read | undefined> {
    const [head] = this.#bytes;
    const rest = after(this.#bytes, body);
    if (!rest) return undefined;
    const { drawn } = budget;
    const root = yield* readBody(head ? [head, ...rest] : rest, budget);
    const entries = this.client.entriesOf(root);
    // A later member of the same name would have taken the history's place.
    if (head && entries[0]?.start !== head.length) return undefined;

    // What is remembered keeps all of these bytes alive, so it must be a good part of them.
    const { bytes } = root;
    const [start = 0, end = 0] = [entries[0]?.start, entries.at(-UNSETTLED_ENTRIES)?.start];
    this.#readBytes = bytes.length;
    this.#hasGrown = end - start >= Math.max(LEAST_BYTES, bytes.length / 3);
    const settled = this.#hasGrown ? entries.slice(0, -UNSETTLED_ENTRIES) : [];
    if (this.#hasGrown) {
      const noting = { dropped: (field: string) => void this.#dropped.add(field) };
      this.#history = yield* readEntries(this.client, settled, noting, this.#history, this.#count);
      this.#count += settled.length;
      if (!head) this.#bytes.push(bytes.subarray(0, start));
      this.#bytes.push(bytes.subarray(start, end));
      for (const entry of settled) forgetTexts(entry);
      // Its records may be held opened as well.
      this.size += budget.drawn - drawn + 2 * bytes.length;
    }
    for (const field of this.#dropped) notes.dropped(field);
    const history = yield* readEntries(this.client, entries.slice(settled.length), notes, this.#history, this.#count);
    return { root, history };
  }

  /** As `writeJson`, for a body whose member `key` holds the conversation. The memo is then free for the next request. */
  *write(body: object, key: string): Steps<Buffer[]> {
    const entries: unknown = Reflect.get(body, key);
    const list = Array.isArray(entries) ? yield* this.#shortened(entries) : entries;
    memos.set(this.log, this);
    return yield* writeJson({ ...body, [key]: list }, this.#hasGrown ? LEAST_BYTES : this.#readBytes);
  }

  *#shortened(entries: readonly unknown[]): Steps<unknown[]> {
    const work = new Work();
    let count = 0;
    for (const [i, known] of this.#written.entries()) {
      if (!startsWith(entries, count, known.entries)) {
        this.#written.length = i;
        break;
      }
      count += known.entries.length;
      if (work.isDue(known.written.bytes.length)) yield;
    }
    const settled = this.#hasGrown ? entries.slice(count, -UNSETTLED_ENTRIES) : [];
    if (settled.length > 0) {
      const written = new Written(whole(yield* writeElements(settled, this.#readBytes)));
      this.#written.push({ entries: settled, written });
      this.size += written.bytes.buffer.byteLength;
    }
    return [...this.#written.map(({ written }) => written), ...entries.slice(count + settled.length)];
  }
}

/** By the name of the conversation's log, which is keyed by caller already. */
const memos = new LRUCache<string, Memo>({
  maxSize: CACHE_BYTES,
  sizeCalculation: ({ size }) => size,
  ttl: IDLE_MS,
  ttlAutopurge: true,
});

/** Undefined where the request is better read the plain way. */
export function* readRemembered(
  client: ClientSide,
  body: readonly Buffer[],
  turn: Turn,
  notes: Notes,
): Steps<(Read & { memo: Memo }) | undefined> {
  const [log] = turn.hides && turn.position.isKnown ? turn.position.logs : [];
  const length = lengthOf(body);
  if (log === undefined || length < LEAST_BYTES || length > MOST_BYTES) return undefined;
  const kept = memos.get(log);
  memos.delete(log);
  for (const memo of [kept, new Memo(log, client)]) {
    const read = memo?.client === client && (yield* memo.read(body, turn, notes));
    if (read) return { ...read, memo };
  }
  return undefined;
}
