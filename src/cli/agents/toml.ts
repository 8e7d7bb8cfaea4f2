// Reads the tables and strings of a TOML file, which is all that finding a provider takes. Other values stay as written.
import { type Settings, unreadable } from "./settings.js";

const SPACE = /(?:\s|#[^\n]*)*/y;
const STRING = /"""(?:[^\\]|\\[\s\S])*?"{3,5}|'''[\s\S]*?'{3,5}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'/y;
const BARE_KEY = /[\w-]+/y;
const BARE_VALUE = /[\w+-][^,\]}#\n]*/y;
const ESCAPE = /\\(?:u([\da-f]{4})|U([\da-f]{8})|\s+|(.))/gi;
const ESCAPED: Record<string, string> = { n: "\n", r: "\r", t: "\t", b: "\b", f: "\f" };

function unquoted(literal: string): string {
  const body = /^("""|''')/.test(literal) ? literal.slice(3, -3).replace(/^\r?\n/, "") : literal.slice(1, -1);
  if (literal.startsWith("'")) return body;
  return body.replace(ESCAPE, (_all, short?: string, long?: string, letter = "") => {
    const code = short ?? long;
    return code ? String.fromCodePoint(Number.parseInt(code, 16)) : (ESCAPED[letter] ?? letter);
  });
}

/** Without a prototype, so that no key is special. */
const newTable = (): Settings => Object.create(null);

function tableIn(root: Settings, path: readonly string[]): Settings {
  return path.reduce((table, key) => {
    if (typeof table[key] !== "object") table[key] = newTable();
    return table[key] as Settings;
  }, root);
}

export function parseToml(text: string, source: string): Settings {
  let at = 0;

  function take(pattern: RegExp): string | undefined {
    SPACE.lastIndex = at;
    pattern.lastIndex = at + (SPACE.exec(text)?.[0].length ?? 0);
    const found = pattern.exec(text)?.[0];
    if (found !== undefined) at = pattern.lastIndex;
    return found;
  }

  function need(pattern: RegExp): string {
    const found = take(pattern);
    if (found === undefined) throw unreadable(source, "TOML");
    return found;
  }

  function keyPath(): string[] {
    const path: string[] = [];
    do path.push(take(BARE_KEY) ?? unquoted(need(STRING)));
    while (take(/\./y));
    return path;
  }

  function assign(table: Settings): void {
    const path = keyPath();
    need(/=/y);
    tableIn(table, path.slice(0, -1))[path.at(-1) as string] = value();
  }

  function value(): unknown {
    if (take(/\[/y)) {
      const items: unknown[] = [];
      for (; !take(/\]/y); take(/,/y)) items.push(value());
      return items;
    }
    if (take(/\{/y)) {
      const table = newTable();
      for (; !take(/\}/y); take(/,/y)) assign(table);
      return table;
    }
    return take(BARE_VALUE)?.trim() ?? unquoted(need(STRING));
  }

  const root = newTable();
  for (let table = root; take(/$/y) === undefined; ) {
    if (!take(/\[\[?/y)) assign(table);
    else {
      table = tableIn(root, keyPath());
      need(/\]\]?/y);
    }
  }
  return root;
}
