// How the converter knows its own work when a client sends it back.

/** Starts every signature and encrypted content that the converter made. Its first character is rare, and so is quickly searched for. */
export const MARK = "~coatcheck~";

/** Starts the reasoning shown to a client whose API has no signature to put the mark in. It is invisible. */
export const SHOWN_MARK = "\u2063";

/** The mark alone signs reasoning that is only for show. */
export const recordIn = (signature: string | undefined): string | undefined =>
  signature?.startsWith(MARK) && signature !== MARK ? signature : undefined;
