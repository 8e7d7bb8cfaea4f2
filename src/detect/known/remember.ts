// Finding a value and remembering it are two decisions. A remembered value is hidden wherever it stands, so one that
// could be an ordinary word or identifier is not remembered: it is hidden where something marks it, and nowhere else.
import type { Traits } from "../types.js";
import { isCommon } from "../words.js";

const MIN_LENGTH = 4;

/**
 * Whether to hide `value` where nothing marks it. It depends on the value and its traits alone, so it can be asked
 * again of a value that was stored earlier. What the user named, or wrote a rule for, is always remembered.
 */
export function shouldRemember(value: string, traits?: Pick<Traits, "category">): boolean {
  return value.length >= MIN_LENGTH && (traits?.category === "custom" || !isCommon(value));
}
