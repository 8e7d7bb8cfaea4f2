// The kind of place that a value was read from, and what its spelling means there. An origin is the names of the
// places that the value stood in, outermost first: `env-double>url` is a URL's password in a quoted line of a .env file.
import { PREFIX } from "../core/placeholder.js";
import { Allowance, Unreadable } from "./allowance.js";
import { descend } from "./descent.js";
import { contentOfFile, STARTS_LIKE_JSON, STARTS_LIKE_SQL } from "./files.js";
import { type Content, decode, isPortable, isValidIn, type Place, PROSE, STRING } from "./piece.js";
import * as code from "./places/code.js";
import { DOUBLE, JSON_STRING, SINGLE, VERBATIM } from "./places/common.js";
import * as data from "./places/data.js";
import * as shell from "./places/shell.js";

/** A hidden value. */
export interface Spelled {
  /** As it was read. */
  value: string;
  /** Missing in values that were stored without one. */
  origin?: string;
}

/** The origin of a value that is spelled as it is meant. */
export const PLAIN = "plain";

/** The JSON string in which a client hands over a tool's output. It is no part of the file that was read. */
export const WRAPPER: Place = { ...JSON_STRING, name: "wrapper" };

const isPlace = (value: unknown): value is Place => typeof value === "object" && value !== null && "write" in value;
const NAMED = [WRAPPER, JSON_STRING, DOUBLE, SINGLE, ...[DOUBLE, SINGLE, code.DOUBLED_DOUBLE].map(code.formatted)];
const PLACES = new Map(
  [...NAMED, ...[code, data, shell].flatMap((places) => Object.values(places)).filter(isPlace)].map((place) => [
    place.name,
    place,
  ]),
);

/** A place that is not listed has no escapes. */
export const placesOf = (origin = PLAIN): Place[] =>
  origin === PLAIN ? [] : origin.split(">").map((name) => PLACES.get(name) ?? { ...VERBATIM, name });

const originOf = (places: readonly Place[]): string =>
  places
    .map(({ name }) => name)
    .filter((name) => !/^(?:verbatim|line|unsure|comment)$/.test(name))
    .join(">") || PLAIN;

export const meaningOf = ({ value, origin }: Spelled): string =>
  placesOf(origin).reduce((spelling, place) => decode(place, spelling), value);

/** Whether a value is spelled the same in every place. Nearly all tokens are. */
export const isInert = (value: string): boolean => /^\w[\w.-]*$/.test(value) && !data.YAML_TYPED.test(value);

/** How much of a line is read on each side of a value. */
const WINDOW = 512;
const MAX_WRAPPERS = 3;
/** What a reading tool, `grep -n` or a diff puts in front of a line. */
const LINE_PREFIX = /^\s*(?:[\w./-]+:)?\d+(?:\t|→|[:|] ?)|^[+-](?=[\w"<]| {2})/;
const OUTPUT_MEMBER = /"(?:output|stdout|stderr|aggregated_output)": ?"/g;
const STRING_BODY = /^(?:[^"\\]|\\.)*/;

/** The line of a tool's output that a JSON string holds on this line, if the value stands in one. */
function unwrapped(before: string, after: string): [before: string, after: string] | undefined {
  const member = [...before.matchAll(OUTPUT_MEMBER)].at(-1);
  const lastQuote = [...before.matchAll(/\\.|"/g)].findLast(([found]) => found === '"')?.index ?? -1;
  const body = before.slice(lastQuote + 1);
  const rest = STRING_BODY.exec(after)?.[0] ?? "";
  const isJson = lastQuote < 0 ? before.length >= WINDOW - 1 : /(?:":|^\s*[[,]?)\s*$/.test(before.slice(0, lastQuote));
  const isOutput = member !== undefined && member.index + member[0].length === lastQuote + 1;
  const [lines, more] = [decode(WRAPPER, body).split("\n"), decode(WRAPPER, rest).split("\n")];
  if (!isOutput && !(isJson && lines.length + more.length > 2)) return undefined;
  return [lines.at(-1) as string, more[0] as string];
}

/** A tag or a sentence may stand in front of a file's first line: `<file>password: '`, `I have DB_PASSWORD="`. */
function withoutLead(before: string): string {
  const line = before.replace(/^\s*<[\w-]+[^<>]*>(?=\s*(?:export )?["{]*[\w.-]+"?(?::[ "]|=| = ))(?=.*["' =]$)/, "");
  const assignment = /(?<=[\s`])(?:[A-Z][A-Z\d_]*=|[\w.-]+: )(?:"[^"]*|'[^']*)$/.exec(line);
  return assignment && !/["'({<]/.test(line.slice(0, assignment.index).replace(/\w'\w/g, "")) ? assignment[0] : line;
}

/** The syntax of a line from a file of unknown name, by what stands around the value. */
function guess(before: string, value: string, after: string): Content {
  const inLanguage = (language: "json" | "toml" | "sql" | "javascript"): Content => ({
    syntax: "code",
    language,
    isGuess: true,
  });
  if (STARTS_LIKE_JSON.test(before) || /"\s*:\s*"/.test(before)) return inLanguage("json");
  if (/^\s*export \w+=[^"'\s]*$/.test(before) && value.includes("\\")) return { syntax: "shell" };
  if (/^\s*(?:export )?[\w.-]+=(?:"[^"]*|'[^']*|\S*)$/.test(before)) return { syntax: "env" };
  if (/^\s*\$[\w:]+ ?= ?["']/.test(before))
    return { syntax: "code", language: before.includes("$env:") ? "powershell" : "php" };
  if (/^\s*\w+: ["'`]/.test(before) && /["'`],\s*$/.test(after)) return inLanguage("javascript");
  if (/^\s*(?:- )?[\w.-]+: |^\s*- /.test(before)) return { syntax: "yaml" };
  if (/^\s*<[\w:]/.test(before)) return { syntax: "xml" };
  if (STARTS_LIKE_SQL.test(before)) return inLanguage("sql");
  // In `password = 'a\b'` the backslash is an escape in Python, and none in TOML.
  if (/^\s*[a-z][\w.-]* = ["']/.test(before)) return inLanguage(/\\['\\]/.test(value) ? "javascript" : "toml");
  if (/^\s*(?:\$ )?[a-z][\w./-]* (?:.* )?--?[a-zA-Z]|^\s*(?:export|echo) /.test(before)) return { syntax: "shell" };
  return /[=(,:]\s*[a-z]{0,2}["'`][^"'`]*$/.test(before)
    ? { syntax: "code", language: /r["'][^"']*$/.test(before) ? "python" : "javascript", isGuess: true }
    : STRING;
}

/** The places around a value on one line, found by landing a stand-in there. */
function placesOnLine(before: string, after: string, content: Content): Place[] {
  let found: Place[] = [];
  const mark = { id: 0, start: before.length, end: before.length + PREFIX.length, places: [] };
  try {
    descend(before + PREFIX + after, content, [mark], {
      allowance: new Allowance(),
      fill({ places }) {
        found = places;
        return { text: PREFIX, kept: places.map(() => PREFIX) };
      },
    });
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
  }
  return found;
}

/** `file` is the name or path of the file that the text is, if that is known. */
export function originAt(text: string, start: number, end: number, file = ""): string {
  let value = text.slice(start, end);
  if (isInert(value)) return PLAIN;
  let before = text
    .slice(Math.max(0, start - WINDOW), start)
    .split("\n")
    .at(-1) as string;
  let after = text.slice(end, end + WINDOW).split(/\r?\n/, 1)[0] as string;
  const wrappers: Place[] = [];
  while (wrappers.length < MAX_WRAPPERS && isPortable(WRAPPER, value)) {
    const inner = unwrapped(before, after);
    if (!inner) break;
    [before, after] = inner;
    value = decode(WRAPPER, value);
    wrappers.push(WRAPPER);
  }
  before = withoutLead(before.replace(LINE_PREFIX, ""));

  const named = contentOfFile({ path: file }, "");
  const places = placesOnLine(before, after, named === PROSE ? guess(before, value, after) : named);
  // A guess is dropped if the value could not have stood there.
  const [outermost = VERBATIM] = places;
  const isWrong =
    named === PROSE &&
    (!isValidIn(outermost, value) ||
      (outermost === data.YAML_PLAIN && !outermost.write(value, / $/.test(before) ? "" : "x", "x")));
  return originOf([...wrappers, ...(isWrong ? [] : places)]);
}
