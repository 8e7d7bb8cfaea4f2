// Reads a name that suggests a secret, and works out what links it to a value: an operator, a call, a tag, a sibling
// field, a table, or just a space. One grammar serves all languages.
import { OR, readAssignment } from "./assignments.js";
import { BASE64, characterSet, endOf, matchAt, skip, skipBack } from "./characters.js";
import { readCookies } from "./cookies.js";
import { readGroup, readOutput } from "./groups.js";
import { lineBefore } from "./literals.js";
import { senseOf } from "./names.js";
import { readNearby } from "./nearby.js";
import { readOption, readProse } from "./prose.js";
import { readElement, readSibling } from "./records.js";
import { type Site, take, takeBare, takeQuoted } from "./site.js";
import { readTable } from "./tables.js";
import type { Finding, Span } from "./types.js";
import { JUDGED_LENGTH } from "./values.js";
import { oddness } from "./words.js";

const NAME = characterSet(/[\w.-]/);
const MAX_NAME = 128;
/** The end of a literal `\n` or of a terminal colour, stuck to the start of a name. */
const STUCK = /(?<=\\)[nrt]|(?<=[[;])\d{1,2}m/y;

/** `APP_KEY` and `NONCE_SALT` may have values with symbols, which make no run. An `API key` may follow its value. */
const LESS_VAGUE = /[A-Z_]+_(?:KEY|SALT)|(?<=(?:api|API|ccess|ivate|ecret) )[Kk]ey/y;

/** One text's search, as far as names need it. */
export interface Reading {
  text: string;
  found: Finding[];
  /** Whether a random-looking run starts soon after a place. */
  hasRandomAfter(at: number): boolean;
  /** The rows of the last table. A name in them heads nothing, so no row is read over and over. */
  rows?: Span | undefined;
}

/** Reads the name around `at`. Returns the place up to which there is nothing more to read. */
export function readName(reading: Reading, at: number): number {
  const { text, found, hasRandomAfter } = reading;
  let start = skipBack(NAME, text, at, Math.max(0, at - MAX_NAME));
  let end = skip(NAME, text, at, Math.min(text.length, at + MAX_NAME));
  if (start < at && text.charCodeAt(start - 1) > 0x3a) start = Math.max(start, endOf(STUCK, text, start));
  while (end > at + 2 && text[end - 1] === ".") end--;
  const word = text.slice(start, end);
  let sense = senseOf(word);
  // Most vague names end here.
  if (sense === "hint" && !hasRandomAfter(end) && endOf(LESS_VAGUE, text, start) !== end) return end;
  // In `API key`, `public key` and `seed phrase`, the word before is part of the name.
  const qualifier = sense !== "password" && (sense || /^phrase$/i.test(word)) && matchAt(QUALIFIER, text, start)?.[1];
  if (qualifier) sense = senseOf(`${qualifier} ${word}`);
  if (sense === "hint" && matchAt(OWNED_KEY, text, start)) sense = "token";
  if (!sense || isChance(text, start, end)) return end;

  // A chart's annotation holds the digest of a Secret.
  if (text.startsWith("checksum/", start - 9)) return end;

  const name = word.replace(/^[-.]+(?:D(?=[a-z]+\.))?/, "");
  const site: Site = { text, found, name, sense, before: lineBefore(text, start) };
  if (/cookie$/i.test(name) && readCookies(text, end, found)) return end;
  if (readLink(site, end, word.startsWith("-"))) return Math.max(end, (found.at(-1) as Finding).end);
  readGroup(site, end);
  if (sense !== "hint") readAround(reading, site, { start, end });
  return end;
}

/** For a name with no value of its own: the lines that it heads, and failing those, anything unmistakable nearby. */
function readAround(reading: Reading, site: Site, name: Span): void {
  const { text, found, rows } = reading;
  if (rows && name.start >= rows.start && name.start < rows.end) return;
  const count = found.length;
  reading.rows = readTable(site, name) ?? rows;
  readOutput(site, name.end);
  if (found.length > count) return;
  const isFree = endOf(STANDS_FREE, text, name.end) >= 0;
  if (isFree || site.sense === "password") readNearby(site, name.end, isFree);
}

/** Any long stretch of base64 spells `pw` or `key` somewhere. */
function isChance(text: string, start: number, end: number): boolean {
  const from = skipBack(BASE64, text, start, Math.max(0, start - 32));
  const to = skip(BASE64, text, end, Math.min(text.length, end + 32));
  return to - from >= 20 && oddness(text, from, to) >= 0.42 && /[a-z]/.test(text.slice(from, to));
}

/** After a name in a sentence, a tag or a heading; not in an expression, or before a value that was turned down. */
const STANDS_FREE = /'s |,? \(?[\w-]|>|[.,?!)]{0,2}\r?$|[.?!] |:["']?[ \t]*[|>]?\r?\n/my;
const QUALIFIER = /(?<=([A-Za-z]{2,20}) )[A-Za-z]+(?![\w.-]\w)/y;
/** A plain `key` that is someone's, that stands under `api:`, or that follows a user's name. */
const OWNED_KEY =
  /(?=key\b)(?<=\b(?:my|our|your|use this) (?:(?!primary)\w{1,20} )?|(?:api|auth|encryption|signing|jwt|license)"?: ?\{?\s{1,40}"?|"username": ?"[^"\n]{1,64}",\s{0,20}")/iy;

/** A quote, a bracket or Markdown's stars. */
const CLOSING = /(?:\\*["'`]|&quot;)?\]?(?:\*\*)?/;
/** Between a name and its operator: `: string`, ` As String`, `[]`, ` { get; set; }`, ` 1`, ` (staging)`. */
const ANNOTATION =
  /(?:[?!]?: ?[&A-Za-z][\w.<>[\]|&'? ]{0,32}? (?==)| (?:string|As String|\[\]byte)| N?VARCHAR2?\(\w+\)|\[\w*\]| ?\.{2,40} ?(?=:)| \{ get; (?:\w+; )?\}| (?:\d\d?|\([\w ,-]{1,30}\))(?=:))?/;
/** Text from a web page has no-break spaces. */
const OPERATOR =
  /[ \t\u00a0\u202f]*([=!]==?(?=[ "'])|:=|=>|[?|]{0,2}=|<-|->(?= )|:(?!:)|：)(?:\*\*(?= ))?[ \t\u00a0\u202f]*/;
/** Terminals colour names and values apart. */
const COLOUR = /(?:[^ -~]\[[\d;]{0,16}m){0,4}/;
const ASSIGNMENT = new RegExp(
  [CLOSING, COLOUR, ANNOTATION, OPERATOR, COLOUR].map(({ source }) => source).join(""),
  "y",
);
/** The next argument, or what a browser test types into the field. */
const COMMA = /\\*["'`]\]?(?:, ?|\)\)?\.(?:fill|type|send_?[kK]eys|setValue|val)\(| (?=["']))\s{0,40}/y;
/** After a name without quotes: `{password, "…"}`, `set :password, "…"`, and C++'s `password{"…"}`. */
const SYMBOL_LINK = /\{|, (?<=(?:[{:]|CURLOPT_)\w{1,40}, )/y;
const PART_BODY = /"(?:\r?\n){2}|/y;
const TAG_END = /(?:["']?(?: [\w:-]+="[^"<>\n]{0,200}"){0,4}>|<\/key>\s{0,80}<string>)\s{0,80}/y;

function readLink(site: Site, end: number, isFlag: boolean): boolean {
  const { text, name, sense, before } = site;
  if (before.endsWith("${")) {
    const close = text.slice(end, end + JUDGED_LENGTH).indexOf("}");
    return close > 1 && take(site, { start: end - name.length - 2, end: end + close + 1 }, "literal");
  }
  const [link, operator = ""] = matchAt(ASSIGNMENT, text, end) ?? [];
  if (link && /^[=!]=/.test(operator)) return sense !== "hint" && takeQuoted(site, end + link.length, "loose");
  if (link) return readAssignment(site, end + link.length, { operator, isTight: !/\s/.test(link), isFlag });
  if (text[end] === "(" && !/_PASS$/.test(name))
    return takeQuoted(site, end + 1, /(?:^|\.)(?:set|with|password$)/i.test(name) ? "literal" : "loose");
  if (before.endsWith('form-data; name="'))
    return takeBare(site, endOf(PART_BODY, text, end), { before: "" }, () => "literal");
  if (readSibling(site, end) || takeQuoted(site, endOf(OR, text, end), "literal")) return true;
  if (before.includes("<") && readElement(site, endOf(TAG_END, text, end))) return true;
  if (takeQuoted(site, endOf(SYMBOL_LINK, text, end), "loose")) return true;
  if (sense !== "hint" || /^[A-Z_]+$|_key$/.test(name)) {
    // `define("DB_PASSWORD", "…")` assigns, but `["password", "email"]` is a list.
    const isSetting =
      /\( ?["']$/.test(before) && (/^[A-Z\d_]+$|\./.test(name) || /\.(?:option|put|setProperty)\(.$/.test(before));
    if (takeQuoted(site, endOf(COMMA, text, end), isSetting ? "literal" : "loose")) return true;
  }
  return isFlag ? readOption(site, end) : readProse(site, end);
}
