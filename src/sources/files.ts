// The secrets in one file. The detector reads every format; beyond that, what the user listed counts even where
// nothing marks it: each value of a .env file, and the only line of a file.
import { basename } from "node:path";
import { readDotenv, type Variable } from "../config/dotenv.js";
import { printable, readTextFile } from "../config/file.js";
import { garbledLine } from "../config/text.js";
import { type SecretPart, traitsOf } from "../detect/named.js";
import type { Detector } from "../detect/types.js";
import { CoatcheckError } from "../errors.js";
import { meaningOf, originAt } from "../syntax/origin.js";
import type { JsonNode } from "../wire/json/node.js";
import { tryReadJson } from "../wire/json/reader.js";
import { isCredentialFile, isEnvFile, type SourceFile } from "./discovery.js";

export interface FileReading {
  parts: SecretPart[];
  /** What the user should know, though the rest of the file was read. */
  problem?: string;
}

/** A number, a few short words, a path or a URL made of those: `8080`, `eu-west-1`, `http://localhost:3000/api`. */
const PLAIN =
  /^(?:[a-z]+:\/\/|[.~]{0,2}\/)?(?:(?:[A-Z]?[a-z]{1,15}\d?|[A-Z]{1,12}|\d{1,6}[a-z]{0,2})(?:[._:/, -]|$))+$/;

const SECRET_NAME = /(?:pass|passw(?:or)?d|pwd?|secret|token|key|pin|phrase|mnemonic|seed)$/i;

/** A .env file holds settings too, and hiding `production`, `8080` or `%s` everywhere would garble ordinary text. */
function isPlainSetting({ name, value }: Variable): boolean {
  const isShort = value.length < 6;
  if (value.length < 3 || (isShort && !/[\p{L}\d]/u.test(value))) return true;
  return !SECRET_NAME.test(name) && (isShort || (value.length < 200 && PLAIN.test(value)));
}

/** The strings of a JSON file, but for addresses: a service account's file is mostly made of those. */
function membersOf(node: JsonNode, name: string): Variable[] {
  if (node.text === undefined) return node.children.flatMap((child) => membersOf(child, child.key || name));
  return /^\w+:\/\/|^[\w.+-]+@[\w-]+\.[\w.-]+$/.test(node.text) ? [] : [{ name, value: node.text }];
}

/** People paste assignments from a Compose file's list, from JSON and from a word processor. */
const withoutPasteMarks = (text: string): string =>
  text
    .replace(/^([ \t]*)- +(?:(["'])([\w.-]+=.*)\2[ \t]*$)?/gm, "$1$3")
    .replace(/^([^=:\n]{1,200}[=:][ \t]*)[“”„‘’«](.*)[“”‘’»]/gm, "$1'$2'")
    .replace(/(["'`]),(?=[ \t]*$)/gm, "$1");

/** A quote that is left at the start of a value was never closed, or more follows it, so the value's end is a guess. */
const isInDoubt = ({ value }: Variable): boolean => /^["'`“”„‘’«]/.test(value) && !/^(.).*\1$/s.test(value);

/** Docker and npm keep `user:password` in base64, and the password alone is what a command would print. */
function passwordIn({ value, traits }: SecretPart): SecretPart[] {
  const decoded = /^[\w+/]{8,}={0,2}$/.test(value) ? Buffer.from(value, "base64").toString("latin1") : "";
  const password = /^[!-9;-~]+:([ -~]+)$/.exec(decoded)?.[1];
  return password ? [{ value: password, traits }] : [];
}

/** Each value is taken as it is spelled and as it is meant: a program that reads `a%40b` in a URL prints `a@b`. */
function foundIn(text: string, path: string, detector: Detector): SecretPart[] {
  return detector.find(text, { file: path }).flatMap(({ start, end, ...traits }) => {
    const part = { value: text.slice(start, end), traits };
    const meaning = meaningOf({ value: part.value, origin: originAt(text, start, end, path) });
    return [part, { value: meaning, traits }, ...passwordIn(part)];
  });
}

/** The value of a file such as /run/secrets/db_password. It may hold an equals sign, as base64 does. */
function onlyLineOf(text: string, path: string): Variable | undefined {
  const value = text.trim();
  if (value === "" || value.includes("\n") || /^(?:# |export |[A-Z][A-Z\d_]*=[^=]|\{\s*")/.test(value))
    return undefined;
  if (isEnvFile(path) || (isCredentialFile(path) && /[\s:=]/.test(value))) return undefined;
  return { name: basename(path), value };
}

function readAssignments(text: string, path: string): { variables: Variable[]; problem?: string } {
  const json = /^\s*[{[]/.test(text) ? tryReadJson(Buffer.from(text)) : undefined;
  if (json) return { variables: membersOf(json, basename(path)) };
  const { variables, skipped } = readDotenv(withoutPasteMarks(text));
  const doubted = variables.find(isInDoubt);
  const line = doubted?.line ?? (isEnvFile(path) ? skipped[0] : undefined);
  const problem =
    line === undefined
      ? undefined
      : `${printable(path)}:${line} is no plain NAME=value line, so a secret in it may be missed. Write it as NAME='value'`;
  return { variables, problem };
}

function readText(path: string, setting: string): string {
  const text = readTextFile(path, setting).replace(/\r\n?/g, "\n");
  const line = garbledLine(text);
  if (line === undefined) return text;
  throw new CoatcheckError(
    "config",
    `${printable(path)}:${line} is not text in one encoding, as after PowerShell's >>. Save the file as UTF-8, or take it out of ${setting}.`,
  );
}

export function readSourceFile({ path, listing }: SourceFile, detector: Detector): FileReading {
  const isListed = listing !== "usual";
  const text = readText(path, isListed ? "secrets.files" : "the folder");
  const parts = foundIn(text, path, detector);
  const learn = (variable: Variable, force: boolean): void => {
    if (variable.value !== "") parts.push(...traitsOf(detector, variable.name, variable.value, { force }));
  };

  const only = onlyLineOf(text, path);
  if (only) learn(only, listing === "named" || !isPlainSetting(only));
  if (isCredentialFile(path) || text.trimStart().startsWith("-----BEGIN ")) return { parts };

  const { variables, problem } = readAssignments(text, path);
  for (const variable of variables) if (!isListed || !isPlainSetting(variable)) learn(variable, isListed);
  const isMisread = listing === "named" && parts.length + variables.length === 0 && /^[ \t]*[^#\s]/m.test(text);
  if (!isMisread) return { parts, problem };
  throw new CoatcheckError(
    "config",
    `${printable(path)} has no NAME=value line, and nothing that looks like a secret. Take it out of secrets.files, or put the value in a file of its own.`,
  );
}
