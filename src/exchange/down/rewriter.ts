// Turns what has been decided about a whole text into edits of the pieces that it arrives in. A replacement goes into
// the piece where the replaced text ends, and text that is not decided yet moves on to a later piece.
import type { Restorer } from "../../core/restorer.js";
import { type Edit, NO_EDITS, shifted, spliceText } from "../../wire/json/edits.js";

export class Rewriter {
  /** How much of the text the client has been given. */
  sent = 0;
  /** The text after that, which has arrived and was held back. */
  #tail = "";
  #next = 0;

  /** `piece` begins at `start`. `edits` and `decided` are those of the whole text. */
  rewrite(piece: string, start: number, edits: readonly Edit[], decided: number): readonly Edit[] {
    if (start !== this.sent + this.#tail.length) this.skipTo(start, edits);
    const { sent } = this;
    const arrived = start + piece.length;
    if (sent === start && decided >= arrived && (edits[this.#next]?.start ?? Infinity) > arrived) {
      this.sent = arrived;
      return NO_EDITS;
    }

    const text = this.#tail + piece;
    const end = Math.max(sent, Math.min(arrived, decided));
    const own: Edit[] = [];
    for (let edit = edits[this.#next]; edit && (edit.start < end || edit.end <= end); edit = edits[++this.#next]) {
      const goesOn = edit.end > end;
      own.push({
        start: Math.max(edit.start, sent) - sent,
        end: Math.min(edit.end, end) - sent,
        text: goesOn ? "" : edit.text,
      });
      if (goesOn) break;
    }
    if (end < arrived) own.push({ start: end - sent, end: text.length, text: "" });
    const carried = this.#tail.length;
    this.#tail = text.slice(end - sent);
    this.sent = end;
    if (carried === 0) return own;

    // What was held goes in front of the piece, together with any edit that began in it.
    const early = own.filter((edit) => edit.start < carried);
    const cut = Math.max(carried, early.at(-1)?.end ?? 0);
    const front = { start: 0, end: cut - carried, text: spliceText(text.slice(0, cut), early) };
    return [front, ...shifted(own.slice(early.length), -carried)];
  }

  /** The text that was held back and has been decided since. */
  flush(edits: readonly Edit[], decided: number): string {
    return this.#tail === "" ? "" : spliceText("", this.rewrite("", this.sent + this.#tail.length, edits, decided));
  }

  /** The client has been given the text up to here in some other way. */
  skipTo(position: number, edits: readonly Edit[]): void {
    this.sent = position;
    this.#tail = "";
    while ((edits[this.#next]?.end ?? Infinity) <= position) this.#next++;
  }
}

/** A function that takes each piece of a text, and returns what the restorer lets go. */
export function inPieces(restorer: Restorer): (piece: string, isLast: boolean) => string {
  const rewriter = new Rewriter();
  const edits: Edit[] = [];
  let length = 0;
  return (piece, isLast) => {
    for (const edit of restorer.push(piece, isLast)) edits.push(edit);
    length += piece.length;
    return spliceText(piece, rewriter.rewrite(piece, length - piece.length, edits, restorer.decided));
  };
}
