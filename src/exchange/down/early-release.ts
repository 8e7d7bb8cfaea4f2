// Passes on the start of a whole JSON answer while the rest is still arriving. It restores prose, and stops for good at
// the first thing that needs the whole answer to decide; the ordinary reading then supplies everything after that.

import type { Issued } from "../../core/ledger.js";
import { placeholdersIn, unfinishedFrom } from "../../core/placeholder.js";
import { type Edit, splice } from "../../wire/json/edits.js";
import { Nesting } from "../../wire/json/nesting.js";
import type { Turn } from "../turn.js";

/** A letter or digit written as an escape, which could be part of a placeholder. */
const ESCAPED_LETTER = String.raw`\\u00(?:3\d|4[1-9a-fA-F]|5[\daAfF])`;
const OFFSETS = ["start_index", "end_index", "startIndex", "endIndex", "file_id"];
/** The start of an escape or of a member's name, or what may be the end of the answer, which waits for its pins. */
const UNDECIDED_END = /(?:\\(?:u[\da-f]{0,3})?|"\w{0,16}|[}\]][\s}\]]*)$/i;
const LOOK_BACK = 4096;

export class EarlyRelease {
  readonly #turn: Turn;
  readonly #stops: RegExp;
  readonly #place = new Nesting(true);
  #held = "";
  #mayBeInLink = false;
  /** Bytes of the answer that have been passed on. */
  released = 0;
  isStopped = false;

  constructor(turn: Turn) {
    this.#turn = turn;
    const members = [
      ...OFFSETS,
      ...(turn.table.offered.length > 0 ? ["name", "namespace", "tool_name"] : []),
      ...(turn.clientModel ? ["model", "modelVersion"] : []),
    ];
    this.#stops = new RegExp(`"(?:${members.join("|")})"|${ESCAPED_LETTER}`);
    this.isStopped = turn.plugins.has("reply");
  }

  push(chunk: Buffer): Buffer | undefined {
    if (this.isStopped) return undefined;
    const { dialect, thread, hides } = this.#turn;
    const { ledger } = thread.account;
    // One character for each byte, so offsets agree.
    const text = this.#held + chunk.toString("latin1");
    const stop = text.search(this.#stops);
    const undecided = UNDECIDED_END.exec(text.slice(-LOOK_BACK))?.[0] ?? "";
    let end = stop >= 0 ? stop : text.length - undecided.length;
    this.isStopped = stop >= 0;

    const edits: Edit[] = [];
    let followed = 0;
    let settled = 0;
    for (const span of placeholdersIn(text.slice(0, end), (found) => hides && ledger.get(found) !== undefined)) {
      this.#follow(text.slice(followed, span.start));
      followed = span.start;
      if (this.#mayBeInLink || !dialect.isProse(this.#place.open)) {
        [end, settled, this.isStopped] = [span.start, span.start, true];
        break;
      }
      edits.push({ ...span, text: this.#place.escape((ledger.get(text.slice(span.start, span.end)) as Issued).value) });
      settled = span.end;
    }
    end = unfinishedFrom(text.slice(0, end), settled);
    this.#follow(text.slice(followed, end));
    this.#held = text.slice(end);
    this.released += end;
    return splice(Buffer.from(text.slice(0, end), "latin1"), edits);
  }

  #follow(text: string): void {
    this.#place.write(text);
    this.#mayBeInLink ||= /\/\\?\/|\/\\?$|\\u002f/i.test(text);
  }
}
