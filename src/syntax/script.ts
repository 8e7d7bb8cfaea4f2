// Follows JavaScript as it is written, to know which string literal its end is in (Codex's code mode).

const LITERAL_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\u2028": "\\u2028", "\u2029": "\\u2029" };
/** After one of these, a slash starts a regular expression; after anything else it divides. */
const BEFORE_REGEX = /(?:[(,=:[!&|?{;*%<>~^]|(?<!\+)\+|\b(?:return|typeof|case|void|in|of|yield|await|else))$/;
const MAX_OPEN = 1024;

/** Text that means the same in a literal as in JSON: a value that was read from JSON source is already in this form. */
function isValidBody(value: string, quote: string): boolean {
  const bare = value.replace(/\\["\\/bfnrt]|\\u[\da-fA-F]{4}/g, "");
  return !/[\\\n\r]/.test(bare) && !bare.includes(quote) && !(quote === "`" && bare.includes("${"));
}

export class ScriptPlace {
  /** Open literals, comments and braces, innermost last. "raw" is a String.raw template. */
  readonly #open: string[] = [];
  #escaped = false;
  #previous = "";
  /** The last code before this point, with no white space but between words. */
  #code = ";";

  write(text: string): void {
    for (const character of text) {
      const wasEscaped = this.#escaped;
      this.#escaped = false;
      const consumed = wasEscaped || this.#step(character);
      this.#previous = consumed ? "" : character;
    }
  }

  /** `value` as it must be written here. */
  escape(value: string): string {
    const quote = this.#open.at(-1) ?? "";
    if (quote === "raw") return value.replace(/[`\r\\]|\$(?=\{)/g, (special) => `\${${JSON.stringify(special)}}`);
    if ((quote !== '"' && quote !== "'" && quote !== "`") || isValidBody(value, quote)) return value;
    return value.replace(/[\\\n\r\u2028\u2029"'`]|\$(?=\{)/g, (special) => {
      const matters = special === "\\" || special === quote || (special === "$" && quote === "`");
      return LITERAL_ESCAPES[special] ?? (matters ? `\\${special}` : special);
    });
  }

  /** Returns true if the character must not count as the first half of a pair. */
  #step(character: string): boolean {
    const open = this.#open;
    const inside = open.at(-1);
    const pair = this.#previous + character;
    if (inside === undefined || inside === "{") return this.#stepInCode(character, pair);
    if (inside === "//" || inside === "/*") {
      if (inside === "//" ? character !== "\n" : pair !== "*/") return false;
      open.pop();
      return true;
    }
    if (inside === "/" && (pair === "//" || pair === "/*")) open[open.length - 1] = pair;
    else if (character === "\\") this.#escaped = true;
    else if (pair === "${" && (inside === "`" || inside === "raw")) open.push("{");
    else if (character === "[" && inside === "/") open.push("]");
    else if (
      character === (inside === "raw" ? "`" : inside) ||
      (character === "\n" && inside !== "`" && inside !== "raw")
    ) {
      open.pop();
      this.#code = "x";
    } else return inside === "/" || inside === "]";
    return true;
  }

  #stepInCode(character: string, pair: string): boolean {
    const open = this.#open;
    const code = this.#code;
    if (pair === "//" || pair === "/*") {
      open.push(pair);
      this.#code = code.slice(0, -1) || ";";
      return true;
    }
    if (character === "}") open.pop();
    else if (open.length >= MAX_OPEN) return false;
    else if (character === "`") open.push(code.endsWith(".raw") ? "raw" : "`");
    else if (character === '"' || character === "'" || character === "{") open.push(character);
    else if (character === "/" && BEFORE_REGEX.test(code)) {
      open.push("/");
      return false;
    }
    // One space is kept between words, so that a keyword stands by itself.
    const gap = this.#previous <= " " && /\w\w$/.test(code.slice(-1) + character) ? " " : "";
    if (character > " ") this.#code = code.slice(-7) + gap + character;
    return false;
  }
}
