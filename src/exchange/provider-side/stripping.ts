// A conversation may move from a converted upstream to one of the client's own API. What the converter put into its
// earlier replies is then taken out: that provider would reject it, and must not get another one's reasoning.
import { tryReadInSteps } from "../../convert/json.js";
import { clientApiOf } from "../../dialects/apis.js";
import { CLIENTS } from "../../dialects/sides.js";
import type { Steps } from "../../steps.js";
import { joinInSteps, spliceInPieces } from "../../wire/json/edits.js";
import type { Engine } from "../engine.js";
import type { Route } from "../transport.js";
import type { Turn } from "../turn.js";
import { Sealer } from "./sealing.js";

export function* stripped(
  pieces: readonly Buffer[],
  engine: Engine,
  route: Route,
  { budget, report }: Turn,
): Steps<readonly Buffer[]> {
  const bytes = yield* joinInSteps(pieces);
  budget.draw(bytes.length, "the request without its records");
  const root = yield* tryReadInSteps(bytes, budget);
  const client = CLIENTS[clientApiOf(route)];
  if (!root || !client) return pieces;
  const edits = yield* client.strip(root, (sealed) => new Sealer(engine.store, route).openSummary(sealed, report.mask));
  if (edits.length === 0) return pieces;
  report.dropped("another model's reasoning");
  return yield* spliceInPieces(bytes, edits);
}
