// Finds the entry of `models` for a model's name.
import { matchesWildcard } from "../syntax/wildcard.js";
import type { ModelEntry } from "./keys/upstreams.js";

export type Models = Readonly<Record<string, string | ModelEntry>>;

export const asEntry = (entry: string | ModelEntry): ModelEntry =>
  typeof entry === "string" ? { model: entry } : entry;

/** The entry of exactly this name, or else that of the longest pattern that fits it. */
export function modelEntryFor(models: Models, name: string): ModelEntry | undefined {
  let best = Object.hasOwn(models, name) ? name : undefined;
  if (best === undefined)
    for (const pattern in models)
      if (pattern.length > (best?.length ?? 0) && matchesWildcard(pattern, name)) best = pattern;
  return best === undefined ? undefined : asEntry(models[best] as string | ModelEntry);
}
