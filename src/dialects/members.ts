// Reads the strings under a node one by one, for members whose shape no dialect knows.
import { isStructural } from "../core/structural.js";
import type { JsonNode } from "../wire/json/node.js";
import type { Events, Form } from "./reply.js";

/** Reasoning is never restored, even in a place that no dialect lists. */
const REASONING =
  /^(?:(?:thinking|thought|reasoning)(?![a-z]{2})|encrypted_?(?:[cC]ontent|[iI]ndex|[sS]tdout)$|signature$)/;
const REASONING_TYPE = /thinking|thought|reasoning/;
/** Inside an unknown member of a delta, these hold pieces of one text. Any other string there is whole. */
const STREAMED = /^(?:text|content|thinking|summary|reasoning|arguments|delta)/;

interface Walk {
  part: string;
  /** Whether a string is a piece of a longer text, by its member's name and its depth below the walk's start. */
  isPiece?(key: string, depth: number): boolean;
  /** Whether to leave out a node and all that is under it. */
  omits?(node: JsonNode): boolean;
}

function formUnder(node: JsonNode, form: Form): Form {
  if (form !== "unknown" && form !== "echo") return form;
  const isReasoning =
    REASONING.test(node.key) ||
    (node.kind === "object" &&
      (node.get("thought")?.source === "true" || REASONING_TYPE.test(node.textOf("type") ?? "")));
  if (isReasoning) return "kept";
  return node.key === "error" ? "echo" : form;
}

/** `around` holds what encloses `node`, outermost first. */
export function* stringsUnder(walk: Walk, field: string, node: JsonNode, outer: Form, around: JsonNode[]): Events {
  if (walk.omits?.(node)) return;
  const { part } = walk;
  const form = formUnder(node, outer);
  if (node.kind === "string") {
    const type = walk.isPiece?.(node.key, around.length) ? "delta" : "whole";
    if (type === "delta" || !isStructural(node.text as string)) yield { type, part, field, node, form, around };
    return;
  }
  if (node.children.length === 0) return;
  // A long walk may find nothing, and its reader must still get the chance to pause.
  yield undefined;
  const inside = [...around.slice(-3), node];
  // The deltas of parallel calls take turns in one place of a list, and are told apart by their index.
  const path = `${field}${node.numberOf("index") ?? ""}`.slice(-200);
  for (const [n, child] of node.children.entries()) {
    const name = node.kind === "array" ? String(n) : child.key;
    if (child.key.length >= 16)
      yield { type: "whole", part, field: `${path}/${name}`, node: child.keyNode(), form, around: inside };
    if (child.kind !== "scalar") yield* stringsUnder(walk, `${path}.${name}`, child, form, inside);
  }
}

/** Every string under `node`, each as a whole field of its own. */
export const wholes = (part: string, field: string, node: JsonNode | undefined, form: Form): Events =>
  node ? stringsUnder({ part }, field, node, form, []) : [];

const isPiece: Walk["isPiece"] = (key, depth) => depth === 1 || STREAMED.test(key);

/** What the model wrote in the members of `owner` that are not among the `listed` ones. */
export function* otherMembers(part: string, owner: JsonNode, listed: readonly string[], isDelta = false): Events {
  for (const member of owner.children)
    if (member.kind !== "scalar" && !listed.includes(member.key))
      yield* stringsUnder({ part, isPiece: isDelta ? isPiece : undefined }, `+${member.key}`, member, "unknown", [
        owner,
      ]);
}
