// Follows a text as it is written, to know how deep inside JSON strings its end is. This is not a second reader:
// it builds nothing, and works on text that is not finished yet.
import { escapeString } from "./string.js";

/** Members whose string value is JSON source, when it starts like JSON. */
export function holdsJson(member: string, ownerMember = ""): boolean {
  return member === "arguments" || member === "partial_json" || (member === "input" && ownerMember === "toolUse");
}

const MAX_LEVELS = 32;
const MAX_OPEN = 1024;
const MAX_WORD = 64;
const MAX_BEFORE = 512;
const SCALAR = /^(?:true|false|null|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;
const UNESCAPED: Record<string, string> = {
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  '"': '"',
  "\\": "\\",
  "/": "/",
};

interface OpenValue {
  isObject: boolean;
  /** The name of the member being read. */
  member: string;
}

/** The innermost string at the end of a text. */
export interface OpenString {
  /** Its end so far, decoded. */
  before: string;
  /** How many strings a value must be escaped for: this one, and those around it. */
  depth: number;
}

type Expecting = "start" | "value" | "name" | "colon" | "comma" | "nothing";

export class Nesting {
  /** Strict: JSON source, where a value always needs escaping. Else a text that only may be JSON. */
  readonly #strict: boolean;
  readonly #level: number;
  readonly open: OpenValue[] = [];
  #expecting: Expecting = "start";
  #inString = false;
  #isName = false;
  #escape = "";
  /** The start of the current string or scalar. */
  #word = "";
  /** The end of the current string. */
  #before = "";
  #inner: Nesting | undefined;

  constructor(strict: boolean, level = 0) {
    this.#strict = strict;
    this.#level = level;
  }

  /** False once the text has shown that it is not JSON. */
  get alive(): boolean {
    return this.#expecting !== "nothing";
  }

  write(text: string): void {
    for (let i = 0; i < text.length && this.#expecting !== "nothing"; i++) {
      if (this.#inString) this.#stringCharacter(text[i] as string);
      else this.#structure(text[i] as string);
    }
  }

  /** `value` as it must be written here. In a text that only may be JSON, `spell` writes it. */
  escape(value: string, spell: (string: OpenString) => string, depth = 1): string {
    if (!this.isInString) return value;
    const inner = this.#inner?.isInString ? this.#inner : undefined;
    if (this.#strict) return escapeString(inner ? inner.escape(value, spell) : value);
    return inner ? inner.escape(value, spell, depth + 1) : spell({ before: this.#before, depth });
  }

  get isInString(): boolean {
    return this.alive && this.#inString;
  }

  #stringCharacter(character: string): void {
    let decoded: string | undefined = character;
    if (this.#escape) {
      this.#escape += character;
      if (this.#escape[1] === "u" && this.#escape.length < 6) return;
      decoded =
        this.#escape[1] === "u"
          ? String.fromCharCode(Number.parseInt(this.#escape.slice(2), 16))
          : UNESCAPED[character];
      this.#escape = "";
    } else if (character === "\\") {
      this.#escape = character;
      return;
    } else if (character === '"') {
      this.#closeString();
      return;
    } else if (character < " ") decoded = undefined;

    if (decoded === undefined && !this.#strict) this.#expecting = "nothing";
    if (this.#word.length < MAX_WORD) this.#word += decoded ?? character;
    if (!this.#strict)
      this.#before =
        (this.#before.length > 2 * MAX_BEFORE ? this.#before.slice(-MAX_BEFORE) : this.#before) + (decoded ?? "");
    this.#inner?.write(decoded ?? character);
  }

  #closeString(): void {
    const top = this.open.at(-1) as OpenValue;
    if (this.#isName) top.member = this.#word;
    this.#expecting = this.#isName ? "colon" : "comma";
    this.#inString = false;
    this.#inner = undefined;
    this.#before = "";
    this.#word = "";
  }

  #structure(character: string): void {
    const isSpace = character === " " || character === "\n" || character === "\r" || character === "\t";
    if (!isSpace && !'{}[]",:'.includes(character)) {
      if (this.#expecting === "start") this.#expecting = "nothing";
      else if (this.#expecting !== "value") this.#doubt();
      else if (this.#word.length < MAX_WORD) this.#word += character;
      return;
    }
    if (this.#word) {
      this.#expecting = "comma";
      if (!SCALAR.test(this.#word)) this.#doubt();
      this.#word = "";
    }
    if (!isSpace && this.alive) this.#punctuation(character);
  }

  #punctuation(character: string): void {
    const expected = this.#expecting;
    const top = this.open.at(-1);
    if (character === "{" || character === "[") {
      const isObject = character === "{";
      this.#expecting = isObject ? "name" : "value";
      if (this.open.push({ isObject, member: "" }) > MAX_OPEN) this.#expecting = "nothing";
      else if (expected !== "start" && expected !== "value") this.#doubt();
    } else if (!top) this.#expecting = "nothing";
    else if (character === '"') {
      this.#inString = true;
      this.#isName = expected === "name";
      if (!this.#isName && this.#level < MAX_LEVELS)
        this.#inner = new Nesting(this.#strict && holdsJson(top.member, this.open.at(-2)?.member), this.#level + 1);
      if (expected !== "name" && expected !== "value") this.#doubt();
    } else if (character === ":") {
      this.#expecting = "value";
      if (expected !== "colon") this.#doubt();
    } else if (character === ",") {
      this.#expecting = top.isObject ? "name" : "value";
      if (expected !== "comma") this.#doubt();
    } else {
      this.open.pop();
      // Another value may follow at the top, as in JSON Lines.
      this.#expecting = this.open.length > 0 ? "comma" : "start";
      if (top.isObject !== (character === "}")) this.#doubt();
    }
  }

  /** A slip ends a guess, but sloppy arguments are still arguments. */
  #doubt(): void {
    if (!this.#strict) this.#expecting = "nothing";
  }
}
