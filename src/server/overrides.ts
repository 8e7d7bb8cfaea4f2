// What --upstream, --api, --key-env and --model mean, written as configuration. `run` reads this before the agent
// starts, so it loads nothing heavy.
import type { Api } from "../config/apis.js";
import type { ModelEntry } from "../config/keys/upstreams.js";
import { asEntry, type Models, modelEntryFor } from "../config/models.js";
import type { Config } from "../config/schema.js";
import { VENDORS } from "../dialects/vendors.js";
import { CoatcheckError } from "../errors.js";

/** The name of the upstream that --upstream gives. */
export const ONLY_UPSTREAM = "upstream";

export interface Overrides {
  /** The one URL that everything goes to. */
  upstream?: string;
  /** The API that this URL speaks, and the variable that holds its key. */
  api?: Api;
  keyEnv?: string;
  /** The model for every request: UPSTREAM/MODEL or a name in `models`; with `upstream`, the provider's name for it. */
  model?: string;
}

type Routing = Pick<Config, "upstreams" | "models">;

/** What the configuration says elsewhere about the same model of the same upstream, such as its window. */
function describedAs(models: Models, upstream: string | undefined, model: string): ModelEntry | undefined {
  const entries = [...Object.values(models).map(asEntry), modelEntryFor(models, model)];
  return entries.find(
    (entry) => entry && (entry.upstream ?? upstream) === upstream && (entry.model ?? model) === model,
  );
}

/** The entry that --model stands for. */
export function chosenModel({ upstreams, models }: Routing, given: string, hasOneUpstream: boolean): ModelEntry {
  if (hasOneUpstream) return { ...describedAs(models, undefined, given), model: given };
  const [, upstream = "", model = ""] = /^([^/]+)\/(.+)$/.exec(given) ?? [];
  if (!Object.hasOwn(models, given) && (Object.hasOwn(upstreams, upstream) || VENDORS.has(upstream)))
    return { ...describedAs(models, upstream, model), upstream, model };
  const entry = modelEntryFor(models, given);
  if (entry) return { ...entry, model: entry.model ?? given };
  const names = [...VENDORS].filter(([, { api }]) => api).map(([name]) => name);
  throw new CoatcheckError(
    "config",
    `--model names no upstream. Write UPSTREAM/MODEL with one of ${[...new Set([...Object.keys(upstreams), ...names])].join(", ")}; or give --upstream URL.`,
  );
}

export function withOverrides<T extends Routing>(config: T, { upstream, api, keyEnv, model }: Overrides): T {
  if (upstream === undefined && (api ?? keyEnv) !== undefined)
    throw new CoatcheckError(
      "config",
      "--api and --key-env describe the URL that --upstream gives. Add --upstream, or set api and apiKeyEnv in upstreams.",
    );
  const models = model === undefined ? config.models : { "*": chosenModel(config, model, upstream !== undefined) };
  if (upstream === undefined) return { ...config, models };
  // Everything goes to the one URL, so what is said of other upstreams' models does not apply.
  const ownModels = Object.entries(models).filter(([, entry]) => asEntry(entry).upstream === undefined);
  return {
    ...config,
    upstreams: { ...config.upstreams, [ONLY_UPSTREAM]: { url: upstream, api, apiKeyEnv: keyEnv, hide: true } },
    models: Object.fromEntries(ownModels),
  };
}
