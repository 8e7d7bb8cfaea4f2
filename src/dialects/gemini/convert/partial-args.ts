// Vertex can stream a call's arguments as pieces of values, each with its JSON path. This puts them together.
import type { JsonNode } from "../../../wire/json/node.js";

const STEP = /\.([^.[]+)|\[(\d+)\]|\[["']([^"']*)["']\]/g;
/** Deeper paths are cut here, so that writing the result cannot overflow the stack. */
const MAX_STEPS = 128;

/** A list's keys are numbers. A value that is not a string is kept as it was written. */
type Branch = Map<string | number, Value>;
type Value = Branch | string | { source: string };

function written(value: Value): string {
  if (!(value instanceof Map)) return typeof value === "string" ? JSON.stringify(value) : value.source;
  if (typeof value.keys().next().value === "number") return `[${[...value.values()].map(written).join(",")}]`;
  return `{${[...value].map(([key, inner]) => `${JSON.stringify(String(key))}:${written(inner)}`).join(",")}}`;
}

export class PartialArgs {
  readonly #root: Branch = new Map();

  add(piece: JsonNode): void {
    const steps = [...(piece.textOf("jsonPath") ?? "").matchAll(STEP)].slice(0, MAX_STEPS);
    const keys = steps.map(([, name, index, quoted]) => (index ? Number(index) : (name ?? quoted ?? "")));
    const last = keys.pop();
    if (last === undefined) return;
    let branch = this.#root;
    for (const key of keys) {
      const inner = branch.get(key);
      const next: Branch = inner instanceof Map ? inner : new Map();
      branch.set(key, next);
      branch = next;
    }
    const [text, before] = [piece.textOf("stringValue"), branch.get(last)];
    if (text !== undefined) branch.set(last, (typeof before === "string" ? before : "") + text);
    else branch.set(last, { source: (piece.get("numberValue") ?? piece.get("boolValue"))?.source ?? "null" });
  }

  get source(): string {
    return written(this.#root);
  }
}
