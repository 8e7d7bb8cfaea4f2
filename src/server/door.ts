// What every request passes before its exchange: the checks on its origin and its key, and the choice of upstream.
import { CoatcheckError } from "../errors.js";
import type { Engine } from "../exchange/engine.js";
import type { Route } from "../exchange/transport.js";
import { Admission } from "./admission.js";
import { addProviderKey, Callers, keyNeeded, type Presented } from "./callers.js";
import { headersUp } from "./headers.js";
import { checkOrigin } from "./origin.js";
import { Providers } from "./provider.js";
import { awsCredentials } from "./sigv4.js";
import { destinationOf, isSigV4 } from "./upstreams.js";

export interface DoorOptions {
  env: NodeJS.ProcessEnv;
  /** The one URL that everything goes to. */
  upstream?: string;
  /** The key in the home folder. Without it the gateway is shared, and every request needs a key from the store. */
  localKey: string | undefined;
}

/** A request with its destination. If it may not go on, `refusal` says why; it still gets a row in the record. */
export interface Entry {
  route: Route;
  refusal?: unknown;
  /** The upstream's own key, if the gateway added it. */
  providerKey?: string;
}

export class Door {
  readonly engine: Engine;
  readonly callers: Callers;
  readonly admission = new Admission();
  readonly providers: Providers;
  readonly env: NodeJS.ProcessEnv;
  readonly isShared: boolean;
  /** Lets the program that started the gateway look at a request first. */
  prepare: ((presented: Presented) => void) | undefined;
  readonly #only: string | undefined;

  constructor(engine: Engine, { env, upstream, localKey }: DoorOptions) {
    this.engine = engine;
    this.callers = new Callers(engine.store, localKey);
    this.providers = new Providers(env);
    this.env = env;
    this.isShared = localKey === undefined;
    this.#only = upstream;
  }

  async enter(method: string, presented: Presented, transport: Route["transport"]): Promise<Entry> {
    this.prepare?.(presented);
    const { config } = this.engine.policy;
    const { upstream, apiKeyEnv, dialect, path } = destinationOf(
      config,
      this.#only,
      presented.path,
      presented.headers,
      this.env,
    );
    const route: Route = {
      caller: { id: "", name: "nobody" },
      dialect,
      upstream,
      transport,
      method,
      path,
      query: presented.query,
      headers: presented.headers,
    };
    try {
      checkOrigin(presented.headers, config.server.allowedHosts);
      if (!presented.path.startsWith("/") || /(?:^|[/\\])(?:\.|%2e){1,2}(?:[/\\]|$)/i.test(presented.path))
        throw new CoatcheckError(
          "unreadable",
          "the request's path is not a plain path. Use the gateway as a base URL, not as an HTTP proxy.",
        );
      if (presented.hasStrayKey) throw keyNeeded("the URL holds a coatcheck key in a place that would go upstream.");
      const caller = await this.callers.identify(presented);
      route.caller = caller;
      if (!caller.hasKey && this.isShared) throw keyNeeded("this gateway needs a coatcheck key.");
      const key = apiKeyEnv && this.env[apiKeyEnv];
      if (apiKeyEnv) {
        if (!caller.hasKey)
          throw keyNeeded(`the upstream "${upstream.name}" is paid for by the gateway, so it needs a coatcheck key.`);
        if (!key)
          throw new CoatcheckError(
            "config",
            `the upstream "${upstream.name}" has no key. Start the gateway with ${apiKeyEnv} set.`,
          );
        addProviderKey(presented, dialect, key);
      }
      if (isSigV4(presented.headers)) awsCredentials(this.env);
      route.headers = headersUp(presented.headers);
      return { route, providerKey: key };
    } catch (refusal) {
      return { route, refusal };
    }
  }
}
