// The two ends of a request's record: its report is opened when it arrives, and written when its reply has ended.
import { Hider } from "../../core/hider.js";
import { runPaced } from "../../steps.js";
import { NO_BYTES } from "../../wire/framing/framing.js";
import type { Engine } from "../engine.js";
import type { Account } from "../memory.js";
import type { Route } from "../transport.js";
import type { Turn } from "../turn.js";
import { credentialsOf, textWithout } from "./credentials.js";
import { keptBodies, type Streamed } from "./kept-bodies.js";
import { Report } from "./report.js";

export function newReport(engine: Engine, route: Route, account: Account): Report {
  const { caller, upstream, dialect, transport, method, path, headers } = route;
  const identity = {
    caller: caller.id,
    callerName: caller.name,
    agent: String(headers["user-agent"] ?? ""),
    upstream: upstream.name,
    dialect: dialect.name,
    transport,
    method,
    path,
    mode: upstream.mode,
  };
  const mask = (text: string): string => new Hider(engine.policy.rules, account.ledger).mask(text);
  return new Report(identity, mask);
}

/** Writes the row, and the bodies if they are kept. `wrote` is a whole answer, or a streamed one. */
export async function record(
  engine: Engine,
  route: Route,
  report: Report,
  turn?: Turn,
  wrote: Buffer | Streamed = NO_BYTES,
): Promise<void> {
  const row = report.finish();
  if (row.events.length > 0) {
    const credentials = credentialsOf(route);
    for (const event of row.events) event.context &&= textWithout(credentials, event.context);
  }
  const keeps = turn?.hides && turn.policy.config.audit.bodies;
  engine.record(row, keeps ? await runPaced(keptBodies(turn, route, wrote)).catch(() => undefined) : undefined);
}
