// Applies a format's tables to a request, and names a place for the record.
import { indexAt } from "../../core/spans.js";
import type { Place, RequestFormat } from "../../dialects/request.js";
import type { JsonNode } from "../../wire/json/node.js";
import { type Paths, visitPaths } from "../../wire/json/paths.js";
import type { Body } from "./body.js";

/** `owner` holds `node`, and `outer` holds `owner`. */
export interface Placed {
  place: Place;
  node: JsonNode;
  owner: JsonNode;
  outer: JsonNode;
}

export function placesIn(paths: Paths<Place>, root: JsonNode): Placed[] {
  const found: Placed[] = [];
  visitPaths(paths, root, (place, node, owner, outer) => {
    found.push({ place, node, owner, outer });
  });
  return found;
}

/** A history may also be one string, which is what the user said. */
export function placesInEntry(format: RequestFormat, entry: JsonNode): Placed[] {
  const isWholeHistory = entry.kind === "string" && entry.keyStart >= 0;
  return isWholeHistory ? [{ place: "prose", node: entry, owner: entry, outer: entry }] : placesIn(format.entry, entry);
}

/** The members and elements that lead to an offset in the body: `messages[2].content[0].text`. */
export function pathTo(body: Body, offset: number): string {
  const holds = (node: JsonNode | undefined): node is JsonNode =>
    node !== undefined && node.start <= offset && offset < node.end;
  const api = body.kind === "history" ? body : undefined;
  let node = body.kind === "files" ? body.documents[indexAt(body.documents, offset)]?.root : body.root;
  if (api && holds(api.request)) node = api.request;
  let path = "";
  while (holds(node) && node.children.length > 0) {
    const isHistory = node === api?.history && node.kind === "array";
    const children: readonly JsonNode[] = isHistory ? api.entries : node.children;
    const index = indexAt(children, offset);
    path +=
      node.kind === "array" ? `[${index + (isHistory ? api.firstIndex : 0)}]` : `${path && "."}${children[index]?.key}`;
    node = children[index];
  }
  return path || "body";
}
