// The edits that make a body fit for the record.
import type { Hider } from "../../core/hider.js";
import { isStructural } from "../../core/structural.js";
import type { RequestFormat } from "../../dialects/request.js";
import type { Steps } from "../../steps.js";
import { type Edit, inBytes } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import { tryReadJson } from "../../wire/json/reader.js";
import { tag } from "./roles.js";
import { decode, encodeEdits } from "./texts.js";

function* maskStrings(node: JsonNode, hider: Hider, edits: Edit[]): Steps<void> {
  if (!isStructural(node.key)) yield* encodeEdits(node.keyNode(), yield* hider.masks(node.key), edits);
  if (node.tag === "credential")
    edits.push({ start: node.start, end: node.end, text: node.kind === "object" ? "{}" : '""' });
  else if (node.kind === "string")
    yield yield* encodeEdits(node, yield* hider.masks(yield* decode(node), node.key), edits);
  else for (const child of node.children) yield* maskStrings(child, hider, edits);
}

export function* masksOfBody(bytes: Buffer, hider: Hider, format?: RequestFormat): Steps<Edit[]> {
  const root = tryReadJson(bytes);
  if (!root) return inBytes(bytes.toString(), yield* hider.masks(bytes.toString()));
  if (format) {
    const body = format.unwrap?.(root) ?? root;
    tag(format.body, body);
    for (const entry of body.list(format.history ?? "")) tag(format.entry, entry);
  }
  const edits: Edit[] = [];
  yield* maskStrings(root, hider, edits);
  return edits;
}
