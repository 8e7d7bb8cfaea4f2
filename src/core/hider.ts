// Decides what to hide in the new texts of one request. All of them are learned from before any is covered, so a value
// that is marked in the last one is hidden in the first.
import { Budget } from "../budget.js";
import type { Call, Detector, Finding, KnownValues, Span, Traits } from "../detect/types.js";
import { CoatcheckError } from "../errors.js";
import { runNow, type Steps, Work } from "../steps.js";
import { type Edit, spliceText } from "../wire/json/edits.js";
import type { Text } from "../wire/json/long-text.js";
import { type Homes, Learner } from "./learner.js";
import { ENTRY_BYTES, type Issued, type Ledger } from "./ledger.js";
import { placeholdersIn } from "./placeholder.js";
import type { Search } from "./roles.js";
import { countWindows, inOrder, isOwned, outside, placed, type Window, windowOf } from "./spans.js";

/** A rough cost of one hidden place, from its finding to its pin. */
const HIT_BYTES = 300;

/** Client text that already has a placeholder's shape. It is hidden too, so that it comes back as that text. */
export const LITERAL: Traits = { rule: "placeholder-text", category: "custom" };

/** What counts as a secret, for every caller. */
export interface Rules {
  detector: Detector;
  /** The gateway's own keys, and values from the configuration and the environment. */
  standing: KnownValues<Traits>;
  /** The same, in its place, when they are few enough for each ledger to take them in. */
  fewStanding?: ReadonlyMap<string, Traits>;
  allow: ReadonlySet<string>;
  /** The gateway's own keys. No text changes what is known of them. */
  own?: ReadonlyMap<string, Traits>;
  wall?: unknown;
}

export interface Passage {
  text: Text;
  /** In the model's own turns, a placeholder stays as it is. */
  fromModel: boolean;
  /** `rules`, unless it is given. */
  search?: Search;
  /** The name of the JSON member that this is the value of. */
  member?: string;
  /** The calls that it answers. Equal results of several calls are one passage. */
  calls?: readonly Call[];
  /** The name of the file that this is the content of. */
  file?: string;
}

export interface HiderOptions {
  /** The placeholders of values that are too short to be known outside this conversation. */
  short?: Iterable<string>;
  /** Without it, no stored value gains a home. */
  homes?: Homes;
  budget?: Budget;
  /** How many values the ledger may hold. */
  maxValues?: number;
}

/** A span to hide. */
interface Claim extends Span {
  traits: Traits;
  /** Whether what stands there is to be remembered. */
  spreads: boolean;
  /** For a sighting: the value, which may stand there in an encoding or in part. */
  original: string | undefined;
}

export interface Hit extends Edit {
  issued: Issued;
}

const claimOf = ({ start, end }: Span, traits: Traits, spreads = false, original?: string): Claim => ({
  start,
  end,
  traits,
  spreads,
  original,
});

export class Hider {
  readonly #rules: Rules;
  readonly #ledger: Ledger;
  readonly #learner: Learner;
  readonly #budget: Budget;
  readonly #maxValues: number;
  readonly #work = new Work();

  constructor(rules: Rules, ledger: Ledger, { short = [], homes, budget, maxValues }: HiderOptions = {}) {
    this.#rules = rules;
    this.#ledger = ledger;
    this.#learner = new Learner(ledger, short, rules.own, homes);
    this.#budget = budget ?? new Budget();
    this.#maxValues = maxValues ?? Infinity;
    if (rules.fewStanding) ledger.include(rules.fewStanding);
  }

  /** The placeholders of the short values that were first found in this request. */
  get foundShort(): readonly string[] {
    return this.#learner.foundShort;
  }

  /** For each passage, the edits that hide everything that is known or found in any of them. */
  *scan(passages: readonly Passage[]): Steps<Hit[][]> {
    return yield* this.hide(passages, yield* this.find(passages));
  }

  /** For each passage, what the detector finds in it, in order. */
  *find(passages: readonly Passage[], budget = this.#budget): Steps<Finding[][]> {
    const all: Finding[][] = [];
    for (const passage of passages) {
      const findings: Finding[] = [];
      const windows = (passage.search ?? "rules") === "rules" ? countWindows(passage.text) : 0;
      for (let i = 0; i < windows; i++) {
        const window = windowOf(passage.text, i);
        for (let n = 0; n === 0 || n < (passage.calls?.length ?? 0); n++) {
          const found = this.#findIn(window, passage, passage.calls?.[n]);
          budget.draw(found.length * (HIT_BYTES / 2), "secrets");
          for (const finding of found) findings.push(finding);
          if (this.#work.isDue(window.text.length)) yield;
        }
      }
      all.push((passage.calls?.length ?? 0) > 1 ? findings.sort(inOrder) : findings);
    }
    return all;
  }

  /** Makes the findings known, from whatever source they come, and then covers all that is known. */
  *hide(passages: readonly Passage[], findings: readonly (readonly Finding[])[]): Steps<Hit[][]> {
    yield* this.#makeRoom(passages, findings);
    for (const [i, passage] of passages.entries())
      for (const finding of findings[i] ?? []) {
        const value = passage.text.slice(finding.start, finding.end);
        if (!this.#isAllowed(value)) this.#learner.learn(value, finding, passage);
        if (this.#work.isDue(value.length)) yield;
      }

    const claims = yield* this.#claims(passages, findings, this.#budget);
    yield* this.#makeRoom(passages, claims);
    const all: Hit[][] = [];
    for (const [i, passage] of passages.entries()) {
      const hits: Hit[] = [];
      for (const claim of claims[i] as Claim[]) {
        const issued = this.#issue(passage, claim);
        hits.push({ start: claim.start, end: claim.end, text: issued.placeholder, issued });
        if (this.#work.isDue(issued.value.length)) yield;
      }
      all.push(hits);
    }
    return all;
  }

  /** The known values that stand in a text in the clear. */
  *exposedIn(text: Text): Steps<Set<Issued>> {
    const exposed = new Set<Issued>();
    for (let i = 0; i < countWindows(text); i++) {
      const window = windowOf(text, i);
      for (const { start, end, traits, spreads, original } of this.#sighted(window.text, false)) {
        const value = original ?? window.text.slice(start, end);
        if (!this.#isAllowed(value)) exposed.add(this.#ledger.issue(value, traits, spreads));
      }
      if (this.#work.isDue(window.text.length)) yield;
    }
    return exposed;
  }

  /** The edits that make a text fit for the record. Nothing is issued or learned. */
  *masks(text: Text, member?: string): Steps<Edit[]> {
    const passages = [{ text, member, fromModel: true }];
    // The record is written whatever the exchange has cost.
    const unlimited = new Budget();
    const [claims = []] = yield* this.#claims(passages, yield* this.find(passages, unlimited), unlimited);
    const edits: Edit[] = [];
    for (const { start, end, traits } of claims) {
      edits.push({ start, end, text: this.#ledger.placeholderOf(text.slice(start, end), traits) });
      if (this.#work.isDue(end - start)) yield;
    }
    return edits;
  }

  mask(text: string): string {
    return spliceText(text, runNow(this.masks(text)));
  }

  #findIn(window: Window, { member, file }: Passage, call: Call | undefined): Finding[] {
    const found = this.#rules.detector.find(window.text, { member, call, file });
    if (found.length === 0) return found;
    return placed(outside(found, placeholdersIn(window.text)), window).filter((one) => isOwned(one, window));
  }

  /** Refuses before anything is issued, since what a ledger has once learned stays in its index. */
  *#makeRoom(passages: readonly Passage[], spans: readonly (readonly Span[])[]): Steps<void> {
    const fresh = new Set<string>();
    for (const [i, { text }] of passages.entries())
      for (const { start, end } of spans[i] ?? []) {
        const value = text.slice(start, end);
        if (this.#work.isDue(value.length)) yield;
        if (this.#ledger.ofValue(value) || fresh.has(value) || this.#rules.allow.has(value)) continue;
        this.#budget.draw(ENTRY_BYTES + 2 * value.length, "new secrets");
        if (this.#ledger.size + fresh.add(value).size > this.#maxValues)
          throw new CoatcheckError(
            "busy",
            `this caller would have more than ${this.#maxValues} stored values. Forget some with coatcheck secrets forget, or raise limits.valuesPerCaller.`,
          );
      }
  }

  /** For each passage, everything to hide in it, in order and without overlaps. */
  *#claims(passages: readonly Passage[], findings: readonly (readonly Finding[])[], budget: Budget): Steps<Claim[][]> {
    const all: Claim[][] = [];
    for (const [i, passage] of passages.entries()) {
      const found = findings[i] ?? [];
      const kept: Claim[] = [];
      const windows = passage.search === "nothing" ? 0 : countWindows(passage.text);
      for (let n = 0, next = 0; n < windows; n++) {
        const window = windowOf(passage.text, n);
        const claims = placed(this.#sighted(window.text, true), window);
        for (let one = found[next]; one && one.start < window.end; one = found[++next]) claims.push(claimOf(one, one));
        for (const claim of this.#settled(claims, window, passage)) {
          // The earlier and then the longer claim wins. What is left of a loser stays hidden.
          const covered = kept.at(-1)?.end ?? 0;
          if (claim.end <= covered) continue;
          budget.draw(HIT_BYTES / 2, "secrets");
          kept.push(claim.start >= covered ? claim : { ...claim, start: covered, spreads: false });
        }
        if (this.#work.isDue(window.text.length)) yield;
      }
      all.push(kept);
    }
    return all;
  }

  /** A window's claims in order, less what is allowed, and with regard to the text that has a placeholder's shape. */
  #settled(claims: Claim[], window: Window, { text, fromModel, search }: Passage): Claim[] {
    const shaped = placed(placeholdersIn(window.text), window);
    if (claims.length + shaped.length === 0) return claims;
    const staying: Span[] = [];
    for (const span of shaped) {
      const stays =
        fromModel || search === "known-values" || this.#ledger.get(text.slice(span.start, span.end))?.handed;
      if (stays) staying.push(span);
      else claims.push(claimOf(span, LITERAL));
    }
    const wanted = claims.filter((claim) => {
      if (!isOwned(claim, window)) return false;
      return claim.traits === LITERAL || !this.#isAllowed(text.slice(claim.start, claim.end));
    });
    return outside(wanted.sort(inOrder), staying);
  }

  #sighted(text: string, withShort: boolean): Claim[] {
    const { standing, fewStanding } = this.#rules;
    const claims: Claim[] = [];
    const known = this.#ledger.sightings(text);
    for (const sighting of withShort ? known.concat(this.#learner.shortSightings(text)) : known) {
      const { item: value, isPiece } = sighting;
      const configured = fewStanding?.get(value);
      const traits = this.#ledger.ofValue(value)?.traits ?? configured;
      if (traits && !this.#isAllowed(value))
        claims.push(claimOf(sighting, traits, configured !== undefined && !isPiece, value));
    }
    for (const sighting of standing.find(text)) claims.push(claimOf(sighting, sighting.item, !sighting.isPiece));
    return claims;
  }

  #issue(passage: Passage, claim: Claim): Issued {
    const value = passage.text.slice(claim.start, claim.end);
    if (this.#ledger.ofValue(value)) return this.#ledger.issue(value, claim.traits, claim.spreads);
    const of = claim.original === undefined ? undefined : this.#ledger.ofValue(claim.original)?.placeholder;
    const issued = this.#ledger.issue(value, claim.traits, claim.spreads, of);
    this.#learner.noteOrigin(issued, claim, passage);
    return issued;
  }

  #isAllowed(value: string): boolean {
    return this.#rules.allow.has(value) || this.#ledger.ofValue(value)?.allowed === true;
  }
}
