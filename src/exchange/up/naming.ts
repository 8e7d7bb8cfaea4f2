// Finds where a request names tools, and writes those names in their wire form.
import { type Digests, nameKey, PinLookup, type Pins } from "../../core/pins.js";
import { indexAt } from "../../core/spans.js";
import type { Span } from "../../detect/types.js";
import { callIdOf, definitionUnlessCalledFromCode, groupOf, type NamePlace } from "../../dialects/request.js";
import { CoatcheckError } from "../../errors.js";
import { type Steps, Work } from "../../steps.js";
import { type NameRule, type NameTable, nameTableInSteps, type OfferedTool } from "../../tools/names/names.js";
import type { Edit } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import type { Placed } from "./places.js";

/** Part of the table of names is made without a pause, which this keeps short. */
const MAX_TOOLS = 50_000;

export interface NameSite extends Span {
  place: NamePlace | "group" | "toolset";
  name: string;
  group: string | undefined;
  /** Where the group is written beside the name. */
  groupSpan: Span | undefined;
  id: string | undefined;
  /** How the model spelled it. */
  produced: { name: string; group: string | undefined } | undefined;
}

const NO_SITES: readonly NameSite[] = [];

function siteOf(
  place: NameSite["place"],
  { start, end, text }: JsonNode,
  group?: string,
  groupNode?: JsonNode,
  id?: string,
): NameSite {
  const groupSpan = groupNode && { start: groupNode.start, end: groupNode.end };
  return { place, start, end, name: text ?? "", group, groupSpan, id, produced: undefined };
}

const movedSpan = ({ start, end }: Span, by: number): Span => ({ start: start + by, end: end + by });

export function movedSite({ place, start, end, name, group, groupSpan, id, produced }: NameSite, by: number): NameSite {
  return {
    place,
    start: start + by,
    end: end + by,
    name,
    group,
    groupSpan: groupSpan && movedSpan(groupSpan, by),
    id,
    produced,
  };
}

const isString = (node: JsonNode | undefined): node is JsonNode => node?.kind === "string";

export function sitesAt({ place, node, owner, outer }: Placed): readonly NameSite[] {
  switch (place) {
    case "toolset":
      return [siteOf(place, node)];
    case "namespace": {
      const group = node.get("name");
      const members = node.list("tools").flatMap((tool) => {
        const name = tool.get("name");
        return isString(name) ? [siteOf(definitionUnlessCalledFromCode(tool), name, group?.text)] : [];
      });
      return isString(group) ? [siteOf("group", group), ...members] : members;
    }
    case "definition":
    case "fixed":
    case "reference":
    case "call":
    case "result": {
      const group = groupOf(owner);
      const id = place === "call" || place === "result" ? callIdOf(owner, outer) : undefined;
      return isString(node) ? [siteOf(place, node, group?.text, group, id)] : NO_SITES;
    }
    default:
      return NO_SITES;
  }
}

/** Recalls how the model spelled its calls. A result goes by the spelling of its call, a turn earlier. */
export class ProducedNames {
  readonly #digests: Digests;
  readonly #work = new Work();
  readonly #lookups: Record<"call" | "result", PinLookup>;

  constructor(digests: Digests, pins: Pins) {
    this.#digests = digests;
    this.#lookups = { call: new PinLookup(pins), result: new PinLookup(pins) };
  }

  *recalled(sites: readonly NameSite[], turn: number): Steps<NameSite[]> {
    const all: NameSite[] = [];
    for (const site of sites) {
      all.push(this.#recalled(site, turn));
      if (this.#work.isDue(site.name.length)) yield;
    }
    return all;
  }

  #recalled(site: NameSite, turn: number): NameSite {
    const { place } = site;
    if (place !== "call" && place !== "result") return site;
    const recall = (id: string): Edit[] | undefined =>
      this.#lookups[place].wrote(nameKey(this.#digests, place === "call" ? turn : turn - 1, id, site.name, site.group));
    const [name, group] = (site.id ? recall(site.id) : undefined) ?? recall("") ?? [];
    return name ? { ...site, produced: { name: name.text, group: group?.text || undefined } } : site;
  }
}

/** `earlier`: the tools of the reply that this request continues. */
export function nameTableOf(
  sites: readonly NameSite[],
  earlier: readonly OfferedTool[],
  rule: NameRule,
  namespace: string | undefined,
): Steps<NameTable> {
  const offered = new Map(earlier.map((tool) => [`${tool.group}\n${tool.name}`, tool]));
  let hasUnlisted = false;
  for (const { place, name, group } of sites) {
    hasUnlisted ||= place === "toolset";
    if (place !== "definition" && place !== "fixed") continue;
    if (offered.set(`${group}\n${name}`, { name, group, fixed: place === "fixed" }).size > MAX_TOOLS)
      throw new CoatcheckError("too-large", `the request offers more than ${MAX_TOOLS} tools. Offer fewer.`);
  }
  return nameTableInSteps([...offered.values()], rule, namespace, hasUnlisted);
}

/** Whether a span is clear of the edits, which are in order. A name with a secret in it keeps its placeholder. */
export const isUntouched = ({ start, end }: Span, edits: readonly Edit[]): boolean =>
  (edits[indexAt(edits, start)]?.start ?? end) >= end;

/** Adds the edits that give one site its wire spelling. */
export function addRenamings(site: NameSite, table: NameTable, edits: Edit[]): void {
  const { place, name, group, groupSpan, produced } = site;
  if (place === "toolset") return;
  const wire = place === "group" ? table.wireGroup(name) : (produced?.name ?? table.wireName(name, group));
  if (wire !== name) edits.push({ start: site.start, end: site.end, text: JSON.stringify(wire) });
  if (!groupSpan || !group) return;
  // A deferred top-level function is its own namespace.
  const wireGroup = produced?.group ?? (group === name ? wire : table.wireGroup(group));
  if (wireGroup !== group) edits.push({ start: groupSpan.start, end: groupSpan.end, text: JSON.stringify(wireGroup) });
}
