// What one request's findings teach the ledger: the value itself, where it was read, and where it may go.
import type { Finding, KnownValues, Span, Traits } from "../detect/types.js";
import type { Passage } from "./hider.js";
import { addsTo, type Issued, type Ledger, MIN_KNOWN_LENGTH } from "./ledger.js";

/** A value's origin is told from this much of the text on either side of it. */
const SURROUNDINGS = 4096;

/** What learning needs of the wall. */
export interface Homes {
  /** Undefined for a value that may go anywhere. */
  homesOf(value: Issued): readonly string[] | undefined;
  /** Whether the configuration gives homes to the values of this name. */
  hasHomesFor(name: string | undefined): boolean;
}

export class Learner {
  readonly #ledger: Ledger;
  readonly #own: ReadonlyMap<string, Traits> | undefined;
  readonly #homes: Homes | undefined;
  #shortValues: KnownValues<string> | undefined;
  /** Stored values that could go anywhere when this request began. */
  #unbound: Set<Issued> | undefined;
  /** The passage that values are being read from: the file that it is, and the values whose origin in it is noted. */
  #reading: { passage: Passage; file: string | undefined; noted: Set<Issued> } | undefined;
  /** The placeholders of values too short to be known outside this conversation: all of them, and the new ones. */
  readonly #short = new Set<string>();
  readonly foundShort: string[] = [];

  constructor(ledger: Ledger, short: Iterable<string>, own?: ReadonlyMap<string, Traits>, homes?: Homes) {
    this.#ledger = ledger;
    this.#own = own;
    this.#homes = homes;
    for (const placeholder of short) this.#addShort(ledger.get(placeholder));
  }

  learn(value: string, finding: Finding, passage: Passage): void {
    const own = this.#own?.get(value);
    const issued = this.#ledger.issue(value, own ?? finding, true);
    this.noteOrigin(issued, finding, passage);
    if (!own && (finding.homes || finding.name !== issued.traits.name)) this.#label(issued, finding, passage.fromModel);
    if (value.length < MIN_KNOWN_LENGTH && this.#addShort(issued)) this.foundShort.push(issued.placeholder);
  }

  /** The first origin gives a value its meaning. What it would mean under a later one is looked for all the same. */
  noteOrigin(issued: Issued, { start, end }: Span, passage: Passage): void {
    const { originAt, meaningOf, fileOf } = this.#ledger.recognition;
    const { text, calls } = passage;
    if (this.#reading?.passage !== passage)
      this.#reading = { passage, file: passage.file ?? (calls?.[0] && fileOf(calls[0])), noted: new Set() };
    const { file, noted } = this.#reading;
    if (noted.has(issued)) return;
    noted.add(issued);
    const from = Math.max(0, start - SURROUNDINGS);
    const origin = originAt(text.slice(from, end + SURROUNDINGS), start - from, end - from, file);
    if (issued.origin === undefined) this.#ledger.amend(issued, { origin });
    this.#ledger.addSpelling(issued, meaningOf({ value: issued.value, origin }));
  }

  get shortValues(): KnownValues<string> | undefined {
    return this.#shortValues;
  }

  /**
   * One password may open several hosts. Only the first request to give it a home says which: later text may be the
   * model's doing, so it may narrow where a secret goes, and never widen it.
   */
  #label(issued: Issued, { name, homes }: Finding, fromModel: boolean): void {
    if (!issued.saved) {
      this.#ledger.amend(issued, { traits: { name, homes: issued.traits.category === "private-key" ? [] : homes } });
      return;
    }
    if (fromModel || !this.#homes || !addsTo(issued, { traits: { name, homes } })) return;
    if (this.#homes.homesOf(issued) === undefined) {
      this.#unbound ??= new Set();
      this.#unbound.add(issued);
    }
    if (this.#unbound?.has(issued)) this.#ledger.amend(issued, { traits: { name, homes } });
    else if (!this.#homes.hasHomesFor(name)) this.#ledger.amend(issued, { traits: { name } });
  }

  /** Returns whether it is new to the conversation. */
  #addShort(issued: Issued | undefined): boolean {
    const { createKnownValues, shouldRemember } = this.#ledger.recognition;
    if (!issued || this.#short.has(issued.placeholder) || !shouldRemember(issued.value, issued.traits)) return false;
    this.#short.add(issued.placeholder);
    this.#shortValues ??= createKnownValues();
    this.#shortValues.add(issued.value, issued.value);
    return true;
  }
}
