// The few changes that a JSON schema needs between APIs. A schema that needs none is copied as it is.
import { CoatcheckError } from "../errors.js";
import { runNow } from "../steps.js";
import { JsonNode } from "../wire/json/node.js";
import { type Json, Source, sizeOf, tryReadInSteps } from "./json.js";
import { objectAt } from "./reading.js";

export const NO_INPUT = new Source('{"type":"object","properties":{}}');

/** Keywords whose value is a schema or a list of them, and those whose members are schemas. */
const HOLDS_SCHEMAS = /^(?:items|prefixItems|additionalProperties|anyOf|any_of|oneOf|allOf|not)$/;
const NAMES_SCHEMAS = /^(?:properties|\$defs|definitions|patternProperties)$/;
const UNIONS = ["anyOf", "oneOf", "allOf"];

/** A schema's keywords, each with its value as JSON. */
type Keywords = Map<string, string>;

/** A schema is rewritten without a pause. */
const MAX_REWRITTEN_BYTES = 512 << 10;

function checkSize(schema: Json): void {
  if (sizeOf(schema) <= MAX_REWRITTEN_BYTES) return;
  throw new CoatcheckError(
    "too-large",
    `a schema that the provider needs in another form is larger than ${MAX_REWRITTEN_BYTES} bytes, the most that can be converted. Send a smaller one.`,
  );
}

const nodeOf = (schema: Json): JsonNode | undefined =>
  schema instanceof JsonNode ? schema : runNow(tryReadInSteps(Buffer.from(schema.source)));

/** Built with `+`, which does not copy, so that a deep schema is not copied once for each level. */
function objectOf(keywords: Keywords): string {
  let members = "";
  for (const [key, value] of keywords) members += `${members && ","}${JSON.stringify(key)}:${value}`;
  return `{${members}}`;
}

function rewritten(node: JsonNode, change: (keywords: Keywords, node: JsonNode) => void): string {
  if (node.kind === "array" && node.children.length > 0)
    return `[${node.children.reduce((list, child) => list + (list && ",") + rewritten(child, change), "")}]`;
  if (node.kind !== "object") return node.source;
  const keywords: Keywords = new Map();
  for (const member of node.children) {
    const { key, children } = member;
    if (NAMES_SCHEMAS.test(key) && member.kind === "object")
      keywords.set(key, objectOf(new Map(children.map((child) => [child.key, rewritten(child, change)]))));
    else keywords.set(key, HOLDS_SCHEMAS.test(key) ? rewritten(member, change) : member.source);
  }
  change(keywords, node);
  return objectOf(keywords);
}

/** Gemini's own form has types in upper case, `nullable`, and counts in strings. */
export function fromGoogle(schema: JsonNode): Json {
  checkSize(schema);
  const change = (keywords: Keywords, node: JsonNode): void => {
    const type = keywords.get("type")?.toLowerCase();
    if (type === '"type_unspecified"') keywords.delete("type");
    else if (type) keywords.set("type", node.has("nullable") && type.startsWith('"') ? `[${type},"null"]` : type);
    for (const [key, value] of [...keywords]) {
      const keyword = key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
      const isCount = /^(?:min|max)[A-Z]/.test(keyword) && /^"(?:0|[1-9]\d*)"$/.test(value);
      if (keyword !== key || keyword === "nullable" || keyword === "propertyOrdering") keywords.delete(key);
      if (keyword !== "nullable" && keyword !== "propertyOrdering")
        keywords.set(keyword, isCount ? value.slice(1, -1) : value);
    }
  };
  return new Source(rewritten(schema, change));
}

const BOUNDS = /^(?:minimum|maximum|exclusiveM\w+|multipleOf|minLength|maxLength|minItems|maxItems|uniqueItems)$/;

/** Claude holds an answer only to a schema whose objects are closed and that has no bounds. */
export function closed(schema: Json, onDropped: () => void): Json {
  const change = (keywords: Keywords): void => {
    if (keywords.get("type")?.includes('"object"') || keywords.has("properties"))
      keywords.set("additionalProperties", "false");
    for (const key of keywords.keys()) if (BOUNDS.test(key) && keywords.delete(key)) onDropped();
  };
  checkSize(schema);
  const root = nodeOf(schema);
  return root ? new Source(rewritten(root, change)) : schema;
}

/** Claude takes a tool only if the root of its schema is a plain object, so a union's properties are pooled there. */
export function withPlainRoot(schema: Json, onDropped: () => void): Json {
  const root = nodeOf(schema);
  if (!root) return schema;
  const branches = UNIONS.flatMap((key) => root.list(key));
  if (root.textOf("type") === "object" && branches.length === 0) return schema;
  checkSize(schema);
  const keywords: Keywords = new Map(root.children.map(({ key, source }) => [key, source]));
  for (const key of UNIONS) if (keywords.delete(key)) onDropped();
  const properties = [...branches, root].flatMap((branch) => objectAt(branch, "properties")?.children ?? []);
  keywords.set("type", '"object"');
  keywords.set("properties", objectOf(new Map(properties.map(({ key, source }) => [key, source]))));
  return new Source(objectOf(keywords));
}
