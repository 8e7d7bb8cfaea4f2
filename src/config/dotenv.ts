// Reads .env files.

export interface Variable {
  name: string;
  value: string;
}

export interface Assignment extends Variable {
  line: number;
}

const ASSIGNMENT = /[^\S\n]*(?:(?:export|set|declare -x)[^\S\n]+|\$env:)?([\w.-]+)[^\S\n]*(?:=|:(?=\s))[^\S\n]*/iy;
const AFTER_QUOTE = /[^\S\n]*;?[^\S\n]*(?:#[^\n]*)?(?:\n|$)/y;
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", '"': '"', "\\": "\\", $: "$" };

/** Every assignment, in order. Other lines are skipped, and `$NAME` is not expanded. */
export const parseDotenv = (source: string): Variable[] =>
  readDotenv(source).variables.map(({ name, value }) => ({ name, value }));

/** `skipped` holds the numbers of the lines that are neither blank, nor a comment, nor part of an assignment. */
export function readDotenv(source: string): { variables: Assignment[]; skipped: number[] } {
  const text = source.replace(/\r\n?/g, "\n");
  const variables: Assignment[] = [];
  const skipped: number[] = [];
  for (let at = 0, line = 1; at < text.length; at = lineEnd(text, at) + 1, line++) {
    ASSIGNMENT.lastIndex = at;
    const name = ASSIGNMENT.exec(text)?.[1];
    if (!name) {
      if (/^\s*[^#\s]/.test(text.slice(at, lineEnd(text, at)))) skipped.push(line);
      continue;
    }
    const start = ASSIGNMENT.lastIndex;
    const close = closingQuote(text, start);
    if (close < 0) {
      // From the character before the value, so that `NAME= # note` is empty and `NAME=#1` is not.
      const [uncommented = ""] = text.slice(start - 1, lineEnd(text, start)).split(/\s#/, 1);
      variables.push({ name, value: uncommented.slice(1).trim(), line });
      continue;
    }
    const body = text.slice(start + 1, close);
    const value = text[start] === '"' ? body.replace(/\\(.)/g, (all, letter: string) => ESCAPES[letter] ?? all) : body;
    variables.push({ name, value, line });
    at = close;
    line += body.split("\n").length - 1;
  }
  return { variables, skipped };
}

function lineEnd(text: string, from: number): number {
  const end = text.indexOf("\n", from);
  return end < 0 ? text.length : end;
}

/** The quote that ends the value at `start`, or -1 if the value is not quoted as a whole. */
function closingQuote(text: string, start: number): number {
  const quote = text.charAt(start);
  if (!/["'`]/.test(quote)) return -1;
  const firstLineEnd = lineEnd(text, start);
  for (let at = start + 1; at < text.length; at++) {
    if (text[at] === "\\" && quote === '"') at++;
    else if (text[at] === quote) {
      AFTER_QUOTE.lastIndex = at + 1;
      if (AFTER_QUOTE.test(text)) return at;
      if (at > firstLineEnd) break;
    }
  }
  return -1;
}
