// Small things that several dialects share.

import { type Frame, newFrame } from "../wire/framing/frame.js";
import type { OpenValue } from "../wire/json/nesting.js";
import type { JsonNode } from "../wire/json/node.js";
import type { ReplySink } from "./dialect.js";

export { definitionUnlessCalledFromCode } from "./request.js";

export const jsonFrame = (name: string | undefined, data: unknown): Frame => newFrame(name, JSON.stringify(data));

/** The member names that lead to a place, with `*` for an element. */
export const pathOf = (open: readonly OpenValue[]): string =>
  open.map((value) => (value.isObject ? value.member : "*")).join(".");

/** Shifts the `start_index` and `end_index` of a citation into one field. */
export function readSpan(
  out: ReplySink,
  part: string,
  field: string,
  span: JsonNode | undefined,
  unit: "character" | "byte",
): void {
  for (const key of ["start_index", "end_index", "index"]) out.offset(part, [field], span?.get(key), unit);
}
