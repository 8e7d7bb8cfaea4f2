// Settles where a request goes once its body is there, since the model that it names may choose the upstream.

import type { Budget } from "../budget.js";
import type { ModelEntry } from "../config/keys/upstreams.js";
import { asEntry, modelEntryFor } from "../config/models.js";
import type { Config } from "../config/schema.js";
import { percentDecoded } from "../detect/views.js";
import { uploadStepOf } from "../dialects/files.js";
import type { Engine } from "../exchange/engine.js";
import type { Rerouted } from "../exchange/transport.js";
import { afterBom } from "../exchange/up/body.js";
import { runPaced, type Steps } from "../steps.js";
import { JsonError, readInSteps } from "../wire/json/reader.js";
import { type Arrival, depart } from "./departure.js";
import type { Providers } from "./provider.js";
import { fitUpload } from "./uploads.js";
import { type Destination, destinationByModel } from "./upstreams.js";

/** Most clients write the model first, and then the rest of the body need not be read twice. */
const MODEL_FIRST = /^\s*\{\s*"model"\s*:\s*"([ !#-[\]-~]*)"/;
const FIRST_BYTES = 512;

function* modelInBody(body: Buffer, budget: Budget): Steps<string | undefined> {
  const first = MODEL_FIRST.exec(body.toString("latin1", 0, FIRST_BYTES))?.[1];
  if (first !== undefined) return first;
  const { drawn } = budget;
  try {
    return (yield* readInSteps(body, afterBom(body, 0), body.length, budget)).textOf("model");
  } catch (error) {
    // The exchange decides what becomes of a body that is not JSON.
    if (error instanceof JsonError) return undefined;
    throw error;
  } finally {
    budget.giveBack(budget.drawn - drawn);
  }
}

/** A request that names no model has the empty name, which only the pattern `*` fits. */
async function modelOf({ dialect, clientPath }: Destination, body: Buffer, budget: Budget): Promise<string> {
  const span = dialect.request.modelInPath?.exec(clientPath)?.indices?.[1];
  if (span) return percentDecoded(clientPath, { start: span[0], end: span[1] }).text;
  return (await runPaced(modelInBody(body, budget))) ?? "";
}

async function entryFor(
  { models }: Config,
  asked: Destination,
  body: Buffer,
  budget: Budget,
): Promise<ModelEntry | undefined> {
  const isForAll = Object.keys(models).join() === "*";
  return modelEntryFor(models, isForAll ? "" : await modelOf(asked, body, budget));
}

export const routesByModel = ({ models }: Config): boolean =>
  Object.values(models).some((entry) => asEntry(entry).upstream !== undefined);

/** The exchange maps a model's name. Its entry matters here only if it may choose an upstream or guide a conversion. */
const dependsOnModel = (config: Config, asked: Destination): boolean =>
  asked.apis.length > 0 ? Object.keys(config.models).length > 0 : routesByModel(config);

/** `asked` is where the request's path leads. */
export async function dispatch(
  engine: Engine,
  providers: Providers,
  arrival: Arrival,
  asked: Destination,
  body: Buffer,
  budget: Budget,
): Promise<Rerouted> {
  const { config } = engine.policy;
  const entry = dependsOnModel(config, asked) ? await entryFor(config, asked, body, budget) : undefined;
  const to = entry ? destinationByModel(config, asked, entry, providers.env) : asked;
  const step = uploadStepOf(to.path, arrival.headers);
  if (step)
    return fitUpload(step, body, arrival.headers, to.upstream.mode === "hide", (headers) =>
      depart(engine, providers, { ...arrival, headers }, to, entry),
    );
  const { route, send } = depart(engine, providers, arrival, to, entry);
  return { body, route, send };
}
