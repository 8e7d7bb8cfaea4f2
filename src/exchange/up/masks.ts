// The edits that make a body fit for the record.
import type { Hider } from "../../core/hider.js";
import { isStructural } from "../../core/structural.js";
import type { RequestFormat } from "../../dialects/request.js";
import type { Steps } from "../../steps.js";
import { type Edit, inBytes } from "../../wire/json/edits.js";
import { decodeInSteps } from "../../wire/json/long-text.js";
import type { JsonNode } from "../../wire/json/node.js";
import { JsonError, readInSteps } from "../../wire/json/reader.js";
import { bodyOf } from "./body.js";
import { encodeEdits } from "./edits.js";
import { placesIn } from "./places.js";

const BLANKS = { object: "{}", array: "[]", string: '""', scalar: "null" };

function* credentialsIn(root: JsonNode, format: RequestFormat, path: string): Steps<Set<JsonNode>> {
  const body = bodyOf(format, root);
  const tables = body.kind === "history" ? [{ paths: format.body, node: body.request }] : [];
  if (body.kind === "history") for (const node of body.entries) tables.push({ paths: format.entry, node });
  else tables.push({ paths: format.placesAt?.(path) ?? format.body, node: root });
  const credentials = new Set<JsonNode>();
  for (const { paths, node: top } of tables) {
    for (const { place, node } of placesIn(paths, top))
      if (place === "credential" || place === "credentials") credentials.add(node);
    yield;
  }
  return credentials;
}

function* maskStrings(root: JsonNode, hider: Hider, credentials?: ReadonlySet<JsonNode>): Steps<Edit[]> {
  const edits: Edit[] = [];
  const pending = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (!isStructural(node.key)) yield* encodeEdits(node.keyNode(), yield* hider.masks(node.key), edits);
    if (credentials?.has(node)) edits.push({ start: node.start, end: node.end, text: BLANKS[node.kind] });
    else if (node.kind === "string")
      yield* encodeEdits(node, yield* hider.masks(yield* decodeInSteps(node), node.key), edits);
    else for (const child of node.children.toReversed()) pending.push(child);
    yield;
  }
  return edits;
}

/**
 * JSON is masked string by string, so that it stays JSON. Given the format of a request and its path, the credentials
 * that were meant for the provider are left out. The edits count bytes.
 */
export function* masksOfBody(bytes: Buffer, hider: Hider, format?: RequestFormat, path = "/"): Steps<Edit[]> {
  let root: JsonNode;
  try {
    root = yield* readInSteps(bytes, 0, bytes.length);
  } catch (error) {
    if (!(error instanceof JsonError) || error.reason !== "syntax") throw error;
    const text = bytes.toString();
    return inBytes(text, yield* hider.masks(text));
  }
  return yield* maskStrings(root, hider, format && (yield* credentialsIn(root, format, path)));
}
