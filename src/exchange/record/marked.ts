// In the record, a placeholder may stand for one that the provider saw, or for a value that it got in the clear and that
// only the record masks. The two must not look alike, so the second kind's positions are kept beside the text.
import type { Hider } from "../../core/hider.js";
import type { RequestFormat } from "../../dialects/request.js";
import type { Steps } from "../../steps.js";
import { byStart, type Edit, spliceText } from "../../wire/json/edits.js";
import { masksOfBody } from "../up/masks.js";

export interface Marked {
  text: string;
  /** Where the placeholders of the second kind begin. In order. */
  inClear: readonly number[];
}

export const unmarked = (text: string): Marked => ({ text, inClear: [] });

/** Applies more masks, and marks them. The earlier marks move along with their text. */
export function masked({ text, inClear }: Marked, masks: readonly Edit[]): Marked {
  const marks: number[] = [];
  let [shift, next] = [0, 0];
  for (const { start, end, text: mask } of masks.toSorted(byStart)) {
    for (let at = inClear[next]; at !== undefined && at < end; at = inClear[++next])
      if (at < start) marks.push(at + shift);
    marks.push(start + shift);
    shift += mask.length - (end - start);
  }
  return { text: spliceText(text, masks), inClear: marks.concat(inClear.slice(next).map((at) => at + shift)) };
}

/** Edits of bytes as edits of the text that they spell. */
function inCharacters(bytes: Buffer, edits: readonly Edit[]): Edit[] {
  let [byte, character] = [0, 0];
  function advance(to: number): number {
    character += bytes.toString("utf8", byte, to).length;
    byte = to;
    return character;
  }
  return edits.toSorted(byStart).map(({ start, end, text }) => ({ start: advance(start), end: advance(end), text }));
}

/** Given its format and path, the provider's credentials in it are left out too. */
export function* maskedBody(body: Marked, hider: Hider, format?: RequestFormat, path?: string): Steps<Marked> {
  const bytes = Buffer.from(body.text);
  return masked(body, inCharacters(bytes, yield* masksOfBody(bytes, hider, format, path)));
}
