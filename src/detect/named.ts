// The secret parts of one variable, from the environment or a .env file.
import { linesOf } from "./characters.js";
import { isDefault } from "./judge/stand-ins.js";
import type { Detector, Traits } from "./types.js";

export interface SecretPart {
  value: string;
  traits: Traits;
}

/**
 * None for `PATH` or `PORT`, the password of a URL, each line of a key. With `force`, for a variable that the user
 * named, a value in which no rule finds anything is secret as a whole, line by line, unless it is a stock default.
 */
export function traitsOf(detector: Detector, name: string, value: string, { force = false } = {}): SecretPart[] {
  const partsOf = (text: string, member?: string): SecretPart[] =>
    detector
      .find(text, member)
      .filter(({ start }) => start >= text.length - value.length)
      .map(({ start, end, ...traits }) => ({ value: text.slice(start, end), traits: { ...traits, name } }));
  let parts = partsOf(value, name);
  // Read as an assignment, a vague name such as `MAPS_KEY` marks a random value too.
  if (parts.length === 0) parts = partsOf(`${name}=${value}`);
  if (parts.length > 0 || !force || isDefault(value)) return parts;
  const traits: Traits = { rule: "configured", category: "custom", name };
  return linesOf(value).map(({ start, end }) => ({ value: value.slice(start, end), traits }));
}
