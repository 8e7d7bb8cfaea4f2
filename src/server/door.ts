// What every request passes before its exchange: the checks on its origin and its key, and the choice of upstream.
import { CoatcheckError } from "../errors.js";
import type { Engine } from "../exchange/engine.js";
import type { Route } from "../exchange/transport.js";
import { Admission } from "./admission.js";
import { Callers, keyNeeded, type Presented } from "./callers.js";
import type { Arrival } from "./departure.js";
import { checkOrigin } from "./origin.js";
import { Providers } from "./provider.js";
import { type Destination, destinationByPath } from "./upstreams.js";

const STRANGER = { id: "", name: "nobody", hasKey: false };
const DOT_SEGMENT = /(?:^|[/\\])(?:\.|%2e){1,2}(?:[/\\]|$)/i;

export interface DoorOptions {
  env: NodeJS.ProcessEnv;
  /** The one URL that everything goes to. */
  upstream?: string;
  /** The key in the home folder. Without it the gateway is shared, and every request needs a key from the store. */
  localKey: string | undefined;
}

/** If the request may not go on, `refusal` says why; it still gets a row in the record. */
export interface Entry {
  arrival: Arrival;
  /** Where its path leads. Its model may lead elsewhere. */
  destination: Destination;
  refusal?: unknown;
}

export class Door {
  readonly engine: Engine;
  readonly callers: Callers;
  readonly admission = new Admission();
  readonly providers: Providers;
  readonly isShared: boolean;
  /** Lets the program that started the gateway look at a request first. */
  prepare: ((presented: Presented) => void) | undefined;
  readonly #only: string | undefined;

  constructor(engine: Engine, { env, upstream, localKey }: DoorOptions) {
    this.engine = engine;
    this.callers = new Callers(engine.store, localKey);
    this.providers = new Providers(env);
    this.isShared = localKey === undefined;
    this.#only = upstream;
  }

  async enter(method: string, presented: Presented, transport: Route["transport"]): Promise<Entry> {
    this.prepare?.(presented);
    const refreshing = this.engine.refresh();
    if (refreshing) await refreshing;
    const { config } = this.engine.policy;
    const { path, query, headers, keyHeader } = presented;
    const destination = destinationByPath(config, this.#only, presented, this.providers.env);
    const arrival: Arrival = { caller: STRANGER, transport, method, query, headers, keyHeader };
    try {
      checkOrigin(headers, config.server.allowedHosts);
      if (!path.startsWith("/") || DOT_SEGMENT.test(path))
        throw new CoatcheckError(
          "unreadable",
          "the request's path is not a plain path. Use the gateway as a base URL, not as an HTTP proxy.",
        );
      if (presented.hasStrayKey) throw keyNeeded("the URL holds a coatcheck key in a place that would go upstream.");
      arrival.caller = await this.callers.identify(presented);
      if (!arrival.caller.hasKey && this.isShared) throw keyNeeded("this gateway needs a coatcheck key.");
      return { arrival, destination };
    } catch (refusal) {
      return { arrival, destination, refusal };
    }
  }
}
