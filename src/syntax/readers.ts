// Chooses the reader for a text, by what the text is to the place around it.

import type { Allowance } from "./allowance.js";
import { callReading } from "./arguments.js";
import { linesReading } from "./build-files.js";
import { codeReading } from "./code.js";
import { shellReading } from "./commands.js";
import { envReading } from "./env.js";
import { contentOfFile, STARTS_LIKE_JSON, STARTS_LIKE_SQL } from "./files.js";
import { patchReading } from "./patches.js";
import { type Content, pieceAt, type Reading, STRING } from "./piece.js";
import { literal } from "./places/common.js";
import { printfReading } from "./printf.js";
import { sedReading } from "./sed.js";
import { formReading, urlReading } from "./url.js";
import { xmlReading } from "./xml.js";
import { yamlReading } from "./yaml.js";

const UNREAD = literal(
  "unsure",
  /[^\w@+=:,./-]/,
  "the value has special characters, and coatcheck cannot write them for that shell. Use sh, bash or PowerShell",
);

const IN_OTHER_CODE = literal(
  "unsure",
  /["'`\\<>\n]|[$#]\{|&#?\w+;/,
  "the value has special characters, and coatcheck cannot write them for that kind of file. Have the code read it from a variable",
);

function stringReading(text: string, allowance: Allowance): Reading {
  // An option or a variable may stand in front, as in `--data={"a":1}`.
  const isJson = STARTS_LIKE_JSON.test(text.slice(0, 512).replace(/^[\w.-]+:?=/, ""));
  if (!isJson && !STARTS_LIKE_SQL.test(text)) return urlReading(text, allowance);
  return codeReading(text, { syntax: "code", language: isJson ? "json" : "sql", isGuess: true }, allowance);
}

export function read(text: string, content: Content, allowance: Allowance): Reading {
  switch (content.syntax) {
    case "prose":
    case "bare":
      return { pieces: [], rest: content.syntax };
    case "unreadable":
      return { pieces: [], rest: UNREAD };
    case "other-code":
      return { pieces: [], rest: IN_OTHER_CODE };
    case "string":
      return stringReading(text, allowance);
    case "form":
      return formReading(text, allowance) ?? read(text, STRING, allowance);
    case "layer":
      allowance.spend(text.length);
      return { pieces: [pieceAt(text, 0, text.length, content.place, content.inner)], rest: UNREAD };
    case "call":
      return callReading({ name: content.name, input: text, form: "json" }, allowance);
    case "file":
      return read(text, contentOfFile(content, text), allowance);
    case "patch":
      return patchReading(text, allowance, content.path);
    case "code":
      return codeReading(text, content, allowance);
    case "env":
      return envReading(text, allowance);
    case "lines":
      return linesReading(text, content.kind, allowance);
    case "xml":
      return xmlReading(text, allowance);
    case "yaml":
      return yamlReading(text, content, allowance);
    case "shell":
      return shellReading(text, content, allowance);
    case "sed":
      return sedReading(text, content, allowance);
    case "printf":
      return printfReading(text, content.output, allowance);
  }
}
