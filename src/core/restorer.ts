// Restores one lane: a text that arrives in pieces. It holds back only what could be the start of a placeholder
// (and the rest of a link that holds one), and its output does not depend on where the pieces were cut.

import { ScriptPlace } from "../syntax/script.js";
import { type Edit, shifted, spliceText } from "../wire/json/edits.js";
import { Nesting } from "../wire/json/nesting.js";
import { escapeString } from "../wire/json/string.js";
import type { Issued, Ledger } from "./ledger.js";
import { LinkPlace, MAX_URL } from "./links.js";
import { placeholdersIn, unfinishedFrom } from "./placeholder.js";

/**
 * `prose` is text that a person reads and `text` is any other; either may turn out to be JSON. `json` is JSON source,
 * and `fragment` JSON source whose start was missed. `script` is JavaScript, and in `raw` text nothing is ever escaped.
 */
export type Form = "prose" | "text" | "json" | "fragment" | "script" | "raw";

/** Whether a value may be restored. `url` is the link that it stands in, if any. */
export type Permit = (issued: Issued, url: string | undefined) => boolean;

export interface Swap extends Edit {
  issued: Issued;
}

const NO_EDITS: readonly Edit[] = [];

export class Restorer {
  readonly #ledger: Ledger;
  readonly #form: Form;
  readonly #permit: Permit;
  #place: Nesting | ScriptPlace | undefined;
  #links: LinkPlace | undefined;
  /** Released text that the places have not seen: they catch up only when a placeholder comes. */
  #unfollowed = "";
  #held = "";
  #released = 0;
  /** The replacements so far, in the offsets of the whole text. Raw text is never pinned, and has none. */
  readonly swaps: Swap[] = [];

  constructor(ledger: Ledger, form: Form, permit: Permit) {
    this.#ledger = ledger;
    this.#form = form;
    this.#permit = permit;
  }

  /** The edits that turn this piece into what the client gets in its place. */
  push(piece: string, isLast: boolean): readonly Edit[] {
    if (this.#held === "" && (!piece.includes("C") || this.#ledger.size === 0)) {
      if (this.#form !== "raw") this.#unfollowed += piece;
      this.#released += piece.length;
      return NO_EDITS;
    }
    const carried = this.#held.length;
    const text = this.#held + piece;
    const edits = this.#restore(text, isLast);
    if (carried === 0) return edits;

    // What was held goes in front of the piece, together with any edit that began in it.
    const early = edits.filter(({ start }) => start < carried);
    const cut = Math.max(carried, early.at(-1)?.end ?? 0);
    const rest = shifted(edits.slice(early.length), -carried);
    return [{ start: 0, end: cut - carried, text: spliceText(text.slice(0, cut), early) }, ...rest];
  }

  /** What is still held, for a lane that closes with no piece to put it in. */
  flush(): string {
    return this.#held === "" ? "" : spliceText("", this.push("", true));
  }

  #restore(text: string, isLast: boolean): Edit[] {
    const edits: Edit[] = [];
    let followed = 0;
    let settled = 0;
    let holdFrom: number | undefined;
    for (const { start, end } of placeholdersIn(text, (found) => this.#ledger.get(found) !== undefined)) {
      this.#follow(text.slice(followed, start));
      followed = start;
      const urls = this.#links ? this.#links.urlsInto(text.slice(start, start + MAX_URL), isLast) : [];
      if (!urls) {
        holdFrom = start;
        break;
      }
      settled = end;
      const issued = this.#ledger.get(text.slice(start, end)) as Issued;
      if (!(urls.length > 0 ? urls : [undefined]).every((url) => this.#permit(issued, url))) continue;
      const value =
        this.#form === "fragment" ? escapeString(issued.value) : (this.#place?.escape(issued.value) ?? issued.value);
      edits.push({ start, end, text: value });
      if (this.#form !== "raw")
        this.swaps.push({ start: this.#released + start, end: this.#released + end, text: value, issued });
    }
    holdFrom ??= isLast ? text.length : unfinishedFrom(text, settled);
    if (holdFrom < text.length) edits.push({ start: holdFrom, end: text.length, text: "" });
    this.#unfollowed += text.slice(followed, holdFrom);
    this.#released += holdFrom;
    this.#held = text.slice(holdFrom);
    return edits;
  }

  #follow(more: string): void {
    const text = this.#unfollowed + more;
    this.#unfollowed = "";
    if (this.#form === "raw") return;
    this.#place ??= this.#form === "script" ? new ScriptPlace() : new Nesting(this.#form === "json");
    this.#place.write(text);
    if (this.#form !== "prose") return;
    this.#links ??= new LinkPlace();
    this.#links.write(text);
  }
}
