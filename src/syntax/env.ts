// The values of a .env file.
import { type Allowance, TOKEN_COST } from "./allowance.js";
import {
  closingQuote,
  holdsPlaceholder,
  indexOrEnd,
  matchAt,
  type Piece,
  PROSE,
  pieceAt,
  pieceOf,
  type Quotes,
  type Reading,
  runsAround,
  STRING,
} from "./piece.js";
import { LINE, unsure } from "./places/common.js";
import { ENV_BARE, ENV_DOUBLE, ENV_SINGLE } from "./places/data.js";

const NAME = /[ \t\ufeff]{0,80}(?:export[ \t]{1,80})?[\w.\uffff-]{0,256}[ \t]{0,80}=[ \t]{0,80}/y;
const VARIABLE = /\\[\s\S]|\$\{\w{1,80}\}|\$[A-Z_][A-Z\d_]{0,80}\b/;
const CHOICES: readonly Quotes[] = [
  { mark: "'", place: ENV_SINGLE },
  { mark: '"', place: ENV_DOUBLE },
];

/** Steps over `'\''` too, since a shell may be the file's only reader. */
function closingSingle(text: string, from: number): number {
  let at = indexOrEnd(text, "'", from);
  while (text.startsWith("'\\''", at)) at = indexOrEnd(text, "'", at + 4);
  return at;
}

export function envReading(text: string, allowance: Allowance): Reading {
  const pieces: Piece[] = [];
  allowance.spend(text.length);
  for (let at = 0; at < text.length; ) {
    allowance.spend(TOKEN_COST);
    const name = matchAt(NAME, text, at)?.[0];
    if (name) {
      const start = at + name.length;
      const quote = text[start] === "'" || text[start] === '"' ? text[start] : "";
      const from = start + quote.length;
      let to: number;
      if (quote) to = quote === "'" ? closingSingle(text, from) : closingQuote(text, from, quote, allowance);
      else to = from + (text.slice(from, indexOrEnd(text, "\n", from)).split(/\s#/, 1)[0] as string).trimEnd().length;
      at = Math.min(to + quote.length, text.length);
      if (holdsPlaceholder({ text: text.slice(from, to) })) {
        const piece =
          quote === "'"
            ? pieceAt(text, from, to, ENV_SINGLE, STRING)
            : pieceOf(runsAround(text, from, to, quote ? ENV_DOUBLE : ENV_BARE, VARIABLE), STRING);
        pieces.push({ ...piece, requote: { start, end: at, choices: CHOICES } });
      }
    }
    const end = indexOrEnd(text, "\n", at);
    if (text.slice(at, end).trimStart().startsWith("#")) pieces.push(pieceAt(text, at, end, LINE, PROSE));
    at = end + 1;
  }
  return { pieces: pieces.filter(holdsPlaceholder), rest: unsure(/[\s"'`\\$&|;<>()#~]/) };
}
