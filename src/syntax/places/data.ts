// The places of YAML, .env files, Makefiles, .properties files, XML and URLs.
import { type Place, UNKNOWN } from "../piece.js";
import { backslashed, doubled, literal } from "./common.js";
import { SH_DOUBLE, SH_SINGLE } from "./shell.js";

/** What YAML 1.1 or 1.2 reads as a number, a date, a boolean or null. */
export const YAML_TYPED =
  /^(?:[-+]?\.?\d[\d_.:]*(?:e[-+]?\d+)?|[-+]?0[xob][\da-f_]+|\d{4}-\d\d?-\d\d?|[-+]?\.(?:inf|nan)|true|false|yes|no|on|off|y|n|null|~|=|<<)$/i;

function fitsPlain(text: string, before: string, after: string): boolean {
  if (before === "" && /^(?:[\s,[\]{}#&*!|>'"%@`]|[-?:](?:\s|$))/.test(text + after)) return false;
  if (after === "" && /[\s:]$/.test(text)) return false;
  if (before + after === "" && YAML_TYPED.test(text)) return false;
  return !/\p{Cc}/u.test(text) && !/:\s|\s#/.test(before + text + after);
}

export const YAML_PLAIN: Place = {
  name: "yaml",
  breaks: /:\s|\s#|\n/,
  write: (text, before, after) => (fitsPlain(text, before, after) ? text : undefined),
};

/** A plain scalar between brackets or braces. */
export const YAML_FLOW: Place = {
  name: "yaml-flow",
  breaks: /:\s|\s#|[\n,[\]{}]/,
  write: (text, before, after) => (fitsPlain(text, before, after) && !/[,[\]{}]/.test(text) ? text : undefined),
};

const quoteTwice = doubled("yaml-single", "'");
export const YAML_SINGLE: Place = {
  ...quoteTwice,
  write: (text) => (/\p{Cc}/u.test(text) ? undefined : quoteTwice.write(text, "", "")),
};

export const YAML_BLOCK = literal(
  "yaml-block",
  /[^\P{Cc}\t]/u,
  "the value has a line break, which would end the YAML block. Put it in double quotes",
);

/** Docker Compose puts variables into the scalars of its files. */
export const COMPOSE = doubled("compose", "$");

// Shells, Node, Docker Compose and the dotenv libraries agree on quotes, but on no escape. So a value is written
// without escapes, in the first quotes that hold it for all of them.
const ENV_REFUSAL =
  "the value mixes quotes with other special characters, and no spelling of it means the same to all programs that read .env files. Use another kind of file, or ask the user to add it";

export const ENV_BARE: Place = {
  ...literal("env", /[\s"'`\\$&|;<>()#]|(?:^|:)~/, ENV_REFUSAL),
  breaks: /\n|\s#/,
};

export const ENV_SINGLE: Place = {
  ...SH_SINGLE,
  name: "env-single",
  write: (text) => (/['\r]/.test(text) || text.includes(UNKNOWN) ? undefined : text),
  refusal: ENV_REFUSAL,
};

export const ENV_DOUBLE: Place = {
  ...SH_DOUBLE,
  name: "env-double",
  breaks: /"/,
  write: (text, _, after) =>
    /["`\r]|\\(?:[\\$nrt\n]|$)/.test(text) || /\$[\w{([@*#?$!-]/.test(text + (text.endsWith("$") ? after : ""))
      ? undefined
      : text,
  refusal: ENV_REFUSAL,
};

/** Make takes one dollar sign off before the shell sees a command. */
export const MAKE_RECIPE = doubled("make", "$");

/** A backslash there means something only before `#` or the line's end, so one in a value cannot be escaped. */
export const MAKE_VALUE: Place = {
  name: "make-value",
  escapes: /\$\$|\\#/g,
  unescape: (sequence) => sequence.slice(1),
  breaks: /[$#\n]/,
  write: (text) => (/\\(?:#|$)|^\s|\n/.test(text) ? undefined : text.replaceAll("$", "$$$$").replaceAll("#", "\\#")),
  refusal: "a variable of a Makefile cannot hold the value. Pass it through the environment",
};

export const PGPASS = backslashed("pgpass", /[\\:]/g);

const inProperty = backslashed("properties", /\\/g);
export const PROPERTY: Place = {
  ...inProperty,
  write: (text, before) => (before === "" && text.startsWith(" ") ? "\\" : "") + inProperty.write(text, "", ""),
};

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };
const REFERENCES = new Map(Object.entries(ENTITIES).map(([name, character]) => [character, `&${name};`]));

const xml = (name: string, special: RegExp): Place => ({
  name,
  escapes: /&(?:amp|lt|gt|quot|apos|#\d{1,6}|#x[\da-fA-F]{1,5});/g,
  unescape: (sequence) => ENTITIES[sequence.slice(1, -1)] ?? String.fromCodePoint(Number(`0${sequence.slice(2, -1)}`)),
  breaks: new RegExp(special.source.replace(">", "")),
  write: (text) => text.replace(special, (character) => REFERENCES.get(character) ?? `&#${character.charCodeAt(0)};`),
});

export const XML_TEXT = xml("xml", /[&<>\r]/g);
export const XML_DOUBLE = xml("xml-double", /[&<"\t\r\n]/g);
export const XML_SINGLE = xml("xml-single", /[&<'\t\r\n]/g);
/** Right in text and in both kinds of attribute. */
export const XML_ANYWHERE = xml("xml-any", /[&<>"'\t\r\n]/g);
export const XML_CDATA: Place = {
  name: "xml-cdata",
  escapes: /\]\]><!\[CDATA\[/g,
  unescape: () => "",
  breaks: /\]\]>/,
  write: (text) => text.replaceAll("]]>", "]]]]><![CDATA[>"),
};

const percentEncoded = (text: string): string =>
  text.replace(/[^\w.~-]+/g, (run) => Buffer.from(run).toString("hex").toUpperCase().replace(/../g, "%$&"));

/** A `+` is left a plus when it is read, since secrets hold that far more often than a space. */
const url = (name: string, special: RegExp): Place => ({
  name,
  escapes: /(?:%[\da-fA-F]{2}){1,256}/g,
  unescape: (sequence) => Buffer.from(sequence.replaceAll("%", ""), "hex").toString(),
  write: (text) => (special.test(text) ? percentEncoded(text) : text),
});

export const URL_USER = url("url", /[^\w.~!*=-]/);
export const URL_QUERY = url("url-query", /[^\w.~!*=/:@,-]/);
