// Applies a dialect's tables to a request: what is sealed, media or prose, and where tools are named.

import type { Spelling } from "../../core/reply-pins.js";
import { definitionUnlessCalledFromCode } from "../../dialects/common.js";
import type { Role } from "../../dialects/dialect.js";
import type { JsonNode } from "../../wire/json/node.js";
import { type Paths, visitPaths } from "../../wire/json/paths.js";

/** Offsets count from the start of the body, until a section takes it in. */
export interface NameSite {
  role: "definition" | "fixed" | "reference" | "call" | "result" | "group" | "toolset";
  start: number;
  end: number;
  name: string;
  group?: string;
  /** Where the group is written beside the name. */
  groupSpan?: [number, number];
  id?: string;
  /** How the model spelled it. */
  produced?: Spelling;
}

function callId(owner: JsonNode, outer: JsonNode): string | undefined {
  return (
    owner.textOf("call_id") ??
    owner.textOf("toolUseId") ??
    owner.textOf("tool_call_id") ??
    owner.textOf("id") ??
    outer.textOf("id")
  );
}

/** Tags each node with its role, and returns the name sites, counted from the start of the body. */
export function tag(paths: Paths<Role>, root: JsonNode): NameSite[] {
  const sites: NameSite[] = [];
  const add = (role: NameSite["role"], node?: JsonNode, group?: string, groupNode?: JsonNode, id?: string): void => {
    if (node?.kind !== "string") return;
    const groupSpan: NameSite["groupSpan"] =
      groupNode?.kind === "string" ? [groupNode.start, groupNode.end] : undefined;
    sites.push({
      role,
      start: node.start,
      end: node.end,
      name: node.text as string,
      group,
      groupSpan,
      id,
      produced: undefined,
    });
  };
  visitPaths(paths, root, (role, node, owner, outer) => {
    if (role === "sealed" || role === "credential" || role === "media" || role === "prose" || role === "model")
      node.tag = role;
    else if (role === "toolset") sites.push({ role, start: node.start, end: node.end, name: "" });
    else if (role === "namespace") {
      add("group", node.get("name"));
      for (const tool of node.list("tools"))
        add(definitionUnlessCalledFromCode(tool), tool.get("name"), node.textOf("name"));
    } else {
      const group = owner.has("namespace") ? owner.get("namespace") : undefined;
      add(role, node, group?.text, group, callId(owner, outer));
    }
  });
  return sites;
}
