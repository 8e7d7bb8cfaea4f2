// One caller's values and their placeholders, as rebuilt from that caller's log.
import { canBeKnown, createKnownValues } from "../detect/known.js";
import type { Sighting, Traits } from "../detect/types.js";
import { NearMisses } from "./near-miss.js";
import { placeholderFor } from "./placeholder.js";

/** Shorter values are known only in the conversation where they were found. */
export const MIN_KNOWN_LENGTH = 6;
const MAX_HOMES = 32;
const VALUES_PER_RECORD = 200;
/** A rough cost of one value beside its text: its entry and its share of the indexes. */
const ENTRY_BYTES = 600;

export interface StoredValue {
  placeholder: string;
  /** Decoded, as the model would have read it. */
  value: string;
  traits: Traits;
  /** Whether it is hidden where nothing marks it. */
  known: boolean;
  firstSeen: number;
}

/** One record of the log. The lists beside `values` hold placeholders. */
export interface LedgerRecord {
  values?: StoredValue[];
  allowed?: string[];
  exposed?: string[];
  forgotten?: string[];
}

export interface Issued extends StoredValue {
  saved: boolean;
  /** It had been saved when it gained a home or a name, so it is not new even while it is unsaved. */
  amended?: boolean;
  /** The user called it a false alarm. */
  allowed: boolean;
  /** The user has been told that it went up in the clear. */
  exposed: boolean;
}

type Labels = Pick<Traits, "name" | "homes">;

/** Adds the homes, and the name if there was none. Returns whether that changed anything. */
function merge(traits: Traits, { name, homes = [] }: Labels): boolean {
  const had = traits.homes ?? [];
  const more = homes.filter((home) => !had.includes(home)).slice(0, Math.max(0, MAX_HOMES - had.length));
  const isNamed = name !== undefined && traits.name === undefined;
  // Copies, since a slice of a request would keep all of that request alive.
  if (more.length > 0) traits.homes = [...had, ...structuredClone(more)];
  if (isNamed) traits.name = structuredClone(name);
  return more.length > 0 || isNamed;
}

const holdsAllOf = (stored: Labels, { name, homes = [] }: Labels): boolean =>
  (name === undefined || stored.name !== undefined) && homes.every((home) => stored.homes?.includes(home));

export class Ledger {
  readonly #key: Buffer;
  readonly #byPlaceholder = new Map<string, Issued>();
  readonly #byValue = new Map<string, Issued>();
  readonly #known = createKnownValues<string>();
  #nearMisses: NearMisses | undefined;
  #included: ReadonlyMap<string, unknown> | undefined;
  /** Values that the store lost while they were in memory. */
  readonly lost = new Set<Issued>();
  /** How many values have become known; it only grows. */
  learned = 0;
  bytes = 0;

  constructor(key: Buffer) {
    this.#key = key;
  }

  get size(): number {
    return this.#byPlaceholder.size;
  }

  entries(): Iterable<Issued> {
    return this.#byPlaceholder.values();
  }

  get(placeholder: string): Issued | undefined {
    return this.#byPlaceholder.get(placeholder);
  }

  ofValue(value: string): Issued | undefined {
    return this.#byValue.get(value);
  }

  /** The placeholder that a value has or would get. */
  placeholderOf(value: string, traits: Traits): string {
    return this.#byValue.get(value)?.placeholder ?? placeholderFor(this.#key, value, traits);
  }

  /** `spreads`: from now on, hide it where nothing marks it. */
  issue(value: string, traits: Traits, spreads: boolean): Issued {
    const issued = this.#byValue.get(value);
    if (issued && (issued.known || !spreads)) return issued;
    const known = spreads && value.length >= MIN_KNOWN_LENGTH && canBeKnown(value);
    if (issued && !known) return issued;
    const { rule, category, name, homes } = traits;
    const stored = {
      placeholder: this.placeholderOf(value, traits),
      value,
      traits: { rule, category, name, homes },
      known,
      firstSeen: Date.now(),
    };
    // A copy, since a slice of a request would keep all of that request alive.
    return this.#add(JSON.parse(JSON.stringify(stored)) as StoredValue, false);
  }

  /** Gives a value more homes, or its first name. It is then saved again, so that every replica learns them. */
  amend(issued: Issued, labels: Labels): void {
    if (!merge(issued.traits, labels) || !issued.saved) return;
    issued.saved = false;
    issued.amended = true;
  }

  /** Has `sightings` look for these values too, which spares a second pass over every text. */
  include(values: ReadonlyMap<string, unknown>): void {
    if (this.#included === values) return;
    this.#included = values;
    for (const value of values.keys()) this.#known.add(value, value);
  }

  /** Each item is the value that was sighted. It may since have been forgotten. */
  sightings(text: string): Sighting<string>[] {
    return this.#known.find(text);
  }

  /** An issued placeholder that `text` holds, exactly or miscopied. */
  resembled(text: string): string | undefined {
    if (!this.#nearMisses) {
      this.#nearMisses = new NearMisses();
      for (const placeholder of this.#byPlaceholder.keys()) this.#nearMisses.add(placeholder);
    }
    return this.#nearMisses.find(text, (placeholder) => this.#byPlaceholder.has(placeholder));
  }

  apply(record: LedgerRecord): void {
    for (const stored of record.values ?? []) this.#add(stored, true);
    for (const flag of ["allowed", "exposed"] as const)
      for (const placeholder of record[flag] ?? []) {
        const issued = this.get(placeholder);
        if (issued) issued[flag] = true;
      }
    for (const placeholder of record.forgotten ?? []) {
      const issued = this.get(placeholder);
      if (!issued) continue;
      this.#byPlaceholder.delete(placeholder);
      this.#byValue.delete(issued.value);
      this.lost.delete(issued);
    }
  }

  /** The log starts again. What it no longer holds, and does not say was forgotten, is saved anew. */
  restart(): void {
    for (const issued of this.entries()) {
      issued.saved = false;
      this.lost.add(issued);
    }
  }

  #add(stored: StoredValue, saved: boolean): Issued {
    const { placeholder, value, traits, known, firstSeen } = stored;
    let issued = this.get(placeholder);
    if (!issued) {
      issued = { placeholder, value, traits, known: false, firstSeen, saved, allowed: false, exposed: false };
      this.#byPlaceholder.set(placeholder, issued);
      if (!this.#byValue.has(value)) this.#byValue.set(value, issued);
      this.#nearMisses?.add(placeholder);
      this.bytes += ENTRY_BYTES + 2 * value.length;
    } else if (saved) merge(issued.traits, traits);
    if (known && !issued.known) {
      issued.known = true;
      this.#known.add(value, value);
      this.learned++;
    }
    // An older record, read again, does not save what has been learned since.
    if (known === issued.known && (!saved || holdsAllOf(traits, issued.traits))) issued.saved = saved;
    if (issued.saved) this.lost.delete(issued);
    return issued;
  }
}

/** Records that save these values, each small enough to load without a stall. */
export function* recordsOf(entries: readonly StoredValue[]): Iterable<string> {
  for (let at = 0; at < entries.length; at += VALUES_PER_RECORD) {
    const values = entries
      .slice(at, at + VALUES_PER_RECORD)
      .map(({ placeholder, value, traits, known, firstSeen }) => ({ placeholder, value, traits, known, firstSeen }));
    yield JSON.stringify({ values } satisfies LedgerRecord);
  }
}
