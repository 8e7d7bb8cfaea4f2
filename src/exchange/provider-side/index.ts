// What happens between hiding and the provider, and again before restoring. It sees only placeholders and wire names.
import type { Target } from "../../convert/profile.js";
import { CoatcheckError } from "../../errors.js";
import type { Engine } from "../engine.js";
import type { Route, Send } from "../transport.js";

/**
 * Wraps the transport of every HTTP route. With a target, the request is converted, and `send` gets the provider's
 * path, with its query, to put after the upstream's URL. `route` is as the client sent it.
 */
export function providerSide(send: Send, _engine: Engine, _route: Route, target?: Target): Send {
  if (!target) return send;
  return () => {
    throw new CoatcheckError("config", "this API cannot be converted. Use an upstream of the client's own API.");
  };
}
