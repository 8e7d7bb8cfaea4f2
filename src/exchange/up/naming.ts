// Writes a request's tool names in their wire form.

import { type Digests, nameKey, PinLookup, type Pins } from "../../core/pins.js";
import { createNameTable, type NameRule, type NameTable, type OfferedTool } from "../../tools/names/names.js";
import type { Edit } from "../../wire/json/edits.js";
import type { Outline, Section } from "./outline.js";

/** Finds how the model spelled the calls in the new sections. A result goes by the spelling of its call, a turn earlier. */
export function recallSpellings({ fresh }: Outline, digests: Digests, pins: Pins): void {
  const lookups = { call: new PinLookup(pins), result: new PinLookup(pins) };
  for (const { section } of fresh) recallIn(section, digests, lookups);
}

function recallIn(section: Section, digests: Digests, lookups: Record<"call" | "result", PinLookup>): void {
  const { sites, turn } = section;
  for (const site of sites) {
    if (site.role !== "call" && site.role !== "result") continue;
    const lookup = lookups[site.role];
    const { counted } = lookup;
    const recall = (id: string): Edit[] | undefined =>
      lookup.wrote(nameKey(digests, site.role === "call" ? turn : turn - 1, id, site.name, site.group));
    const [name, group] = (site.id ? recall(site.id) : undefined) ?? recall("") ?? [];
    if (lookup.counted > counted) section.revision = undefined;
    if (name) site.produced = { name: name.text, group: group?.text || undefined };
  }
}

/** `earlier`: the tools of the reply that this request continues. */
export function nameTableOf(
  placed: Outline["placed"],
  earlier: readonly OfferedTool[],
  rule: NameRule,
  namespace: string | undefined,
): NameTable {
  const offered = new Map(earlier.map((tool) => [`${tool.group}\n${tool.name}`, tool]));
  let hasUnlisted = false;
  for (const { section } of placed)
    for (const { role, name, group } of section.sites) {
      hasUnlisted ||= role === "toolset";
      if (role === "definition" || role === "fixed")
        offered.set(`${group}\n${name}`, { name, group, fixed: role === "fixed" });
    }
  return createNameTable([...offered.values()], rule, namespace, hasUnlisted);
}

/** Adds a section's edits to `into`, counted from the start of the body. */
export function editsOf({ edits, sites }: Section, base: number, table: NameTable, into: Edit[]): void {
  if (edits.length + sites.length === 0) return;
  for (const { start, end, text } of edits) into.push({ start: start + base, end: end + base, text });
  const rename = (start: number, end: number, from: string | undefined, to: string): void => {
    // A name with a secret in it keeps its placeholder instead.
    if (from !== to && !edits.some((edit) => edit.start < end && edit.end > start))
      into.push({ start: start + base, end: end + base, text: JSON.stringify(to) });
  };
  for (const { role, start, end, name, group, groupSpan, produced } of sites) {
    if (role === "toolset") continue;
    const wire = role === "group" ? table.wireGroup(name) : (produced?.name ?? table.wireName(name, group));
    rename(start, end, name, wire);
    // A deferred top-level function is its own namespace.
    if (groupSpan && group)
      rename(...groupSpan, group, produced?.group ?? (group === name ? wire : table.wireGroup(group)));
  }
}
