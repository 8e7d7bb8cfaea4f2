// Follows prose as it is written, to know which URLs its end is inside. A client may fetch that of a link or an image
// without asking, and it makes a link of a bare one. Text comes in runs that end where a placeholder begins, so no
// opener is ever split.
import { TOO_LONG } from "../wall/hosts.js";

/** How much of a URL is read, before a placeholder and again after it. */
export const MAX_URL = 4096;

const SPACE = " \t\r\n";
/** A scheme or two slashes, in which markup lets any character be escaped or be a character reference. */
const URL_START = String.raw`(?=https?\\?:|[htps]{0,5}\\?&[#a-z]|[\\/][\\/&])`;
const QUOTE = String.raw`\s*(?:\\?(?<quote>["'<])\s*)?`;
const LINK = new RegExp(
  String.raw`(?<mark>\]\(|\]:|\b(?:src|href|poster|action|data)\s*=|\burl\(|<(?=http))${QUOTE}${URL_START}|\bsrcset\s*=\s*\\?(?<list>["'])`,
  "gi",
);
const BARE = /(?<mark>['(]?)(?=https?:[\\/]|\bwww\.)/gi;

type Opener = Partial<Record<"mark" | "quote" | "list", string>>;

function closersOfLink({ mark, quote, list }: Opener): string {
  return quote === "<" ? ">" : (quote ?? list ?? `${mark?.endsWith("(") ? ")" : ">"}${SPACE}`);
}

/** Quotes end a bare URL, or the members after it in compact JSON would be part of it. */
const closersOfBare = ({ mark }: Opener): string => `${mark === "(" ? ")" : mark}"\`<${SPACE}`;

/** Markdown lets a URL hold balanced or escaped parentheses. */
interface UrlState {
  parentheses: number;
  isEscaped: boolean;
}
const FRESH: UrlState = { parentheses: 0, isEscaped: false };

class UrlPlace {
  readonly #opener: RegExp;
  readonly #closersOf: (opener: Opener) => string;
  /** The URL so far, if the text ends inside one. */
  url: string | undefined;
  #closers = "";
  #state: UrlState = FRESH;

  constructor(opener: RegExp, closersOf: (opener: Opener) => string) {
    this.#opener = opener;
    this.#closersOf = closersOf;
  }

  write(text: string): void {
    let at = 0;
    for (;;) {
      if (this.url !== undefined) {
        const { end, ...state } = this.scan(text, at);
        this.url += text.slice(at, Math.min(end, at + MAX_URL - this.url.length));
        this.#state = state;
        at = end;
        if (end === text.length) return;
        this.url = undefined;
      }
      this.#opener.lastIndex = at;
      const opener = this.#opener.exec(text);
      if (!opener) return;
      at = this.#opener.lastIndex;
      this.url = "";
      this.#state = FRESH;
      this.#closers = this.#closersOf(opener.groups ?? {});
    }
  }

  /** Where the open URL ends in text that follows; the text's length if it does not. */
  scan(text: string, from: number): UrlState & { end: number } {
    let { parentheses, isEscaped } = this.#state;
    let end = from;
    for (; end < text.length; end++) {
      const character = text[end] as string;
      // In a structured answer, `\n` is the line break that ends a bare URL.
      if (isEscaped && character === "n" && this.#opener === BARE) break;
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

export class LinkPlace {
  /** Followed apart, so that neither kind hides the other by staying open. */
  readonly #places = [new UrlPlace(LINK, closersOfLink), new UrlPlace(BARE, closersOfBare)];

  write(text: string): void {
    for (const place of this.#places) place.write(text);
  }

  /** The URLs that go on into `ahead`, which is at most MAX_URL long. Undefined if more text is needed to tell. */
  urlsInto(ahead: string, isLast: boolean): string[] | undefined {
    const urls = new Set<string>();
    for (const place of this.#places) {
      if (place.url === undefined) continue;
      const { end } = place.scan(ahead, 0);
      if (end === ahead.length && end < MAX_URL && !isLast) return undefined;
      urls.add(place.url + ahead.slice(0, end));
      // What was not read may name any host.
      if (place.url.length === MAX_URL || end === MAX_URL) urls.add(`https://${TOO_LONG}/${ahead.slice(0, end)}`);
    }
    return [...urls];
  }
}
