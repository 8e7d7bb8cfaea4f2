// Says where a setting goes in the configuration file as it is now, since a second `secrets:` would make it invalid.
// Only the file's shape is used: none of its values reaches the page.
import { existsSync } from "node:fs";
import { isCollection, isMap, isNode, isScalar, isSeq, LineCounter, type Node, parseDocument, stringify } from "yaml";
import { readTextFile } from "../../config/file.js";
import { CoatcheckError } from "../../errors.js";
import type { Placement, Setting } from "./api.js";

const nested = (path: readonly string[], value: unknown): unknown =>
  path.reduceRight((inner, key) => ({ [key]: inner }), value);

const block = (value: unknown, indent: number): string =>
  stringify(value, { lineWidth: 0, singleQuote: true }).trimEnd().replace(/^/gm, " ".repeat(indent));

export function placeIn(source: string, { path, value, appends }: Setting): Omit<Placement, "file"> {
  const lineCounter = new LineCounter();
  const document = parseDocument(source.replace(/\r\n?/g, "\n"), { lineCounter, logLevel: "silent" });
  if (document.errors.length > 0)
    throw new CoatcheckError("config", 'the configuration file is not valid YAML. "coatcheck doctor" names the line.');
  const at = (node: Node): { line: number; col: number } => lineCounter.linePos(node.range?.[0] ?? 0);

  let node: Node | null = document.contents;
  let keyNode: Node | undefined;
  let [depth, isInFlow] = [0, false];
  for (; depth < path.length && isMap(node); depth++) {
    const pair = node.items.find(({ key }) => String(key) === path[depth]);
    if (!pair || !isNode(pair.key)) break;
    isInFlow = node.flow === true;
    [keyNode, node] = [pair.key, isNode(pair.value) ? pair.value : null];
  }

  const missing = nested(path.slice(depth), appends ? [value] : value);
  const place = { key: path[depth - 1] ?? "", line: at(keyNode ?? node ?? document.createNode(null)).line };
  const isOpen = depth < path.length ? isMap(node) : appends === true && isSeq(node);
  if (isOpen && isCollection(node) && node.flow) {
    const text = JSON.stringify(missing).slice(1, -1) + (node.items.length > 0 ? ", " : "");
    return { ...place, how: "inside", text };
  }
  const indent = isOpen && node ? at(node).col - 1 : undefined;
  if (!keyNode) return { ...place, how: "end", text: block(missing, indent ?? 0) };
  const isEmpty = !isInFlow && isScalar(node) && node.source === "" && node.value === null;
  if (isOpen || isEmpty) return { ...place, how: "below", text: block(missing, indent ?? at(keyNode).col + 1) };
  return { ...place, how: "replace", text: typeof missing === "string" ? block(missing, 0) : JSON.stringify(missing) };
}

export function placeSetting(file: string | undefined, setting: Setting): Placement {
  const source = file && existsSync(file) ? readTextFile(file, "--config") : "";
  return { file: file ?? "config.yaml", ...placeIn(source, setting) };
}
