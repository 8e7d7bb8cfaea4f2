// Splits shell text into pipelines, commands and words, in one pass. It accepts anything, resolves quotes and the
// variables that the text itself sets, and knows no control flow: `if` and `done` are words like any other.

import { UNKNOWN } from "../wall/hosts.js";
import type { Variables } from "../wall/variables.js";
import { closingQuote, decodeEscapes } from "./escapes.js";

/** Substitutions and shells inside each other. Each level may read its text once more. */
export const MAX_NESTING = 12;

export interface Command {
  words: string[];
  /** Here-documents and here-strings. */
  input: string[];
  /** The targets of all other redirections. */
  files: string[];
  /** Where standard output is redirected to. */
  output?: string;
}

export interface Pipeline {
  /** Includes the commands of its substitutions, each before the command that uses it. */
  commands: Command[];
  /** As written, with its here-documents. */
  source: string;
}

interface PendingDocument {
  pipeline: Pipeline;
  command: Command;
  delimiter: string;
  expands: boolean;
}

/** Commands in parentheses or braces, from the pipeline that they begin in. */
interface Group {
  pipeline: number;
  start: number;
  isFed: boolean;
}

/** Each group in a pipeline is read a second time. */
const MAX_PIPED_GROUPS = 32;
const PIPE_AHEAD = /(?:[ \t]*\d?>&?[ \t]*[^\s|;&>]+){0,4}[ \t]*\|(?!\|)/y;
const REDIRECTION = /(\d{0,2}|&)(<<<|<<-?|>>|>\||[<>]&|<>|[<>])(?!\()[ \t]*/y;
const PLAIN = /[^\s;&|()<>'"`$\\]+/y;
const PLAIN_IN_QUOTES = /[^"`$\\]+/y;
const VARIABLE = /\$(?:(\w+|[@*])|\{(\w+)(?::?[-=]([^$`'"{}\s]*))?\})/y;
const ASSIGNMENT = /^([A-Za-z_]\w*)=/;

export const newCommand = (words: string[] = []): Command => ({ words, input: [], files: [] });

class Parser {
  readonly pipelines: Pipeline[] = [];
  readonly #text: string;
  readonly #variables: Variables;
  readonly #documents: PendingDocument[] = [];
  #pipeline: Pipeline;
  #depth: number;
  #at = 0;
  #pipedGroups = 0;

  constructor(text: string, variables: Variables, depth: number, pipeline: Pipeline = { commands: [], source: "" }) {
    this.#text = text;
    this.#variables = variables;
    this.#depth = depth;
    this.#pipeline = pipeline;
  }

  /** Reads commands to the end of the text or, in a substitution, to its `closer`. */
  list(closer?: string): void {
    const text = this.#text;
    let command = newCommand();
    let start = this.#at;
    let parentheses = 0;
    /** The depth at which `((` opened. Inside it, `<<` is a shift. */
    let arithmetic = closer && text[start] === "(" ? 0 : undefined;
    let piped = false;
    const groups: Group[] = [];
    const open = (): void => void groups.push({ pipeline: this.pipelines.length, start, isFed: piped });
    const close = (): void => {
      const group = groups.pop();
      if (group && !closer && this.#joins(group)) start = group.start;
    };
    const finish = (endsPipeline: boolean): void => {
      if (command.words.length + command.files.length > 0) this.#pipeline.commands.push(command);
      this.#noteLoop(command.words);
      command = newCommand();
      if (!endsPipeline || closer) return;
      this.#pipeline.source += text.slice(start, this.#at);
      if (this.#pipeline.commands.length > 0) this.pipelines.push(this.#pipeline);
      this.#pipeline = { commands: [], source: "" };
      start = this.#at;
    };

    while (this.#at < text.length) {
      const character = text[this.#at] as string;
      if (character === closer && (parentheses === 0 || closer === "`")) break;
      if (character === "\n") {
        finish(!piped);
        this.#at++;
        this.#readDocuments();
        if (!piped) start = this.#at;
      } else if (/\s/.test(character)) this.#at++;
      else if (text.startsWith("\\\n", this.#at)) this.#at += 2;
      else if (character === "#") this.#at = this.#lineEnd();
      else if (arithmetic === undefined && this.#redirection(command, closer)) piped = false;
      else if (character === "(" && /^(?:iex|invoke-expression)$/i.test(command.words.at(-1) ?? "")) {
        this.#at++;
        command.words.push(this.#substitution(")"));
      } else if (";&|()".includes(character) || ("<>".includes(character) && text[this.#at + 1] !== "(")) {
        if (character === "(" && text[this.#at + 1] === "(") arithmetic ??= parentheses;
        if (character === "(") parentheses++;
        if (character === "(") open();
        if (character === ")" && parentheses > 0 && --parentheses === arithmetic) arithmetic = undefined;
        piped = character === "|" && text[this.#at + 1] !== "|";
        finish(!piped);
        this.#at += character === "|" && /[|&]/.test(text[this.#at + 1] ?? "") ? 2 : 1;
        if (character === ")") close();
      } else {
        const word = this.#word(closer);
        if (word === "{") open();
        if (word === "}" && command.words.length === 0) close();
        piped = false;
        const name = ASSIGNMENT.exec(word)?.[1];
        if (name) this.#variables.set(name, word.slice(name.length + 1));
        command.words.push(word);
      }
    }
    finish(true);
  }

  /** The inside of double quotes, or with no `quote` a whole here-document. */
  quoted(quote?: string): string {
    let out = "";
    while (this.#at < this.#text.length) {
      const character = this.#text[this.#at] as string;
      if (character === quote) break;
      if (character === "\\") {
        const next = this.#text[this.#at + 1] ?? "";
        out += next === "\n" ? "" : '"`$\\'.includes(next) ? next : `\\${next}`;
        this.#at += 2;
      } else out += this.#match(PLAIN_IN_QUOTES)?.[0] ?? this.#expansion();
    }
    this.#at++;
    return out;
  }

  /** A group with a pipe before or after it is also one pipeline, together with the other side. */
  #joins({ pipeline, isFed }: Group): boolean {
    PIPE_AHEAD.lastIndex = this.#at;
    if (!(isFed || PIPE_AHEAD.test(this.#text)) || this.#pipedGroups++ >= MAX_PIPED_GROUPS) return false;
    this.#pipeline.commands = [...new Set(this.pipelines.slice(pipeline).flatMap(({ commands }) => commands))];
    return true;
  }

  /** A loop's variable is unknown, but where it stands for a host, it may be any of the names in its list. */
  #noteLoop(words: readonly string[]): void {
    const [keyword, name, , ...items] = words[0] === "do" || words[0] === "then" ? words.slice(1) : words;
    if (keyword !== "for" || !name) return;
    const hosts = items.flatMap((item) => /^[\w.-]{1,253}\.[a-z]+(?=$|[:/])/i.exec(item)?.[0] ?? []);
    if (hosts.length > 0) this.#variables.set(name, [UNKNOWN, ...hosts].join(","));
  }

  #match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.#text);
    if (match) this.#at = pattern.lastIndex;
    return match;
  }

  #lineEnd(): number {
    const end = this.#text.indexOf("\n", this.#at);
    return end < 0 ? this.#text.length : end;
  }

  #word(closer: string | undefined): string {
    const text = this.#text;
    let out = "";
    while (this.#at < text.length) {
      const at = this.#at;
      const character = text[at] as string;
      if (character === "'") {
        const end = text.indexOf("'", at + 1);
        this.#at = end < 0 ? text.length : end + 1;
        out += text.slice(at + 1, end < 0 ? undefined : end);
      } else if (text.startsWith("$'", at)) {
        this.#at = closingQuote(text, at + 2, "'") + 1;
        out += decodeEscapes(text.slice(at + 2, this.#at - 1));
      } else if (character === '"') {
        this.#at++;
        out += this.quoted('"');
      } else if (character === "\\") {
        out += text[at + 1] === "\n" ? "" : (text[at + 1] ?? "");
        this.#at += 2;
      } else if (character === closer) break;
      else if ("$`".includes(character) || ("<>".includes(character) && text[at + 1] === "(")) out += this.#expansion();
      else if (this.#match(PLAIN)) out += text.slice(at, this.#at);
      else break;
    }
    return out;
  }

  /** A variable or a substitution; else the one character. */
  #expansion(): string {
    const variable = this.#match(VARIABLE);
    if (variable) return this.#variables.get((variable[1] ?? variable[2]) as string, variable[3]);
    const character = this.#text[this.#at++] as string;
    const next = this.#text[this.#at];
    if (character === "$" && next === "{") return UNKNOWN;
    const closer = character === "`" ? "`" : character !== '"' && next === "(" ? ")" : undefined;
    if (!closer) return character;
    if (closer === ")") this.#at++;
    return this.#substitution(closer);
  }

  #substitution(closer: string): string {
    if (this.#depth >= MAX_NESTING) {
      // Too deep to follow: the rest counts as one command that nobody knows.
      this.#pipeline.commands.push(newCommand([UNKNOWN, this.#text.slice(this.#at)]));
      this.#at = this.#text.length;
      return UNKNOWN;
    }
    this.#depth++;
    this.list(closer);
    this.#depth--;
    this.#at++;
    return UNKNOWN;
  }

  #redirection(command: Command, closer: string | undefined): boolean {
    const [, descriptor, operator] = this.#match(REDIRECTION) ?? [];
    if (operator === undefined) return false;
    const start = this.#at;
    const target = this.#word(closer);
    if (operator === "<<<") command.input.push(target);
    else if (operator.startsWith("<<")) {
      const expands = !/['"\\]/.test(this.#text.slice(start, this.#at));
      this.#documents.push({ pipeline: this.#pipeline, command, delimiter: target, expands });
    } else {
      command.files.push(target);
      if (operator[0] === ">" && /^[1&]?$/.test(descriptor ?? ""))
        command.output = operator === ">&" ? "/dev/fd" : target;
    }
    return true;
  }

  #readDocuments(): void {
    const text = this.#text;
    for (const { pipeline, command, delimiter, expands } of this.#documents.splice(0)) {
      const start = this.#at;
      let end = text.length;
      while (this.#at < text.length && end === text.length) {
        const line = this.#at;
        this.#at = this.#lineEnd() + 1;
        if (text.slice(line, this.#at).trim() === delimiter) end = line;
      }
      const body = text.slice(start, end);
      pipeline.source += `${body}\n`;
      command.input.push(expands ? new Parser(body, this.#variables, this.#depth + 1, pipeline).quoted() : body);
    }
  }
}

export function parseShell(text: string, variables: Variables, depth: number): Pipeline[] {
  const parser = new Parser(text, variables, depth);
  parser.list();
  return parser.pipelines;
}
