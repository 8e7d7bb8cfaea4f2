// Landing: writes each value of a call in the form that its place needs. The model cannot quote characters that it
// cannot see, so the value is written for the innermost place, and the result for each place around that.
import { PREFIX, placeholdersIn } from "../core/placeholder.js";
import { byStart, type Edit } from "../wire/json/edits.js";
import { Allowance, TOKEN_COST, Unreadable } from "./allowance.js";
import { callReading } from "./arguments.js";
import type { Call } from "./call.js";
import { CannotLand, type Descent, descend, landIn, type Mark } from "./descent.js";
import { isInert, originOf, type Spelled } from "./origin.js";
import { type Place, STRING } from "./piece.js";
import { JSON_STRING, VERBATIM } from "./places/common.js";
import { fillingOf } from "./spelling.js";

export interface LandingEdit extends Edit {
  /** Missing in an edit that only adds or changes quotes. */
  placeholder?: string;
}

/** A new spelling of a value, which a tool's result may bring back. */
export interface Respelling {
  placeholder: string;
  value: string;
  origin: string;
}

export type Landing =
  /** The edits are to the call's input, in order. */
  | { kind: "landed"; edits: LandingEdit[]; respellings: Respelling[] }
  /** The reason is a clause that quotes nothing from the call. */
  | { kind: "stopped"; placeholder: string; reason: string };

export interface LandingOptions {
  /** How much of the input the client has been given already, and so cannot be changed. */
  delivered?: number;
  /** Whether the model was shown this line, with these placeholders, in a text that it did not write itself. */
  wasRead?: (line: string) => boolean;
}

const MAX_VALUES = 100_000;
/** Each question searches the request. */
const MAX_LINES_ASKED = 64;

function askingOnce(wasRead: LandingOptions["wasRead"]): (line: string) => boolean {
  const answers = new Map<string, boolean>();
  return (line) => {
    if (wasRead && !answers.has(line) && answers.size < MAX_LINES_ASKED) answers.set(line, wasRead(line));
    return answers.get(line) ?? false;
  };
}

export function landCall(
  call: Call,
  lookup: (placeholder: string) => Spelled | undefined,
  { delivered = 0, wasRead }: LandingOptions = {},
): Landing {
  const edits: LandingEdit[] = [];
  const marks: Mark[] = [];
  /** By the id of each mark. */
  const values: { placeholder: string; held: Spelled; places: Place[] }[] = [];
  const spans = placeholdersIn(call.input, (found) => lookup(found) !== undefined);
  if (spans.length > MAX_VALUES) {
    const placeholder = call.input.slice(spans[0]?.start, spans[0]?.end);
    return {
      kind: "stopped",
      placeholder,
      reason: `it holds more than ${MAX_VALUES} placeholders, the limit for one call`,
    };
  }
  for (const { start, end } of spans) {
    const placeholder = call.input.slice(start, end);
    const held = lookup(placeholder) as Spelled;
    if (isInert(held.value)) edits.push({ start, end, placeholder, text: held.value });
    else marks.push({ start, end, places: [], id: values.push({ placeholder, held, places: [] }) - 1 });
  }
  if (marks.length === 0) return { kind: "landed", edits, respellings: [] };

  const entryOf = (id = 0): (typeof values)[number] => values[id] as (typeof values)[number];
  const respellings = new Map<string, Respelling>();
  const note = (id: number, value: string): void => {
    const { placeholder, held, places } = entryOf(id);
    // A spelling that holds the whole value is hidden with it.
    if (!value.includes(held.value) && !respellings.has(value))
      respellings.set(value, { placeholder, value, origin: originOf(places) });
  };
  const asked = askingOnce(wasRead);
  const depths = new Map<number, number>();
  const descent: Descent = {
    allowance: new Allowance(),
    fill(mark, isProse) {
      const filling = fillingOf(entryOf(mark.id).held, mark, isProse, asked);
      entryOf(mark.id).places = [];
      depths.set(mark.id, mark.places.length);
      note(mark.id, filling.text);
      return filling;
    },
    // The outermost place is the call's own JSON or script, which the client takes off.
    wrote(id, spelling, place) {
      if (entryOf(id).places.unshift(place) < (depths.get(id) ?? 0)) note(id, spelling);
    },
  };

  try {
    descent.allowance.spend(8 * TOKEN_COST * marks.length);
    for (const { start, end, text, id } of landIn(call.input, callReading(call, descent.allowance), marks, descent)) {
      if (start < delivered)
        throw new CannotLand(id, "the value needs quotes around text that was already sent. Write them yourself");
      edits.push(id === undefined ? { start, end, text } : { start, end, text, placeholder: entryOf(id).placeholder });
    }
  } catch (error) {
    if (!(error instanceof CannotLand || error instanceof Unreadable)) throw error;
    const { placeholder } = entryOf(error instanceof CannotLand ? error.id : 0);
    return { kind: "stopped", placeholder, reason: error.message };
  }
  return { kind: "landed", edits: edits.sort(byStart), respellings: [...respellings.values()] };
}

/** How many characters at the end of an unfinished call may still need a quote in front of them. */
export function unsettledLength(tail: string): number {
  const line = tail.slice(Math.max(tail.lastIndexOf("\n"), tail.lastIndexOf("\\n"), 0));
  const at = line.search(/=|[^"]: |- /);
  return at < 0 ? 0 : line.length - at;
}

/** As much of a string as tells whether its end is in a URL. */
const ANSWER_WINDOW = 512;

/** A value as the inside of a JSON string in a structured answer. `before` is that string so far, decoded. */
export function spellInAnswer(held: Spelled, before: string): string {
  if (isInert(held.value)) return held.value;
  const word = /[^\s"']*$/.exec(before.slice(-ANSWER_WINDOW))?.[0] ?? "";
  // The rest of the string has not come yet, but after `scheme://user:` it is a host.
  const text = `${word}${PREFIX}${/:\/\/[^/@]*:$/.test(word) ? "@host" : ""}`;
  const mark = { id: 0, start: word.length, end: word.length + PREFIX.length, places: [VERBATIM, JSON_STRING] };
  const fill: Descent["fill"] = (inner) => fillingOf(held, inner, false, () => false);
  const [change] = descend(text, STRING, [mark], { allowance: new Allowance(), fill });
  return change?.kept[0] ?? (JSON_STRING.write(change?.text ?? held.value, "", "") as string);
}
