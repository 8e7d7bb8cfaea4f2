// What happens between hiding and the provider, and again before restoring: converting between APIs, and mending a
// Chat model's calls. It sees only placeholders and wire names. A request that needs neither passes untouched, and
// the converter is not even loaded.
import type { Target } from "../../convert/profile.js";
import { holdsMarks, isMendable } from "../../dialects/apis.js";
import { runPaced } from "../../steps.js";
import { isMending } from "../../tools/mend/mend.js";
import type { Engine } from "../engine.js";
import type { Route, Send } from "../transport.js";
import type { Turn } from "../turn.js";
import { answering } from "./answers.js";

let converter: Promise<typeof import("./conversion.js")> | undefined;

/** `import` looks the module up anew each time, which is slow beside a small request. */
function loadConverter(): NonNullable<typeof converter> {
  converter ??= import("./conversion.js");
  return converter;
}

/** A body for an upstream of the client's own API, without what the converter put into its earlier replies. */
export async function withoutRecords(
  body: readonly Buffer[],
  engine: Engine,
  route: Route,
  turn: Turn,
): Promise<readonly Buffer[]> {
  if (!holdsMarks(route, body)) return body;
  return runPaced((await import("./stripping.js")).stripped(body, engine, route, turn));
}

/**
 * Wraps the transport of every HTTP route. With a target, the request is converted, and `send` gets the path in the
 * provider's API, with its version and its query. `route` is as the client sent it.
 */
export function providerSide(send: Send, engine: Engine, route: Route, target?: Target): Send {
  return (path, body, given) => {
    const turn = given as Turn;
    if (target) {
      const job = { store: engine.store, route, target, turn, path, body };
      return answering(send, turn, async (ask) => (await loadConverter()).convert(job, ask));
    }
    const mends = isMending(turn.policy.config.tools) && isMendable(route.dialect.name) && body.length > 0;
    if (!mends && !holdsMarks(route, body)) return send(path, body, turn);
    return answering(send, turn, async (ask) => {
      const asking = mends ? (await import("./mending.js")).mending(ask, turn.table, turn) : ask;
      return asking(path, await withoutRecords(body, engine, route, turn));
    });
  };
}
