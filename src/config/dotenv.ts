// Reads .env files, and collects the values that the configuration names.
import { CoatcheckError } from "../errors.js";
import { printable, readTextFile } from "./file.js";
import type { Config } from "./schema.js";

export interface Variable {
  name: string;
  value: string;
}

const ASSIGNMENT = /[^\S\n]*(?:(?:export|set|declare -x)[^\S\n]+|\$env:)?([\w.-]+)[^\S\n]*(?:=|:(?=\s))[^\S\n]*/iy;
const AFTER_QUOTE = /[^\S\n]*;?[^\S\n]*(?:#[^\n]*)?(?:\n|$)/y;
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", '"': '"', "\\": "\\", $: "$" };

/** Every assignment, in order. Other lines are skipped, and `$NAME` is not expanded. */
export function parseDotenv(source: string): Variable[] {
  const text = source.replace(/\r\n?/g, "\n");
  const variables: Variable[] = [];
  for (let at = 0; at < text.length; at = lineEnd(text, at) + 1) {
    ASSIGNMENT.lastIndex = at;
    const name = ASSIGNMENT.exec(text)?.[1];
    if (!name) continue;
    const start = ASSIGNMENT.lastIndex;
    const close = closingQuote(text, start);
    if (close < 0) {
      // From the character before the value, so that `NAME= # note` is empty and `NAME=#1` is not.
      const [uncommented = ""] = text.slice(start - 1, lineEnd(text, start)).split(/\s#/, 1);
      variables.push({ name, value: uncommented.slice(1).trim() });
      continue;
    }
    const body = text.slice(start + 1, close);
    const value = text[start] === '"' ? body.replace(/\\(.)/g, (all, letter: string) => ESCAPES[letter] ?? all) : body;
    variables.push({ name, value });
    at = close;
  }
  return variables;
}

function lineEnd(text: string, from: number): number {
  const end = text.indexOf("\n", from);
  return end < 0 ? text.length : end;
}

/** The quote that ends the value at `start`, or -1 if the value is not quoted as a whole. */
function closingQuote(text: string, start: number): number {
  const quote = text.charAt(start);
  if (!/["'`]/.test(quote)) return -1;
  const firstLineEnd = lineEnd(text, start);
  for (let at = start + 1; at < text.length; at++) {
    if (text[at] === "\\" && quote === '"') at++;
    else if (text[at] === quote) {
      AFTER_QUOTE.lastIndex = at + 1;
      if (AFTER_QUOTE.test(text)) return at;
      if (at > firstLineEnd) break;
    }
  }
  return -1;
}

/** The variables that `secrets.env` names, then those in `secrets.files` but for plain settings. None is empty. */
export function configuredValues(secrets: Config["secrets"], env: NodeJS.ProcessEnv): Variable[] {
  const named = secrets.env.map((name, index) => {
    const value = Object.hasOwn(env, name) ? env[name] : undefined;
    if (value !== undefined) return { name, value };
    // Someone may have written the value where its name belongs.
    const shown = /^[A-Z][A-Z_]*\d{0,3}[A-Z_]*$/.test(name) ? name : `entry ${index + 1}`;
    throw new CoatcheckError(
      "config",
      `secrets.env names a variable that is not set (${shown}). Set it, or take it off the list.`,
    );
  });
  return [...named, ...secrets.files.flatMap(variablesIn)].filter(({ value }) => value !== "");
}

function variablesIn(path: string): Variable[] {
  const text = readTextFile(path, "secrets.files");
  const variables = text.trimStart().startsWith("-----BEGIN ")
    ? [{ name: "PRIVATE_KEY", value: text }]
    : parseDotenv(text);
  if (variables.length > 0 || !/^[ \t]*[^#\s]/m.test(text)) return variables.filter((it) => !isPlainSetting(it));
  throw new CoatcheckError(
    "config",
    `${printable(path)} has no NAME=value line. List only .env files and PEM keys in secrets.files.`,
  );
}

/** A number, a few short words, a path or a URL made of those: `8080`, `eu-west-1`, `http://localhost:3000/api`. */
const PLAIN =
  /^(?:[a-z]+:\/\/|[.~]{0,2}\/)?(?:(?:[A-Z]?[a-z]{1,15}\d?|[A-Z]{1,12}|\d{1,6}[a-z]{0,2})(?:[._:/, -]|$))+$/;

/** A .env file holds settings too, and hiding `production` or `8080` everywhere would garble ordinary text. */
const isPlainSetting = ({ name, value }: Variable): boolean =>
  value.length < 200 &&
  PLAIN.test(value) &&
  !/(?:pass|passw(?:or)?d|pwd?|secret|token|key|pin|phrase|mnemonic|seed)$/i.test(name);
