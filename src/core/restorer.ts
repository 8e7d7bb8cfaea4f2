// Takes a text that arrives in pieces to the gate, placeholder by placeholder. It waits only for what could be the
// start of a placeholder, and for the rest of a link that holds one. What it decides does not depend on where the
// pieces were cut.
import { LinkPlace, MAX_URL } from "./links.js";
import { PREFIX, placeholdersIn, unfinishedFrom } from "./placeholder.js";
import { type Gate, release, type Sending, type Swap, type Syntax } from "./release.js";

const NO_SWAPS: readonly Swap[] = [];
/** Catching up on more than this would hold up other streams. No model writes as much in one reply. */
const MAX_UNFOLLOWED = 2 << 20;
const FIRST_LETTER = PREFIX[0] as string;

export class Restorer {
  readonly #gate: Gate;
  readonly #syntax: Syntax;
  readonly #links: LinkPlace | undefined;
  /** Decided text that the syntax and the links have not seen. They catch up only when a placeholder comes. */
  #unfollowed = "";
  /** The text from `#offset` on, which the next piece may still change the meaning of. */
  #rest = "";
  #offset = 0;
  /** How much of the text is decided. */
  decided = 0;
  /** Values that stand in links to foreign hosts, each once. */
  readonly sendings = new Map<string, Sending & { url: string }>();

  constructor(gate: Gate, kind: "prose" | "owner", syntax: Syntax) {
    this.#gate = gate;
    this.#syntax = syntax;
    this.#links = kind === "prose" ? new LinkPlace() : undefined;
  }

  /**
   * Returns the new swaps, in the offsets of the whole text. An end is only a hint: if more text follows `isLast` and
   * completes a placeholder, its swap begins in what was decided.
   */
  push(piece: string, isLast: boolean): readonly Swap[] {
    if (this.#rest === "" && (!piece.includes(FIRST_LETTER) || this.#gate.ledger.size === 0)) {
      this.#pass(piece, piece.length);
      this.decided = this.#offset;
      return NO_SWAPS;
    }
    const text = this.#rest + piece;
    const swaps: Swap[] = [];
    let followed = 0;
    let restFrom: number | undefined;
    let lastEnd = 0;
    for (const { start, end } of placeholdersIn(text, (found) => this.#gate.ledger.get(found) !== undefined)) {
      this.#follow(text.slice(followed, start));
      followed = start;
      const placeholder = text.slice(start, end);
      const urls = this.#links ? this.#links.urlsInto(placeholder, text.slice(start, start + MAX_URL), isLast) : [];
      if (!urls) {
        restFrom = start;
        break;
      }
      const [swap] = this.#release(placeholder, urls);
      if (swap) swaps.push({ ...swap, start: this.#offset + start, end: this.#offset + end });
      lastEnd = end;
    }
    restFrom ??= unfinishedFrom(text, lastEnd);
    this.decided = this.#offset + (isLast ? text.length : restFrom);
    this.#pass(text.slice(followed, restFrom), restFrom);
    this.#rest = text.slice(restFrom);
    return swaps;
  }

  #pass(unfollowed: string, length: number): void {
    this.#unfollowed += unfollowed;
    this.#offset += length;
    if (this.#unfollowed.length <= MAX_UNFOLLOWED) return;
    // No link's opener has a full stop inside it, so none is split there.
    const text = this.#unfollowed;
    const cut = text.lastIndexOf(".") + 1 || text.length;
    this.#unfollowed = "";
    this.#follow(text.slice(0, cut));
    this.#unfollowed = text.slice(cut);
  }

  #follow(more: string): void {
    const text = this.#unfollowed + more;
    this.#unfollowed = "";
    this.#syntax.write(text);
    this.#links?.write(text);
  }

  #release(placeholder: string, urls: readonly string[]): readonly Swap[] {
    const syntax = this.#syntax;
    const place = this.#links ? ({ kind: "prose", urls, syntax } as const) : ({ kind: "owner", syntax } as const);
    const { edits, sendings } = release(this.#gate, placeholder, place);
    for (const sending of sendings)
      this.sendings.set(`${placeholder} ${sending.hosts.join()}`, { ...sending, url: urls[0] as string });
    return edits;
  }
}
