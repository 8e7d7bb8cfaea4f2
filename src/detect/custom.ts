// The user's own rules. They run on RE2, whose time is linear, so no pattern can stall the gateway.
import { RE2JS } from "re2js";
import type { Config } from "../config/schema.js";
import { CoatcheckError } from "../errors.js";
import { linesOf } from "./characters.js";
import type { Finding } from "./types.js";

/** Returns a finder for each rule. A group named `secret` narrows what is hidden. */
export function customFinders(rules: Config["secrets"]["rules"]): ((text: string) => Finding[])[] {
  return rules.map(({ name, pattern }) => {
    const compiled = compile(name, pattern);
    const group = Object.hasOwn(compiled.namedGroups(), "secret") ? "secret" : 0;
    return (text) => {
      const found: Finding[] = [];
      for (const matcher = compiled.matcher(text); matcher.find(); ) {
        const [start, end] = [matcher.start(group), matcher.end(group)];
        if (start < end)
          for (const line of linesOf(text, { start, end })) found.push({ ...line, rule: name, category: "custom" });
      }
      return found;
    };
  });
}

function compile(name: string, pattern: string): RE2JS {
  let compiled: RE2JS;
  try {
    compiled = RE2JS.compile(pattern, RE2JS.MULTILINE);
  } catch {
    // RE2's message quotes the pattern, which may spell out a secret.
    throw new CoatcheckError(
      "config",
      `the pattern of secrets.rules "${name}" is not valid RE2. Check its brackets; RE2 has no lookaround or backreferences.`,
    );
  }
  if (!compiled.matches("")) return compiled;
  throw new CoatcheckError(
    "config",
    `the pattern of secrets.rules "${name}" matches empty text. Make it require a character.`,
  );
}
