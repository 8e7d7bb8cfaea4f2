// Follows prose as it is written, to know which URLs its end is inside. A client may fetch that of a link or an image
// without asking, and it makes a link of a bare one. Text comes in runs that end where a placeholder begins or
// after a full stop, so that no opener is split.

/** How much of a URL is read, before a placeholder and again after it. */
export const MAX_URL = 4096;

/** Stands for the hosts that a URL may name beyond what was read of it. */
const TOO_LONG = "too-long.invalid";

const NO_URLS: readonly string[] = [];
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
  /** The open URL up to its end, once that is known. All the placeholders in it get the same answer. */
  #whole: readonly string[] | undefined;
  #isTooLong = false;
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
        const { end, ...state } = this.#scan(text, at);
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
      this.#whole = undefined;
      this.#isTooLong = false;
      this.#state = FRESH;
      this.#closers = this.#closersOf(opener.groups ?? {});
    }
  }

  urlsInto(placeholder: string, ahead: string, isLast: boolean): readonly string[] | undefined {
    if (this.url === undefined) return NO_URLS;
    if (this.#whole) return this.#whole;
    const { end } = this.#isTooLong ? { end: MAX_URL } : this.#scan(ahead, 0);
    if (end === ahead.length && end < MAX_URL && !isLast) return undefined;
    // What was not read may name any host, which no value is trusted to.
    if (this.url.length === MAX_URL || end === MAX_URL) this.#isTooLong = true;
    if (this.#isTooLong) return [`https://${TOO_LONG}/${placeholder}`];
    const whole = [this.url + ahead.slice(0, end)];
    if (end < ahead.length) this.#whole = whole;
    return whole;
  }

  /** Where the open URL ends in text that follows; the text's length if it does not. */
  #scan(text: string, from: number): UrlState & { end: number } {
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

  /**
   * The URLs that go on into `ahead`, which begins with `placeholder` and is at most MAX_URL long. Undefined if more
   * text is needed to tell.
   */
  urlsInto(placeholder: string, ahead: string, isLast: boolean): readonly string[] | undefined {
    const [link, bare] = this.#places.map((place) => place.urlsInto(placeholder, ahead, isLast));
    return link && bare && (link[0] === bare[0] ? link : [...link, ...bare]);
  }
}
