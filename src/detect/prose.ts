// Values that only a space or a few words set apart from their name: options, directives and sentences.
import { endOf, matchAt } from "./characters.js";
import { endsLine, opensLine, quotedAt } from "./literals.js";
import { type Site, take, takeBare, takeQuoted } from "./site.js";
import type { Footing } from "./values.js";
import { isPlainPassword, oddness } from "./words.js";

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
  return takeBare(site, at, { before: site.before, isInLine: true }, (value) =>
    site.name === "requirepass" && isPlainPassword(value) ? "literal" : "bare",
  );
}

export const readProse = (site: Site, end: number): boolean =>
  readSpoken(site, endOf(SPOKEN, site.text, end)) ||
  readSpoken(site, endOf(LABELLED, site.text, end)) ||
  readDirective(site, endOf(SPACE, site.text, end));

const OWNER = /(?:(?:is|was) \w+ )?(?:for|of|on|to) /;
const VERB =
  /(?:(?:is|was|has been|been|now|still|set|changed|reset|will|should) ){0,3}(?:is|was|now|to|be|ist|es|est|[-—→]):? +/;
/** `is`, `for the admin user was set to` */
const SPOKEN = new RegExp(
  `['’]s | (?:\\([\\w ]{1,30}\\) )?(?:${OWNER.source}(?:\\S{1,40} ){1,4}?)?${VERB.source}`,
  "iy",
);
/** `for root@localhost:` */
const LABELLED = new RegExp(` ${OWNER.source}[^\\n:=]{1,80}[:=]\\s{1,20}(?=\\S{1,4096}(?:\\r?$| \\())`, "imy");

/** Alone, "pass" is usually a verb, and "secret" comes before the name of one. */
const cautious = (site: Site): Site => (/^(?:pass|secrets?)$/i.test(site.name) ? { ...site, sense: "token" } : site);

/** Google shows an app password as four groups of four letters. */
const GROUPED = /[a-z]{4}(?: [a-z]{4}){3}(?![\w-])/y;

/** `the password is value` */
function readSpoken(site: Site, at: number): boolean {
  if (at < 0) return false;
  const end = endOf(GROUPED, site.text, at);
  if (end >= 0 && oddness(site.text, at, end) >= 0.2) return take(site, { start: at, end }, "literal");
  const quoted = quotedAt(site.text, at);
  if (!quoted) return takeWord(/^pass$/i.test(site.name) ? site : cautious(site), at, () => "loose");
  // Short words in quotes are usually the names of things.
  const value = site.text.slice(quoted.start, quoted.end);
  return takeQuoted(cautious(site), at, value.length > 15 || isPlainPassword(value) ? "literal" : "loose");
}

/** `requirepass value`, `#define PASSWORD "value"`, `WITH PASSWORD 'value'`, `log in with password value` */
function readDirective(site: Site, at: number): boolean {
  const { text, name, before } = site;
  if (at < 0) return false;
  const isFirst = opensLine(before);
  const named = /\b(?:user(?:name)?|login|enable)\b/i.test(before) ? site : cautious(site);
  if (quotedAt(text, at))
    return takeQuoted(
      named,
      at,
      isFirst || name === name.toUpperCase() || /\buser '.*, $/.test(before) ? "literal" : "loose",
    );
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
