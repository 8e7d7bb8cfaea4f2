// What the rest of the gateway knows about detection. Offsets are UTF-16 code units, as in `String.slice`.

export interface Span {
  start: number;
  end: number;
}

/** What is known about a value, apart from where it stands. */
export interface Traits {
  /** The id of the rule that found it: `github-pat`, `connection-password`, `private-key`, `email`. */
  rule: string;
  category: "token" | "password" | "private-key" | "personal" | "custom";
  /** The variable or member that it was assigned to, if any: `STRIPE_KEY`. */
  name?: string;
  /** Bare domains or hosts where it belongs; each covers its subdomains. */
  homes?: readonly string[];
}

/** One value to hide. It never spans a line. */
export interface Finding extends Span, Traits {}

export interface Detector {
  /** Findings in order, without overlaps. `member` is the name of the JSON member whose whole value `text` is. */
  find(text: string, member?: string): Finding[];
  /** Whether a JSON member of this name can make `find` report a value that it would otherwise pass. */
  marks(member: string): boolean;
}

/** A place where a known value stands, as it is or in an encoding. */
export interface Sighting<T> extends Span {
  item: T;
}

export interface KnownValues<T> {
  add(value: string, item: T): void;
  /** Sightings in order. None lies inside another, but two may overlap. */
  find(text: string): Sighting<T>[];
}
