// How each language writes its comments and strings. tokens.ts reads them all from this table.
import type { Language, Place, Quotes } from "./piece.js";
import * as code from "./places/code.js";
import { DOUBLE, JSON_STRING, literal, SINGLE } from "./places/common.js";

export interface Quoting {
  close: string;
  place: Place;
  isMultiline?: boolean;
  /** What opens an expression, which a brace or a parenthesis closes. */
  expression?: string;
  /** A variable, as a sticky pattern. */
  variable?: RegExp;
  /** Quotes that hold what these cannot. */
  others?: readonly Quotes[];
}

/** The patterns are sticky. */
export interface Grammar {
  comment: RegExp;
  /** A string's prefix and its opening quote. */
  opening: RegExp;
  quoting(opening: string): Quoting;
  word?: RegExp;
  /** Whether `/…/` may be a regular expression. */
  hasPatterns?: boolean;
}

const SLASHES = /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/y;
const HASH = /#.*/y;
const HASH_OR_SLASHES = /(?:#(?!\[)|\/\/).*|\/\*[\s\S]*?(?:\*\/|$)/y;
const DASHES = /--.*|\/\*[\s\S]*?(?:\*\/|$)/y;
const DOLLAR_NAME = /\$[a-z_]\w*/iy;
export const POWERSHELL_VARIABLE = /\$(?:\{[^{}\n]{1,200}\}|\w+(?::\w+)?)/y;

const quoteOf = (opening: string): string => /(?:"""|'''|.)$/.exec(opening)?.[0] as string;

function usual(opening: string): Quoting {
  const close = quoteOf(opening);
  return { close, place: close[0] === "'" ? SINGLE : DOUBLE, isMultiline: close.length > 1 };
}

/** A string with no escapes, in which the value must not hold or help to form the closing mark. */
function rawTo(close: string): Quoting {
  const breaks = close.length > 1 ? `\\${close.slice(0, 2).replace(/.$/, "[$&]")}|\\${close[0]}$` : `\\${close}`;
  return { close, place: code.raw(new RegExp(breaks)), isMultiline: true };
}

function python(opening: string): Quoting {
  const quoting = usual(opening);
  const place = /r/i.test(opening) ? code.pythonRaw(opening, quoting.close) : quoting.place;
  return /f/i.test(opening) ? { ...quoting, place: code.formatted(place), expression: "{" } : { ...quoting, place };
}

function javascript(opening: string): Quoting {
  if (!opening.endsWith("`")) return usual(opening);
  return {
    close: "`",
    place: opening === "`" ? code.TEMPLATE : code.RAW_TEMPLATE,
    isMultiline: true,
    expression: "${",
  };
}

function csharp(opening: string): Quoting {
  if (opening.endsWith('"""')) return rawTo('"""');
  const quoting = opening.includes("@")
    ? { close: '"', place: code.DOUBLED_DOUBLE, isMultiline: true }
    : usual(opening);
  return opening.includes("$") ? { ...quoting, place: code.formatted(quoting.place), expression: "{" } : quoting;
}

const withDollars = (opening: string): Quoting => ({
  ...usual(opening),
  place: opening.endsWith("'") ? code.DOLLAR_SINGLE : code.DOLLAR_DOUBLE,
  expression: "${",
  variable: DOLLAR_NAME,
});

const scripting = (place: Place, expression: string) => (opening: string) =>
  opening === "'"
    ? { close: "'", place: code.SIMPLE_SINGLE, isMultiline: true }
    : { close: '"', place, isMultiline: true, expression, variable: DOLLAR_NAME };

const TOML_LITERAL = literal("toml-literal", /['\p{Cc}]/u, "a literal string cannot hold the value");

function toml(opening: string): Quoting {
  if (opening[0] === '"') return usual(opening);
  return { ...usual(opening), place: TOML_LITERAL, others: [{ mark: '"'.repeat(opening.length), place: DOUBLE }] };
}

function sql(opening: string): Quoting {
  if (opening[0] === "$")
    return { ...rawTo(opening), place: code.raw(new RegExp(`\\$${opening.slice(1, -1)}(?:\\$|$)`)) };
  const place = opening === '"' ? code.DOUBLED_DOUBLE : opening === "'" ? code.SQL_SINGLE : code.MYSQL_SINGLE;
  return { close: quoteOf(opening), place, isMultiline: true };
}

function powershell(opening: string): Quoting {
  if (opening === "'") return { close: "'", place: code.POWERSHELL_SINGLE, isMultiline: true };
  if (opening === "@'") return { close: "\n'@", place: code.raw(/(?:^|\n)'@/), isMultiline: true };
  const [close, place] = opening === '"' ? ['"', code.POWERSHELL_DOUBLE] : ['\n"@', code.POWERSHELL_DOCUMENT];
  return { close, place, isMultiline: true, expression: "$(", variable: POWERSHELL_VARIABLE };
}

export const GRAMMARS: Record<Language, Grammar> = {
  json: {
    comment: SLASHES,
    opening: /["']/y,
    quoting: (close) => ({ close, place: close === "'" ? SINGLE : JSON_STRING }),
  },
  toml: { comment: HASH, opening: /"""|'''|["']/y, quoting: toml },
  sql: { comment: DASHES, opening: /[eE]?'|"|\$(?:[a-zA-Z_]\w{0,30})?\$/y, quoting: sql },
  mysql: {
    comment: /(?:-- |#).*|\/\*[\s\S]*?(?:\*\/|$)/y,
    opening: /["']/y,
    quoting: (close) => ({ close, place: close === "'" ? code.MYSQL_SINGLE : code.MYSQL_DOUBLE, isMultiline: true }),
  },
  python: { comment: HASH, opening: /[rbfu]{0,2}(?:"""|'''|["'])/iy, quoting: python },
  javascript: { comment: SLASHES, opening: /["']|(?:String\.raw)?`/y, quoting: javascript, hasPatterns: true },
  c: {
    comment: SLASHES,
    opening: /R"\w{0,16}\(|"""|["']/y,
    quoting: (opening) => (opening[0] === "R" ? rawTo(`)${opening.slice(2, -1)}"`) : usual(opening)),
  },
  go: { comment: SLASHES, opening: /["'`]/y, quoting: (opening) => (opening === "`" ? rawTo("`") : usual(opening)) },
  rust: {
    comment: SLASHES,
    // A quote that does not close at once begins a lifetime.
    opening: /b?r#{0,8}"|"|'(?=\\|.')/y,
    quoting: (opening) =>
      opening.includes("r") ? rawTo(`"${opening.replace(/[^#]/g, "")}`) : { ...usual(opening), isMultiline: true },
  },
  csharp: { comment: SLASHES, opening: /"""|[$@]{0,2}"|'/y, quoting: csharp },
  kotlin: {
    comment: SLASHES,
    opening: /"""|["']/y,
    quoting: (opening) => (opening === '"""' ? { ...rawTo(opening), place: code.raw(/["$]/) } : withDollars(opening)),
  },
  groovy: { comment: SLASHES, opening: /"""|'''|["']/y, quoting: withDollars },
  hcl: { comment: HASH_OR_SLASHES, opening: /"/y, quoting: (close) => ({ close, place: code.HCL, expression: "${" }) },
  php: { comment: HASH_OR_SLASHES, opening: /["']/y, quoting: scripting(code.DOLLAR_DOUBLE, "{$") },
  ruby: { comment: HASH, opening: /["']/y, quoting: scripting(code.SIGIL_DOUBLE, "#{"), hasPatterns: true },
  powershell: {
    comment: /<#[\s\S]*?(?:#>|$)|#.*/y,
    opening: /@["'](?=[ \t]{0,80}\r?\n)|["']/y,
    quoting: powershell,
    word: /\$[\w:]+(?= {0,80}=)|[^\s"'`;|&(){},<>=][^\s"'`;|&(){},<>]*|`[\s\S]/y,
  },
};
