// Decides what to hide in the new texts of one request. All texts are learned from before any is covered,
// so a value that is marked in the last one is hidden in the first.
import { shouldRemember } from "../detect/known/remember.js";
import { createKnownValues } from "../detect/known/values.js";
import type { Detector, Finding, KnownValues, Span, Traits } from "../detect/types.js";
import { runNow, SLICE, STEP_BYTES, type Steps } from "../steps.js";
import { type Edit, spliceText } from "../wire/json/edits.js";
import type { Text } from "../wire/json/long-text.js";
import { type Issued, type Ledger, MIN_KNOWN_LENGTH } from "./ledger.js";
import { placeholdersIn } from "./placeholder.js";

/** A long text is searched in slices that overlap by this much, which is also the longest value sure to be found whole. */
const OVERLAP = 1 << 15;
const HITS_PER_STEP = 512;
/** Starting on a text costs about as much as this many of its characters. */
const TEXT_COST = 256;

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
  /** The wall's settings, which say whether a later home or name would let a secret go further. */
  wall?: { unknown: "log" | "withhold"; homes: Readonly<Record<string, unknown>> };
}

export interface Passage {
  text: Text;
  /** The name of the JSON member that this is the value of. */
  member?: string;
  /** In the model's own turns, a placeholder stays as it is. */
  fromModel: boolean;
  findings?: Finding[];
}

interface Claim extends Span {
  traits: Traits;
  spreads: boolean;
  /** For a sighting: the value, which may stand there in an encoding. */
  original?: string;
}

export interface Hit extends Edit {
  issued: Issued;
}

const isLong = (text: Text): boolean => text.length > SLICE + OVERLAP;

function* inSlices<T extends Span>(text: Text, find: (text: string) => T[]): Steps<T[]> {
  if (!isLong(text)) return find(text.slice(0));
  const found: T[] = [];
  for (let own = 0; own < text.length; own += SLICE) {
    const from = Math.max(0, own - OVERLAP);
    for (const span of find(text.slice(from, own + SLICE + OVERLAP))) {
      const start = span.start + from;
      if (start >= own && start < own + SLICE) found.push({ ...span, start, end: span.end + from });
    }
    yield;
  }
  return found;
}

/** Everything that any claim covers, once. The earlier and then the longer claim wins; what is left of a loser stays hidden. */
function withoutOverlaps(claims: Claim[]): Claim[] {
  const kept: Claim[] = [];
  let covered = 0;
  for (const claim of claims.sort((a, b) => a.start - b.start || b.end - a.end)) {
    if (claim.end <= covered) continue;
    kept.push(claim.start >= covered ? claim : { ...claim, start: covered, spreads: false });
    covered = claim.end;
  }
  return kept;
}

/** The parts of the spans that lie outside all holes. Both lists are in order. */
function outside<T extends Span>(spans: T[], holes: readonly Span[]): T[] {
  if (holes.length === 0) return spans;
  const kept: T[] = [];
  let first = 0;
  for (const span of spans) {
    while ((holes[first]?.end ?? Infinity) <= span.start) first++;
    let start = span.start;
    for (let i = first, hole = holes[i]; hole && hole.start < span.end; hole = holes[++i]) {
      if (hole.start > start) kept.push({ ...span, start, end: hole.start });
      start = hole.end;
    }
    if (start < span.end) kept.push({ ...span, start });
  }
  return kept;
}

/** Paths, models and tool names come up in every request's row. Those found clean stay so until something is learned. */
const cleanLabels = new WeakMap<Ledger, { rules: Rules; learned: number; texts: Set<string> }>();
const MAX_LABEL = 100;
const MAX_LABELS = 512;

export class Hider {
  readonly #rules: Rules;
  readonly #ledger: Ledger;
  #short: KnownValues<string> | undefined;
  /** Values from earlier requests that had no home when this one began. */
  #homed: Set<Issued> | undefined;
  /** Values too short to be known outside this conversation, found in this request. */
  readonly foundShort = new Set<string>();

  /** `short`: the placeholders of such values from earlier in the conversation. */
  constructor(rules: Rules, ledger: Ledger, short: Iterable<string> = []) {
    this.#rules = rules;
    this.#ledger = ledger;
    if (rules.fewStanding) ledger.include(rules.fewStanding);
    for (const placeholder of short) this.#addShort(placeholder);
  }

  /** For each passage, the edits that hide everything that is known or found in any of them. */
  *scan(passages: readonly Passage[]): Steps<Hit[][]> {
    yield* this.#learn(passages);
    return yield* this.cover(passages);
  }

  /** Runs the detector, and makes what it finds known. */
  *#learn(passages: readonly Passage[]): Steps<void> {
    const { detector } = this.#rules;
    let work = 0;
    for (const passage of passages) {
      const { text, member } = passage;
      const found = isLong(text)
        ? yield* inSlices(text, (slice) => detector.find(slice, member))
        : detector.find(text.slice(0), member);
      const findings = found.length === 0 ? found : outside(found, yield* inSlices(text, placeholdersIn));
      for (let at = 0; at < findings.length; at += HITS_PER_STEP) {
        this.adopt(passage, findings.slice(at, at + HITS_PER_STEP));
        yield;
      }
      work += text.length + TEXT_COST;
      if (work < STEP_BYTES) continue;
      work = 0;
      yield;
    }
  }

  /** Takes findings from any source. */
  adopt(passage: Passage, findings: readonly Finding[]): void {
    passage.findings ??= [];
    for (const finding of findings) {
      const value = passage.text.slice(finding.start, finding.end);
      if (this.#isAllowed(value)) continue;
      const own = this.#rules.own?.get(value);
      const issued = this.#ledger.issue(value, own ?? finding, true);
      passage.findings.push(finding);
      if (!own && (finding.homes || finding.name)) this.#label(issued, finding, passage.fromModel);
      if (value.length >= MIN_KNOWN_LENGTH || this.foundShort.has(issued.placeholder) || !shouldRemember(value))
        continue;
      this.foundShort.add(issued.placeholder);
      this.#addShort(issued.placeholder);
    }
  }

  /** The second half of `scan`, to be run again after more findings are adopted. */
  *cover(passages: readonly Passage[]): Steps<Hit[][]> {
    const all: Hit[][] = [];
    let work = 0;
    for (const passage of passages) {
      const { text } = passage;
      const hits: Hit[] = [];
      const claims = isLong(text)
        ? yield* this.#claimsInSlices(passage)
        : this.#claims(passage, this.#sighted(text.slice(0)), placeholdersIn(text.slice(0)));
      for (const { start, end, traits, spreads } of claims) {
        const issued = this.#ledger.issue(text.slice(start, end), traits, spreads);
        if (hits.push({ start, end, text: issued.placeholder, issued }) % HITS_PER_STEP === 0) yield;
      }
      all.push(hits);
      work += text.length + TEXT_COST;
      if (work < STEP_BYTES) continue;
      work = 0;
      yield;
    }
    return all;
  }

  /** The known values that stand in a text in the clear. */
  *exposedIn(text: string): Steps<Set<Issued>> {
    const exposed = new Set<Issued>();
    for (const { start, end, traits, spreads, original } of yield* inSlices(text, (slice) =>
      this.#sighted(slice, false),
    )) {
      const value = original ?? text.slice(start, end);
      if (!this.#isAllowed(value)) exposed.add(this.#ledger.issue(value, traits, spreads));
    }
    return exposed;
  }

  /** The edits that make a text fit for the record. Nothing is issued. */
  *masks(text: Text, member?: string): Steps<Edit[]> {
    const found = yield* inSlices(text, (slice) => this.#rules.detector.find(slice, member));
    const claims = yield* this.#claimsInSlices({ text, fromModel: true, findings: found });
    return claims.map(({ start, end, traits }) => ({
      start,
      end,
      text: this.#ledger.placeholderOf(text.slice(start, end), traits),
    }));
  }

  mask(text: string): string {
    if (text.length > MAX_LABEL || this.#short) return spliceText(text, runNow(this.masks(text)));
    let labels = cleanLabels.get(this.#ledger);
    if (labels?.rules !== this.#rules || labels.learned !== this.#ledger.learned || labels.texts.size > MAX_LABELS) {
      labels = { rules: this.#rules, learned: this.#ledger.learned, texts: new Set() };
      cleanLabels.set(this.#ledger, labels);
    }
    if (labels.texts.has(text)) return text;
    const edits = runNow(this.masks(text));
    if (edits.length === 0) labels.texts.add(Buffer.from(text).toString());
    return spliceText(text, edits);
  }

  /**
   * One password may open several hosts. Only the first request to give it a home says which: later text may be the
   * model's doing, so it may narrow where a secret goes, and never widen it.
   */
  #label(issued: Issued, { name, homes }: Finding, fromModel: boolean): void {
    const { placeholder, traits } = issued;
    const { wall } = this.#rules;
    const isKey = traits.category === "private-key";
    if (!issued.saved) {
      this.#ledger.amend(issued, { traits: { name, homes: isKey ? undefined : homes } });
      return;
    }
    if (fromModel || !wall) return;
    const isConfigured = (key: string | undefined): boolean => key !== undefined && Object.hasOwn(wall.homes, key);
    const goesAnywhere =
      wall.unknown === "log" &&
      !isKey &&
      !traits.homes?.length &&
      ![placeholder, traits.name, traits.rule].some(isConfigured);
    const isOpen = goesAnywhere || this.#homed?.has(issued);
    if (goesAnywhere) {
      this.#homed ??= new Set();
      this.#homed.add(issued);
    }
    if (isOpen) this.#ledger.amend(issued, { traits: { name, homes } });
    else if (!isConfigured(name)) this.#ledger.amend(issued, { traits: { name } });
  }

  *#claimsInSlices(passage: Passage): Steps<Claim[]> {
    const sighted = yield* inSlices(passage.text, (slice) => this.#sighted(slice));
    return this.#claims(passage, sighted, yield* inSlices(passage.text, placeholdersIn));
  }

  /** `claims` starts as the known values that were sighted. `shaped` is what looks like a placeholder. */
  #claims({ text, fromModel, findings = [] }: Passage, claims: Claim[], shaped: readonly Span[]): Claim[] {
    if (claims.length + findings.length + shaped.length === 0) return claims;
    for (const finding of findings)
      claims.push({ start: finding.start, end: finding.end, traits: finding, spreads: false });
    const secrets = withoutOverlaps(claims.filter(({ start, end }) => !this.#isAllowed(text.slice(start, end))));
    if (fromModel) return outside(secrets, shaped);
    if (shaped.length === 0) return secrets;
    const literal = shaped.filter(({ start, end }) => !this.#ledger.get(text.slice(start, end))?.handed);
    return withoutOverlaps([...secrets, ...literal.map((span) => ({ ...span, traits: LITERAL, spreads: false }))]);
  }

  #sighted(text: string, withShort = true): Claim[] {
    const claims: Claim[] = [];
    const sighted = this.#ledger.sightings(text);
    for (const { start, end, item } of withShort && this.#short ? [...sighted, ...this.#short.find(text)] : sighted) {
      const standing = this.#rules.fewStanding?.get(item);
      const traits = this.#ledger.ofValue(item)?.traits ?? standing;
      if (traits && !this.#isAllowed(item))
        claims.push({ start, end, traits, spreads: standing !== undefined, original: item });
    }
    for (const { start, end, item } of this.#rules.standing.find(text))
      claims.push({ start, end, traits: item, spreads: true });
    return claims;
  }

  #isAllowed(value: string): boolean {
    return this.#rules.allow.has(value) || this.#ledger.ofValue(value)?.allowed === true;
  }

  #addShort(placeholder: string): void {
    const issued = this.#ledger.get(placeholder);
    if (!issued) return;
    this.#short ??= createKnownValues<string>();
    this.#short.add(issued.value, issued.value);
  }
}
