// Where trust is kept, as `coatcheck trust` sees it: this machine's store, or a team's gateway.
import type { Grant } from "../../core/trust.js";
import { CoatcheckError } from "../../errors.js";

/** One caller's value, or with no placeholder all of them. */
export interface Subject {
  caller: string;
  placeholder?: string;
  /** The variable that the value was assigned to, masked. */
  name?: string;
}

export type Entry = Subject & Grant;

export interface TrustBook {
  /** What `--secret` means. The host helps to tell apart values that have one name. */
  subjectsOf(secret: string | undefined, host: string): Promise<Subject[]>;
  entries(): Promise<(Entry & { callerName: string })[]>;
  change(entries: readonly Entry[], isGranted: boolean): Promise<void>;
}

// Neither error repeats what was typed, which may have been the value itself.
export const noSuchSecret = (): CoatcheckError =>
  new CoatcheckError("config", 'no stored value has that name or placeholder. "coatcheck secrets list" shows them.');

export const severalSecrets = (placeholders: readonly string[]): CoatcheckError =>
  new CoatcheckError(
    "config",
    `several values have that name. Give --secret one placeholder: ${placeholders.slice(0, 8).join(", ")}.`,
  );
