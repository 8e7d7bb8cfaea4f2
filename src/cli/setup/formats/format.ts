// How setup changes one value in a file of someone else's. It edits the text in place, so comments and layout stay,
// and it keeps an edit only if the file then reads as before but for that value.
import { isDeepStrictEqual } from "node:util";
import { type Path, valueAt, withValue } from "../../agents/settings.js";

export interface Format {
  /** `source` names the file in an error. */
  get(text: string, path: Path, source: string): unknown;
  /** An undefined `value` takes the entry out. The result is undefined if the text cannot be edited safely. */
  set(text: string, path: Path, value: unknown, source: string): string | undefined;
}

export const lineBreakOf = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");

export const spliced = (text: string, start: number, end: number, insert = ""): string =>
  text.slice(0, start) + insert + text.slice(end);

export function withLinesAdded(text: string, ...lines: string[]): string {
  const lineBreak = lineBreakOf(text);
  return text + (text === "" || text.endsWith("\n") ? "" : lineBreak) + lines.join(lineBreak) + lineBreak;
}

/** What a file says. An empty table or list says as much as none, and YAML has no other way to write an empty block. */
function meaningOf(value: unknown): unknown {
  if (value instanceof Date) return value.toISOString();
  if (typeof value !== "object" || value === null) return value ?? undefined;
  const entries = Object.entries(value).map(([key, inner]) => [key, meaningOf(inner)]);
  const kept = entries.filter(([, inner]) => inner !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

export const isEmpty = (value: unknown): boolean => meaningOf(value) === undefined;

/** A format with a parser. `attempts` gives edited texts, of which the first that reads as it should is taken. */
export function checkedFormat(
  parse: (text: string, source: string) => unknown,
  attempts: (text: string, path: Path, value: unknown) => Iterable<string>,
): Format {
  return {
    get: (text, path, source) => valueAt(parse(text, source), ...path),
    set(text, path, value, source) {
      const before = parse(text, source);
      const wanted = meaningOf(withValue(before, path, value));
      for (const attempt of attempts(text, path, value)) {
        try {
          const after = parse(attempt, source);
          const isDone =
            value !== undefined || typeof path.at(-1) === "number" || valueAt(after, ...path) === undefined;
          if (isDone && isDeepStrictEqual(meaningOf(after), wanted)) return attempt;
        } catch {
          // That was not the place; the next attempt may be.
        }
      }
      return undefined;
    },
  };
}
