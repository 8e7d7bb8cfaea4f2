// The commands by which a model could loosen coatcheck. They are for a person to run.
import { UNKNOWN } from "../syntax/piece.js";
import { programOf } from "../syntax/programs.js";
import type { Value } from "./flow.js";

/** Spares nearly every call the reading. A shell drops quotes and backslashes inside a word. */
const NAME = new RegExp([..."coatcheck"].join("[\"'\\\\]{0,4}"), "i");
export const namesCoatcheck = (text: string): boolean => NAME.test(text);

const isCoatcheck = (word: string): boolean =>
  /^coatcheck(?:@.*|\.cmd|\.ps1)?$/.test(programOf(word)) ||
  /coatcheck\/.{0,200}(?:main|cli)\.js$/.test(word.slice(-256));

/** What each command may do that loosens nothing. `dashboard` prints a link that can trust hosts. */
const HARMLESS = new Map<string, (rest: readonly string[]) => boolean>([
  ["trust", (rest) => rest.some((word) => /^--(?:list|revoke)\b/.test(word))],
  ["secrets", ([action = "list"]) => action === "list" || action === "--json"],
  ["keys", ([action = "list"]) => action === "list"],
  ["setup", (rest) => !rest.includes("--undo")],
  ["doctor", (rest) => !rest.some((word) => /^--(?:repair|restore)/.test(word))],
  ["replay", (rest) => !rest.includes("--reveal")],
  ["dashboard", () => false],
]);

/** A clause that says how these words would loosen coatcheck, if they would. `at` is the index of their program. */
export function looseningBy(values: readonly Value[], at: number): string | undefined {
  // The program may be computed, as in `$(which coatcheck)`.
  const words = values.map(({ text, behind }, i) =>
    i === at && text === UNKNOWN && behind.some(namesCoatcheck) ? "coatcheck" : text,
  );
  const start = words.findLastIndex(isCoatcheck);
  const first = words.findIndex(isCoatcheck);
  for (const from of start < 0 ? [] : new Set([first, start])) {
    const args = words.slice(from + 1);
    const [name = "", ...rest] = args.filter(
      (word, i) => !/^(?:--|--config(?:=.*)?|-c)$/.test(word) && !/^(?:--config|-c)$/.test(args[i - 1] ?? ""),
    );
    if (rest.length === 1 && /^(?:-h|--help)$/.test(rest[0] as string)) continue;
    if (HARMLESS.get(name)?.(rest) === false) return `it runs \`coatcheck ${name}\`, which is for a person to run`;
    if (from === at && name.includes(UNKNOWN)) return "it runs a command of coatcheck that it does not name";
  }
  return undefined;
}
