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
import { countWindows, indexesOfFilled, inOrder, isOwned, outside, placed, type Window, windowOf } from "./spans.js";

/** A rough cost of one finding, and of one hidden place with its edit and its pin. */
const FINDING_BYTES = 130;
const HIT_BYTES = 240;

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

const hitOf = ({ start, end }: Span, issued: Issued): Hit => ({ start, end, text: issued.placeholder, issued });

/** Of what was found in a window's text, the part that the window owns, in the offsets of the whole text. */
function ownedBy(window: Window, found: Finding[]): Finding[] {
  if (found.length === 0) return found;
  return placed(outside(found, placeholdersIn(window.text)), window).filter((one) => isOwned(one, window));
}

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
  *find(passages: readonly Passage[]): Steps<Finding[][]> {
    const all: Finding[][] = [];
    for (const { text, search = "rules", member, file, calls } of passages) {
      const findings: Finding[] = [];
      for (let i = 0; search === "rules" && i < countWindows(text); i++) {
        const window = windowOf(text, i);
        for (let n = 0; n === 0 || n < (calls?.length ?? 0); n++) {
          const context = { member, call: calls?.[n], file };
          const found = ownedBy(window, yield* this.#rules.detector.findInSteps(window.text, context));
          this.#budget.draw(found.length * FINDING_BYTES, "secrets");
          for (const finding of found) findings.push(finding);
          if (this.#work.isDue(window.text.length)) yield;
        }
      }
      all.push(calls && calls.length > 1 ? findings.sort(inOrder) : findings);
    }
    return all;
  }

  /** Makes the findings known, from whatever source they come, and then covers all that is known. */
  *hide(passages: readonly Passage[], findings: readonly (readonly Finding[])[]): Steps<Hit[][]> {
    yield* this.#learn(passages, findings);
    return yield* this.#cover(passages, findings);
  }

  /** The known values that stand in a text in the clear. */
  *exposedIn(text: Text): Steps<Set<Issued>> {
    const exposed = new Set<Issued>();
    for (let i = 0; i < countWindows(text); i++) {
      const window = windowOf(text, i);
      for (const { start, end, traits, spreads, original } of yield* this.#sighted(window.text, false)) {
        const value = original ?? window.text.slice(start, end);
        if (!this.#isAllowed(value)) exposed.add(this.#ledger.issue(value, traits, spreads));
      }
      if (this.#work.isDue(window.text.length)) yield;
    }
    return exposed;
  }

  /** The edits that make a text fit for the record. Nothing is issued or learned. */
  *masks(text: Text, member?: string): Steps<Edit[]> {
    const passage = { text, member, fromModel: true };
    const edits: Edit[] = [];
    for (let i = 0; i < countWindows(text); i++) {
      const window = windowOf(text, i);
      const found = ownedBy(window, yield* this.#rules.detector.findInSteps(window.text, { member }));
      const sighted = yield* this.#sighted(window.text, true);
      for (const { start, end, traits } of this.#claimsIn(window, passage, found, sighted, edits.at(-1)?.end ?? 0))
        edits.push({ start, end, text: this.#ledger.placeholderOf(text.slice(start, end), traits) });
      if (this.#work.isDue(window.text.length)) yield;
    }
    return edits;
  }

  mask(text: string): string {
    return spliceText(text, runNow(this.masks(text)));
  }

  *#learn(passages: readonly Passage[], findings: readonly (readonly Finding[])[]): Steps<void> {
    const fresh = new Set<string>();
    const telling = indexesOfFilled(findings);
    for (const pass of ["count", "learn"] as const)
      for (const i of telling)
        for (const finding of findings[i] as Finding[]) {
          const passage = passages[i] as Passage;
          const value = passage.text.slice(finding.start, finding.end);
          if (this.#work.isDue(value.length)) yield;
          if (this.#isAllowed(value)) continue;
          if (pass === "learn") this.#learner.learn(value, finding, passage);
          else this.#count(value, fresh);
        }
  }

  *#cover(passages: readonly Passage[], findings: readonly (readonly Finding[])[]): Steps<Hit[][]> {
    const all: Hit[][] = [];
    const fresh = new Set<string>();
    /** What still has no placeholder, and where its hit belongs. */
    const waiting: { claim: Claim; passage: Passage; hits: Hit[]; index: number }[] = [];
    for (let i = 0; i < passages.length; i++) {
      const passage = passages[i] as Passage;
      const { text, search } = passage;
      const found = findings[i] ?? [];
      const hits: Hit[] = [];
      for (let n = 0, next = 0, covered = 0; search !== "nothing" && n < countWindows(text); n++) {
        const window = windowOf(text, n);
        const first = next;
        while ((found[next]?.start ?? Infinity) < window.end) next++;
        const sighted = yield* this.#sighted(window.text, true);
        for (const claim of this.#claimsIn(window, passage, found.slice(first, next), sighted, covered)) {
          const value = text.slice(claim.start, claim.end);
          covered = claim.end;
          this.#budget.draw(HIT_BYTES, "secrets");
          if (this.#count(value, fresh)) waiting.push({ claim, passage, hits, index: hits.length++ });
          else hits.push(hitOf(claim, this.#ledger.issue(value, claim.traits, claim.spreads)));
        }
        if (this.#work.isDue(window.text.length)) yield;
      }
      all.push(hits);
    }
    for (const { claim, passage, hits, index } of waiting) {
      hits[index] = hitOf(claim, this.#issue(claim, passage));
      if (this.#work.isDue(claim.end - claim.start)) yield;
    }
    return all;
  }

  /**
   * Adds a value to `fresh` if the ledger lacks it, and returns whether it does. New values are counted before any is
   * issued, so that a request which is refused for them leaves nothing behind.
   */
  #count(value: string, fresh: Set<string>): boolean {
    if (this.#ledger.ofValue(value)) return false;
    if (!fresh.has(value)) this.#budget.draw(ENTRY_BYTES + 2 * value.length, "new secrets");
    if (this.#ledger.size + fresh.add(value).size <= this.#maxValues) return true;
    throw new CoatcheckError(
      "busy",
      `this caller would have more than ${this.#maxValues} stored values. Forget some with coatcheck secrets forget, or raise limits.valuesPerCaller.`,
    );
  }

  /** Everything to hide that starts in a window, past the offset `covered`: in order, and without overlaps. */
  #claimsIn(
    window: Window,
    { text, fromModel, search }: Passage,
    found: readonly Finding[],
    inWindow: Claim[],
    covered: number,
  ): Claim[] {
    const sighted = placed(inWindow, window);
    const shaped = placed(placeholdersIn(window.text), window);
    if (sighted.length + shaped.length + found.length === 0) return sighted;
    for (const finding of found) sighted.push(claimOf(finding, finding));
    const claims = sighted.filter(({ start, end }) => !this.#isAllowed(text.slice(start, end)));
    const staying: Span[] = [];
    for (const span of shaped) {
      const isHanded = this.#ledger.get(text.slice(span.start, span.end))?.handed;
      if (fromModel || isHanded || search === "known-values") staying.push(span);
      else claims.push(claimOf(span, LITERAL));
    }

    // The earlier and then the longer claim wins. What is left of a loser stays hidden.
    const kept: Claim[] = [];
    let end = covered;
    for (const claim of claims.sort(inOrder)) {
      if (claim.end <= end || !isOwned(claim, window)) continue;
      kept.push(claim.start >= end ? claim : { ...claim, start: end, spreads: false });
      end = claim.end;
    }
    return outside(kept, staying);
  }

  *#sighted(text: string, withShort: boolean): Steps<Claim[]> {
    const { standing, fewStanding } = this.#rules;
    const claims: Claim[] = [];
    const known = yield* this.#ledger.sightingsInSteps(text);
    const short = withShort ? this.#learner.shortValues : undefined;
    for (const sighting of short ? known.concat(yield* short.findInSteps(text)) : known) {
      const { item: value, isPiece } = sighting;
      const configured = fewStanding?.get(value);
      const traits = this.#ledger.ofValue(value)?.traits ?? configured;
      if (traits && !this.#isAllowed(value))
        claims.push(claimOf(sighting, traits, configured !== undefined && !isPiece, value));
    }
    if (fewStanding) return claims;
    for (const sighting of yield* standing.findInSteps(text))
      claims.push(claimOf(sighting, sighting.item, !sighting.isPiece));
    return claims;
  }

  #issue(claim: Claim, passage: Passage): Issued {
    const value = passage.text.slice(claim.start, claim.end);
    const of = claim.original === undefined ? undefined : this.#ledger.ofValue(claim.original)?.placeholder;
    const issued = this.#ledger.issue(value, claim.traits, claim.spreads, of);
    this.#learner.noteOrigin(issued, claim, passage);
    return issued;
  }

  #isAllowed(value: string): boolean {
    return this.#rules.allow.has(value) || this.#ledger.ofValue(value)?.allowed === true;
  }
}
