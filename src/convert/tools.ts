// Offers every tool of a client's as a plain function with a name that the provider accepts, and finds the way back.
import { type Steps, Work } from "../steps.js";
import { type NameRule, type NameTable, nameTableInSteps } from "../tools/names/names.js";
import { tryReadJson } from "../wire/json/reader.js";
import { type Json, joinTexts, Source, type Text } from "./json.js";
import { objectAt } from "./reading.js";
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

/**
 * A list of tools that grew would change the past. So where the provider cannot defer tools, one that a search finds is
 * described in the search's result, and called through this one, which is offered from the start.
 */
const RELAY: Tool = {
  form: "function",
  name: "call_found_tool",
  description: "Calls a tool that a search for tools has found. The search's result gives its name and its arguments.",
  schema: new Source(
    JSON.stringify({
      type: "object",
      properties: { name: { type: "string" }, arguments: { type: "object", additionalProperties: true } },
      required: ["name", "arguments"],
    }),
  ),
  isRelay: true,
};

const schemaOf = ({ form, schema = NO_INPUT }: Tool): Json => (form === "custom" ? ONE_STRING : schema);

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
  /** Every tool that is not relayed, as a function under its wire name. */
  readonly offered: Prompt["tools"] = [];
  /** Each client's name that the provider gets in another form, with that form. */
  readonly renamed: [name: string, wire: string][] = [];

  /** `names` is between the flat names and the provider's spellings. */
  private constructor(
    readonly names: NameTable,
    private readonly flatNames: ReadonlyMap<string, string>,
    private readonly tools: ReadonlyMap<string, Tool>,
    private readonly relay: string | undefined,
  ) {}

  static *of(given: readonly Tool[], rule: NameRule, canDefer: boolean): Steps<Toolbox> {
    const search = canDefer ? -1 : given.findIndex(({ isSearch }) => isSearch);
    const [flatNames, tools, work] = [new Map<string, string>(), new Map<string, Tool>(), new Work()];
    for (const tool of search < 0 ? given : given.toSpliced(search + 1, 0, RELAY)) {
      const identity = tool.isRelay ? "" : identityOf(tool);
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
    const relay = flatNames.get("");
    const toolbox = new Toolbox(names, flatNames, tools, relay && names.wireName(relay));
    for (const [flat, tool] of tools) {
      const { form, name, description, isStrict, isFound } = tool;
      const wire = names.wireName(flat);
      if (!(relay && isFound))
        toolbox.offered.push({ form, name: wire, description, schema: schemaOf(tool), isStrict, isFound });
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
    return this.#named(tool)?.isFound ?? false;
  }

  /** What tells the model that a tool has been loaded. */
  announce(named: ToolName): Text {
    const [tool, said] = [this.#named(named), `The tool ${this.wireName(named)} is available.`];
    if (!this.relay || !tool?.isFound) return said;
    const schema = `The schema of its arguments: ${schemaOf(tool).source}`;
    return joinTexts([`${said} Call it through ${this.relay}.`, tool.description ?? "", schema], "\n");
  }

  #named(tool: ToolName): Tool | undefined {
    return this.tools.get(this.flatNames.get(identityOf(tool)) ?? "");
  }

  /** The tool that the model meant, and which reading of the name fitted. */
  resolve(produced: string): { tool: Tool | undefined; reading: string } {
    const { name, reading } = this.names.resolve(produced);
    if (reading !== "unknown") return { tool: this.tools.get(name), reading };
    // Codex's own texts name a tool without its namespace.
    const [tool, other] = [...this.tools.values()].filter(({ name }) => name === produced);
    return tool && !other ? { tool, reading: "client" } : { tool: undefined, reading };
  }
}

/** The call inside a call to the relay. A model may write its arguments as a string, which may hold anything. */
export function relayed(input: string): { name: string | undefined; input: string } {
  const root = tryReadJson(Buffer.from(input));
  return {
    name: root?.textOf("name"),
    input: objectAt(root, "arguments")?.source ?? (root?.textOf("arguments") || "{}"),
  };
}

/** The text for a custom tool. A model may give the one string another name. */
export function unwrapped(input: string): string {
  const root = tryReadJson(Buffer.from(input));
  return root?.textOf("input") ?? (root?.children.length === 1 ? root.children[0]?.text : undefined) ?? input;
}
