// Reading the function tools of a Chat request and their JSON schemas.
import type { JsonNode } from "../../wire/json/node.js";
import { objectAt } from "./chat-calls.js";

export const DEFINITIONS = ["$defs", "definitions"];

/** The `function` object of each tool. */
export function functionsOf(request: JsonNode): JsonNode[] {
  return request.list("tools").flatMap((tool) => objectAt(tool, "function") ?? []);
}

export function typesOf(schema: JsonNode): (string | undefined)[] {
  const type = schema.get("type");
  return type?.kind === "array" ? type.children.map(({ text }) => text) : type ? [type.text] : [];
}

export const requiredOf = (schema: JsonNode): Set<string | undefined> =>
  new Set(schema.list("required").map(({ text }) => text));

/** The values that `const` or `enum` allows, if the schema has either. */
export function choicesOf(schema: JsonNode): unknown[] | undefined {
  const [one, many] = [schema.get("const"), schema.get("enum")];
  if (one) return [JSON.parse(one.source)];
  return many?.kind === "array" ? (JSON.parse(many.source) as unknown[]) : undefined;
}

/** Follows a reference to the root or to one of its definitions; no other kind. */
export function targetOf(reference: string, root: JsonNode): JsonNode | undefined {
  const [hash, section = "", name = "", more] = reference.split("/", 4);
  if (reference === "#") return root;
  return hash === "#" && DEFINITIONS.includes(section) && !more ? objectAt(root.get(section), name) : undefined;
}

/** The plain schemas that these stand for, through references and unions. */
export function alternativesOf(schemas: readonly JsonNode[], root: JsonNode): JsonNode[] {
  const seen = new Set(schemas);
  const plain: JsonNode[] = [];
  for (const schema of seen) {
    const target = targetOf(schema.textOf("$ref") ?? "", root);
    const branches = target ? [target] : [...schema.list("anyOf"), ...schema.list("oneOf")];
    for (const branch of branches) seen.add(branch);
    if (branches.length === 0) plain.push(schema);
  }
  return plain;
}

export function admitsNull(schema: JsonNode, root: JsonNode): boolean {
  return alternativesOf([schema], root).some((plain) => {
    const types = typesOf(plain);
    return (types.length === 0 || types.includes("null")) && (choicesOf(plain)?.includes(null) ?? true);
  });
}
