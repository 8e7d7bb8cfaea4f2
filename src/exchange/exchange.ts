// One HTTP request and its reply, from bytes to bytes. The server and the library's `fetch` both run this.
import type { Budget } from "../budget.js";
import { asCoatcheckError } from "../errors.js";
import { Relay } from "./down/relay.js";
import type { Engine } from "./engine.js";
import { refusal } from "./failure.js";
import { newReport, record } from "./record/recording.js";
import { prepareTurn } from "./stops/undo.js";
import type { Answer, Outlet, Rerouted, Route } from "./transport.js";
import type { Turn } from "./turn.js";

function abortWhenGone(outlet: Outlet, answer: Answer): void {
  // V8 puts a function that is written straight into a property in its old generation, where it would keep the whole
  // request alive until the next full collection.
  const abort = (): void => answer.abort();
  outlet.onGone = abort;
  if (outlet.isGone) abort();
}

/**
 * Never rejects: every failure goes to the client and into the record. `read` gives the decompressed body, and where it
 * goes, which may differ from what the path `asked` for.
 */
export async function exchange(
  engine: Engine,
  asked: Route,
  read: (budget: Budget) => Promise<Rerouted>,
  outlet: Outlet,
): Promise<void> {
  let route = asked;
  const { dialect } = route;
  const account = engine.memory.account(route.caller.id);
  const report = newReport(engine, route, account);
  const budget = engine.memory.budget(engine.policy.config.limits);
  let turn: Turn | undefined;
  let answer: Answer | undefined;
  let relay: Relay | undefined;
  try {
    const request = await read(budget);
    const { body, send } = request;
    route = request.route;
    const { upstream, path } = route;
    report.row.upstream = upstream.name;
    report.row.mode = upstream.mode;
    const began = performance.now();
    const contentType = String(route.headers["content-type"] ?? "");
    turn = await prepareTurn(
      engine,
      { account, dialect, upstream: upstream.url, mode: upstream.mode, path, contentType, body, budget },
      report,
    );
    report.row.ms.added += performance.now() - began;
    if (!outlet.isGone) {
      answer = await send(turn.path, turn.body, turn);
      abortWhenGone(outlet, answer);
      relay = new Relay(engine, turn, answer, outlet);
      await relay.run(route.method);
    }
  } catch (cause) {
    const error = asCoatcheckError(cause);
    report.fail(error);
    if (relay?.hasBegun) outlet.breakOff();
    else if (!outlet.isGone) {
      const { status, headers, body } = refusal(error, dialect);
      report.row.status = status;
      outlet.head(status, headers);
      outlet.end(body);
    }
  }
  answer?.abort();
  budget.release();
  if (outlet.isGone) report.row.error = undefined;
  await record(engine, route, report, turn, relay?.wrote);
}
