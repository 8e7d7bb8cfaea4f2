// The placeholder format. It is stored data: providers and clients hold placeholders for months, so it never changes.
//
//   CCK7Q2M9XA4TBW3E          a secret
//   CCK_EMAIL_7Q2M9XA4TBW3E   personal data, with its kind
import type { Span, Traits } from "../detect/types.js";

const CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
export const PREFIX = "CCK";
export const DIGITS = 13;
const MAX_LABEL = 12;
export const MAX_LENGTH = PREFIX.length + MAX_LABEL + 2 + DIGITS;

const WHOLE = /CCK(?:_[A-Z]{2,12}_)?[0-9A-HJKMNP-TV-Z]{13}/y;
const BEGINNING = /C(?:C(?:K(?:_[A-Z]{0,12}|(?:_[A-Z]{2,12}_)?[0-9A-HJKMNP-TV-Z]{0,12}))?)?$/y;

function labelOf({ category, rule }: Traits): string {
  const label = category === "personal" ? rule.replace(/[^a-z]/gi, "").slice(0, MAX_LABEL) : "";
  return label.length >= 2 ? `_${label.toUpperCase()}_` : "";
}

/** `digest` is a keyed digest of the value. */
export function placeholderFrom(digest: Uint8Array, traits: Traits): string {
  const digits = Array.from(digest.subarray(0, DIGITS), (byte) => CROCKFORD[byte & 31]);
  return [PREFIX, labelOf(traits), ...digits].join("");
}

/** Whatever has the shape of a placeholder and is accepted, in order and without overlaps. */
export function placeholdersIn(text: string, accept?: (placeholder: string) => boolean): Span[] {
  const spans: Span[] = [];
  for (let start = text.indexOf(PREFIX); start >= 0; ) {
    WHOLE.lastIndex = start;
    const found = WHOLE.test(text) && (accept?.(text.slice(start, WHOLE.lastIndex)) ?? true);
    const end = found ? WHOLE.lastIndex : start + 1;
    if (found) spans.push({ start, end });
    start = text.indexOf(PREFIX, end);
  }
  return spans;
}

/** Where the end of `text` could be the start of a placeholder; its length if it could not. */
export function unfinishedFrom(text: string, from: number): number {
  for (let at = text.indexOf("C", Math.max(from, text.length - MAX_LENGTH)); at >= 0; at = text.indexOf("C", at + 1)) {
    BEGINNING.lastIndex = at;
    if (BEGINNING.test(text)) return at;
  }
  return text.length;
}
