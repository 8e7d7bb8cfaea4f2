// Reads a name that suggests a secret, and the value that the text gives it. One grammar covers the languages: a name,
// a link (`=`, `:`, a tag, a call, a sibling `value` field, a space) and a quoted or unquoted value.
import { readArguments } from "./calls.js";
import { characterSet, matchAt, skip, skipBack } from "./characters.js";
import { readCookies } from "./cookies.js";
import { judge, judgeCredential, type Named, SCHEME } from "./judge.js";
import { bareAt, DECORATION, lineBefore, MAX_VALUE, openQuote, opensLine, quotedAt } from "./literals.js";
import { senseOf } from "./names.js";
import { readTable } from "./tables.js";
import type { Finding, Span } from "./types.js";
import { type Footing, JUDGED_LENGTH } from "./values.js";

export interface Search {
  text: string;
  found: Finding[];
  /** Whether a random-looking run starts soon after `at`. */
  hasRandomAfter(at: number): boolean;
}

/** A name in its place. */
interface Site extends Named, Search {
  before: string;
}

const NAME = characterSet(/[\w.-]/);
const MAX_NAME = 128;

/** What may close a name: a quote, a bracket, Markdown's stars. */
const CLOSING = /(?:\\*["'`]|&quot;)?\]?(?:\*\*)?/.source;
const TYPE =
  /(?:[?!]?: ?[&A-Za-z][\w.<>[\]|&'? ]{0,32}? (?==)| (?:string|As String|\[\]byte)|\[\w*\]| \d\d?(?=:)| \([\w ,-]{1,30}\)(?=:)| \{ get; (?:\w+; )?\})?/
    .source;
const OPERATOR = new RegExp(
  `${CLOSING}${TYPE}([ \\t]*)([=!]==?(?=[ "'])|:=|=>|[?|]{0,2}=|<-|->(?= )|:(?!:)|：)(?:\\*\\*(?= ))?([ \\t]*)`,
  "y",
);
const OR =
  /["'`]?[\])]?(?:\.\w+\(\))? ?(?:\|\||\?\?|\?:| or |\.(?:unwrap_or|orElse|getOrElse)\(|\| ?default[ (]|, ?default ?= ?) ?/y;
const COMMA = /\\*["'`]\]?(?:, ?|\)\)?\.(?:fill|type|send_?[kK]eys|setValue|val)\(| (?=["']))\s{0,40}/y;
const TAG = /(?:["']?(?: [\w:-]+="[^"<>\n]{0,80}"){0,4}>|<\/key>\s{0,80}<string>)\s{0,80}/y;
const SPOKEN =
  / (?:(?:for|of|on|to) (?:[^\s]{1,40} ){1,4}?)?(?:(?:is|was|has been|been|now|still|set|changed|reset|will be|should be) ){0,3}(?:is|was|now|to|be|ist|es|est|-|—):? +| (?:for|of) (?:[^\s:]{1,40} ){0,3}[^\s:]{1,40}: +/y;
const SPACE = /[ \t]+(?:[07] (?=\S+$))?(?:--(?:body|value|secret-string)[ =]|-b )?|["']? ?[|│] +/my;

/** Reads the name around `at`. Returns the place up to which there is nothing more to read. */
export function readName(search: Search, at: number): number {
  const { text, found } = search;
  let start = skipBack(NAME, text, at, Math.max(0, at - MAX_NAME));
  let end = skip(NAME, text, at, Math.min(text.length, at + MAX_NAME));
  if (start > 0 && start < at && /^(?:\\[nrt]|\[\d+m)/.test(text.slice(start - 1, start + 4)))
    start = text[start - 1] === "[" ? text.indexOf("m", start) + 1 : start + 1;
  while (end > at + 2 && text[end - 1] === ".") end--;
  const word = text.slice(start, end);
  let sense = senseOf(word);
  if (!sense || (sense === "hint" && !search.hasRandomAfter(end))) return end;

  const before = lineBefore(text, start);
  // In `API key:` and `public key:`, the word before is part of the name.
  const qualifier = /^[A-Za-z]+$/.test(word) ? /([A-Za-z]{2,20}) $/.exec(before.slice(-21))?.[1] : undefined;
  if (qualifier && sense !== "password") sense = senseOf(`${qualifier} ${word}`);
  if (!sense) return end;

  const name = word.replace(/^[-.]+(?:D(?=[a-z]+\.))?/, "");
  const site: Site = { ...search, name, sense, before };
  const count = found.length;
  const isFlag = word.startsWith("-") && !/\w$/.test(before);
  if (/cookie$/i.test(name)) readCookies(text, end, found);
  if (found.length === count) readLinked(site, end, isFlag);
  if (found.length === count)
    return sense === "hint" ? end : Math.max(end, readTable(text, { start, end }, before, found));
  return Math.max(end, (found.at(-1) as Finding).end);
}

function readLinked(site: Site, end: number, isFlag: boolean): boolean {
  const { text, name, before } = site;
  const after = (link: RegExp): number => (matchAt(link, text, end) ? link.lastIndex : -1);
  if (before.endsWith("${")) {
    const close = text.slice(end, end + JUDGED_LENGTH).indexOf("}");
    const span = { start: end - name.length - 2, end: end + close + 1 };
    return close > 1 && judge(text, span, site, "literal", site.found);
  }
  const [link, left, operator = "", right] = matchAt(OPERATOR, text, end) ?? [];
  if (link) {
    const at = end + link.length;
    if (/^[=!]=/.test(operator)) return site.sense !== "hint" && readQuoted(site, at, "loose");
    return readAssigned(site, at, { isTight: !left && !right, operator, isFlag });
  }
  if (readSibling(site, end) || readQuoted(site, after(OR), "literal")) return true;
  if (text[end] === "(")
    return readQuoted(site, end + 1, /(?:^|\.)(?:set|with)|^password$|\.password$/i.test(name) ? "literal" : "loose");
  if (before.includes("<") && readElement(site, after(TAG))) return true;
  if (site.sense === "hint" && !isFlag && name !== name.toUpperCase()) return false;
  // `define("DB_PASSWORD", "…")` assigns; `["password", "email"]` is a list.
  if (
    readQuoted(site, after(COMMA), /\( ?["'][^"']*$/.test(before) && /^[A-Z\d_]+$|\./.test(name) ? "literal" : "loose")
  )
    return true;
  return readSpaced(site, after(SPOKEN), "loose") || readSpaced(site, after(SPACE), isFlag ? "bare" : "loose");
}

interface Link {
  operator: string;
  /** No space on either side, as in a shell. */
  isTight: boolean;
  isFlag: boolean;
}

/** Calls that only convert their argument. Under any other call, it takes a random value to count. */
const CONVERSION =
  /(?:byte|string|str|secret|::from|\.from|\.of|some|ptr|encode|decode|bytes|atob|plaintext|^f)(?:::new)?\($|SecureString/i;
const WRAPPER =
  /(?:new )?[\w.:[\]()]{1,48}?\((?=\w?["'`])|\(?ConvertTo-SecureString (?:-String )?|(?:!!\w+|!unsafe|&[\w-]+) +|\(\s{0,80}(?=\w?["'][^,\n]*$)/my;
const FALLBACK = /[\w$.:]{1,80}(?:[[(]["'][\w.:-]{1,80}["'](?:, ?(?=["'])|(?=[\]),])))?/y;
const BLOCK = /(?:[|>][+-]?|\\|"""|''')?[ \t]*\r?\n/y;
const LINE_START = new RegExp(`${DECORATION.source}[+ \\t]*(?:- )?`, "y");

function readAssigned(site: Site, at: number, link: Link): boolean {
  const { text, name, before } = site;
  const block = matchAt(BLOCK, text, at)?.[0];
  if (block) return readBelow(site, at + block.length, block) || readSibling(site, at, true);
  const quoted = quotedAt(text, at);
  if (quoted) {
    // In `"password=" + value`, this quote closes a string.
    const isClosing = !/["'`]/.test(text.slice(at - 4, at)) && quoted.quote === openQuote(before);
    if (isClosing && /[\s+.,;)\]}]/.test(text.charAt(quoted.start))) return false;
    return readQuoted(site, at, isClosing ? "loose" : "literal");
  }
  if (text[at] === "{" && readSibling(site, at + 1, true)) return true;
  if (text[at] === "[" && readList(site, at + 1)) return true;
  if (/[([]/.test(text.charAt(at)) && /auth|cred/i.test(name) && readArguments(text, at, 1, site.found)) return true;

  const wrapper = matchAt(WRAPPER, text, at)?.[0];
  if (wrapper && /^[!&(]/.test(wrapper) && !wrapper.includes("Secure"))
    return readAssigned({ ...site }, at + wrapper.length, link);
  if (
    wrapper &&
    readQuoted(
      CONVERSION.test(wrapper) && !/get|read|load|fetch/i.test(wrapper.replace(/getbytes/i, ""))
        ? site
        : { ...site, sense: "hint" },
      at + wrapper.length,
      /secret|\.from\(|decode/i.test(wrapper) ? "loose" : "literal",
    )
  )
    return true;
  const expression = matchAt(FALLBACK, text, at)?.[0];
  if (expression) {
    const next = at + expression.length;
    const fallback = /, ?$/.test(expression) ? next : matchAt(OR, text, next) ? OR.lastIndex : -1;
    if (readQuoted(site, fallback, /env/i.test(expression) ? "literal" : "loose")) return true;
  }
  return readBare(site, at, link);
}

function readBare(site: Site, at: number, { operator, isTight, isFlag }: Link): boolean {
  const { text, name, before, found } = site;
  const scheme = matchAt(/authorization$/i.test(name) ? ANY_SCHEME : SCHEME, text, at)?.[0];
  if (scheme && site.sense !== "password") return readCredential(text, at + scheme.length, before, name, found);
  const isAlone = opensLine(before);
  const isUpper = name === name.toUpperCase();
  if (isAlone && (isUpper || /phrase|mnemonic/i.test(name))) {
    const phrase = matchAt(PHRASE, text, at)?.[0];
    if (phrase && judge(text, { start: at, end: at + phrase.length }, site, "literal", found)) return true;
  }
  const surroundings = { before, isProse: !isAlone && operator !== "=" };
  const span = bareAt(text, at, surroundings);
  const value = text.slice(at, span.end);
  const isCall = /^[A-Za-z_][a-z_]{2}[\w.]*[([]|^[a-z_]+(?:\.[A-Za-z_]+)+$/.test(value);
  const endsLine = matchAt(LINE_END, text, span.end) !== null;
  const isShell =
    operator === "=" &&
    isTight &&
    (isUpper || isFlag || /[;?&]$/.test(before) || (isAlone && endsLine && !/\s$/.test(before)));
  const isData =
    isShell ||
    (isAlone &&
      endsLine &&
      (operator === ":" ? isUpper : /^[a-z.-]+[.-]\w+$/.test(name) && !/^(?:self|this)\./.test(name)));
  // `user:pass@host` and `arn:…:secret:name` are not assignments.
  if (operator === ":" && isTight && /[:/]$/.test(before) && !isAlone) return false;
  const named = /[?&]$/.test(before) && site.sense === "hint" ? { ...site, name: name.toUpperCase() } : site;
  const isFound = judge(text, span, named, isData && !isCall ? "literal" : "bare", found);
  return isFound && extend(found, span, () => bareAt(text, at, surroundings, MAX_VALUE));
}

const ANY_SCHEME = /[A-Za-z][A-Za-z-]{1,24} +(?!=)/y;
const PHRASE = /[a-z]{2,12}(?: [a-z]{2,12}){2,23}(?=[ \t]*\r?$)/my;
const LINE_END = /[ \t]*(?:#.{0,200})?\r?$/my;

/** Reads what follows a scheme such as `Bearer`. */
export function readCredential(
  text: string,
  at: number,
  before: string,
  name: string | undefined,
  found: Finding[],
): boolean {
  const surroundings = { before: `${before} x `, isProse: true };
  const span = bareAt(text, at, surroundings);
  return (
    judgeCredential(text, span, name, found) && extend(found, span, () => bareAt(text, at, surroundings, MAX_VALUE))
  );
}

/** Only the start of a long value was judged. If it was reported, the finding grows to the whole. */
function extend(found: Finding[], judged: Span, whole: () => Span): true {
  if (judged.end - judged.start >= JUDGED_LENGTH - 3) (found.at(-1) as Finding).end = Math.max(judged.end, whole().end);
  return true;
}

function readQuoted(site: Site, at: number, footing: Footing): boolean {
  const { text, found } = site;
  const quoted = at < 0 ? undefined : quotedAt(text, at);
  if (!quoted || !judge(text, quoted, site, footing, found)) return false;
  return extend(found, quoted, () => quotedAt(text, at, MAX_VALUE) as Span);
}

/** A value after a space: a flag's, a directive's, or one in a sentence. */
function readSpaced(site: Site, at: number, footing: Footing): boolean {
  const { text, name, before, found } = site;
  if (at < 0 || (/^pass(?:es)?$/i.test(name) && footing === "loose" && !/\b(?:user|login)/i.test(before))) return false;
  const isDirective = /^[A-Z\d_]+$/.test(name) || footing === "bare" || opensLine(before);
  // "Secret" alone usually introduces the name of one.
  const named: Site =
    /^secrets?$/i.test(name) && footing === "loose" && !/enable |user/.test(before)
      ? { ...site, sense: "token" }
      : site;
  if (quotedAt(text, at)) return readQuoted(named, at, isDirective ? "literal" : "loose");
  const surroundings = { before: `${before} x `, isProse: footing === "loose" };
  const start = text.startsWith("**", at) ? at + 2 : at;
  const span = bareAt(text, start, surroundings);
  if (start > at && text.startsWith("**", span.end - 2)) span.end -= 2;
  if (
    footing === "loose" &&
    /^\S+=[^=]|^[a-z]+(?:[-_/.][a-z]*\d*)+$/.test(text.slice(start, span.end)) &&
    !(isDirective && matchAt(LINE_END, text, span.end))
  )
    return false;
  const isRecord = /^requirepass$|^masterauth$/.test(name)
    ? opensLine(before) && matchAt(LINE_END, text, span.end)
    : /\b(?:login \S+ +|ENV +)$/.test(before);
  return (
    judge(text, span, named, isRecord ? "literal" : footing, found) &&
    extend(found, span, () => bareAt(text, start, surroundings, MAX_VALUE))
  );
}

const ELEMENT_TEXT = /[^<\s](?:[^<\r\n]{0,4096}[^<\s])?(?=\s{0,80}<\/)/y;

function readElement(site: Site, at: number): boolean {
  const { text, before } = site;
  if (at < 0) return false;
  if (text.startsWith("<![", at)) return readQuoted(site, at, "literal");
  const content = matchAt(ELEMENT_TEXT, text, at)?.[0];
  // An attribute may only style the element: `<label for="password">`.
  const footing = /<(?:\w+:)?$|<key>$|\b(?:key|name)=["']$/.test(before) ? "literal" : "loose";
  return content !== undefined && judge(text, { start: at, end: at + content.length }, site, footing, site.found);
}

/** A value on the next line: YAML's block scalars and lists, and long lines that were broken after the operator. */
function readBelow(site: Site, at: number, block: string): boolean {
  const { text, found } = site;
  let isFound = false;
  for (let line = at, isFirst = true; ; isFirst = false) {
    const opening = matchAt(LINE_START, text, line)?.[0] ?? "";
    const start = line + opening.length;
    const isItem = opening.endsWith("- ");
    const isBlock = /^[|>"']/.test(block);
    if (!isFirst && !isItem && !isBlock) return isFound;
    const quoted = quotedAt(text, start, MAX_BELOW);
    const span = quoted ?? { start, end: start + (matchAt(BELOW, text, start)?.[0].length ?? 0) };
    const isAlone = matchAt(REST_OF_LINE, text, quoted?.next ?? span.end);
    const isUnder = opening.length > site.before.length || isItem;
    const named: Site = isUnder ? site : { ...site, sense: "hint" };
    if (
      !isAlone ||
      /^[\w.-]+(?::|=[^=])/.test(text.slice(start, span.end)) ||
      !judge(text, span, named, isBlock || (quoted && !isItem) ? "literal" : "loose", found)
    )
      return isFound;
    isFound = true;
    line = isAlone.index + isAlone[0].length;
  }
}

const MAX_BELOW = 4096;
const BELOW = /\S{1,4096}/y;
const REST_OF_LINE = /[,;]?[ \t]*(?:\r?\n|$)/y;
const LIST_GAP = /[\s,]{0,80}/y;

function readList(site: Site, from: number): boolean {
  const { text, found } = site;
  const count = found.length;
  for (let at = from; matchAt(LIST_GAP, text, at); ) {
    const item = quotedAt(text, LIST_GAP.lastIndex, MAX_BELOW);
    if (!item || !judge(text, item, { ...site, sense: site.sense === "hint" ? "hint" : "token" }, "loose", found))
      break;
    at = item.next;
  }
  return found.length > count;
}

const NAMING = /(?:name|key|variable|output|param|-id)["']?(?:\s*[:=>]\s*| +)["']?[\w/:]*$/i;
const VALUE_FIELD =
  /(?<![\w.])(?:(?:Parameter|current|default)?value|default|content|secret-string)\\*["']?(?:[ \t]*[:=>][ \t]*|(?<=--[\w-]+) )/i;
/** The record ends, or the next one starts. */
const RECORD_END = /[}\]]|\/>|(?<![\w.])(?:name|key|variable)["']?\s*[:= ]|\n[^\n]{0,12}- |\n\s*\n|valueFrom/i;
const RECORD_REACH = 300;

/** A name and its value in two fields of one record: `name: DB_PASSWORD`, then `value: …`. */
function readSibling(site: Site, at: number, isInside = false): boolean {
  const { text, before, found } = site;
  if (!isInside && !NAMING.test(before.slice(-60))) return false;
  const record = text.slice(at, at + RECORD_REACH);
  const field = VALUE_FIELD.exec(record);
  if (!field || RECORD_END.test(record.slice(0, field.index))) return false;
  const start = at + field.index + field[0].length;
  const ownBefore = lineBefore(text, at + field.index);
  // Under `password:`, a field is inside only if it is indented further.
  if (isInside && text[at - 1] !== "{" && ownBefore.length <= before.length) return false;
  if (field[0].endsWith(">")) return readElement({ ...site, before: "<" }, start);
  if (quotedAt(text, start)) return readQuoted(site, start, "literal");
  const span = bareAt(text, start, { before: ownBefore });
  const footing =
    /^[A-Z\d_]+$/.test(site.name) && matchAt(LINE_END, text, span.end) && !/[(.]/.test(text.slice(start, span.end))
      ? "literal"
      : "bare";
  return (
    judge(text, span, site, footing, found) &&
    extend(found, span, () => bareAt(text, start, { before: ownBefore }, MAX_VALUE))
  );
}
