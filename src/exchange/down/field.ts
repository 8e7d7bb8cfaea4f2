// One text of a reply: what the model wrote, what has been decided about it, and how much of it the client has.
import type { Swap } from "../../core/release.js";
import type { Form, MakeDelta } from "../../dialects/reply.js";
import { CoatcheckError } from "../../errors.js";
import type { Edit } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import { Rewriter } from "./rewriter.js";

/** A rough cost of a field beside its text. */
export const FIELD_BYTES = 1000;

const tooLate = (): CoatcheckError =>
  new CoatcheckError(
    "provider",
    "the provider went on with a text after ending it, and a placeholder in it could not be restored. Try again.",
  );

const isSame = (a: Edit, b: Edit | undefined): boolean => a.start === b?.start && a.end === b.end && a.text === b.text;

export class Field {
  readonly form: Form;
  /** Whether `text` is the source of a JSON object, and not the text of a string. */
  readonly isObject: boolean;
  text = "";
  edits: Swap[] = [];
  /** The edits up to here are final. */
  decided = 0;
  /** If true, text that is not decided moves on to a later delta. If false, its whole frame waits. */
  movesText = false;
  readonly rewriter = new Rewriter();
  /** How to make a further delta, and the frame of the last one. */
  makeDelta: MakeDelta | undefined;
  sample: JsonNode | undefined;
  /** The model wrote a `text` of its own, or one `string` among many, which may be a fragment. Or the provider did. */
  source: "text" | "string" | "provider" = "text";
  /** The text that the client holds, once the field is pinned. */
  given: string | undefined;
  /** How many of its edits are in the record. */
  noted = 0;

  constructor(form: Form, isObject = false) {
    this.form = form;
    this.isObject = isObject;
  }

  /** Adds edits that follow the earlier ones. */
  append(edits: readonly Swap[], decided: number): void {
    if (edits.length > 0 && (edits[0] as Swap).start < this.rewriter.sent) throw tooLate();
    for (const edit of edits) this.edits.push(edit);
    this.decided = decided;
  }

  /** Decides all the text so far. What the client has already cannot be changed. */
  decide(edits: readonly Swap[]): void {
    const isSent = ({ start }: Edit): boolean => start < this.rewriter.sent;
    const [before, now] = [this.edits.filter(isSent), edits.filter(isSent)];
    if (before.length !== now.length || !before.every((edit, i) => isSame(edit, now[i]))) throw tooLate();
    this.edits = [...edits];
    this.decided = this.text.length;
  }

  /** The edits of a frame that holds the text whole, up to `length`. */
  editsUpTo(length: number): readonly Edit[] {
    if (length > this.rewriter.sent) this.rewriter.skipTo(length, this.edits);
    if (length === this.text.length) return this.edits;
    return this.edits
      .filter(({ start }) => start < length)
      .map((edit) => (edit.end > length ? { start: edit.start, end: length, text: "" } : edit));
  }
}

/** Tells where a position in what the model wrote, in these fields joined, stands in what the client got. */
export function offsetsIn(fields: readonly Field[], unit: "character" | "byte"): (offset: number) => number {
  const measure = (text: string): number =>
    unit === "byte" ? Buffer.byteLength(text) : text.length - (text.match(/[\udc00-\udfff]/g)?.length ?? 0);
  /** Where each edit ends, and how far the text after it has moved. */
  const steps = [{ position: 0, shift: 0 }];
  let [position, shift] = [0, 0];
  for (const field of fields) {
    let from = 0;
    for (const { start, end, text } of field.edits) {
      position += measure(field.text.slice(from, end));
      shift += measure(text) - measure(field.text.slice(start, end));
      steps.push({ position, shift });
      from = end;
    }
    if (field !== fields.at(-1)) position += measure(field.text.slice(from));
  }
  return (offset) => {
    let [low, high] = [0, steps.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((steps[middle]?.position as number) <= offset) low = middle;
      else high = middle - 1;
    }
    return offset + (steps[low]?.shift as number);
  };
}
