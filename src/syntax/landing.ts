// Landing: writes each value of a call in the form that its place needs.
import { placeholdersIn } from "../core/placeholder.js";
import type { Edit } from "../wire/json/edits.js";
import { Nesting } from "../wire/json/nesting.js";
import { escapeString } from "../wire/json/string.js";
import type { Call } from "./call.js";
import type { Spelled } from "./origin.js";
import { ScriptPlace } from "./script.js";

export interface LandingEdit extends Edit {
  /** Missing in an edit that only adds or changes quotes. */
  placeholder?: string;
}

/** A new spelling of a value, which a tool's result may bring back. */
export interface Respelling extends Required<Spelled> {
  placeholder: string;
}

export type Landing =
  | { kind: "landed"; edits: LandingEdit[]; respellings: Respelling[] }
  | { kind: "stopped"; placeholder: string; reason: string };

export interface LandingOptions {
  /** How much of the input the client has been given already, and so cannot be changed. */
  delivered?: number;
  /** Whether the model was shown this line, with these placeholders, in a text that it did not write itself. */
  wasRead?: (line: string) => boolean;
}

export function landCall(
  { input, form }: Call,
  lookup: (placeholder: string) => Spelled | undefined,
  _options: LandingOptions = {},
): Landing {
  const place = form === "script" ? new ScriptPlace() : new Nesting(form === "json");
  let followed = 0;
  const edits = placeholdersIn(input, (found) => lookup(found) !== undefined).map(({ start, end }) => {
    place.write(input.slice(followed, start));
    followed = start;
    const placeholder = input.slice(start, end);
    return { start, end, placeholder, text: place.escape((lookup(placeholder) as Spelled).value) };
  });
  return { kind: "landed", edits, respellings: [] };
}

/** How many characters at the end of an unfinished call may still need a quote in front of them. */
export const unsettledLength = (_tail: string): number => 0;

/** A value as the inside of a JSON string in a structured answer. `before` is that string so far, decoded. */
export const spellInAnswer = ({ value }: Spelled, _before: string): string => escapeString(value);
