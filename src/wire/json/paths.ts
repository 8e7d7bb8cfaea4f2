// Tables that give a meaning to places in a JSON value.
//
//   content.*.text            members and elements; `*` is any of them
//   {function,custom}.name    either member
//   *[type=image|file].data   only in objects whose `type` is one of these
//   [signature].text          only if the object has that member; a filter may stand first
import type { JsonNode } from "./node.js";

/** A function decides by the object that holds the place. */
export type Meaning<T extends string> = T | ((owner: JsonNode) => T | undefined);
export type PathTable<T extends string> = Readonly<Record<string, Meaning<T>>>;

/** `owner` holds `node`, and `outer` holds `owner`. */
export type PathVisitor<T> = (meaning: T, node: JsonNode, owner: JsonNode, outer: JsonNode) => void;

export interface Paths<T extends string> {
  members: Map<string, Paths<T>>;
  any: Paths<T> | undefined;
  filters: { key: string; values: string[] | undefined; rest: Paths<T> }[];
  /** The filters on `type`, by each value that they accept. */
  byType: Map<string | undefined, Paths<T>[]>;
  meaning: Meaning<T> | undefined;
}

const empty = <T extends string>(): Paths<T> => ({
  members: new Map(),
  any: undefined,
  filters: [],
  byType: new Map(),
  meaning: undefined,
});
const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

function branches<T extends string>(from: Paths<T>, step: string, eitherCase: boolean): Paths<T>[] {
  if (step === "*") {
    from.any ??= empty();
    return [from.any];
  }
  if (step.startsWith("[")) {
    const [key = "", values] = step.slice(1, -1).split("=");
    const rest = empty<T>();
    if (key === "type" && values)
      for (const type of values.split("|")) from.byType.set(type, [...(from.byType.get(type) ?? []), rest]);
    else from.filters.push({ key, values: values?.split("|"), rest });
    return [rest];
  }
  const names = step.replace(/[{}]/g, "").split(",");
  return [...new Set(eitherCase ? [...names, ...names.map(snakeCase)] : names)].map((name) => {
    const next = from.members.get(name) ?? empty<T>();
    from.members.set(name, next);
    return next;
  });
}

/** With `eitherCase`, each camelCase member also matches in snake_case. */
export function compilePaths<T extends string>(table: PathTable<T>, eitherCase = false): Paths<T> {
  const root = empty<T>();
  for (const [path, meaning] of Object.entries(table)) {
    let ends = [root];
    for (const [step] of path.matchAll(/\[[^\]]*\]|[^.[]+/g))
      ends = ends.flatMap((end) => branches(end, step, eitherCase));
    for (const end of ends) end.meaning = meaning;
  }
  return root;
}

/** The same table, one level down. */
export function under<T extends string>(prefix: string, table: PathTable<T>): PathTable<T> {
  return Object.fromEntries(Object.entries(table).map(([path, meaning]) => [`${prefix}.${path}`, meaning]));
}

export function visitPaths<T extends string>(
  paths: Paths<T>,
  node: JsonNode,
  visit: PathVisitor<T>,
  owner = node,
  outer = node,
): void {
  const meaning = typeof paths.meaning === "function" ? paths.meaning(owner) : paths.meaning;
  if (meaning) visit(meaning, node, owner, outer);
  if (node.children.length === 0) return;
  if (paths.byType.size > 0)
    for (const rest of paths.byType.get(node.textOf("type")) ?? []) visitPaths(rest, node, visit, owner, outer);
  for (const { key, values, rest } of paths.filters)
    if (values ? values.includes(node.textOf(key) ?? "") : node.has(key)) visitPaths(rest, node, visit, owner, outer);
  if (!paths.any && paths.members.size === 0) return;
  for (const child of node.children) {
    const named = paths.members.get(child.key);
    if (named) visitPaths(named, child, visit, node, owner);
    if (paths.any) visitPaths(paths.any, child, visit, node, owner);
  }
}
