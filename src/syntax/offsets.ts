// Translates positions between a piece's source and its decoded text.
import type { Span } from "../detect/types.js";
import type { Allowance } from "./allowance.js";
import type { Place, Run } from "./piece.js";

/** The index of the first item that passes a test which, once passed, all later items pass. */
function firstWhere<T>(items: readonly T[], test: (item: T) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(items[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** An escape, by its span in the source and where its text ends in the decoded run. */
interface Escape extends Span {
  decodedEnd: number;
}

interface Located {
  run: Run;
  /** Where its text begins in the piece's. */
  offset: number;
  escapes?: Escape[];
}

export class Offsets {
  readonly #source: string;
  readonly #runs: Located[] = [];
  readonly #allowance: Allowance;

  constructor(source: string, runs: readonly Run[], allowance: Allowance) {
    this.#source = source;
    this.#allowance = allowance;
    let offset = 0;
    for (const run of runs) {
      this.#runs.push({ run, offset });
      offset += run.text.length;
    }
  }

  /** The marks that stand whole in this piece, at their positions in its text and with one more place. */
  marksIn<M extends Span & { places: Place[] }>(marks: readonly M[]): M[] {
    const inside: M[] = [];
    for (const located of this.#runs) {
      const { run, offset } = located;
      if (!run.place) continue;
      for (let i = firstWhere(marks, ({ start }) => start >= run.start); i < marks.length; i++) {
        const mark = marks[i] as M;
        if (mark.end > run.end) break;
        const escapes = this.#escapesOf(located);
        const next = firstWhere(escapes, ({ end }) => end > mark.start);
        if ((escapes[next]?.start ?? mark.end) < mark.end) continue;
        const last = escapes[next - 1] ?? { end: run.start, decodedEnd: 0 };
        const start = offset + last.decodedEnd + mark.start - last.end;
        inside.push({ ...mark, start, end: start + mark.end - mark.start, places: [...mark.places, run.place] });
      }
    }
    return inside;
  }

  /** Where a span of the decoded text was written: once for each run that it touches, or not at all. */
  spansOf({ start, end }: Span): (Span & { place: Place })[] {
    const spans: (Span & { place: Place })[] = [];
    for (let i = firstWhere(this.#runs, ({ run, offset }) => offset + run.text.length >= start); ; i++) {
      const located = this.#runs[i];
      if (!located || located.offset > end) return spans;
      const { run, offset } = located;
      const [from, to] = [Math.max(start - offset, 0), Math.min(end - offset, run.text.length)];
      if (from === to && (start < end || !run.place)) continue;
      if (!run.place) return [];
      spans.push({ start: this.#inSource(located, from), end: this.#inSource(located, to), place: run.place });
      if (start === end) return spans;
    }
  }

  #inSource(located: Located, position: number): number {
    const escapes = this.#escapesOf(located);
    const last = escapes[firstWhere(escapes, ({ decodedEnd }) => decodedEnd > position) - 1];
    return last ? last.end + position - last.decodedEnd : located.run.start + position;
  }

  #escapesOf(located: Located): Escape[] {
    if (located.escapes) return located.escapes;
    const { start, end, place } = located.run;
    const escapes: Escape[] = [];
    this.#allowance.spend((end - start) >> 2);
    let shrunk = 0;
    if (place?.escapes && place.unescape)
      for (const { 0: sequence, index } of this.#source.slice(start, end).matchAll(place.escapes)) {
        this.#allowance.spend(8);
        shrunk += sequence.length - place.unescape(sequence).length;
        const after = index + sequence.length;
        escapes.push({ start: start + index, end: start + after, decodedEnd: after - shrunk });
      }
    located.escapes = escapes;
    return escapes;
  }
}
