// Reads a client's history, entry by entry, and adds it to the rest of the request.
import { type Steps, Work } from "../steps.js";
import type { JsonNode } from "../wire/json/node.js";
import { checkParts } from "./reading.js";
import type { History, Notes, Request } from "./request.js";
import type { ClientSide } from "./sides.js";

export const NO_HISTORY: History = { turns: [], tools: [], serverTools: [] };

/** The history `before`, which has `count` entries and stays as it is, with more entries after it. */
export function* readEntries(
  client: ClientSide,
  entries: readonly JsonNode[],
  notes: Notes,
  before = NO_HISTORY,
  count = 0,
): Steps<History> {
  const last = before.turns.at(-1);
  const history: History = {
    turns: last?.role === "model" ? before.turns.with(-1, { ...last, parts: [...last.parts] }) : [...before.turns],
    tools: [...before.tools],
    serverTools: [...before.serverTools],
    wantsSummary: before.wantsSummary,
  };
  const work = new Work();
  for (const [i, entry] of entries.entries()) {
    checkParts(entry);
    const steps = client.readEntry(entry, count + i, history, notes);
    if (steps) yield* steps;
    if (work.isDue(entry.end - entry.start)) yield;
  }
  return history;
}

export const withHistory = (request: Request, { turns, tools, serverTools, wantsSummary }: History): Request => ({
  ...request,
  purpose: wantsSummary ? "summary" : request.purpose,
  turns: request.turns.concat(turns),
  tools: request.tools.concat(tools),
  serverTools: request.serverTools.concat(serverTools),
});
