// The strings of code or of JSON arguments, each with the member and the call that it stands in. Concatenations,
// joined lists and variables that hold a string are followed; nothing else is.
import { type Allowance, TOKEN_COST } from "./allowance.js";
import { type Decoded, decoded, filler, holdsPlaceholder, joined, type Language, UNKNOWN } from "./piece.js";
import { type Token, tokensOf } from "./tokens.js";

interface Scope {
  /** The member that holds it, directly or in a list. */
  key: string;
  /** The same for all strings of one list. */
  list?: object;
  /** The object that it is a member of, and the objects around that. */
  owner?: Owner;
  /** Whether it lies somewhere under a member that holds content, such as `body`. */
  inContent: boolean;
  /** The call of `tools.NAME(…)` or `fetch(…)` that it stands in. */
  call?: { name: string };
  /** The function that it is given to, if that is any other. */
  callee?: string;
}

export interface Owner {
  outer?: Owner;
}

export interface Literal extends Decoded, Scope {
  /** The variable or keyword argument that it is assigned to. */
  target?: string;
}

export interface Source {
  literals: Literal[];
  tokens: Token[];
  /** The names of all calls of tools. */
  calls: string[];
}

export const CONTENT_KEY =
  /^(?:body|data|json|payload|form|headers|variables|contents?|edits|metadata|properties|fields)$/i;

interface Value extends Decoded {
  items?: Value[];
}

const NOTHING_KNOWN: Value = decoded([filler(UNKNOWN)]);
const CLOSERS: Record<string, string> = { "(": ")", "[": "]", "{": "}" };

class Reader {
  readonly literals: Literal[] = [];
  readonly calls: string[] = [];
  readonly #variables = new Map<string, Value>();
  readonly #allowance: Allowance;
  #tokens: Token[] = [];
  #at = 0;

  constructor(allowance: Allowance) {
    this.#allowance = allowance;
  }

  read(tokens: readonly Token[], scope: Scope): Value[] {
    const outer = [this.#tokens, this.#at] as const;
    [this.#tokens, this.#at] = [tokens.filter(({ kind }) => kind !== "comment"), 0];
    const values = this.#sequence(scope);
    [this.#tokens, this.#at] = outer;
    return values;
  }

  #mark(ahead = 0): string | undefined {
    const token = this.#tokens[this.#at + ahead];
    return token?.kind === "mark" ? token.text : undefined;
  }

  /** The values up to the end of the text, or of the bracket that `closer` closes. */
  #sequence(outer: Scope, closer?: string): Value[] {
    const values: Value[] = [];
    let scope = outer;
    /** Whether a member's name may stand here, unlike at the `b` of `a ? b : c`. */
    let isAtStart = true;
    for (let token = this.#tokens[this.#at]; token; token = this.#tokens[this.#at]) {
      const mark = this.#mark();
      const mayBeKey: boolean = isAtStart && closer === "}";
      isAtStart = mark === ",";
      if (mark !== undefined && !CLOSERS[mark]) {
        this.#at++;
        if (closer && ")]}".includes(mark)) break;
        if (mark === "," || mark === ";") scope = outer;
      } else if (mayBeKey && mark === undefined && this.#mark(1) === ":") {
        if (token.kind === "string" && holdsPlaceholder(token)) this.#keep(token, { ...outer, key: "name" });
        scope = { ...outer, key: token.text };
        this.#at += 2;
      } else {
        const target = this.#target(token);
        // In `{ cmd }` the variable names the member too.
        const value = this.#expression(scope);
        if (target) this.#keep(value, { ...scope, target: token.text });
        else this.#keep(value, mayBeKey && token.kind === "word" ? { ...scope, key: token.text } : scope);
        if (target) this.#variables.set(token.text, target === "=" ? value : this.#sum([this.#get(token.text), value]));
        values.push(value);
      }
    }
    return values;
  }

  /** Steps over `name =` or `name +=`. */
  #target({ kind }: Token): "=" | "+=" | undefined {
    const adds = this.#mark(1) === "+" ? 1 : 0;
    if (kind !== "word" || this.#mark(1 + adds) !== "=" || /[=>]/.test(this.#mark(2 + adds) ?? "")) return undefined;
    this.#at += 2 + adds;
    return adds ? "+=" : "=";
  }

  #keep({ text, runs }: Decoded, scope: Omit<Literal, keyof Decoded>): void {
    if (!runs.some(({ place }) => place)) return;
    this.#allowance.spend(2 * TOKEN_COST);
    this.literals.push({ ...scope, text, runs });
  }

  #get(name: string): Value {
    const value = this.#variables.get(name) ?? NOTHING_KNOWN;
    this.#allowance.spend(value.text.length);
    return value;
  }

  #sum(values: readonly Decoded[], separator = ""): Value {
    for (const { runs, text } of values) this.#allowance.spend(text.length + separator.length + 4 * runs.length);
    return separator ? joined(values, separator) : decoded(values.flatMap(({ runs }) => runs));
  }

  #expression(scope: Scope): Value {
    const operands = [this.#operand(scope)];
    while (this.#mark() === "+") {
      this.#at++;
      operands.push(this.#operand(scope));
    }
    return operands.length > 1 ? this.#sum(operands) : (operands[0] as Value);
  }

  #operand(scope: Scope): Value {
    const token = this.#tokens[this.#at];
    if (!token || (token.kind === "mark" && !CLOSERS[token.text])) return NOTHING_KNOWN;
    this.#at++;
    if (token.kind === "string")
      return token.runs.length === 1
        ? token
        : this.#sum(token.runs.map((run) => (run.expression ? this.#inserted(run.expression, scope) : decoded([run]))));
    if (token.kind === "mark") return this.#bracket(token.text, scope);
    if (this.#mark() !== "(") return this.#get(token.text);
    const joinedList = token.text.endsWith(".join") && this.#join(this.#get(token.text.slice(0, -5)), 0);
    if (joinedList) return joinedList;

    const name = /^(?:tools\.(.+)|(fetch))$/.exec(token.text);
    const call = name && { name: (name[1] ?? name[2]) as string };
    if (call) this.calls.push(call.name);
    this.#at++;
    const inner = call
      ? { key: "", inContent: false, call }
      : { ...scope, list: undefined, callee: token.text.slice(-128) };
    this.#allowance.inside(() => this.#sequence(inner, ")"));
    return NOTHING_KNOWN;
  }

  /** The value of an expression inside a string. */
  #inserted(tokens: readonly Token[], scope: Scope): Value {
    const kept = this.literals.length;
    const values = this.#allowance.inside(() => this.read(tokens, { ...scope, list: undefined, callee: "" }));
    const [value = NOTHING_KNOWN] = values;
    if (values.length > 1 || value === NOTHING_KNOWN) return NOTHING_KNOWN;
    if (this.literals.length === kept + 1) this.literals.pop();
    return value;
  }

  #bracket(bracket: string, outer: Scope): Value {
    this.#allowance.spend(TOKEN_COST);
    const inContent = outer.inContent || CONTENT_KEY.test(outer.key);
    const scope: Scope = { ...outer, inContent, list: bracket === "[" ? {} : undefined };
    if (bracket === "{") Object.assign(scope, { key: "", owner: { outer: outer.owner } });
    const kept = this.literals.length;
    const items = this.#allowance.inside(() => this.#sequence(scope, CLOSERS[bracket]));
    const value = bracket === "(" && items.length === 1 ? items[0] : undefined;
    const list = bracket === "[" ? { ...NOTHING_KNOWN, items } : NOTHING_KNOWN;
    const isJoined = this.#mark() === "." && this.#tokens[this.#at + 1]?.text === "join";
    const whole = value ?? (isJoined ? this.#join(list, 2) : undefined);
    // Its parts are kept again, as one string.
    if (whole) for (const part of this.literals.splice(kept)) if (!isPartOf(part, scope)) this.literals.push(part);
    return whole ?? list;
  }

  /** Reads `("separator")`, which stands `ahead` tokens on, and joins a list with it. */
  #join({ items }: Value, ahead: number): Value | undefined {
    const separator = this.#tokens[this.#at + ahead + 1];
    if (!items || separator?.kind !== "string" || this.#mark(ahead + 2) !== ")") return undefined;
    this.#at += ahead + 3;
    return this.#sum(items, separator.text);
  }
}

const isPartOf = (literal: Literal, { list, owner, call, callee }: Scope): boolean =>
  literal.list === list && literal.owner === owner && literal.call === call && literal.callee === callee;

export function readLiterals(text: string, language: Language, allowance: Allowance): Source {
  const tokens = tokensOf(text, language, allowance);
  const reader = new Reader(allowance);
  reader.read(tokens, { key: "", inContent: false });
  return { literals: reader.literals, calls: reader.calls, tokens };
}

/** Every token, with those of the expressions inside strings. */
export function* allTokens(tokens: readonly Token[]): Iterable<Token> {
  for (const token of tokens) {
    yield token;
    if (token.kind === "string") for (const { expression } of token.runs) if (expression) yield* allTokens(expression);
  }
}
