// What is kept of each conversation's last request: its bytes, and what was decided about them.
import { LRUCache } from "lru-cache";
import type { Ledger } from "../../core/ledger.js";
import type { Pins } from "../../core/pins.js";
import type { Policy } from "../policy.js";
import type { Request } from "../turn.js";
import type { Round, Stretch } from "./stretches.js";

const MEMOS_BYTES = 64 << 20;
/** A rough cost of one memo, stretch, edit or name beside its text. */
const ITEM_BYTES = 200;

export interface Memo {
  rounds: Round[];
  /** The members beside the history. */
  members: Stretch[];
  /** What the decisions rested on: the pins, and how often they had overruled a decision; the settings. */
  pins: Pins;
  overruled: number;
  policy: WeakRef<Policy>;
  mode: Request["mode"];
  /** The ledger, and how much it had learned, when the request was searched for exposed values. */
  ledger: WeakRef<Ledger>;
  learned: number;
}

function sizeOf({ rounds, members }: Memo): number {
  // Stretches that were new together share one allocation, which stays for as long as any of them does.
  const held = new Set<ArrayBufferLike>();
  let size = ITEM_BYTES * 20;
  for (const { bytes, section } of [...rounds, ...members]) {
    held.add(bytes.buffer);
    size += ITEM_BYTES * (2 + section.sites.length);
    for (const { text } of section.edits) size += ITEM_BYTES + text.length;
  }
  for (const { byteLength } of held) size += byteLength;
  return size;
}

/** By the name of the conversation's log, which is keyed by caller already. */
export class Memos {
  readonly #memos = new LRUCache<string, Memo>({ maxSize: MEMOS_BYTES, sizeCalculation: sizeOf });
  /** Of a conversation that was new to the store. Many are never seen again, and must not push out those that go on. */
  #newcomer: { log: string; memo: Memo } | undefined;

  get(logs: readonly string[]): Memo | undefined {
    for (const log of logs) {
      const memo = this.#memos.get(log) ?? (this.#newcomer?.log === log ? this.#newcomer.memo : undefined);
      if (memo) return memo;
    }
    return undefined;
  }

  set(log: string, memo: Memo): void {
    if (memo.pins.known) this.#memos.set(log, memo);
    else this.#newcomer = { log, memo };
  }
}
