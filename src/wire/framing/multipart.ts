// Finds the parts of a multipart body, as spans of it.
import { CoatcheckError } from "../../errors.js";

const MAX_PARTS = 10_000;

export interface Part {
  /** The part's header lines; empty for what stands before the first part or after the last. */
  head: string;
  headStart: number;
  start: number;
  end: number;
}

const malformed = (): CoatcheckError =>
  new CoatcheckError(
    "unreadable",
    "the multipart body does not follow its boundary, so it cannot be checked. Send it again, whole.",
  );

export function partsOf(body: Buffer, contentType: string): Part[] {
  const boundary = /;\s*boundary=(?:"([^"]+)"|([^\s;]+))/i.exec(contentType);
  if (!boundary) throw malformed();
  const delimiter = `\r\n--${boundary[1] ?? boundary[2]}`;
  const opensAtOnce = body.toString("latin1", 0, delimiter.length - 2) === delimiter.slice(2);
  let at = opensAtOnce ? -2 : body.indexOf(delimiter);
  if (at === -1) throw malformed();

  const parts: Part[] = [{ head: "", headStart: 0, start: 0, end: Math.max(at, 0) }];
  while (parts.length <= MAX_PARTS) {
    const headStart = at + delimiter.length;
    if (body.toString("latin1", headStart, headStart + 2) === "--")
      return [...parts, { head: "", headStart, start: headStart, end: body.length }];
    const headEnd = body.indexOf("\r\n\r\n", headStart);
    at = body.indexOf(delimiter, headStart);
    if (headEnd < 0 || at < headEnd + 2) throw malformed();
    parts.push({
      head: body.toString("latin1", headStart, headEnd),
      headStart,
      start: Math.min(headEnd + 4, at),
      end: at,
    });
  }
  throw new CoatcheckError("too-large", `the multipart body has more than ${MAX_PARTS} parts. Send fewer at once.`);
}
