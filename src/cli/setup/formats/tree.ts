// Edits JSON and YAML by the positions of their values. YAML's brackets and braces are edited as JSON's are.
import { type Node as JsonNode, parseTree } from "jsonc-parser";
import { isCollection, isMap, isNode, isPair, parseDocument, stringify } from "yaml";
import { readYaml } from "../../../config/yaml.js";
import { type Path, parseJson, withValue } from "../../agents/settings.js";
import { checkedFormat, lineBreakOf, spliced, withLinesAdded } from "./format.js";

interface Node {
  start: number;
  end: number;
  /** `block`: a YAML map or list that is written by indentation. */
  layout: "scalar" | "brackets" | "block";
  entries: Entry[];
}

interface Entry {
  step: string | number;
  /** Where its key starts, or its value if it is in a list. */
  start: number;
  node: Node;
}

const NEXT_COMMA = /^(?:\s|(?:\/\/|#)[^\n]*\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*,/;

function fromJson({ type, offset, length, children = [] }: JsonNode): Node {
  const entries = children.map((child, index): Entry => {
    const [key, value = child] = child.type === "property" ? (child.children ?? []) : [];
    return { step: key?.value ?? index, start: child.offset, node: fromJson(value) };
  });
  const layout = type === "object" || type === "array" ? "brackets" : "scalar";
  return { start: offset, end: offset + length, layout, entries };
}

function fromYaml(node: unknown): Node {
  const [start = 0, end = 0] = (isNode(node) && node.range) || [];
  if (!isCollection(node)) return { start, end, layout: "scalar", entries: [] };
  const entries = node.items.map((item, index): Entry => {
    if (isMap(node) && isPair(item))
      return { step: String(item.key), start: fromYaml(item.key).start, node: fromYaml(item.value) };
    const inner = fromYaml(item);
    return { step: index, start: inner.start, node: inner };
  });
  // A block's own range takes in the comments that follow it.
  if (!node.flow) return { start, end: entries.at(-1)?.node.end ?? end, layout: "block", entries };
  return { start, end, layout: "brackets", entries };
}

const lineStart = (text: string, at: number): number => text.slice(0, at).lastIndexOf("\n") + 1;
const indentAt = (text: string, at: number): string => /^[ \t]*/.exec(text.slice(lineStart(text, at)))?.[0] ?? "";
const spaceBefore = (text: string, at: number): number => text.slice(0, at).trimEnd().length;

/** The end of the line on which a value ends. */
function lineEnd(text: string, valueEnd: number): number {
  const end = spaceBefore(text, valueEnd);
  return end + text.slice(end).search(/\r?\n|$/);
}

const yamlLines = (path: Path, value: unknown): string[] =>
  stringify(withValue(undefined, path, value), { lineWidth: 0 })
    .trimEnd()
    .split("\n");

function addedToBlock(text: string, end: number, column: number, path: Path, value: unknown): string {
  const lines = yamlLines(path, value).map((line) => lineBreakOf(text) + " ".repeat(column) + line);
  return spliced(text, lineEnd(text, end), lineEnd(text, end), lines.join(""));
}

/** `unit` is one step of indentation. Without it, the new entry takes one line. */
function addedToBrackets(text: string, node: Node, [step, ...rest]: Path, value: unknown, unit?: string): string {
  const key = typeof step === "string" ? `${JSON.stringify(step)}: ` : "";
  const entry = (gap?: string): string => key + JSON.stringify(withValue(undefined, rest, value), null, gap);
  const last = node.entries.at(-1);
  const from = last?.node.end ?? node.start + 1;
  const isOneLine = last ? lineStart(text, last.start) <= node.start : unit === undefined;
  if (isOneLine) return spliced(text, from, from, `${last ? ", " : ""}${entry()}`);

  const outer = lineBreakOf(text) + indentAt(text, node.start);
  const newLine = last ? lineBreakOf(text) + indentAt(text, last.start) : outer + unit;
  const tail = text.slice(from, node.end - 1);
  const [ownComma, commaBefore] = NEXT_COMMA.test(tail) ? [",", ""] : ["", last ? "," : ""];
  const comments = tail.trimEnd();
  const closing = last || tail.slice(comments.length).includes("\n") ? "" : outer;
  const added = newLine + entry(unit).replaceAll("\n", newLine) + ownComma + closing;
  return spliced(text, from, from + comments.length, commaBefore + comments + added);
}

function removed(text: string, parent: Node, entry: Entry): string {
  const { start, node } = entry;
  if (parent.layout === "block") {
    const end = lineEnd(text, node.end);
    return spliced(text, lineStart(text, start), end + (/^\r?\n/.exec(text.slice(end))?.[0].length ?? 0));
  }
  const ownComma = NEXT_COMMA.exec(text.slice(node.end))?.[0];
  const without = spliced(text, spaceBefore(text, start), node.end + (ownComma?.length ?? 0), ownComma?.slice(0, -1));
  const previous = parent.entries[parent.entries.indexOf(entry) - 1];
  if (ownComma || !previous) return without;
  const commaEnd = previous.node.end + (NEXT_COMMA.exec(text.slice(previous.node.end))?.[0].length ?? 0);
  return spliced(without, commaEnd - 1, commaEnd);
}

/** `unit` is given for JSON only. */
function* edited(text: string, node: Node, path: Path, value: unknown, unit?: string): Iterable<string> {
  const [step, ...rest] = path;
  // Of two equal keys, the last counts.
  const entry = node.entries.findLast((it) => it.step === step);
  if (!entry) {
    const column = node.start - lineStart(text, node.start);
    if (node.layout === "block") yield addedToBlock(text, node.end, column, path, value);
    if (node.layout === "brackets") yield addedToBrackets(text, node, path, value, unit);
    return;
  }
  const { start, end, layout } = entry.node;
  const written = JSON.stringify(withValue(undefined, rest, value));
  if (rest.length > 0 && layout !== "scalar") yield* edited(text, entry.node, rest, value, unit);
  else if (value === undefined) yield removed(text, node, entry);
  else if (start === end && rest.length > 0)
    yield addedToBlock(text, end, entry.start - lineStart(text, entry.start) + 2, rest, value);
  else if (start === end) yield spliced(text, spaceBefore(text, start), spaceBefore(text, start), ` ${written}`);
  // Only a null may give way to a table.
  else if (rest.length === 0 || /^(?:null|~)$/.test(text.slice(start, end))) yield spliced(text, start, end, written);
}

export const json = checkedFormat(parseJson, (given, path, value) => {
  const text = parseTree(given) ? given : withLinesAdded(given, "{}");
  const root = fromJson(parseTree(text, [], { allowTrailingComma: true }) as JsonNode);
  return edited(text, root, path, value, indentAt(text, root.entries[0]?.start ?? 0) || "  ");
});

export const yaml = checkedFormat(
  (text, source) => readYaml(text, source).value,
  (text, path, value) => {
    const root = fromYaml(parseDocument(text).contents);
    if (root.start === root.end) return [withLinesAdded(text, ...yamlLines(path, value))];
    return edited(text, root, path, value);
  },
);
