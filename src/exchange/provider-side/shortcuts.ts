// A cache around the converter's reading. Most of a request is what the conversation's last one held too, so those
// entries need not be read again, nor their records opened again. With or without it, the same bytes go up.
import { LRUCache } from "lru-cache";
import type { Budget } from "../../budget.js";
import type { ProviderTurn } from "../../convert/records.js";
import { SLICE, type Steps } from "../../steps.js";
import type { JsonNode } from "../../wire/json/node.js";
import { finishReading, JsonError, JsonReader } from "../../wire/json/reader.js";
import type { Keeper } from "./keeping.js";

const CACHE_BYTES = 48 << 20;
const IDLE_MS = 15 * 60_000;
/** A smaller request is read quickly enough, and a larger one would push all others out. */
const [LEAST_BYTES, MOST_BYTES] = [16 << 10, 8 << 20];
const VALUE_BYTES = 200;
const COMMA = 0x2c;

/** An object in one of the request's lists, read from a copy of its own, so that the request can be let go. */
interface Entry {
  node: JsonNode;
  size: number;
}

/** What is remembered of one conversation's last request. */
export class Memo {
  /** By the name of the list, and then by the entry's place in it. */
  #lists = new Map<string, (Entry | undefined)[]>();
  #records = new Map<string, ProviderTurn | undefined>();
  size = 1;

  /** As `readInSteps`, but an entry whose bytes are as they were keeps the nodes that it had. */
  *read(bytes: Buffer, budget: Budget): Steps<JsonNode | undefined> {
    const reader = new JsonReader(bytes, 0, bytes.length, budget);
    try {
      let root = reader.read(SLICE, 2);
      for (; !root; root = reader.read(SLICE, 2)) {
        const { pause } = reader;
        if (pause?.depth === 2 && pause.inside.kind === "array") reader.skipTo(this.#reuse(pause.inside, pause.offset));
        yield;
      }
      yield* this.#remember(root);
      return root;
    } catch (error) {
      if (error instanceof JsonError) return undefined;
      throw error;
    }
  }

  /** The same keeper, which opens no record twice. */
  around({ recordOf, keep }: Keeper): Keeper {
    const [before, now] = [this.#records, new Map<string, ProviderTurn | undefined>()];
    this.#records = now;
    return {
      keep,
      recordOf(turn) {
        if (turn.record === undefined) return recordOf(turn);
        const record = before.get(turn.record) ?? recordOf(turn);
        now.set(turn.record, record);
        return record;
      },
    };
  }

  /** Adds the known entries that stand at `offset` to the list, and returns where the next one starts. */
  #reuse({ key, bytes, children }: JsonNode, offset: number): number {
    const known = this.#lists.get(key) ?? [];
    for (let at = offset; ; ) {
      const node = known[children.length]?.node;
      const end = at + (node?.bytes.length ?? 0);
      // The last entry is left to the reader, which must find the end of the list by itself.
      if (!node || bytes[end] !== COMMA || node.bytes.compare(bytes, at, end) !== 0) return at;
      children.push(node);
      at = end + 1;
    }
  }

  *#remember(root: JsonNode): Steps<void> {
    const lists = new Map<string, (Entry | undefined)[]>();
    let size = 1;
    for (const { key, kind, children } of root.children) {
      if (kind !== "array") continue;
      const known = this.#lists.get(key);
      const entries: (Entry | undefined)[] = [];
      for (const node of children) {
        const before = known?.[entries.length];
        const entry = before?.node === node ? before : node.kind === "object" ? yield* entryOf(node) : undefined;
        entries.push(entry);
        size += entry?.size ?? 0;
      }
      lists.set(key, entries);
    }
    [this.#lists, this.size] = [lists, size];
  }
}

function* entryOf({ bytes, start, end }: JsonNode): Steps<Entry> {
  const copy = Buffer.allocUnsafeSlow(end - start);
  bytes.copy(copy, 0, start, end);
  const reader = new JsonReader(copy);
  const node = yield* finishReading(reader);
  yield;
  // Its strings may be held decoded as well, and so may the record in it.
  return { node, size: 3 * copy.length + VALUE_BYTES * reader.values };
}

/** By the name of the conversation's log, which is keyed by caller already. */
const memos = new LRUCache<string, Memo>({
  maxSize: CACHE_BYTES,
  sizeCalculation: ({ size }) => size,
  ttl: IDLE_MS,
  ttlAutopurge: true,
});

/** Reads a request of this conversation. Undefined where that is better done the plain way. */
export function* readRemembered(
  log: string,
  bytes: Buffer,
  budget: Budget,
): Steps<{ root: JsonNode; memo: Memo } | undefined> {
  if (bytes.length < LEAST_BYTES || bytes.length > MOST_BYTES) return undefined;
  const memo = memos.get(log) ?? new Memo();
  const root = yield* memo.read(bytes, budget);
  // The cache takes an entry's size only when it is a new one.
  memos.delete(log);
  memos.set(log, memo);
  return root && { root, memo };
}
