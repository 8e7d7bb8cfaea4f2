// The pieces of a tool call: what each of its strings is, for landing.
import type { Allowance } from "./allowance.js";
import type { Call } from "./call.js";
import { piecesOfWords } from "./commands.js";
import { STARTS_LIKE_SQL } from "./files.js";
import { allTokens } from "./literals.js";
import { type Content, holdsPlaceholder, type Piece, PROSE, pieceAt, pieceOf, type Reading, STRING } from "./piece.js";
import { COMMENT, JSON_STRING, UNQUOTED } from "./places/common.js";
import { pattern } from "./places/shell.js";
import { commandsOf, type Field, groupBy, languageOf, type Use, usesOf } from "./tools.js";

const SHELL: Content = { syntax: "shell" };
/** On Windows, agents run PowerShell under the same names as any other shell. */
const LOOKS_LIKE_POWERSHELL =
  /(?:^|[;|\n])[ \t]{0,40}(?:\$(?:env:)?\w+ ?=|(?:Get|Set|Add|New|Out|Write|Invoke|ConvertTo)-[A-Z][A-Za-z]+\b)/;

function shellOf({ tool, fields }: Use, { text }: Field): Content {
  const named = fields.slice(0, 32).some((field) => field.key === "shell" && /pwsh|powershell/i.test(field.text));
  const guessed = !/bash/.test(tool) && LOOKS_LIKE_POWERSHELL.test(text) && !/<<|\b(?:pwsh|powershell)\b/.test(text);
  return named || guessed || /power_?shell/.test(tool) ? { syntax: "code", language: "powershell" } : SHELL;
}

/** A lone word is a password at a prompt, and so is any text that is typed into a window, unless it has options. */
function typedContent({ key, text }: Field): Content {
  const isCommand =
    key === "chars"
      ? /[ =]/.test(text.trim())
      : /^[a-z][\w./-]* (?:.* )?--?[a-zA-Z]|^export \w+=/.test(text.slice(0, 1024));
  return isCommand && !STARTS_LIKE_SQL.test(text) ? SHELL : STRING;
}

function piecesOfUse(use: Use, allowance: Allowance): Piece[] {
  const { tool, fields } = use;
  const siblings = groupBy(fields, ({ owner }) => owner);
  const paths = new Map(fields.filter(({ role }) => role === "path").map(({ owner, text }) => [owner, text]));
  const pathOf = ({ owner }: Field): string => paths.get(owner) ?? paths.get(owner?.outer) ?? "";
  const isMarkdown = fields.some(({ key, text }) => key === "cell_type" && text === "markdown");

  function fileOf(field: Field): Content {
    if (field.key === "new_source") return isMarkdown ? PROSE : { syntax: "file", path: "cell.py" };
    const around = siblings.get(field.owner) ?? [];
    allowance.spend(around.length);
    const old = around.find(({ role }) => role === "old")?.text;
    allowance.spend(old?.length ?? 0);
    const oldLines = new Set(old?.split("\n").map((line) => line.trim()));
    return {
      syntax: "file",
      path: pathOf(field),
      isPart: Boolean(old) || /^(?:new|insert)_/.test(field.key),
      oldLines,
    };
  }

  function contentOf(field: Field): Content {
    switch (field.role) {
      case "code":
        return /^[^\s("']*$/.test(field.text) ? STRING : { syntax: "code", language: languageOf(use, field) };
      case "typed":
        return typedContent(field);
      case "patch":
        return { syntax: "patch", path: pathOf(field) };
      case "content":
        return fileOf(field);
      case "pattern":
        return { syntax: "layer", place: pattern(), inner: PROSE };
      case "arguments":
        return { syntax: "call", name: tool };
      case "old":
      case "remark":
        return PROSE;
      default:
        return field.key === "sql" ? { syntax: "code", language: "sql", isGuess: true } : STRING;
    }
  }

  const commands = commandsOf(use).flatMap((command) => {
    if (Array.isArray(command)) return piecesOfWords(command, allowance);
    return holdsPlaceholder(command) && command.callee === undefined ? pieceOf(command, shellOf(use, command)) : [];
  });
  const others = fields.filter(
    (field) => field.role !== "command" && field.callee === undefined && holdsPlaceholder(field),
  );
  return [...commands, ...others.map((field) => pieceOf(field, contentOf(field)))];
}

export function callReading(call: Call, allowance: Allowance): Reading {
  const { uses, source } = usesOf(call, allowance);
  if (!source)
    return {
      pieces: uses.flatMap((use) => piecesOfUse(use, allowance)),
      rest: call.form === "json" ? JSON_STRING : "bare",
    };

  // A string outside the calls reaches one by a way that is not followed, such as a loop or a helper.
  const runsCommands = source.calls.some((name) => /exec|shell/.test(name));
  const fallbacks = uses
    .flatMap(({ fields }) => fields.filter(holdsPlaceholder))
    .map((field): Piece => {
      const isCommand = runsCommands && /^(?:[a-z.][\w./-]*|[A-Z_]+=\S*) \S/.test(field.text);
      const content: Content = field.role === "patch" ? { syntax: "patch" } : isCommand ? SHELL : STRING;
      return { ...pieceOf(field, content), isFallback: true };
    });
  const inCalls = uses.filter(({ tool }) => tool !== "").flatMap((use) => piecesOfUse(use, allowance));
  const outside = uses
    .filter(({ tool }) => tool === "")
    .flatMap((use) => piecesOfUse({ ...use, fields: use.fields.filter(({ key }) => key !== "") }, allowance))
    .map((piece) => ({ ...piece, isFallback: true }));
  const comments = [...allTokens(source.tokens)]
    .filter((token) => token.kind === "comment" && holdsPlaceholder(token))
    .map(({ start, end }) => pieceAt(call.input, start, end, COMMENT, PROSE));
  // A longer string may be made of a shorter one, and knows more about where the value stands.
  fallbacks.sort((a, b) => b.text.length - a.text.length);
  return { pieces: [...inCalls, ...outside, ...fallbacks, ...comments], rest: UNQUOTED };
}
