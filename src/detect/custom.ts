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
    function find(text: string): Finding[] {
      const found: Finding[] = [];
      for (const matcher = compiled.matcher(text); matcher.find(); ) {
        for (const line of linesOf(matcher.group(group) ?? "", matcher.start(group)))
          found.push({ ...line, rule: name, category: "custom" });
      }
      return found;
    }
    // RE2's `$` stops only before \n, so a text with CRLF is read once more, with a \n in each \r's place.
    const hasEnd = pattern.includes("$");
    return (text) => find(text).concat(hasEnd && text.includes("\r\n") ? find(text.replaceAll("\r\n", "\n\n")) : []);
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
