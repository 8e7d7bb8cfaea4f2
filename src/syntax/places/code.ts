// The string literals of programming languages, SQL and PowerShell, where they differ from the common ones.
import type { Place } from "../piece.js";
import { BACKSLASHES, backslashed, DOUBLE, doubled, literal, unescapeBackslash } from "./common.js";

export const TEMPLATE = backslashed("template", /[`\\]|\$(?=\{|$)|^\{/g);
/** Strings in which `$name` is a variable: Kotlin, Groovy, Dart, PHP. */
export const DOLLAR_DOUBLE = backslashed("dollar-double", /["\\$]/g);
export const DOLLAR_SINGLE = backslashed("dollar-single", /['\\$]/g);
export const SIGIL_DOUBLE = backslashed("sigil-double", /["\\$@]|#(?=\{|$)/g);

/** Single quotes in PHP, Ruby and Perl. */
export const SIMPLE_SINGLE: Place = {
  name: "simple-single",
  escapes: /\\['\\]/g,
  unescape: (sequence) => sequence.slice(1),
  breaks: /'|\\$/,
  write: (text) => text.replace(/['\\]/g, "\\$&"),
};

/** `String.raw` has no escapes, but takes an expression. */
export const RAW_TEMPLATE: Place = {
  name: "raw-template",
  escapes: /\\[`$\\]/g,
  breaks: /[`\r]|\$\{|\\$/,
  write: (text) => text.replace(/[`\r\\]|\$(?=\{|$)/g, (special) => `\${${JSON.stringify(special)}}`),
};

/** A Python string with the prefix `r` holds an awkward value as a second string beside it. */
export function pythonRaw(opening: string, quote: string): Place {
  const breaks = new RegExp(`[${quote[0]}\\r\\n]|\\\\$`);
  const plain = /b/i.test(opening) ? "b" : "";
  return {
    name: "python-raw",
    escapes: /\\["'\\]/g,
    breaks,
    write: (text) => (breaks.test(text) ? `${quote} ${plain}"${DOUBLE.write(text, "", "")}" ${opening}` : text),
  };
}

/** A string in which braces hold expressions, as in Python's `f"…"` and C#'s `$"…"`. */
export const formatted = (place: Place): Place => ({
  name: `${place.name}-formatted`,
  portable: place.portable && new RegExp(`\\{\\{|\\}\\}|${place.portable.source}`, "g"),
  escapes: new RegExp(`\\{\\{|\\}\\}|${place.escapes?.source}`, "g"),
  unescape: (sequence) => (/^[{}]/.test(sequence) ? sequence.slice(1) : (place.unescape?.(sequence) ?? sequence)),
  breaks: new RegExp(`[{}]|${place.breaks?.source}`),
  write: (text) => {
    const written = text.split(/([{}])/).map((part, i) => (i % 2 ? part + part : place.write(part, "", "")));
    return written.includes(undefined) ? undefined : written.join("");
  },
});

export const HCL: Place = {
  ...DOUBLE,
  name: "hcl",
  escapes: new RegExp(`\\$\\$\\{|%%\\{|${BACKSLASHES.escapes.source}`, "g"),
  unescape: (sequence) => (sequence[0] === "\\" ? unescapeBackslash(sequence) : sequence.slice(1)),
  write: (text) => DOUBLE.write(text, "", "")?.replace(/[$%](?=\{)/g, "$&$&"),
};

export const raw = (breaks: RegExp): Place =>
  literal("raw", breaks, "a raw string cannot hold the value. Use an ordinary string");

export const SQL_SINGLE = doubled("sql", "'");
export const DOUBLED_DOUBLE = doubled("doubled-double", '"');

/** MySQL's strings, and PostgreSQL's `E'…'`. */
const escapedSql = (name: string, quote: string): Place => ({
  name,
  escapes: new RegExp(`${quote}${quote}|\\\\[\\s\\S]`, "g"),
  unescape: (sequence) => (sequence[0] === quote ? quote : unescapeBackslash(sequence)),
  portable: new RegExp(`${quote}${quote}|\\\\[\\\\'"]`, "g"),
  breaks: new RegExp(`[${quote}\\\\]`),
  write: (text) => text.replace(new RegExp(`[${quote}\\\\]`, "g"), "$&$&"),
});

export const MYSQL_SINGLE = escapedSql("mysql", "'");
export const MYSQL_DOUBLE = escapedSql("mysql-double", '"');

// PowerShell takes typographic quotes for plain ones.
export const POWERSHELL_SINGLE = doubled("powershell-single", "'\u2018\u2019\u201a\u201b");
export const POWERSHELL_DOUBLE: Place = {
  name: "powershell-double",
  escapes: /`[\s\S]|""/g,
  unescape: (sequence) => (/`[nrt]/.test(sequence) ? unescapeBackslash(sequence) : sequence.slice(1)),
  breaks: /["`$]/,
  write: (text) => text.replace(/["`$\u201c-\u201e]/g, "`$&"),
};
export const POWERSHELL_DOCUMENT: Place = { ...POWERSHELL_DOUBLE, escapes: /`[\s\S]/g };
export const POWERSHELL_BARE: Place = literal("powershell", /[^\w./:+=-]|^-/, "put the value in single quotes");
