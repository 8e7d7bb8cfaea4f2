// `coatcheck replay`: sends a kept request again. It already holds placeholders, and they go up as they are.
import { findBodies, findRow } from "../audit/reader.js";
import type { KeptBodies, RequestRow } from "../audit/record.js";
import type { Api } from "../config/apis.js";
import { printable } from "../config/file.js";
import type { ModelEntry } from "../config/keys/upstreams.js";
import { parseConfig } from "../config/load.js";
import { modelEntryFor } from "../config/models.js";
import type { Config } from "../config/schema.js";
import { needsConversion } from "../dialects/apis.js";
import { AWS_KEY_VARIABLE } from "../dialects/aws.js";
import { VENDORS } from "../dialects/vendors.js";
import { CoatcheckError } from "../errors.js";
import { Engine } from "../exchange/engine.js";
import { exchange } from "../exchange/exchange.js";
import { restorerFor } from "../exchange/plain-text.js";
import { type Remasker, remaskers } from "../exchange/record/remask.js";
import type { Headers, Outlet, Route, Send } from "../exchange/transport.js";
import { present } from "../server/callers.js";
import { type Departure, depart } from "../server/departure.js";
import { checkUpstream } from "../server/gateway.js";
import { chosenModel, ONLY_UPSTREAM, withOverrides } from "../server/overrides.js";
import { Providers } from "../server/provider.js";
import { type Destination, destinationAt, destinationByModel } from "../server/upstreams.js";
import { MEMORY_URL } from "../store/open.js";
import { tryReadJson } from "../wire/json/reader.js";
import { noSuchRequest } from "./log.js";
import { print, type RecordOptions, withEngine } from "./record-engine.js";

export interface ReplayOptions extends RecordOptions {
  upstream?: string;
  api?: Api;
  model?: string;
  keyEnv?: string;
  reveal?: boolean;
}

const refuse = (message: string): CoatcheckError => new CoatcheckError("config", message);

async function keptRequest(engine: Engine, row: RequestRow, remasker: Remasker): Promise<KeptBodies> {
  if (row.transport === "websocket") throw refuse("a WebSocket frame cannot be replayed. Pick an HTTP request.");
  const kept = await findBodies(engine.store, row);
  if (!kept)
    throw refuse("that request's body is not on record. Set audit.bodies: true to keep those of new requests.");
  if (kept.truncated) throw refuse("that request was too large to be kept whole. Pick a smaller one.");
  if (!remasker.canShowText(row))
    throw refuse("that request may hold a value that has since been forgotten. Pick a later one.");
  return remasker.bodies({ ...kept, reply: "" });
}

/** `name` is that of a configured or built-in upstream, or a URL. */
function destinationOf(config: Config, name: string, path: string, { upstream, api }: ReplayOptions): Destination {
  if (name.includes("://")) {
    checkUpstream(name);
    return destinationAt(withOverrides(config, { upstream: name, api }), ONLY_UPSTREAM, name, path);
  }
  if (!Object.hasOwn(config.upstreams, name) && !VENDORS.has(name))
    throw refuse(
      upstream === undefined
        ? "the upstream that it went to is not in the configuration. Give --upstream its URL, or a configured name."
        : "there is no upstream of that name to send it to. Give --upstream a configured name or a URL.",
    );
  const to = destinationByModel(config, destinationAt(config, "", "", path), { upstream: name }, process.env);
  // A kept request has no credential, so there is none to keep from another vendor.
  return { ...to, apis: api ? [api] : to.apis, isDiverted: false };
}

/** A vendor's usual variable goes only to the upstream of that name: another one must not get its key unasked. */
function keyVariableOf(to: Destination, isConverted: boolean, { keyEnv }: ReplayOptions): string | undefined {
  const { name } = to.upstream;
  const usual = name === "bedrock" && !isConverted ? AWS_KEY_VARIABLE : VENDORS.get(name)?.keyEnv;
  const variable = keyEnv ?? to.apiKeyEnv ?? usual;
  if (!variable || process.env[variable]) return variable;
  throw refuse(
    keyEnv
      ? "the variable that --key-env names is not set. Give a variable's name, not the key."
      : `provider keys are not on record. Set ${variable}, or name another variable with --key-env.`,
  );
}

/** The name that the provider is asked for, and what the configuration says of that model. */
function modelOf(config: Config, row: RequestRow, upstream: string, { model }: ReplayOptions): ModelEntry | undefined {
  const entry = modelEntryFor(config.models, row.model ?? "");
  if (model === undefined) return (entry?.upstream ?? row.upstream) === upstream ? entry : undefined;
  return upstream === ONLY_UPSTREAM
    ? chosenModel(config, model, true)
    : chosenModel(config, `${upstream}/${model}`, false);
}

function departureOf(
  engine: Engine,
  providers: Providers,
  row: RequestRow,
  kept: KeptBodies,
  options: ReplayOptions,
): Departure {
  const { config } = engine.policy;
  const { path, query, headers } = present(kept.path, { ...kept.headers, "user-agent": "coatcheck-replay" });
  const to = destinationOf(config, options.upstream ?? row.upstream, path, options);
  const isConverted =
    to.apis.length > 0 && to.apis.every((api) => needsConversion({ dialect: to.dialect, path, headers }, api));
  if (options.model !== undefined && !isConverted)
    throw refuse(
      "--model applies only to a request that is converted. Leave it out, or name an upstream of another API.",
    );
  to.apiKeyEnv = keyVariableOf(to, isConverted, options);
  // The records of a converted conversation open only for the caller that they were made for.
  const caller = { id: row.caller, name: "replay", hasKey: true };
  const arrival = { caller, transport: "http", method: row.method, query, headers } as const;
  return depart(engine, providers, arrival, to, modelOf(config, row, to.upstream.name, options));
}

class Collector implements Outlet {
  readonly chunks: Buffer[] = [];
  headers: Headers = {};
  isGone = false;
  onGone = undefined;

  head(_status: number, headers: Headers): void {
    this.headers = headers;
  }

  /** A stream is shown assembled, so its frames are not needed. */
  get isStream(): boolean {
    return /event-?stream/.test(String(this.headers["content-type"]));
  }

  write(bytes?: Buffer): undefined {
    if (bytes && !this.isStream) this.chunks.push(bytes);
  }

  end(bytes?: Buffer): void {
    this.write(bytes);
  }

  breakOff(): void {}
}

/**
 * A throwaway engine that knows no values reads the answer, as it would any other: it puts a stream's parts together,
 * and restores nothing. What it would have sent is ignored, since it would hide the placeholders a second time.
 */
async function ask({ route: asked, send }: Departure, body: Buffer, { limits }: Config): Promise<[RequestRow, string]> {
  const route: Route = {
    ...asked,
    caller: { id: "replay", name: "replay" },
    upstream: { ...asked.upstream, mode: "hide" },
  };
  const config = parseConfig({ store: { url: MEMORY_URL }, audit: { bodies: true }, limits });
  const scratch = await Engine.open(config, { home: "", env: {} });
  try {
    const outlet = new Collector();
    const finished = new Promise<RequestRow>((resolve) => scratch.listeners.add(resolve));
    const sendKept: Send = (_path, _body, turn) => send(route.path, [body], turn);
    await exchange(scratch, route, async () => ({ body, route, send: sendKept }), outlet);
    const row = await finished;
    await scratch.recorder.flush();
    const assembled = (await findBodies(scratch.store, row))?.reply;
    const isWhole = !outlet.isStream && !assembled?.startsWith('{"parts":');
    return [row, isWhole ? Buffer.concat(outlet.chunks).toString() : (assembled ?? "")];
  } finally {
    await scratch.close();
  }
}

export function replay(id: string, options: ReplayOptions): Promise<void> {
  return withEngine(options, async (engine) => {
    const row = await findRow(engine.store, id);
    if (!row) throw noSuchRequest();
    const remasker = await remaskers(engine)(row.caller);
    const kept = await keptRequest(engine, row, remasker);
    const providers = new Providers(process.env);
    const departure = departureOf(engine, providers, row, kept, options);
    const asking = ask(departure, Buffer.from(kept.request), engine.policy.config);
    const [{ status, error }, written] = await asking.finally(() => providers.close());

    const form = tryReadJson(Buffer.from(written)) ? "json" : "text";
    const answer = options.reveal
      ? restorerFor(engine.policy, remasker.ledger, form)(written, true)
      : await remasker.document(written);
    await print(answer.trimEnd().replace(/[^\n\t]+/g, (part) => printable(part.replace(/\r$/, ""))));
    if (error) console.error(printable(error.message));
    else if (status >= 300) console.error(`The provider answered with status ${status}.`);
    if (error || status >= 300) process.exitCode = 1;
  });
}
