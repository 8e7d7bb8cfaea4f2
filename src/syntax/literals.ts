// The string literals of JavaScript, of Python and its like, or of JSON that is cut off, each with the member and
// the call that it stands in. Concatenations and variables that hold a literal are followed; nothing else is.

import { Variables } from "../wall/variables.js";
import { closingQuote, decodeEscapes } from "./escapes.js";

/** One string of a call's arguments. */
export interface Field {
  text: string;
  /** The member that holds it, directly or in an array. */
  key: string;
  /** The same value for all strings of one array. */
  list: object | undefined;
  /** Whether it lies somewhere under a member that holds content, such as `body`. */
  inContent: boolean;
  /** How many objects it lies in: 1 for a member of the arguments themselves. */
  depth: number;
}

export interface Literal extends Field {
  /** The call of `tools.NAME(…)` or `fetch(…)` that it stands in. */
  call: { name: string } | undefined;
}

export interface Source {
  literals: Literal[];
  /** Everything else, but for what is surely a comment. */
  code: string;
  /** The names of all such calls. */
  calls: string[];
}

export const CONTENT_KEY =
  /^(?:body|data|json|payload|form|headers|variables|contents?|edits|metadata|properties|fields)$/i;

type Scope = Omit<Literal, "text">;

const TOKEN = /\s+|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|[\w$]+(?:\.[\w$]+){0,8}|"""|'''|[\s\S]/y;
const REGEX_LITERAL = /(?:\\.|[^\\/\n]){1,200}\//y;
const INTERPOLATION = /\$\{([^{}]{0,200})\}/g;
/** `//` divides in Python and `#` is code in others, so after code on its line a comment may hold no string. */
const COMMENT =
  /(?<=(?:^|\n)[ \t]{0,80})(?:\/\/|#(?![\w$])).*|(?<=\s)(?:\/\/|# )[^"'`\n]{0,400}(?=\n|$)|\/\*[^"'`]{0,400}?\*\//y;
const MAX_SCOPES = 1024;

export function readLiterals(text: string): Source {
  const source: Source = { literals: [], code: "", calls: [] };
  const variables = new Variables(text.length);
  const scopes: Scope[] = [];
  let scope: Scope = { key: "", list: undefined, inContent: false, depth: 0, call: undefined };
  /** The expression being read, the variable that it is assigned to, and the last token before this one. */
  let value: string | undefined;
  let isLiteral = false;
  let target: string | undefined;
  let previous = "";
  /** Whether the expression began where a member's name may stand, unlike the `b` of `a ? b : c`. */
  let mayBeKey = false;

  const finish = (): void => {
    if (value !== undefined && target) variables.set(target, value);
    if (value !== undefined && isLiteral) source.literals.push({ ...scope, text: value });
    [value, target, isLiteral] = [undefined, undefined, false];
  };
  const operand = (more: string, literal: boolean): void => {
    if (value !== undefined && previous !== "+") finish();
    mayBeKey = previous === "{" || previous === ",";
    value = (value ?? "") + more;
    isLiteral ||= literal;
  };

  for (let at = 0; at < text.length; ) {
    COMMENT.lastIndex = at;
    if ("#/".includes(text[at] as string) && COMMENT.test(text)) {
      at = COMMENT.lastIndex;
      continue;
    }
    TOKEN.lastIndex = at;
    const token = (TOKEN.exec(text) as RegExpExecArray)[0];
    at += token.length;
    if (/^["'`]/.test(token)) {
      const end = closingQuote(text, at, token);
      let body = decodeEscapes(text.slice(at, end));
      if (token === "`")
        body = body.replace(INTERPOLATION, (_, expression: string) => {
          source.code += ` ${expression} `;
          return /["'`]/.test(expression) ? expression : variables.get(expression.trim());
        });
      operand(body, true);
      at = end + token.length;
      previous = body;
      continue;
    }
    source.code += token;
    if (/^(?:\s|\/[/*])/.test(token)) continue;

    if (/^[\w$]/.test(token)) {
      const known = variables.get(token);
      // In `{ cmd }` the variable names the member too.
      if (known.length > 1 && scope.key === "" && /^[{,]$/.test(previous)) scope.key = token;
      operand(known, known.length > 1);
    } else if (token === ":" && mayBeKey && value !== undefined && /^[\w$-]{1,64}$/.test(previous)) {
      if (value === previous && value.includes("CCK")) source.code += ` ${previous} `;
      [value, isLiteral] = [undefined, false];
      scope.key = previous;
    } else if (token === "=" && /^[\w$]{1,64}$/.test(previous)) {
      [value, isLiteral, target] = [undefined, false, previous];
    } else if (token !== "+") {
      finish();
      if (token === "/" && /^[(,=:!&|?]$/.test(previous)) {
        REGEX_LITERAL.lastIndex = at;
        const pattern = REGEX_LITERAL.exec(text)?.[0] ?? "";
        source.code += pattern;
        at += pattern.length;
      } else if (token === "," && !scope.list) scope.key = "";
      else if ("([{".includes(token) && scopes.length < MAX_SCOPES) {
        scopes.push(scope);
        scope = enter(scope, token, previous);
        if (scope.call && scope.call !== scopes.at(-1)?.call) source.calls.push(scope.call.name);
      } else if (")]}".includes(token)) scope = scopes.pop() ?? scope;
    }
    previous = token;
  }
  finish();
  return source;
}

function enter(outer: Scope, bracket: string, previous: string): Scope {
  const name = bracket === "(" ? /^(?:tools\.(.+)|(fetch))$/.exec(previous) : null;
  if (name)
    return { key: "", list: undefined, inContent: false, depth: 0, call: { name: (name[1] ?? name[2]) as string } };
  return {
    key: bracket === "{" ? "" : outer.key,
    list: bracket === "[" ? {} : undefined,
    inContent: outer.inContent || CONTENT_KEY.test(outer.key),
    depth: outer.depth + (bracket === "{" ? 1 : 0),
    call: outer.call,
  };
}
