// Values that only a space or a few words set apart from their name: options, directives and sentences.
import { endOf, matchAt } from "./characters.js";
import { endsLine, opensLine, quotedAt } from "./literals.js";
import { type Site, take, takeBare, takeQuoted } from "./site.js";
import type { Footing } from "./values.js";

/** Also a router's `password 0 …`, a flag that brings the value, and the bar in a table of settings. */
const SPACE =
  / {0,80}(?<=(?:^|[|│] {0,4})[\w. -]{1,80})[|│] +|[ \t]+(?:[07] (?=\S+$)|--(?:body|value|secret-string)[ =]|-b )?/my;
/** The next item of a list of arguments in YAML. */
const NEXT_ITEM = /["']?\r?\n[ \t]{0,80}- /y;

/** `--password value` */
export function readOption(site: Site, end: number): boolean {
  const at = Math.max(endOf(SPACE, site.text, end), endOf(NEXT_ITEM, site.text, end));
  if (at < 0) return false;
  if (quotedAt(site.text, at)) return takeQuoted(site, at, "literal");
  return takeBare(site, at, { before: site.before, isInLine: true }, () => "bare");
}

export const readProse = (site: Site, end: number): boolean =>
  readSpoken(site, endOf(SPOKEN, site.text, end)) ||
  readSpoken(site, endOf(LABELLED, site.text, end)) ||
  readDirective(site, endOf(SPACE, site.text, end));

const OWNER = /(?:(?:is|was) \w+ )?(?:for|of|on|to) /;
const VERB =
  /(?:(?:is|was|has been|been|now|still|set|changed|reset|will|should) ){0,3}(?:is|was|now|to|be|ist|es|est|[-—→]):? +/;
/** `is`, `for the admin user was set to` */
const SPOKEN = new RegExp(` (?:${OWNER.source}(?:\\S{1,40} ){1,4}?)?${VERB.source}`, "iy");
/** `for root@localhost:` */
const LABELLED = new RegExp(` ${OWNER.source}[^\\n:=]{1,80}[:=]\\s{1,20}(?=\\S{1,4096}(?:\\r?$| \\())`, "imy");

/** Alone, "pass" is usually a verb, and "secret" comes before the name of one. */
const cautious = (site: Site): Site => (/^(?:pass|secrets?)$/i.test(site.name) ? { ...site, sense: "token" } : site);

/** `the password is value` */
function readSpoken(site: Site, at: number): boolean {
  if (at < 0) return false;
  const quoted = quotedAt(site.text, at);
  if (!quoted) return takeWord(cautious(site), at, () => "loose");
  // Short words in quotes are usually the names of things.
  return takeQuoted(cautious(site), at, quoted.end - quoted.start > 15 ? "literal" : "loose");
}

/** `requirepass value`, `#define PASSWORD "value"`, `WITH PASSWORD 'value'`, `log in with password value` */
function readDirective(site: Site, at: number): boolean {
  const { text, name, before } = site;
  if (at < 0) return false;
  const isFirst = opensLine(before);
  const named = /\b(?:user(?:name)?|login|enable)\b/i.test(before) ? site : cautious(site);
  if (quotedAt(text, at)) return takeQuoted(named, at, isFirst || name === name.toUpperCase() ? "literal" : "loose");
  if (/# ?define\s+$/.test(before) || (named !== site && /^pass$/i.test(name))) return false;

  return takeWord(named, at, (value, end): Footing | undefined => {
    const isRecord = isFirst && endsLine(text, text[end] === ";" ? end + 1 : end);
    if (/\b(?:login \S+|ENV) +$/.test(before)) return "literal";
    if (isRecord) return /^(?:requirepass|masterauth|\w+pw)$/.test(name) ? "literal" : "loose";
    if (/^[*&-]|=[^=]/.test(value) || (site.sense === "hint" && !/[a-z][A-Z]/.test(value))) return undefined;
    // A name made of words and numbers, such as `db-creds-v2`, is what a sentence usually has here.
    return /^[a-z]+(?:[-_/.][a-z]*\d*)+$/.test(value) ? undefined : "loose";
  });
}

const BOLD = /\*\*(\S{4,200}?)\*\*/y;

function takeWord(site: Site, at: number, footingOf: (value: string, end: number) => Footing | undefined): boolean {
  const bold = matchAt(BOLD, site.text, at)?.[1];
  if (bold) return take(site, { start: at + 2, end: at + 2 + bold.length }, "loose");
  return takeBare(site, at, { before: site.before, isInLine: true, isProse: true }, footingOf);
}

/** How far from a name an unmistakable value is taken. */
const NEARBY = 80;
/** A word, a number and a symbol: what people make up to pass a complexity rule. */
const MADE_UP =
  /(?<![\w$@%&#./\\-])[A-Z][A-Za-z]{3,24}(?:\d{2,6}[!@#$%^&*]{1,3}|[!@#$*]\d{2,6}!?)(?=$|[\s"'`<,)\\]|\.(?:$|\s))/g;
/** Mixed case and digits, standing alone. Digests are hex, and ids have a prefix or a name of their own. */
const GENERATED =
  /(?<=(?:^|[\s"'`>(]))(?<!(?:id|ID|Id|hash|sha\d*|user|account|tenant|request|version|client)["']?[:=]? ?["']?|[:=,] ?["'])(?![a-z]+[_-])(?=[\w-]*\d)(?=[\w-]*[a-z][A-Z])[\w-]{24,128}(?=$|[\s"'`<,)]|\.(?:$|\s))/g;

/** The last resort, for any phrasing: a value that can hardly be anything else, close to the name that ends at `end`. */
export function readNearby(site: Site, end: number): boolean {
  const { text, name, before } = site;
  const start = Math.max(0, end - name.length - Math.min(before.length, NEARBY));
  const after = /^[^\n]*(?:(?<=[:|>]["']?\r?)\n\s*[^\n]*){0,2}/.exec(text.slice(end, end + 3 * NEARBY))?.[0] ?? "";
  const near = text.slice(start, end + after.length + 1);
  if (!/\d/.test(near)) return false;
  const [match] = [MADE_UP, GENERATED]
    .flatMap((shape) => [...near.matchAll(shape)])
    .filter(({ index }) => start + index < end + NEARBY);
  if (!match) return false;
  const span = { start: start + match.index, end: start + match.index + match[0].length };
  return take({ ...site, sense: "password" }, span, "loose");
}
