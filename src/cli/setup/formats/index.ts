// The formats that setup can edit.
import type { Edit } from "../../agents/agent.js";
import { type Format, withLinesAdded } from "./format.js";
import { toml } from "./toml.js";
import { json, yaml } from "./tree.js";

const linesOf = (text: string): string[] => text.split(/(?<=\n)/);
const isMarked = (line: string, mark: unknown): boolean => line.includes(String(mark));

/** A script or a list of variables. The path is a text that marks one line, and the value is that whole line. */
const line: Format = {
  get: (text, [mark]) =>
    linesOf(text)
      .findLast((it) => isMarked(it, mark))
      ?.trim(),
  set(text, [mark], value) {
    const lines = linesOf(text);
    const at = lines.findLastIndex((it) => isMarked(it, mark));
    if (at < 0) return withLinesAdded(text, String(value));
    return lines.with(at, value === undefined ? "" : (lines[at] ?? "").replace(/\S.*/, () => String(value))).join("");
  },
};

/** A file that is coatcheck's own. */
const whole: Format = {
  get: (text) => text || undefined,
  set: (_text, _path, value) => String(value ?? ""),
};

export const FORMATS: Record<Edit["format"], Format> = { json, yaml, toml, line, whole };
