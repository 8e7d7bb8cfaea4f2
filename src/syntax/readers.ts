// Chooses the reader for a text, by what the text is to the place around it.
import { callReading } from "./arguments.js";
import type { Budget } from "./budget.js";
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

function stringReading(text: string, budget: Budget): Reading {
  // An option or a variable may stand in front, as in `--data={"a":1}`.
  const isJson = STARTS_LIKE_JSON.test(text.slice(0, 512).replace(/^[\w.-]+:?=/, ""));
  if (!isJson && !STARTS_LIKE_SQL.test(text)) return urlReading(text, budget);
  return codeReading(text, { syntax: "code", language: isJson ? "json" : "sql", isGuess: true }, budget);
}

export function read(text: string, content: Content, budget: Budget): Reading {
  switch (content.syntax) {
    case "prose":
    case "bare":
      return { pieces: [], rest: content.syntax };
    case "unreadable":
      return { pieces: [], rest: UNREAD };
    case "string":
      return stringReading(text, budget);
    case "form":
      return formReading(text, budget) ?? read(text, STRING, budget);
    case "layer":
      budget.spend(text.length);
      return { pieces: [pieceAt(text, 0, text.length, content.place, content.inner)], rest: UNREAD };
    case "call":
      return callReading({ name: content.name, input: text, form: "json" }, budget);
    case "file":
      return read(text, contentOfFile(content, text), budget);
    case "patch":
      return patchReading(text, budget, content.path);
    case "code":
      return codeReading(text, content, budget);
    case "env":
      return envReading(text, budget);
    case "xml":
      return xmlReading(text, budget);
    case "yaml":
      return yamlReading(text, content, budget);
    case "shell":
      return shellReading(text, content, budget);
    case "sed":
      return sedReading(text, content, budget);
    case "printf":
      return printfReading(text, content.output, budget);
  }
}
