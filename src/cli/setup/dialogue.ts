// What setup shows. Keys and passwords in what it shows are left out.
import { dirname } from "node:path";
import { printable } from "../../config/file.js";
import { repositoryOf } from "../agents/settings.js";
import type { Change } from "./changes.js";

export function tell(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(""));
}

/** A long word with a digit in a URL's path may be a token too. */
const masked = (text: string): string =>
  text
    .replace(/cck_[\w-]+/g, "cck_…")
    .replace(/:\/\/[^\s"']+/g, (url) =>
      url.replace(/\/\/[^/]*@/, "//…@").replace(/(?<=[^/]\/)(?!at-)(?=[\w-]*\d)[\w-]{20,}/g, "…"),
    );

function stepLines({ format, steps }: Change): string[] {
  const isText = format === "line" || format === "whole";
  return steps.flatMap(({ path, from, to }) => {
    const linesOf = (sign: string, value: unknown): string[] => {
      if (value === undefined) return [];
      const lines = isText ? String(value).trimEnd().split("\n") : [`${path.join(".")}: ${JSON.stringify(value)}`];
      return lines.map((line) => `    ${sign} ${masked(line)}`);
    };
    // A whole file that we replace may hold anything.
    return [...(format === "whole" ? [] : linesOf("-", from)), ...linesOf("+", to)];
  });
}

export function linesOf(change: Change): string[] {
  const { file, before, after, holdsSecret } = change;
  const verb = !after ? "remove" : before ? "edit" : "create";
  const repository = holdsSecret ? repositoryOf(dirname(file)) : undefined;
  const warning = `WARNING: it will hold a key, and lies in the git repository ${repository}. Do not commit it.`;
  return [
    `  ${verb} ${file}`,
    ...stepLines(change),
    ...(holdsSecret && before && after?.mode !== before.mode ? ["    Only you will be able to read it."] : []),
    ...(repository ? [`    ${warning}`] : []),
  ];
}
