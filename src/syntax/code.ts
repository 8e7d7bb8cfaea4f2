// The pieces of source code, JSON, TOML, SQL and PowerShell: their strings and comments.
import type { Allowance } from "./allowance.js";
import { contentOfFile } from "./files.js";
import { POWERSHELL_VARIABLE } from "./languages.js";
import { allTokens } from "./literals.js";
import {
  type Content,
  holdsPlaceholder,
  type Language,
  type Piece,
  type Place,
  PROSE,
  pieceAt,
  pieceOf,
  type Quotes,
  type Reading,
  runsAround,
  STRING,
} from "./piece.js";
import { POWERSHELL_BARE, POWERSHELL_DOUBLE, POWERSHELL_SINGLE } from "./places/code.js";
import { COMMENT, DOUBLE, JSON_STRING, literal, UNQUOTED, unsure } from "./places/common.js";
import { type Token, tokensOf } from "./tokens.js";

type Code = Content & { syntax: "code" };

/** Functions that hand their first argument to a shell. */
const RUNS_SHELL =
  /^(?:(?:\w+\.)?(?:system|popen|execSync|shell_exec|passthru|get(?:status)?output)|(?:child_process|cp)\.exec|subprocess\.\w+)$/;
const NUMBER = literal("number", /[^\w.-]/, "the value needs quotes there");
const IN_DOUBLE: readonly Quotes[] = [{ mark: '"', place: DOUBLE }];
const IN_POWERSHELL: readonly Quotes[] = [
  {
    mark: "'",
    place: {
      ...POWERSHELL_SINGLE,
      write: (text) => (text === "\uffff" ? undefined : POWERSHELL_SINGLE.write(text, "", "")),
    },
  },
  { mark: '"', place: POWERSHELL_DOUBLE },
];
/** PowerShell finds the end of `"$(…)"` by counting parentheses, even those in the strings inside it. */
const IN_SUBEXPRESSION: Content = {
  syntax: "layer",
  place: literal(
    "unsure",
    /[()"`\u201c-\u201e]/,
    "PowerShell cannot hold the value inside $(…) in a string. Put it in a variable first",
  ),
  inner: STRING,
};
const POWERSHELL_WRITER = /^(?:(?:set|add)-content|out-file|>)$/i;

/** What is special in some string of a language, for an edit that does not show which one it is in. */
function inAnyString(language: Language): Place {
  if (language === "json") return JSON_STRING;
  if (language === "javascript") return unsure(/["'`\\\n]|\$\{/);
  if (language === "python" || language === "csharp") return unsure(/["'\\\n{}]/);
  return unsure(/^(?:toml|sql|mysql|c|go|rust)$/.test(language) ? /["'`\\\n]/ : /["'`\\\n$@#{]/);
}

/** The file of a known kind that each statement of a PowerShell script writes, by the statement's tokens. */
function filesWritten(text: string, tokens: readonly Token[]): Map<Token, Content> {
  const statements: Token[][] = [[]];
  for (const [i, token] of tokens.entries()) {
    const previous = tokens[i - 1];
    if (token.text === ";" || (previous?.text !== "|" && text.slice(previous?.end, token.start).includes("\n")))
      statements.push([]);
    statements.at(-1)?.push(token);
  }
  const files = new Map<Token, Content>();
  for (const statement of statements) {
    const writer = statement.findIndex((token) => POWERSHELL_WRITER.test(token.text));
    const isPath = ({ text }: Token): boolean => !/[=\n]/.test(text) && contentOfFile({ path: text }, "") !== PROSE;
    const path = writer < 0 ? undefined : statement.slice(writer).find(isPath)?.text;
    if (path) for (const token of statement) files.set(token, { syntax: "file", path });
  }
  return files;
}

/** The commands under `scripts` in a package's manifest. */
function scriptsIn(tokens: readonly Token[]): Map<Token, Content> {
  const scripts = new Map<Token, Content>();
  const start = tokens.findIndex(({ text }, i) => text === "scripts" && tokens[i + 2]?.text === "{");
  for (const token of start < 0 ? [] : tokens.slice(start)) {
    if (token.kind === "mark" && token.text === "}") break;
    scripts.set(token, { syntax: "shell", echoUnescapes: true });
  }
  return scripts;
}

/** A word outside any string, where the language lets quotes be put around it. */
function bareWord(text: string, { start, end }: Token, previous: Token | undefined, language: Language): Piece[] {
  if (language === "powershell") {
    const runs = runsAround(text, start, end, POWERSHELL_BARE, POWERSHELL_VARIABLE);
    return [{ ...pieceOf(runs, STRING), requote: { start, end, choices: IN_POWERSHELL } }];
  }
  if (previous?.kind !== "mark" || `${language} ${previous.text}`.search(/^(?:json :|toml =)$/) < 0) return [];
  return [{ ...pieceAt(text, start, end, NUMBER, STRING), requote: { start, end, choices: IN_DOUBLE } }];
}

export function codeReading(text: string, code: Code, allowance: Allowance): Reading {
  const { language: named, isPart, isGuess, hasScripts } = code;
  const language = named === "sql" && /\bidentified (?:with \w+ )?by '/i.test(text) ? "mysql" : named;
  const outermost = new Set(tokensOf(text, language, allowance));
  const tokens = [...allTokens([...outermost])];
  const contents = language === "powershell" ? filesWritten(text, tokens) : hasScripts ? scriptsIn(tokens) : undefined;
  const pieces = tokens.flatMap((token, i): Piece[] => {
    const { start, end } = token;
    if (!holdsPlaceholder(token)) return [];
    if (token.kind === "comment") return isGuess ? [] : [pieceAt(text, start, end, COMMENT, PROSE)];
    if (token.kind !== "string") return isPart && !tokens[i - 1] ? [] : bareWord(text, token, tokens[i - 1], language);
    if (language === "powershell" && !outermost.has(token)) return [pieceOf(token, IN_SUBEXPRESSION)];
    const runsShell = tokens[i - 1]?.text === "(" && RUNS_SHELL.test(tokens[i - 2]?.text ?? "");
    const piece = pieceOf(
      token,
      contents?.get(token) ?? (runsShell ? { syntax: "shell", echoUnescapes: true } : STRING),
    );
    return [token.quoting.others ? { ...piece, requote: { start, end, choices: token.quoting.others } } : piece];
  });
  return { pieces, rest: isGuess ? "bare" : isPart ? inAnyString(language) : UNQUOTED };
}
