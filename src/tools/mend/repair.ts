// Mends the spelling of JSON: quotes, commas, a code fence and raw control characters. It never closes a string or a
// bracket and never guesses at a value, since a completed `rm -rf /tmp/bui` is a call that nobody wrote.
import type { JsonNode } from "../../wire/json/node.js";
import { JsonError, readJson } from "../../wire/json/reader.js";
import { escapeString } from "../../wire/json/string.js";

const FENCE = /^\s*`+[a-z]*/i;
const TOKEN = /\s*([{}[\]:,"'“]|[^\s{}[\]:,"'“]+)/y;
const PYTHON_WORDS = new Map([
  ["True", "true"],
  ["False", "false"],
  ["None", "null"],
]);

/** Undefined for anything that is not JSON within the reader's limits. */
export function parseJson(text: string): JsonNode | undefined {
  try {
    return readJson(Buffer.from(text));
  } catch (error) {
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}

/** A backslash that begins no JSON escape was meant as a backslash, as in `\d` or `C:\Users`. */
function quote(body: string): string {
  const mended = body.replace(/\\(?:["\\/bfnrt']|u[0-9a-fA-F]{4})|[^ !#-[\]-\uffff]/g, (found) => {
    if (found.length === 1) return escapeString(found);
    return found === "\\'" ? "'" : found;
  });
  return `"${mended}"`;
}

/** The text as valid JSON, or undefined if that would take a guess. Valid JSON comes back as it is. */
export function repairJson(written: string): string | undefined {
  if (parseJson(written)) return written;
  const text = written.replace(FENCE, "");
  let out = "";
  let afterValue = false;
  let separated = false;
  for (let at = 0; ; ) {
    TOKEN.lastIndex = at;
    const [spaced, first] = TOKEN.exec(text) ?? [];
    if (spaced === undefined || first === undefined) break;
    at += spaced.length;
    let token = first;
    separated ||= token === "," || spaced !== token;
    if (token === ",") continue;

    if (`"'“`.includes(token)) {
      const closer = token === "“" ? "”" : token;
      const start = at;
      while (at < text.length && text[at] !== closer) at += text[at] === "\\" ? 2 : 1;
      if (at >= text.length) return undefined;
      token = quote(text.slice(start, at++));
    } else if (!"{}[]:".includes(token)) {
      TOKEN.lastIndex = at;
      token = TOKEN.exec(text)?.[1] === ":" ? JSON.stringify(token) : (PYTHON_WORDS.get(token) ?? token);
    }

    // Commas are dropped above and put back here, wherever one value follows another.
    if (afterValue && !"}]:".includes(token)) {
      if (!separated) return undefined;
      out += ",";
    }
    out += token;
    afterValue = !"{[:".includes(token);
    separated = false;
  }
  return parseJson(out) ? out : undefined;
}
