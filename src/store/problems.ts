// The errors that every backend shares.
import { CoatcheckError } from "../errors.js";

export function damaged(what: string): CoatcheckError {
  return new CoatcheckError(
    "store",
    `the store is damaged (${what}). Move it aside, then run "coatcheck store restore FILE", or "coatcheck doctor --repair" to start with an empty one.`,
  );
}

/** The rest of the store works. */
export class DamagedRecord extends CoatcheckError {
  constructor(what: string) {
    super(
      "store",
      `the store is damaged (a record ${what}). Run "coatcheck doctor --repair" to set that record aside.`,
    );
  }
}

export function tooNew(): CoatcheckError {
  return new CoatcheckError("store", "the store was written by a newer version of coatcheck. Upgrade to use it.");
}

export function full(nextStep: string): CoatcheckError {
  return new CoatcheckError("store", `the store is full, and nothing was written. ${nextStep}`);
}

export function closed(): CoatcheckError {
  return new CoatcheckError("store", "the store was used after it was closed. Open it again.");
}
