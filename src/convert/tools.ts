// Offers every tool of a client's as a plain function with a name that the provider accepts, and finds the way back.
import { type Steps, Work } from "../steps.js";
import { type NameRule, type NameTable, nameTableInSteps } from "../tools/names/names.js";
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
  /** Every tool as a function under its wire name. */
  readonly offered: Prompt["tools"] = [];
  /** Each client's name that the provider gets in another form, with that form. */
  readonly renamed: [name: string, wire: string][] = [];

  /** `names` is between the flat names and the provider's spellings. */
  private constructor(
    readonly names: NameTable,
    private readonly flatNames: ReadonlyMap<string, string>,
    private readonly tools: ReadonlyMap<string, Tool>,
  ) {}

  static *of(given: readonly Tool[], rule: NameRule): Steps<Toolbox> {
    const [flatNames, tools, work] = [new Map<string, string>(), new Map<string, Tool>(), new Work()];
    for (const tool of given) {
      const identity = identityOf(tool);
      // A second search may find the same tool.
      if (flatNames.has(identity)) continue;
      let flat = flattened(tool);
      while (tools.has(flat)) flat += `_${tools.size}`;
      flatNames.set(identity, flat);
      tools.set(flat, tool);
      if (work.isDue()) yield;
    }
    const names = yield* nameTableInSteps(
      [...tools.keys()].map((name) => ({ name })),
      rule,
    );
    const toolbox = new Toolbox(names, flatNames, tools);
    for (const [flat, { form, name, description, schema = NO_INPUT, isStrict, isFound }] of tools) {
      const wire = names.wireName(flat);
      toolbox.offered.push({
        form,
        name: wire,
        description,
        schema: form === "custom" ? ONE_STRING : schema,
        isStrict,
        isFound,
      });
      if (wire !== name) toolbox.renamed.push([name, wire]);
      if (work.isDue()) yield;
    }
    return toolbox;
  }

  /** Also for a tool that is not offered any more. */
  wireName(tool: ToolName): string {
    return this.names.wireName(this.flatNames.get(identityOf(tool)) ?? flattened(tool));
  }

  isFound(tool: ToolName): boolean {
    return this.tools.get(this.flatNames.get(identityOf(tool)) ?? "")?.isFound ?? false;
  }

  /** The tool that the model meant, and which reading of the name fitted. */
  resolve(produced: string): { tool: Tool | undefined; reading: string } {
    const { name, reading } = this.names.resolve(produced);
    return { tool: reading === "unknown" ? undefined : this.tools.get(name), reading };
  }
}

/** The text for a custom tool. A model may give the one string another name. */
export function unwrapped(input: string): string {
  const root = tryReadJson(Buffer.from(input));
  return root?.textOf("input") ?? (root?.children.length === 1 ? root.children[0]?.text : undefined) ?? input;
}
