// Turns a block of text into calls: Hermes and bare JSON, or Qwen's `<function=…><parameter=…>` elements.
import type { JsonNode } from "../../wire/json/node.js";
import type { Block } from "./call-finder.js";
import { objectAt } from "./chat-calls.js";
import { parseJson, repairJson } from "./repair.js";
import { alternativesOf, typesOf } from "./schema.js";

export interface WrittenCall {
  name: string;
  /** A JSON object. */
  arguments: string;
}

const ARGUMENT_KEYS = ["arguments", "parameters", "args", "input"];
const CALL_KEYS = new Set(["name", "id", "type", ...ARGUMENT_KEYS]);

const readObject = (text: string, repair: boolean): JsonNode | undefined =>
  parseJson(repair ? (repairJson(text) ?? "") : text);

function jsonCall(outer: JsonNode, tagged: boolean, repair: boolean): WrittenCall | undefined {
  const node = objectAt(outer, "function") ?? outer;
  const name = node.textOf("name");
  const given = node.children.filter(({ key }) => ARGUMENT_KEYS.includes(key));
  // Any other member makes it data, or a tool's definition.
  if (name === undefined || given.length > 1 || node.children.some(({ key }) => !CALL_KEYS.has(key))) return undefined;
  const [input] = given;
  if (!input) return tagged ? { name, arguments: "{}" } : undefined;
  const object = input.kind === "string" ? readObject(input.text ?? "", repair) : input;
  return object?.kind === "object" ? { name, arguments: object.source } : undefined;
}

/** Every parameter is written as text, so only its schema tells `007` from a number. */
function parameterValue(text: string, schema: JsonNode | undefined, root: JsonNode | undefined): string {
  const types = schema && root ? alternativesOf([schema], root).flatMap(typesOf) : [];
  const isNull = text === "null" && types.includes("null");
  const source = types.includes("string") && !isNull ? undefined : repairJson(text.trim());
  return source ?? JSON.stringify(text);
}

function elementCall(source: string, schemaOf: (name: string) => JsonNode | undefined): WrittenCall | undefined {
  const [header, name] = /^<function=["']?([^<>"']*)["']?>/.exec(source) ?? [];
  if (header === undefined || name === undefined) return undefined;
  const root = schemaOf(name);
  const elements = source.slice(header.length).split(/<\/parameter>(?=\s*(?:<parameter=|<\/function>$))/);
  if (elements.pop()?.trim() !== "</function>") return undefined;
  const members: string[] = [];
  for (const element of elements) {
    const [opening, key] = /^\s*<parameter=["']?([^<>"']*)["']?>(?:\r?\n)?/.exec(element) ?? [];
    // A parameter that was never closed has swallowed the next one.
    if (opening === undefined || key === undefined || element.includes("\n<parameter=", opening.length))
      return undefined;
    const text = element.slice(opening.length).replace(/\r?\n$/, "");
    members.push(`${JSON.stringify(key)}:${parameterValue(text, root?.get("properties")?.get(key), root)}`);
  }
  return { name, arguments: `{${members.join(",")}}` };
}

/** Undefined unless the whole block is calls. */
export function callsIn(
  { source, tagged }: Block,
  repair: boolean,
  schemaOf: (name: string) => JsonNode | undefined,
): WrittenCall[] | undefined {
  const root = source.startsWith("<") ? undefined : readObject(source, repair);
  const nodes = root?.kind === "array" ? root.children : root ? [root] : undefined;
  const calls = nodes?.map((node) => jsonCall(node, tagged, repair)) ?? [elementCall(source, schemaOf)];
  return calls.length > 0 && calls.every((call) => call !== undefined) ? calls : undefined;
}
