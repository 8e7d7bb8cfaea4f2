// Offers every tool of a client's as a plain function with a name that the provider accepts, and finds the way back.
import { createNameTable, type NameRule, type NameTable } from "../tools/names/names.js";
import { tryReadJson } from "../wire/json/reader.js";
import { Source } from "./json.js";
import type { Prompt, Tool, ToolName } from "./request.js";
import { NO_INPUT } from "./schema.js";

const ONE_STRING = new Source(
  JSON.stringify({
    type: "object",
    properties: { input: { type: "string", description: "The tool's whole input, as plain text." } },
    required: ["input"],
    additionalProperties: false,
  }),
);

/** OpenAI's name for the namespace of tools that have none. */
const DEFAULT_GROUP = "functions";

/** A deferred function of no namespace comes back in one of its own name. */
const groupOf = ({ name, group }: ToolName): string =>
  !group || group === DEFAULT_GROUP || group === name ? "" : group;
const identityOf = (tool: ToolName): string => `${groupOf(tool)}\n${tool.name}`;

function flattened(tool: ToolName): string {
  const group = groupOf(tool);
  return group === "" || group.endsWith("__") ? group + tool.name : `${group}__${tool.name}`;
}

export class Toolbox {
  /** Between flat names and the provider's spellings. */
  readonly names: NameTable;
  readonly #flatNames = new Map<string, string>();
  readonly #tools = new Map<string, Tool>();

  constructor(tools: readonly Tool[], rule: NameRule) {
    for (const tool of tools) {
      const identity = identityOf(tool);
      // A second search may find the same tool.
      if (this.#flatNames.has(identity)) continue;
      let flat = flattened(tool);
      while (this.#tools.has(flat)) flat += `_${this.#tools.size}`;
      this.#flatNames.set(identity, flat);
      this.#tools.set(flat, tool);
    }
    this.names = createNameTable(
      [...this.#tools.keys()].map((name) => ({ name })),
      rule,
    );
  }

  get offered(): Prompt["tools"] {
    return [...this.#tools].map(([flat, tool]) => ({
      ...tool,
      name: this.names.wireName(flat),
      group: undefined,
      schema: tool.form === "custom" ? ONE_STRING : (tool.schema ?? NO_INPUT),
    }));
  }

  /** Each client's name that the provider gets in another form, with that form. */
  get renamed(): [name: string, wire: string][] {
    const pairs = [...this.#tools].map(([flat, { name }]): [string, string] => [name, this.names.wireName(flat)]);
    return pairs.filter(([name, wire]) => name !== wire);
  }

  /** Also for a tool that is not offered any more. */
  wireName(tool: ToolName): string {
    return this.names.wireName(this.#flatNames.get(identityOf(tool)) ?? flattened(tool));
  }

  isFound(tool: ToolName): boolean {
    return this.#tools.get(this.#flatNames.get(identityOf(tool)) ?? "")?.isFound ?? false;
  }

  /** The tool that the model meant, and which reading of the name fitted. */
  resolve(produced: string): { tool: Tool | undefined; reading: string } {
    const { name, reading } = this.names.resolve(produced);
    return { tool: reading === "unknown" ? undefined : this.#tools.get(name), reading };
  }
}

/** The text for a custom tool. A model may give the one string another name. */
export function unwrapped(input: string): string {
  const root = tryReadJson(Buffer.from(input));
  return root?.textOf("input") ?? (root?.children.length === 1 ? root.children[0]?.text : undefined) ?? input;
}
