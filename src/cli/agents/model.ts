// What `--model` means for the agent, and whether the upstream that it names has a key.
import { printable } from "../../config/file.js";
import type { Config } from "../../config/schema.js";
import { fullProfile } from "../../convert/profile.js";
import { VENDORS } from "../../dialects/vendors.js";
import { CoatcheckError } from "../../errors.js";
import { chosenModel, ONLY_UPSTREAM, type Overrides, withOverrides } from "../../server/overrides.js";
import type { Model } from "./agent.js";

export type Routing = Pick<Config, "upstreams" | "models">;

/** The upstream that a model's entry names: one from the configuration, or else a built-in one. */
export function upstreamNamed({ upstreams }: Routing, name: string): Pick<Model, "api"> & { keyEnv?: string } {
  const entry = Object.hasOwn(upstreams, name) ? upstreams[name] : undefined;
  const { api, keyEnv } = entry ? { api: entry.api, keyEnv: entry.apiKeyEnv } : (VENDORS.get(name) ?? {});
  return { api, keyEnv };
}

/** Someone may have given the key itself where its variable's name belongs. */
export const shownVariable = (name: string): string =>
  /^[A-Z][A-Z\d_]*$/.test(name) && name.includes("_") ? name : "the variable named for it";

function checkKey(name: string, keyEnv: string | undefined, env: NodeJS.ProcessEnv): void {
  if (keyEnv === undefined || env[keyEnv]) return;
  const upstream = name === ONLY_UPSTREAM ? "--upstream" : `the upstream ${printable(name)}`;
  throw new CoatcheckError("config", `${upstream} has no key. Set ${shownVariable(keyEnv)}.`);
}

/** Throws if the options cannot work. `apiKey` is what the agent may give in place of a login. */
export function modelFor(
  config: Routing,
  options: Overrides,
  env: NodeJS.ProcessEnv,
  apiKey: string,
): Model | undefined {
  const routing = withOverrides(config, options);
  checkKey(ONLY_UPSTREAM, options.keyEnv, env);
  if (options.model === undefined) return undefined;
  const hasOneUpstream = options.upstream !== undefined;
  const entry = chosenModel(config, options.model, hasOneUpstream);
  const upstream = hasOneUpstream ? ONLY_UPSTREAM : (entry.upstream ?? "");
  const { api, keyEnv } = upstreamNamed(routing, upstream);
  checkKey(upstream, keyEnv, env);
  const name = entry.model ?? options.model;
  const { window, maxOutput } = fullProfile(name, { ...VENDORS.get(upstream)?.profile, ...entry });
  return { name, api, window, maxOutput, apiKey: (api ?? keyEnv) ? apiKey : undefined };
}

/** A team's gateway knows the model by this name, and has the key for it. */
export const teamModel = (name: string, apiKey: string): Model => {
  const { window, maxOutput } = fullProfile(name);
  return { name, api: undefined, window, maxOutput, apiKey };
};
