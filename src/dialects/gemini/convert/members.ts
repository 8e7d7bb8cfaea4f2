// Gemini's members, which clients may spell in camelCase or in snake_case.
import type { JsonNode } from "../../../wire/json/node.js";

/** What Gemini takes in place of the signature of a call that it did not write. */
export const FOREIGN_SIGNATURE = "skip_thought_signature_validator";

export const camelCased = (key: string): string =>
  key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());

/** The member that has this name in either spelling, unless it is null. */
export function member(node: JsonNode | undefined, name: string): JsonNode | undefined {
  const found = node?.children.findLast(({ key }) => key === name || (key.includes("_") && camelCased(key) === name));
  return found?.kind === "scalar" && found.source === "null" ? undefined : found;
}

/** A list may be given as its only element. */
export function listAt(node: JsonNode | undefined, name: string): readonly JsonNode[] {
  const found = member(node, name);
  return found?.kind === "array" ? found.children : found ? [found] : [];
}

export const numberAt = (node: JsonNode | undefined, name: string): number | undefined =>
  node?.numberOf(member(node, name)?.key ?? name);
