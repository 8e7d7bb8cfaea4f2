// Reads a client's hidden body for the converter.
import type { Budget } from "../../budget.js";
import { readEntries } from "../../convert/entries.js";
import { tryReadInSteps } from "../../convert/json.js";
import type { History, Notes } from "../../convert/request.js";
import type { ClientSide } from "../../convert/sides.js";
import { CoatcheckError } from "../../errors.js";
import type { Steps } from "../../steps.js";
import { joinInSteps, lengthOf } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";

export interface Read {
  root: JsonNode;
  history: History;
}

export function* readBody(pieces: readonly Buffer[], budget: Budget): Steps<JsonNode> {
  // Once for the joined body, and once for what is written from it.
  budget.draw(2 * lengthOf(pieces), "the converted request");
  const bytes = pieces.length === 1 ? (pieces[0] as Buffer) : yield* joinInSteps(pieces);
  const root = yield* tryReadInSteps(bytes, budget);
  if (root?.kind === "object") return root;
  throw new CoatcheckError("unreadable", "the request's body is not a JSON object. Correct the request.");
}

export function* readWhole(client: ClientSide, body: readonly Buffer[], budget: Budget, notes: Notes): Steps<Read> {
  const root = yield* readBody(body, budget);
  return { root, history: yield* readEntries(client, client.entriesOf(root), notes) };
}
