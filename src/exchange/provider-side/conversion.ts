// One converted request, from the client's hidden body to the provider's: read it, recall the provider's own turns,
// fit it, write it and send it. `replying.ts` brings the reply back.
import { withHistory } from "../../convert/entries.js";
import type { Recall } from "../../convert/history.js";
import { decoded } from "../../convert/json.js";
import { writeJson } from "../../convert/output.js";
import { fullProfile, type Target } from "../../convert/profile.js";
import { estimateTokens, promptOf } from "../../convert/prompt.js";
import { cannotCarry } from "../../convert/reading.js";
import type { Problem } from "../../convert/reply.js";
import type { Notes, Prompt, Request } from "../../convert/request.js";
import type { ClientSide } from "../../convert/sides.js";
import { Toolbox } from "../../convert/tools.js";
import { clientApiOf, isMendable } from "../../dialects/apis.js";
import { CLIENTS, PROVIDERS } from "../../dialects/sides.js";
import { CoatcheckError } from "../../errors.js";
import { runPaced, type Steps } from "../../steps.js";
import type { Store } from "../../store/store.js";
import { isMending } from "../../tools/mend/mend.js";
import { lengthOf } from "../../wire/json/edits.js";
import { NOBODY } from "../memory.js";
import type { Route } from "../transport.js";
import type { Turn } from "../turn.js";
import type { Ask, Received } from "./answers.js";
import { carriedRecords, type Keeper, noRecords, storedRecords } from "./keeping.js";
import { counted, listed, MODELS_PATH } from "./lookups.js";
import { mending } from "./mending.js";
import { readWhole } from "./reading.js";
import { type Conversion, errorReply, replyTo } from "./replying.js";
import { Sealer } from "./sealing.js";
import { type Memo, readRemembered } from "./shortcuts.js";

/** A hidden request, and where it is to go. */
export interface Job {
  store: Store;
  route: Route;
  target: Target;
  turn: Turn;
  path: string;
  body: readonly Buffer[];
}

/** An estimate may be this far too high, and a request that might fit is never refused. */
const ESTIMATE_MARGIN = 1.25;
/** This much of the first user text tells a conversation from others. */
const OPENING_LENGTH = 1 << 16;

/** A long history drops the same thing in every turn, and the record need hear of it only once. */
function notesFor({ report }: Turn): Notes {
  const told = new Set<string>();
  return {
    dropped(field) {
      if (!told.has(field)) report.dropped(field);
      told.add(field);
    },
  };
}

function* read({ route, turn, path, body }: Job, client: ClientSide): Steps<{ request: Request; memo?: Memo }> {
  const notes = notesFor(turn);
  const remembered = yield* readRemembered(client, body, turn, notes);
  const { root, history } = remembered ?? (yield* readWhole(client, body, turn.budget, notes));
  const request = yield* client.read(root, { path, query: route.query }, notes);
  return { request: withHistory(request, history), memo: remembered?.memo };
}

async function keeperFor(
  { store, route }: Job,
  client: ClientSide,
  sealer: Sealer,
  { turns }: Request,
): Promise<Keeper> {
  if (client.carriesRecords) return carriedRecords(sealer);
  return route.caller.id === NOBODY ? noRecords : storedRecords(store, sealer, route.caller.id, turns);
}

/** This is the one place that decides whose reasoning a provider gets: that of its own origin, and no other. */
function recallFor(origin: string, keeper: Keeper, sealer: Sealer, { report }: Turn): Recall {
  return {
    summaryOf: (sealed) => sealer.openSummary(sealed, report.mask),
    recordOf(reply) {
      const record = keeper.recordOf(reply);
      if (record?.origin === origin) return record;
      if (record || reply.record) report.dropped("another model's reasoning");
      return undefined;
    },
  };
}

/** The client's own key may name its account, so the provider gets a digest. */
function cacheKeyOf({ cacheKey, turns }: Request, sealer: Sealer): string {
  const opening = turns.find(({ role }) => role === "user")?.parts.findLast((part) => part.kind === "text");
  return sealer.digest(`cache\n${cacheKey ?? decoded(opening?.text ?? "").slice(0, OPENING_LENGTH)}`);
}

async function prepare(job: Job, client: ClientSide, request: Request): Promise<Conversion> {
  const { store, route, target, turn } = job;
  const { report } = turn;
  const model = target.model ?? request.model;
  // A name of dots alone would change the path that it goes into.
  if (!/[^.]/.test(model)) throw cannotCarry("a request with no model", "Name one, or give --model.");
  report.converted({ from: route.dialect.name, to: target.api, model });

  const sealer = new Sealer(store, route);
  const origin = sealer.digest(`origin\n${route.upstream.url}\n${target.api}\n${model}`);
  const keeper = await report.timeStore(() => keeperFor(job, client, sealer, request));
  const recall = recallFor(origin, keeper, sealer, turn);

  const provider = PROVIDERS[target.api];
  const profile = fullProfile(model, target.profile, provider.usual);
  profile.deferredTools &&= provider.defersTools ?? false;
  const toolbox = await runPaced(Toolbox.of(request.tools, provider.nameRule, profile.deferredTools));
  const prompt = await runPaced(
    promptOf(request, model, { recall, toolbox, profile, takes: provider.takes, notes: report }),
  );
  if (profile.cacheHints) prompt.cacheKey = cacheKeyOf(request, sealer);
  for (const [name, wire] of toolbox.renamed)
    report.note("renamed", name, () => ({ from: report.safe(name), to: report.safe(wire) }));
  const keep: Conversion["keep"] = (parts) => report.timeStore(() => keeper.keep(origin, parts));
  return { client, provider, request, prompt, toolbox, sealer, keep };
}

/** Some servers cut the start off a conversation that is too long, and say nothing. */
function overflowOf(prompt: Prompt, window: number | undefined): Problem | undefined {
  const tokens = window && prompt.purpose === "reply" ? estimateTokens(prompt) : 0;
  if (!window || tokens <= window * ESTIMATE_MARGIN) return undefined;
  const message = `coatcheck: prompt is too long: ${tokens} tokens > ${window} maximum, by an estimate against the model's window. Compact the conversation.`;
  return { kind: "overflow", status: 400, message };
}

async function converted(job: Job, client: ClientSide, ask: Ask): Promise<Received> {
  const { target, turn } = job;
  const { report, policy } = turn;
  const began = performance.now();
  const { request, memo } = await runPaced(read(job, client));
  const conversion = await prepare(job, client, request);
  const { provider, prompt, toolbox } = conversion;
  const overflow = overflowOf(prompt, target.profile?.window);
  if (overflow) return errorReply(client, overflow);
  if (prompt.purpose === "count" && !provider.countMember) return counted(conversion, undefined, policy.config);

  const { path, body } = await runPaced(provider.write(prompt, report));
  const pieces = await runPaced(memo?.write(body, provider.history) ?? writeJson(body, lengthOf(job.body) + 1024));
  report.row.ms.added += performance.now() - began;
  const mends = isMendable(target.api) && isMending(policy.config.tools);
  const asking = (mends ? mending(ask, toolbox.names, turn) : ask)(path, pieces);
  return prompt.purpose === "count"
    ? counted(conversion, await asking, policy.config)
    : replyTo(conversion, asking, turn);
}

export async function convert(job: Job, ask: Ask): Promise<Received> {
  const { route, target, turn } = job;
  const [from, path] = [clientApiOf(route), job.path.replace(/\/$/, "")];
  const client = CLIENTS[from];
  turn.report.converted({ from, to: target.api, model: target.model });
  if (client && route.method === "POST" && client.paths.test(path)) return converted({ ...job, path }, client, ask);
  if (client && route.method === "GET" && MODELS_PATH.test(path))
    return listed(client, target, path, ask, turn.policy.config);
  throw new CoatcheckError(
    "not-found",
    `this path cannot be converted to the ${target.api} API. Only replies, token counts and model lists of Anthropic, Chat, Responses and Gemini clients can, with Gemini's in API-key mode. Use an upstream of the client's own API for it.`,
  );
}
