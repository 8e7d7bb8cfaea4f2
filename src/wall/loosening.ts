// The commands by which a model could loosen coatcheck. They are for a person to run, and so is any that is not listed
// here as harmless.
import { UNKNOWN } from "../syntax/piece.js";
import { programOf } from "../syntax/programs.js";
import type { Value } from "./flow.js";

/** Spares nearly every call the reading. A shell drops quotes and backslashes inside a word. */
const NAME = new RegExp([..."coatcheck"].join("[\"'\\\\]{0,4}"), "i");
export const namesCoatcheck = (text: string): boolean => NAME.test(text);

const isCoatcheck = (word: string): boolean =>
  /^coatcheck(?:@.*|\.cmd|\.ps1)?$/.test(programOf(word)) ||
  /coatcheck\/.{0,200}(?:main|cli)\.js$/.test(word.slice(-256));
const RUNNER = /^(?:npx|pnpx|bunx|node)$/;

const ALWAYS_HARMLESS = /^(?:|log|scan|status|demo|schema|completion|run|serve|env|help|-h|--help|-V|--version)$/;

/** What each other command may do that loosens nothing. `dashboard` prints a link that can trust hosts. */
const HARMLESS_USES = new Map<string, (rest: readonly string[]) => boolean>([
  ["trust", (rest) => rest.some((word) => /^--(?:list|revoke)\b/.test(word))],
  ["secrets", ([action = "list"]) => action === "list"],
  ["keys", ([action = "list"]) => action === "list"],
  ["setup", (rest) => !rest.includes("--undo")],
  ["doctor", (rest) => !rest.includes("--repair")],
  ["replay", (rest) => !rest.includes("--reveal")],
  ["store", () => false],
  ["dashboard", () => false],
]);

/** `isProgram` is false where the name may be a folder or a package among another program's arguments. */
function looseningOf(args: readonly string[], isProgram: boolean): string | undefined {
  const [name = "", ...rest] = args.filter(
    (word, i) => !/^(?:--|--config(?:=.*)?|-c)$/.test(word) && !/^(?:--config|-c)$/.test(args[i - 1] ?? ""),
  );
  const asksHelp = /^(?:[a-z]+ )?(?:-h|--help)$/.test(rest.slice(0, 3).join(" "));
  if (asksHelp || ALWAYS_HARMLESS.test(name)) return undefined;
  const isHarmless = HARMLESS_USES.get(name);
  if (isHarmless) return isHarmless(rest) ? undefined : `it runs \`coatcheck ${name}\`, which is for a person to run`;
  return isProgram ? "it runs a command of coatcheck that is not known to be harmless" : undefined;
}

/** A clause that says how these words would loosen coatcheck, if they would. `at` is the index of their program. */
export function looseningBy(values: readonly Value[], at: number): string | undefined {
  // The program may be computed, as in `$(which coatcheck)`.
  const words = values.map(({ text, behind }, i) =>
    i === at && text === UNKNOWN && behind.some(namesCoatcheck) ? "coatcheck" : text,
  );
  const first = words.findIndex(isCoatcheck);
  if (first < 0) return undefined;
  const isRun =
    RUNNER.test(programOf(words[at] ?? "")) &&
    words.slice(at + 1, first).every((word) => /^(?:-y|--yes|--)$/.test(word));
  // The last one may be what `coatcheck run` runs.
  const last = words.findLastIndex(isCoatcheck);
  return looseningOf(words.slice(first + 1), first === at || isRun) ?? looseningOf(words.slice(last + 1), false);
}
