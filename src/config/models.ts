// Finds the entry of `models` for a model's name.
import type { ModelEntry } from "./keys/upstreams.js";

export type Models = Readonly<Record<string, string | ModelEntry>>;

export const asEntry = (entry: string | ModelEntry): ModelEntry =>
  typeof entry === "string" ? { model: entry } : entry;

/** The client chooses the name, so this takes one pass where a regular expression could take many. */
function matches(pattern: string, name: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined || !name.startsWith(first)) return false;
  let at = first.length;
  for (const piece of rest) {
    const found = name.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return name.length - last.length >= at && name.endsWith(last);
}

/** The entry of exactly this name, or else that of the longest pattern that fits it. */
export function modelEntryFor(models: Models, name: string): ModelEntry | undefined {
  let best = Object.hasOwn(models, name) ? name : undefined;
  if (best === undefined)
    for (const pattern in models) if (pattern.length > (best?.length ?? 0) && matches(pattern, name)) best = pattern;
  return best === undefined ? undefined : asEntry(models[best] as string | ModelEntry);
}
