// What a JSON string is called. In text the detector sees the words around a value, but a tree hands it one string at a
// time, so it is told the name that those words would have given.
import type { JsonNode } from "../wire/json/node.js";

const VALUE = /^(?:(?:parameter|current|default|string|secret)_?)?value$/i;
const NAME = /^(?:parameter_?)?(?:name|key|variable)$/i;
const FLAG = /^--?[a-z][\w-]*$/i;
const MAX_NAME_BYTES = 256;
const MAX_RECORD_MEMBERS = 32;

const shortTextOf = (node: JsonNode | undefined): string =>
  (node && node.end - node.start <= MAX_NAME_BYTES && node.text) || "";

/**
 * The name that `siblings[index]` has beside its own: that of its record, as in `{ name: "DB_PASSWORD", value: … }` or
 * `password: { value: … }`, or the flag before it in a list of arguments. `ownerKey` names what holds the siblings.
 */
export function labelOf(siblings: readonly JsonNode[], index: number, ownerKey: string): string | undefined {
  const node = siblings[index] as JsonNode;
  if (node.keyStart < 0) {
    const before = shortTextOf(siblings[index - 1]);
    return FLAG.test(before) && !shortTextOf(node).startsWith("-") ? before.replace(/^-+/, "") : undefined;
  }
  if (!VALUE.test(node.key) || siblings.length > MAX_RECORD_MEMBERS) return undefined;
  return shortTextOf(siblings.find(({ key }) => NAME.test(key))) || ownerKey;
}
