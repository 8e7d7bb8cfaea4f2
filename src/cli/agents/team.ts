// `run --url`: the run's own gateway hides what this machine knows, and then sends everything to a team's gateway.
import { asEntry } from "../../config/models.js";
import { USUAL_VENDORS } from "../../dialects/vendors.js";
import { CoatcheckError } from "../../errors.js";
import type { Routing } from "./model.js";
import { gatewayOrigin, givenKey, keyOfYoursNeeded, readinessOf, WHY_NOT_READY } from "./probe.js";
import { hasProxy } from "./standard.js";

export interface Team {
  url: string;
  key: string;
}

export async function reachTeam(given: string, env: NodeJS.ProcessEnv): Promise<Team> {
  const [url, key] = [gatewayOrigin(given), givenKey(env)];
  if (!key) throw keyOfYoursNeeded();
  const readiness = await readinessOf(url, key);
  // The probe goes straight there, but the run's requests go through the user's proxy.
  if (readiness === "silent" && hasProxy(env)) return { url, key };
  if (readiness !== "ready") throw new CoatcheckError("config", `the gateway at ${url} ${WHY_NOT_READY[readiness]}`);
  return { url, key };
}

/** Every upstream becomes the team's of the same name, and no model may lead elsewhere. */
export function throughTeam({ url }: Team, { upstreams, models }: Routing, others: Iterable<string>): Routing {
  const names = [...USUAL_VENDORS.keys(), ...Object.keys(upstreams), ...others];
  return {
    upstreams: Object.fromEntries(names.map((name) => [name, { url: `${url}/${name}`, hide: true }])),
    models: Object.fromEntries(Object.entries(models).filter(([, entry]) => asEntry(entry).upstream === undefined)),
  };
}
