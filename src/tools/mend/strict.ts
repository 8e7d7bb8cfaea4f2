// Strict schemas: every object is closed, and every optional property becomes required and nullable. The way back
// drops the nulls that only this made legal. A schema that strict mode cannot express is left as it is.
import { appendTo, type Edit, splice } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import { objectAt, replace } from "./chat-calls.js";
import { parseJson } from "./repair.js";
import {
  admitsNull,
  alternativesOf,
  choicesOf,
  DEFINITIONS,
  functionsOf,
  requiredOf,
  targetOf,
  typesOf,
} from "./schema.js";

/** OpenAI's limits for one strict schema. */
const MAX_LEVELS = 10;
const MAX_PROPERTIES = 5000;
const MAX_ENUM_VALUES = 1000;

const UNSUPPORTED = new Set(
  (
    "allOf oneOf not if then else dependencies dependentRequired dependentSchemas patternProperties propertyNames " +
    "unevaluatedProperties minProperties maxProperties prefixItems unevaluatedItems contains uniqueItems"
  ).split(" "),
);

const insert = (at: number, text: string): Edit => ({ start: at, end: at, text });

function nullable(schema: JsonNode): Edit[] {
  const [type, values, union] = [schema.get("type"), schema.get("enum"), schema.get("anyOf")];
  if (schema.get("$ref") || schema.get("const") || (union && (type || values)))
    return [insert(schema.start, '{"anyOf":['), insert(schema.end, ',{"type":"null"}]}')];
  if (union) return [appendTo(union, '{"type":"null"}')];
  const edits = values && !choicesOf(schema)?.includes(null) ? [appendTo(values, "null")] : [];
  if (!type || typesOf(schema).includes("null")) return edits;
  if (type.kind === "array") return [...edits, appendTo(type, '"null"')];
  return [...edits, insert(type.start, "["), insert(type.end, ',"null"]')];
}

/** The edits for one function, or undefined if it is strict already or cannot be. Edits at one offset are in order. */
function editsFor(tool: JsonNode, nameOf: (property: JsonNode) => string): Edit[] | undefined {
  const root = objectAt(tool, "parameters");
  const flag = tool.get("strict");
  if (!root || tool.has("strict") || root.textOf("type") !== "object" || root.get("anyOf")) return undefined;
  const edits: Edit[] = [];
  let properties = 0;
  let enumValues = 0;

  const closeObject = (schema: JsonNode, level: number): boolean => {
    const [members, list, extra] = [
      objectAt(schema, "properties"),
      schema.get("required"),
      schema.get("additionalProperties"),
    ];
    const children = members?.children ?? [];
    // An object that names no properties is a free-form map, unless it is a tool without parameters.
    if (extra ? extra.source !== "false" : children.length === 0 && !(members && schema === root)) return false;
    properties += children.length;
    if (level >= MAX_LEVELS || properties > MAX_PROPERTIES || (list && list.kind !== "array")) return false;
    const required = requiredOf(schema);
    const optional = children.filter(({ key }) => !required.has(key));
    if (children.length - optional.length !== required.size) return false;

    for (const property of optional) if (!admitsNull(property, root)) edits.push(...nullable(property));
    if (!children.every((property) => visit(property, level + 1))) return false;
    const names = optional.map(nameOf).join(",");
    if (list && names) edits.push(appendTo(list, names));
    const added = [
      members ? "" : '"properties":{}',
      list ? "" : `"required":[${names}]`,
      extra ? "" : '"additionalProperties":false',
    ];
    if (added.some(Boolean)) edits.push(appendTo(schema, added.filter(Boolean).join(",")));
    return true;
  };

  const visit = (schema: JsonNode | undefined, level: number): boolean => {
    if (schema?.kind !== "object" || schema.children.some(({ key }) => UNSUPPORTED.has(key))) return false;
    const reference = schema.textOf("$ref");
    if (reference !== undefined) return targetOf(reference, root) !== undefined;
    const [types, choices, union] = [typesOf(schema), choicesOf(schema), schema.list("anyOf")];
    enumValues += choices?.length ?? 0;
    if (enumValues > MAX_ENUM_VALUES || (types.length === 0 && !choices && union.length === 0)) return false;
    if (union.length > 0) return !schema.get("properties") && union.every((branch) => visit(branch, level));
    if (types.includes("array") && !visit(schema.get("items"), level)) return false;
    return !types.includes("object") || closeObject(schema, level);
  };

  const definitions = DEFINITIONS.flatMap((section) => objectAt(root, section)?.children ?? []);
  if (![...definitions, root].every((schema) => visit(schema, 0))) return undefined;
  return [...edits, flag ? replace(flag, "true") : appendTo(tool, '"strict":true')];
}

/**
 * Byte edits that offer a Chat request's schemas in strict form; none lies inside a string. `required` repeats the
 * names of properties, so pass the request's `other` edits, and a name with a secret in it is repeated hidden.
 */
export function strictEdits(request: JsonNode, other: readonly Edit[] = []): Edit[] {
  const tools = request.get("tools");
  const inTools = other.filter(({ start, end }) => tools && start > tools.start && end < tools.end);
  const nameOf = ({ bytes, keyStart, keyEnd }: JsonNode): string => {
    const inName = inTools
      .filter(({ start, end }) => start >= keyStart && end <= keyEnd)
      .map(({ start, end, text }) => ({ start: start - keyStart, end: end - keyStart, text }));
    return splice(bytes.subarray(keyStart, keyEnd), inName).toString();
  };
  return functionsOf(request).flatMap((tool) => editsFor(tool, nameOf) ?? []);
}

export const becomesStrict = (tool: JsonNode): boolean => editsFor(tool, () => "") !== undefined;

/** Of a union's objects, those that a value could be: they have its members, and allow its constants. */
function fitting(value: JsonNode, schemas: JsonNode[]): JsonNode[] {
  const objects = schemas.filter((schema) => objectAt(schema, "properties"));
  if (objects.length < 2) return objects;
  return objects.filter((schema) =>
    value.children.every((member) => {
      const property = schema.get("properties")?.get(member.key);
      return property && (member.kind !== "string" || (choicesOf(property)?.includes(member.text) ?? true));
    }),
  );
}

/** `text` without the nulls that stand for an optional property left out. Anything but JSON comes back as it is. */
export function dropAddedNulls(text: string, root: JsonNode): string {
  const parsed = text.includes("null") ? parseJson(text) : undefined;
  if (!parsed) return text;
  const edits: Edit[] = [];

  const visit = (value: JsonNode, schemas: JsonNode[]): void => {
    if (value.children.length === 0 || schemas.length === 0) return;
    const plain = alternativesOf(schemas, root);
    if (value.kind === "array") {
      const items = plain.flatMap((schema) => schema.get("items") ?? []);
      for (const item of value.children) visit(item, items);
      return;
    }
    const objects = fitting(value, plain).map((schema) => ({ schema, required: requiredOf(schema) }));
    let anyKept = false;
    for (const [i, member] of value.children.entries()) {
      const properties = objects.flatMap(({ schema }) => schema.get("properties")?.get(member.key) ?? []);
      const wasAdded =
        member.kind === "scalar" &&
        member.source === "null" &&
        properties.length > 0 &&
        !objects.some(({ required }) => required.has(member.key)) &&
        !properties.some((property) => property.has("nullable") || admitsNull(property, root));
      if (!wasAdded) {
        anyKept = true;
        visit(member, properties);
      } else if (anyKept) edits.push({ start: (value.children[i - 1] as JsonNode).end, end: member.end, text: "" });
      else edits.push({ start: member.keyStart, end: value.children[i + 1]?.keyStart ?? member.end, text: "" });
    }
  };

  visit(parsed, [root]);
  return edits.length > 0 ? splice(parsed.bytes, edits).toString() : text;
}
