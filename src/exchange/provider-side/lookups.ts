// Token counts and model lists, for a client whose provider speaks another API.
import { unescape as unescapePath } from "node:querystring";
import { asEntry, modelEntryFor } from "../../config/models.js";
import type { Config } from "../../config/schema.js";
import { tryReadInSteps } from "../../convert/json.js";
import { fullProfile, type Target } from "../../convert/profile.js";
import { estimateTokens } from "../../convert/prompt.js";
import type { ModelInfo } from "../../convert/reply.js";
import type { ClientSide } from "../../convert/sides.js";
import { PROVIDERS } from "../../dialects/sides.js";
import { runPaced } from "../../steps.js";
import type { JsonNode } from "../../wire/json/node.js";
import { type Ask, gather, type Received } from "./answers.js";
import { type Conversion, errorReply, jsonReply, problemIn } from "./replying.js";

/** Its group is the one model that is asked about. */
export const MODELS_PATH = /\/models(?:\/(.+))?$/;

/** Many hosts and models lack these paths, and say so in one of these ways. */
const isLacking = ({ status }: Received): boolean => [400, 404, 405, 501].includes(status);

const bodyOf = async (received: Received, { limits }: Config): Promise<JsonNode | undefined> =>
  runPaced(tryReadInSteps(await gather(received, limits.eventBytes)));

/** `received` is the provider's count, if it could be asked. */
export async function counted(
  { client, provider, prompt }: Conversion,
  received: Received | undefined,
  config: Config,
): Promise<Received> {
  if (received && received.status !== 200 && !isLacking(received)) return errorReply(client, await problemIn(received));
  const tokens = received && (await bodyOf(received, config))?.numberOf(provider.countMember ?? "");
  return jsonReply(client.counted(tokens ?? estimateTokens(prompt)));
}

/** The provider's models and the configured ones, each with the limits of the model that would answer for it. */
export async function listed(
  client: ClientSide,
  target: Target,
  path: string,
  ask: Ask,
  config: Config,
): Promise<Received> {
  const { models, usual } = PROVIDERS[target.api];
  const received = models && (await ask(models.path, []));
  if (received && received.status !== 200 && !isLacking(received)) return errorReply(client, await problemIn(received));
  const root = received && (await bodyOf(received, config));
  const offered = new Map((root ? (models?.read(root) ?? []) : []).map((model) => [model.id, model]));
  const describe = (id: string): ModelInfo => {
    const entry = modelEntryFor(config.models, id);
    const name = entry?.model ?? id;
    const [theirs, known] = [offered.get(name), fullProfile(name, {}, usual)];
    return {
      id,
      window: entry?.window ?? theirs?.window ?? known.window,
      maxOutput: entry?.maxOutput ?? theirs?.maxOutput ?? known.maxOutput,
    };
  };
  const one = MODELS_PATH.exec(path)?.[1];
  if (one) return jsonReply(client.model(describe(unescapePath(one))));
  const configured = Object.entries(config.models).map(([name, entry]) =>
    name.includes("*") ? asEntry(entry).model : name,
  );
  const ids = new Set([...offered.keys(), ...configured]);
  return jsonReply(client.models([...ids].flatMap((id) => (id ? [describe(id)] : []))));
}
