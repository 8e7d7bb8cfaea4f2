// Codex takes a model's tools from its catalog, and gives a model that is not there no `apply_patch`.
import { spawnSync } from "node:child_process";
import type { Model, Start } from "./agent.js";
import { invocationOf } from "./program.js";

const ANSWER_MS = 10_000;
const MAX_CATALOG_BYTES = 32 << 20;

interface Entry {
  slug: string;
  tool_mode?: string | null;
  apply_patch_tool_type?: string | null;
}

/** Nothing if this Codex cannot list them. */
function bundledModels({ head = ["codex"], env }: Start): Entry[] {
  const { file, args, isVerbatim } = invocationOf([...head, "debug", "models", "--bundled"], env);
  const options = { env, timeout: ANSWER_MS, maxBuffer: MAX_CATALOG_BYTES, windowsVerbatimArguments: isVerbatim };
  try {
    return [...(JSON.parse(spawnSync(file, args, options).stdout.toString()) as { models: Entry[] }).models];
  } catch {
    return [];
  }
}

/**
 * Codex's own catalog with an entry for the model, or undefined if it needs none. An entry must hold the whole prompt,
 * and its form differs by version, so it is copied from a model that calls its tools without writing code.
 */
export function catalogWith(start: Start, { name, window }: Model): string | undefined {
  const models = bundledModels(start);
  const plain = models.find(({ tool_mode, apply_patch_tool_type }) => apply_patch_tool_type && !tool_mode);
  if (!plain || models.some(({ slug }) => name.replace(/^[\w-]+\//, "").startsWith(slug))) return undefined;
  const entry = {
    ...(JSON.parse(JSON.stringify(plain).replace(/ based on GPT-\d+(?:\.\d+)?/g, "")) as Entry),
    slug: name,
    display_name: name,
    description: "Converted by coatcheck.",
    ...(window && { context_window: window, max_context_window: window }),
    // The rest is as for a model that Codex does not know.
    upgrade: null,
    default_reasoning_level: null,
    default_reasoning_summary: "auto",
    support_verbosity: false,
    supports_search_tool: false,
    service_tiers: [],
    additional_speed_tiers: [],
  };
  return JSON.stringify({ models: [entry, ...models] });
}
