// Finds the calls that a model wrote at the end of its text. It reads one character at a time, so the result does not
// depend on where deltas were cut, and it holds back only text that could still turn out to be such calls.
import { Brackets } from "./brackets.js";

const OPEN_TAG = "<tool_call>";
const CLOSE_TAG = "</tool_call>";
const OPEN_FUNCTION = "<function=";
const CLOSE_FUNCTION = "</function>";
const CLOSE_PARAMETER = "</parameter>";
const MARKERS = [OPEN_TAG, CLOSE_TAG, OPEN_FUNCTION];

/** A JSON value or a `<function=…>` element. */
export interface Block {
  source: string;
  /** Where it begins in the held text, with its opening tag if it has one. */
  start: number;
  tagged: boolean;
}

/** Knows whether the next character stands in a Markdown code block, code span or quotation. */
class Examples {
  #fence = "";
  #fenceOpenedHere = false;
  /** The backticks or tildes just read, and whether they began their line. */
  #run = "";
  #runLeads = false;
  #indent = 0;
  #lineBegun = false;
  #quotedLine = false;
  #inSpan = false;
  #inQuotes = false;
  #previous = "\n";

  /** Whether a call may begin with this character. Bare JSON must also stand apart from the word before. */
  allows(character: string): boolean {
    this.#endRun();
    if (this.#fence || this.#inSpan || this.#inQuotes || this.#quotedLine || this.#indent >= 4) return false;
    return character === "<" ? !"'‘".includes(this.#previous) : /[\s>]/.test(this.#previous);
  }

  push(character: string): void {
    if (character !== this.#run[0]) this.#endRun();
    this.#previous = character;
    if (character === "\n") {
      this.#indent = 0;
      this.#lineBegun = this.#quotedLine = this.#inSpan = this.#inQuotes = this.#fenceOpenedHere = false;
    } else if (character === " " || character === "\t") {
      if (!this.#lineBegun) this.#indent += character === " " ? 1 : 4;
    } else {
      if (character === "`" || character === "~") {
        if (this.#run === "") this.#runLeads = !this.#lineBegun;
        if (this.#run.length < 64) this.#run += character;
      } else if (character === ">") this.#quotedLine ||= !this.#lineBegun;
      else if ('"“”'.includes(character)) this.#inQuotes = !this.#inQuotes;
      this.#lineBegun = true;
    }
  }

  #endRun(): void {
    const run = this.#run;
    if (run === "") return;
    this.#run = "";
    if (this.#fence) {
      if (run.startsWith(this.#fence) && (this.#runLeads || this.#fenceOpenedHere)) this.#fence = "";
    } else if (run.length >= 3) [this.#fence, this.#fenceOpenedHere] = [run, true];
    else if (run[0] === "`") this.#inSpan = !this.#inSpan;
  }
}

export class CallFinder {
  readonly #examples = new Examples();
  #state: "text" | "marker" | "json" | "function" | "between" = "text";
  #held = "";
  #blocks: Block[] = [];
  /** The marker or block being read, and its first or last few characters that are not white space. */
  #current = "";
  #ink = "";
  #brackets = new Brackets();
  /** Where the open `<tool_call>` began. */
  #tagStart: number | undefined;

  /** Returns the text that is now known not to be a call. */
  push(text: string): string {
    let released = "";
    for (const character of text.split("")) {
      if (this.#state !== "text" && !this.#accepts(character)) released += this.release();
      if (this.#state === "text" && "<{[".includes(character) && this.#examples.allows(character))
        this.#begin(character);
      if (this.#state !== "text") this.#held += character;
      else {
        this.#examples.push(character);
        released += character;
      }
    }
    return released;
  }

  /** The whole blocks that end the text so far. A closing tag may be missing: servers often stop on it. */
  get blocks(): readonly Block[] {
    return this.#state === "between" && (this.#tagStart ?? 0) <= (this.#blocks.at(-1)?.start ?? 0) ? this.#blocks : [];
  }

  get isHolding(): boolean {
    return this.#state !== "text";
  }

  /** Gives up what is held. */
  release(): string {
    const held = this.#held;
    for (let i = 0; i < held.length; i++) this.#examples.push(held[i] as string);
    this.#state = "text";
    this.#held = "";
    this.#blocks = [];
    this.#tagStart = undefined;
    return held;
  }

  #begin(character: string): void {
    this.#state = character === "<" ? "marker" : "json";
    this.#current = this.#ink = character;
    this.#brackets = new Brackets();
    this.#brackets.push(character);
  }

  #accepts(character: string): boolean {
    const isSpace = character <= " ";
    if (this.#state === "between") {
      if ("<{[".includes(character)) this.#begin(character);
      return isSpace || this.#state !== "between";
    }
    this.#current += character;
    if (this.#state === "marker") return this.#acceptsMarker();
    if (this.#state === "json") {
      if (!isSpace && this.#ink.length < 2) {
        this.#ink += character;
        if (!/^(?:\[\{|\{["'“na])$/.test(this.#ink)) return false;
      }
      this.#brackets.push(character);
      if (this.#brackets.closed) this.#endBlock();
    } else if (!isSpace) {
      this.#ink = (this.#ink + character).slice(-256);
      // A parameter's value may hold `</function>` itself.
      const ends =
        character === ">" &&
        (this.#ink.endsWith(CLOSE_PARAMETER + CLOSE_FUNCTION) || /^<[^<>]*><\/function>$/.test(this.#ink));
      if (ends) this.#endBlock();
    }
    return true;
  }

  #acceptsMarker(): boolean {
    const marker = this.#current;
    if (marker === OPEN_FUNCTION) this.#state = "function";
    else if (marker === OPEN_TAG || marker === CLOSE_TAG) {
      if (marker === CLOSE_TAG && !this.#blocks.at(-1)?.tagged) return false;
      this.#tagStart = marker === OPEN_TAG ? this.#held.length + 1 - marker.length : undefined;
      this.#state = "between";
    }
    return MARKERS.some((known) => known.startsWith(marker));
  }

  #endBlock(): void {
    const source = this.#current;
    const start = this.#tagStart ?? this.#held.length + 1 - source.length;
    this.#blocks.push({ source, start, tagged: this.#tagStart !== undefined || this.#state === "function" });
    this.#state = "between";
  }
}
