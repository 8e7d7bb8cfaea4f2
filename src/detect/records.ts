// Values that markup sets apart from their name: an element's text, and the `value` field beside a `name` field.
import { matchAt } from "./characters.js";
import { endsLine, lineBefore, quotedAt } from "./literals.js";
import { type Site, take, takeBare, takeQuoted } from "./site.js";

const ELEMENT_TEXT = /[^<\s](?:[^<\r\n]{0,4096}[^<\s])?(?=\s{0,80}<\/)/y;

/** Reads the text of the element whose opening tag ends at `at`, or nothing if that is -1. */
export function readElement(site: Site, at: number): boolean {
  const { text, before } = site;
  if (at < 0) return false;
  if (text.startsWith("<![", at)) return takeQuoted(site, at, "literal");
  const content = matchAt(ELEMENT_TEXT, text, at)?.[0];
  // Other attributes only describe the element: `<label for="password">`.
  const isNamed = /<(?:\w+:)?$|<key>$|\b(?:key|name)=["']$/.test(before);
  return content !== undefined && take(site, { start: at, end: at + content.length }, isNamed ? "literal" : "loose");
}

const NAME_FIELD = /(?:name|key|variable|output|param|-id)\\*["']?(?:\s*[:=>]\s*| +)\\*["']?[\w/:]*$/i;
const VALUE_FIELD =
  /(?<![\w.])(?:(?:parameter|current|default)?value|default|content|secret-string)\\*["']?(?:[ \t]*[:=>][ \t]*|(?<=--[a-z-]{5,13}) )/i;
/** The record ends, or the next one starts. */
const RECORD_END = /[}\]]|\/>|(?<![\w.])(?:name|key|variable)["']?\s*[:= ]|\n[^\n]{0,12}- |\n\s*\n|valueFrom/i;
const RECORD_REACH = 300;

/**
 * Reads the value field of the record that the name is in: `name: DB_PASSWORD`, then `value: …`. With `isInside`, the
 * record is the name's own, and starts at `at`: `password: { value: … }`.
 */
export function readSibling(site: Site, at: number, isInside = false): boolean {
  const { text, before } = site;
  if (!isInside && !NAME_FIELD.test(before.slice(-60))) return false;
  const record = text.slice(at, at + RECORD_REACH);
  const field = VALUE_FIELD.exec(record);
  if (!field || RECORD_END.test(record.slice(0, field.index))) return !isInside && readEarlierSibling(site, at);
  const fieldBefore = lineBefore(text, at + field.index);
  if (isInside && text[at - 1] !== "{" && fieldBefore.length <= before.length) return false;

  const start = at + field.index + field[0].length;
  if (field[0].endsWith(">")) return readElement({ ...site, before: "<" }, start);
  if (quotedAt(text, start)) return takeQuoted(site, start, "literal");
  const isVariable = /^[A-Z\d_]+$/.test(site.name);
  return takeBare(site, start, { before: fieldBefore }, (value, end) =>
    isVariable && endsLine(text, end) && !/[(.]/.test(value) ? "literal" : "bare",
  );
}

/** The value field comes first, inside the same braces or tag. */
function readEarlierSibling(site: Site, at: number): boolean {
  const near = site.text.slice(Math.max(0, at - RECORD_REACH), at);
  const record = near.slice(Math.max(near.lastIndexOf("{"), near.lastIndexOf("<")) + 1);
  const field = record.length < near.length ? VALUE_FIELD.exec(record) : null;
  if (!field || /[}>]|\n[^\n]{0,12}- /.test(record)) return false;
  return takeQuoted(site, at - record.length + field.index + field[0].length, "loose");
}
