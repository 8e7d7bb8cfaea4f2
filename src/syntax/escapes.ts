// Backslash escapes, as JavaScript, Python and the shell's $'…' have them in common.

const ESCAPE = /\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]{1,5})\}|([0-7]{1,3})|(.))/gs;
const LETTERS: Record<string, string> = { n: "\n", r: "\r", t: "\t", "\n": "" };

export function decodeEscapes(text: string): string {
  return text.replace(ESCAPE, (_, byte?: string, unit?: string, point?: string, octal?: string, other?: string) => {
    if (other !== undefined) return LETTERS[other] ?? other;
    return String.fromCodePoint(Number.parseInt(octal ?? byte ?? unit ?? point ?? "", octal ? 8 : 16));
  });
}

/** Where the quote that closes a literal stands, or the end of the text. */
export function closingQuote(text: string, from: number, quote: string): number {
  let at = from;
  while (at < text.length && !text.startsWith(quote, at)) at += text[at] === "\\" ? 2 : 1;
  return Math.min(at, text.length);
}
