// The scalars of YAML, as the lexer of the `yaml` package finds them. It accepts any part of a file.
import { createRequire } from "node:module";
import type { Allowance } from "./allowance.js";
import {
  type Content,
  holdsPlaceholder,
  type Piece,
  type Place,
  PROSE,
  pieceAt,
  type Quotes,
  type Reading,
  STRING,
} from "./piece.js";
import { DOUBLE, LINE, unsure } from "./places/common.js";
import { COMPOSE, YAML_BLOCK, YAML_FLOW, YAML_PLAIN, YAML_SINGLE } from "./places/data.js";

/** What one of the lexer's tokens costs. It is a generator of generators, and slower than our own readers. */
const TOKEN_COST = 64;
const CHOICES: readonly Quotes[] = [{ mark: '"', place: DOUBLE }];
/** Keys under which CI services and task runners keep shell commands. */
const SHELL_KEY = /^(?:run|(?:before_|after_)?script|shell|cmds|commands)$/;
const IN_ANY_SCALAR = unsure(/["'\\\p{Cc}]|:(?:\s|$)|\s#|\s$|^[^\w/+.$]/u);
/** More than a word may be a line of a script in a block, and Docker Compose has variables everywhere. */
const IN_ANY_COMMAND = unsure(/[^\w@%+=,./-]/);

let library: typeof import("yaml") | undefined;

export function yamlReading(
  text: string,
  { isPart, isCompose }: Content & { syntax: "yaml" },
  allowance: Allowance,
): Reading {
  library ??= createRequire(import.meta.url)("yaml") as typeof import("yaml");
  const { CST, Lexer } = library;
  const pieces: Piece[] = [];
  allowance.spend(2 * text.length);
  let [at, flowDepth] = [0, 0];
  let isScalarNext = false;
  /** The kind of the last token but for spaces, anchors and tags; the last scalar; and the last one that was a key. */
  let [previous, scalar, key] = ["", "", ""];

  for (const token of new Lexer().lex(text)) {
    allowance.spend(TOKEN_COST);
    const type: string = isScalarNext ? "plain" : (CST.tokenType(token) ?? "");
    isScalarNext = type === "scalar";
    if (isScalarNext || type === "doc-mode") continue;
    const [start, end] = [at, at + (type === "flow-error-end" ? 0 : token.length)];
    at = end;
    if (/^flow-.*-(?:start|end)$/.test(type))
      flowDepth = type === "flow-error-end" ? 0 : Math.max(0, flowDepth + (type.endsWith("start") ? 1 : -1));
    if (type === "map-value-ind") key = scalar;

    if (holdsPlaceholder({ text: token })) {
      const inner: Content = SHELL_KEY.test(key) && /\S[ =]\S/.test(token) ? { syntax: "shell" } : STRING;
      const content: Content = isCompose ? { syntax: "layer", place: COMPOSE, inner } : inner;
      const add = (place: Place, quotes: number): void => {
        const last = quotes && token.endsWith(token[0] as string) ? end - 1 : end;
        pieces.push({
          ...pieceAt(text, start + quotes, last, place, content),
          requote: { start, end, choices: CHOICES },
        });
      };
      if (type === "comment") pieces.push(pieceAt(text, start, end, LINE, PROSE));
      else if (type === "double-quoted-scalar") add(DOUBLE, 1);
      else if (type === "single-quoted-scalar") add(YAML_SINGLE, 1);
      else if (previous === "block-scalar-header") pieces.push(pieceAt(text, start, end, YAML_BLOCK, content));
      // In an edit, a scalar that follows no key and no dash may be the middle of a longer one.
      else if (type === "plain" && (!isPart || /-ind$|^comma$|-start$/.test(previous)))
        add(flowDepth > 0 ? YAML_FLOW : YAML_PLAIN, 0);
    }
    if (type === "plain") scalar = token;
    if (!/^(?:space|newline|comment|anchor|tag)$/.test(type)) previous = type;
  }
  return { pieces, rest: isCompose || /\S[ =]\S/.test(text) ? IN_ANY_COMMAND : IN_ANY_SCALAR };
}
