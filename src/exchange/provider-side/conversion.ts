// One converted request, from the client's hidden body to the provider's. `replying.ts` brings the reply back.
import { decoded, readInSteps } from "../../convert/json.js";
import { writeJson } from "../../convert/output.js";
import { fullProfile, type Target } from "../../convert/profile.js";
import { estimateTokens, promptOf } from "../../convert/prompt.js";
import { cannotCarry } from "../../convert/reading.js";
import type { ModelTurn, Notes, Prompt, Request } from "../../convert/request.js";
import type { ClientSide, ProviderSide } from "../../convert/sides.js";
import { Toolbox } from "../../convert/tools.js";
import { clientApiOf, isMendable } from "../../dialects/apis.js";
import { CLIENTS, PROVIDERS } from "../../dialects/sides.js";
import { CoatcheckError } from "../../errors.js";
import { runPaced, type Steps } from "../../steps.js";
import { isMending } from "../../tools/mend/mend.js";
import { joinInSteps, lengthOf } from "../../wire/json/edits.js";
import type { JsonNode } from "../../wire/json/node.js";
import type { Engine } from "../engine.js";
import { NOBODY } from "../memory.js";
import type { Route } from "../transport.js";
import type { Turn } from "../turn.js";
import type { Ask, Received } from "./answers.js";
import { carriedRecords, type Keeper, noRecords, storedRecords } from "./keeping.js";
import { counted, listed, MODELS_PATH } from "./lookups.js";
import { mending } from "./mending.js";
import { type Conversion, errorReply, replyTo } from "./replying.js";
import { Sealer } from "./sealing.js";
import { type Memo, readRemembered } from "./shortcuts.js";

/** An estimate may be this far too high, and a request that might fit is never refused. */
const ESTIMATE_MARGIN = 1.25;
/** This much of the first user text tells a conversation from others. */
const OPENING_LENGTH = 1 << 16;

function* readBody(pieces: readonly Buffer[], turn: Turn): Steps<{ root: JsonNode | undefined; memo?: Memo }> {
  const { budget, position, hides } = turn;
  // Once for the joined body, and once for what is written from it.
  budget.draw(2 * lengthOf(pieces), "the converted request");
  const bytes = pieces.length === 1 ? (pieces[0] as Buffer) : yield* joinInSteps(pieces);
  const [log] = hides && position.isKnown ? position.logs : [];
  return (log && (yield* readRemembered(log, bytes, budget))) || { root: yield* readInSteps(bytes, budget) };
}

async function keeperFor(
  engine: Engine,
  route: Route,
  client: ClientSide,
  sealer: Sealer,
  request: Request,
): Promise<Keeper> {
  if (client.carriesRecords) return carriedRecords(sealer);
  return route.caller.id === NOBODY ? noRecords : storedRecords(engine.store, sealer, route.caller.id, request.turns);
}

/** The client's own key may name its account, so the provider gets a digest. */
function cacheKeyOf({ cacheKey, turns }: Request, sealer: Sealer): string {
  const opening = turns.find(({ role }) => role === "user")?.parts.findLast((part) => part.kind === "text");
  return sealer.digest(`cache\n${cacheKey ?? decoded(opening?.text ?? "").slice(0, OPENING_LENGTH)}`);
}

function* write(
  provider: ProviderSide,
  prompt: Prompt,
  notes: Notes,
  size: number,
): Steps<{ path: string; body: Buffer[] }> {
  const { path, body } = yield* provider.write(prompt, notes);
  return { path, body: yield* writeJson(body, size + 1024) };
}

async function converted(
  engine: Engine,
  route: Route,
  target: Target,
  turn: Turn,
  client: ClientSide,
  path: string,
  pieces: readonly Buffer[],
  ask: Ask,
): Promise<Received> {
  const { report, policy } = turn;
  const provider = PROVIDERS[target.api];
  const began = performance.now();
  const { root, memo } = await runPaced(readBody(pieces, turn));
  if (root?.kind !== "object")
    throw new CoatcheckError("unreadable", "the request's body is not a JSON object. Correct the request.");
  const request = await runPaced(client.read(root, { path, query: route.query }, report));
  const model = target.model ?? request.model;
  if (!/[^.]/.test(model)) throw cannotCarry("a request with no model", "Name one, or give --model.");
  report.converted({ from: route.dialect.name, to: target.api, model });

  const sealer = new Sealer(engine.store, route);
  const origin = sealer.digest(`origin\n${route.upstream.url}\n${target.api}\n${model}`);
  const plainKeeper = await report.timeStore(() => keeperFor(engine, route, client, sealer, request));
  const keeper = memo?.around(plainKeeper) ?? plainKeeper;
  const recall = {
    summaryOf: (sealed: string) => sealer.openSummary(sealed, report.mask),
    recordOf(reply: ModelTurn) {
      const record = keeper.recordOf(reply);
      if (record?.origin === origin) return record;
      if (record || reply.record) report.dropped("another model's reasoning");
      return undefined;
    },
  };
  const toolbox = new Toolbox(request.tools, provider.nameRule);
  const profile = fullProfile(model, target.profile, provider.usual);
  profile.deferredTools &&= provider.defersTools ?? false;
  const prompt = await runPaced(
    promptOf(request, model, { recall, toolbox, profile, takes: provider.takes, notes: report }),
  );
  if (profile.cacheHints) prompt.cacheKey = cacheKeyOf(request, sealer);
  for (const [name, wire] of toolbox.renamed)
    report.note("renamed", name, () => ({ from: report.safe(name), to: report.safe(wire) }));

  // Some servers cut the start off a conversation that is too long, and say nothing.
  const window = target.profile?.window;
  const tokens = window && request.purpose === "reply" ? estimateTokens(prompt) : 0;
  if (window && tokens > window * ESTIMATE_MARGIN) {
    const message = `coatcheck: prompt is too long: ${tokens} tokens > ${window} maximum, by an estimate against the model's window. Compact the conversation.`;
    return errorReply(client, { kind: "overflow", status: 400, message });
  }
  if (request.purpose === "count" && !provider.countMember)
    return counted(client, provider, prompt, undefined, policy.config);
  const wire = await runPaced(write(provider, prompt, report, lengthOf(pieces)));
  report.row.ms.added += performance.now() - began;

  const mends = isMendable(target.api) && isMending(policy.config.tools);
  const asking = (mends ? mending(ask, toolbox.names, turn) : ask)(wire.path, wire.body);
  if (request.purpose === "count") return counted(client, provider, prompt, await asking, policy.config);
  const conversion: Conversion = {
    client,
    provider,
    request,
    prompt,
    toolbox,
    sealer,
    keep: (parts) => report.timeStore(() => keeper.keep(origin, parts)),
  };
  return replyTo(conversion, asking, turn);
}

export async function convert(
  engine: Engine,
  route: Route,
  target: Target,
  turn: Turn,
  asked: string,
  body: readonly Buffer[],
  ask: Ask,
): Promise<Received> {
  const [from, path] = [clientApiOf(route), asked.replace(/\/$/, "")];
  const client = CLIENTS[from];
  turn.report.converted({ from, to: target.api, model: target.model });
  if (client && route.method === "POST" && client.paths.test(path))
    return converted(engine, route, target, turn, client, path, body, ask);
  if (client && route.method === "GET" && MODELS_PATH.test(path))
    return listed(client, target, path, ask, turn.policy.config);
  throw new CoatcheckError(
    "not-found",
    `this path cannot be converted to the ${target.api} API. Only replies, token counts and model lists of Anthropic, Chat, Responses and Gemini clients can, with Gemini's in API-key mode. Use an upstream of the client's own API for it.`,
  );
}
