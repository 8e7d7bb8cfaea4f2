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

/** A tool call, as the model wrote it. */
export interface Call {
  name: string;
  /** JSON, or the plain input of a free-form tool. Only the first `MAX_CALL` characters are read. */
  arguments: string;
}

export const MAX_CALL = 4096;

/** Where a text came from. */
export interface Context {
  /** The name of the JSON member whose whole value the text is. */
  member?: string;
  /** The call that the text answers. It may ask for a secret by name, or say which file was read. */
  call?: Call;
  /** The name or path of the file that the text is the content of. */
  file?: string;
}

export interface Detector {
  /** Findings in order, without overlaps. A string stands for `{ member }`. */
  find(text: string, context?: Context | string): Finding[];
  /** The same, with pauses, for a text whose content the peer chooses. */
  findInSteps(text: string, context?: Context | string): Generator<void, Finding[], void>;
  /** Whether a JSON member of this name can make `find` report a value that it would otherwise pass. */
  marks(member: string): boolean;
}

/**
 * A place where a known value stands: as it is, in an encoding, or with colour codes or NULs between its characters.
 * It never spans a line, so a value that is wrapped or dumped has a sighting on each line.
 */
export interface Sighting<T> extends Span {
  item: T;
  /** Only a piece of the value stands here. A piece is hidden, but is not remembered as a value of its own. */
  isPiece?: boolean;
}

export interface KnownValues<T> {
  add(value: string, item: T): void;
  /** Sightings in order. None lies inside another, but two may overlap. */
  find(text: string): Sighting<T>[];
  /** The same, with pauses. */
  findInSteps(text: string): Generator<void, Sighting<T>[], void>;
}
