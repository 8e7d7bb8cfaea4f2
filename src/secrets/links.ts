// Follows prose as it is written, to know whether its end is inside the URL of a link or an image.
// A client may fetch such a URL without asking.

/** The host is near the start, so that is the part that is kept. */
export const MAX_URL = 4096;
const OPENER =
  /(\]\(|\]:|\b(?:src|href|srcset|poster|action|data)\s{0,4}=|\burl\(|<(?=http))\s{0,8}\\?(["'<]?)(?=(?:https?:)?[\\/]{2})/gi;
const LONGEST_OPENER = 40;

/** Markdown lets a URL hold balanced or escaped parentheses. */
interface UrlState {
  parentheses: number;
  isEscaped: boolean;
}
const FRESH: UrlState = { parentheses: 0, isEscaped: false };

export class LinkPlace {
  /** Text in which an opener may have begun. */
  #recent = "";
  #url: string | undefined;
  #closers = "";
  #state: UrlState = FRESH;

  /** The URL so far, if the text ends inside one. */
  get url(): string | undefined {
    return this.#url;
  }

  write(more: string): void {
    const text = this.#recent + more;
    let at = 0;
    for (;;) {
      if (this.#url !== undefined) {
        const { end, ...state } = this.#scan(text, at);
        this.#url += text.slice(at, Math.min(end, at + MAX_URL - this.#url.length));
        this.#state = state;
        at = end;
        if (end === text.length) break;
        this.#url = undefined;
      }
      OPENER.lastIndex = at;
      const opener = OPENER.exec(text);
      if (!opener) break;
      at = OPENER.lastIndex;
      this.#url = "";
      this.#state = FRESH;
      const quote = opener[2] === "<" ? ">" : opener[2];
      this.#closers = quote || (opener[1]?.endsWith("(") ? ") \t\r\n" : "> \t\r\n");
    }
    this.#recent = text.slice(Math.max(at, text.length - LONGEST_OPENER));
  }

  /** Where the open URL ends in text that follows; the text's length if it does not. */
  endIn(text: string, from: number): number {
    return this.#scan(text, from).end;
  }

  #scan(text: string, from: number): UrlState & { end: number } {
    let { parentheses, isEscaped } = this.#state;
    let end = from;
    for (; end < text.length; end++) {
      const character = text[end] as string;
      const isPlain = isEscaped && "\\()>".includes(character);
      isEscaped = !isPlain && character === "\\";
      if (isPlain) continue;
      if (character === "(") parentheses++;
      else if (character === ")" && parentheses > 0) parentheses--;
      else if (this.#closers.includes(character)) break;
    }
    return { end, parentheses, isEscaped };
  }
}
