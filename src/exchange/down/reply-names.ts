// Gives a reply's tool names and model name back in the client's spelling, and pins how the model spelled its calls.

import type { ReplyPins } from "../../core/reply-pins.js";
import type { CallHead } from "../../dialects/dialect.js";
import type { Resolved } from "../../tools/names/names.js";
import { setString } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import type { Turn } from "../turn.js";
import type { Call } from "./call.js";
import { type Passing, SEEN } from "./lanes.js";

export function replaceName(passing: Passing, node: JsonNode, text: string): void {
  if (node.tag === SEEN || node.text === text) return;
  node.tag = SEEN;
  passing.edits.push(setString(node, text));
}

export function resolveName(
  { table }: Turn,
  passing: Passing,
  name: JsonNode,
  group: JsonNode | undefined,
  writtenGroup = group?.text,
): Resolved {
  const resolved = table.resolve(name.text as string, writtenGroup);
  replaceName(passing, name, resolved.name);
  if (group?.kind === "string" && resolved.group) replaceName(passing, group, resolved.group);
  return resolved;
}

export function nameCall(turn: Turn, passing: Passing, call: Call, { id = "", name, group, builtIn }: CallHead): void {
  const { table, report } = turn;
  call.id ||= id;
  if (builtIn) call.client = { name: builtIn };
  const written = name?.text;
  if (!name || !written) return;
  // A later event may repeat the name without its namespace.
  const writtenGroup = group?.text ?? (call.produced?.name === written ? call.produced.group : undefined);
  const client = resolveName(turn, passing, name, group, writtenGroup);
  const hasDrifted =
    client.reading === "unknown" ? table.offered.length > 0 : client.reading !== "exact" && client.name !== written;
  if (hasDrifted && !call.produced)
    report.note("resolved", written, () => ({
      rule: client.reading,
      from: report.safe(written),
      to: report.safe(client.name),
    }));
  call.produced = { name: written, group: writtenGroup };
  call.client = client;
}

/** A spelling that the provider would refuse is not kept; the pin then only overrides an older one. */
export function pinName({ table }: Turn, pins: ReplyPins, call: Call): void {
  const { client, produced } = call;
  if (!client || !produced || call.isPinned) return;
  call.isPinned = true;
  const isLegal = table.isLegal(produced.name) && (!produced.group || table.isLegal(produced.group));
  if (client.name === produced.name) pins.text(client.name, [], false);
  pins.name(call.id, client, isLegal ? produced : undefined);
}
