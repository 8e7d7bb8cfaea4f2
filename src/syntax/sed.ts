// The scripts of `sed`, and Perl's substitutions: patterns must match a file, and the rest is written into one.
import { type Allowance, TOKEN_COST } from "./allowance.js";
import {
  type Content,
  closingQuote,
  holdsPlaceholder,
  indexOrEnd,
  matchAt,
  type Piece,
  PROSE,
  pieceAt,
  pieceOf,
  type Reading,
  runsAround,
} from "./piece.js";
import { UNQUOTED } from "./places/common.js";
import { pattern, replacement } from "./places/shell.js";

/** An address that is a pattern, a substitution with its delimiter, or a command that adds a line. */
const COMMAND = /(\/)|s([^\w\s\\])|(?<![a-zA-Z-])[aic](?:\\\n?|[ \t]+|(?=\w))/g;
/** What a replacement takes from the match. */
const SED_REFERENCE = /\\\d|&|\\[\s\S]/g;
const PERL_REFERENCE = /\\\d|\$(?:\{\w{1,40}\}|[\d&])|\\[\s\S]/g;

export function sedReading(
  text: string,
  { output, isPerl = false }: Content & { syntax: "sed" },
  allowance: Allowance,
): Reading {
  const pieces: Piece[] = [];
  const written = output.syntax === "file" ? { ...output, isPart: true } : output;
  allowance.spend(8 * text.length);
  for (let found = matchAt(COMMAND, text, 0), end = 0; found; found = matchAt(COMMAND, text, end + 1)) {
    allowance.spend(8 * TOKEN_COST);
    const start = found.index + found[0].length;
    const delimiter = found[1] ?? found[2];
    if (delimiter === undefined) {
      end = indexOrEnd(text, "\n", start);
      pieces.push(pieceAt(text, start, end, replacement(""), written));
      continue;
    }
    end = closingQuote(text, start, delimiter, allowance);
    pieces.push(pieceAt(text, start, end, pattern(delimiter, isPerl), PROSE));
    if (found[1]) continue;
    const from = Math.min(end + 1, text.length);
    end = closingQuote(text, from, delimiter, allowance);
    const reference = isPerl ? PERL_REFERENCE : SED_REFERENCE;
    pieces.push(pieceOf(runsAround(text, from, end, replacement(delimiter, isPerl), reference), written));
    end += matchAt(/\w*/y, text, end + 1)?.[0].length ?? 0;
  }
  return { pieces: pieces.filter(holdsPlaceholder), rest: UNQUOTED };
}
