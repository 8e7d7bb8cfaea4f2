// `coatcheck replay`: sends a kept request again. It already holds placeholders, and they go up as they are.
import { findBodies, findRow } from "../audit/reader.js";
import type { KeptBodies, RequestRow } from "../audit/record.js";
import { printable } from "../config/file.js";
import { parseConfig } from "../config/load.js";
import { CoatcheckError } from "../errors.js";
import { Engine } from "../exchange/engine.js";
import { exchange } from "../exchange/exchange.js";
import { restorerFor } from "../exchange/plain-text.js";
import { type Remasker, remaskers } from "../exchange/record/remask.js";
import type { Headers, Outlet, Route } from "../exchange/transport.js";
import { addProviderKey, present } from "../server/callers.js";
import { checkUpstream } from "../server/gateway.js";
import { Providers } from "../server/provider.js";
import { destinationOf } from "../server/upstreams.js";
import { MEMORY_URL } from "../store/open.js";
import { tryReadJson } from "../wire/json/reader.js";
import { noSuchRequest } from "./log.js";
import { print, type RecordOptions, withEngine } from "./record-engine.js";

/** Each goes only to the upstream of that name: another one must not get a provider's key unasked. */
const STANDARD_VARIABLES = new Map([
  ["anthropic", "ANTHROPIC_API_KEY"],
  ["openai", "OPENAI_API_KEY"],
  ["gemini", "GEMINI_API_KEY"],
  ["bedrock", "AWS_BEARER_TOKEN_BEDROCK"],
]);

export interface ReplayOptions extends RecordOptions {
  upstream?: string;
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

function routeOf(engine: Engine, row: RequestRow, kept: KeptBodies, options: ReplayOptions): [Route, string?] {
  const wanted = options.upstream ?? row.upstream;
  const url = wanted.includes("://") ? wanted : undefined;
  checkUpstream(url);
  const presented = present(kept.path, { ...kept.headers, "user-agent": "coatcheck-replay" });
  const { query, headers } = presented;
  const requested = url ? presented.path : `/${wanted}${presented.path}`;
  const destination = destinationOf(engine.policy.config, url, requested, headers, process.env);
  const { upstream, dialect, path } = destination;
  if (!url && upstream.name !== wanted)
    throw refuse(
      options.upstream === undefined
        ? "the upstream that it went to is not in the configuration. Give --upstream its URL, or a configured name."
        : "there is no upstream of that name to send it to. Give --upstream a configured name or a URL.",
    );

  const variable = options.keyEnv ?? destination.apiKeyEnv ?? STANDARD_VARIABLES.get(upstream.name);
  const key = variable && process.env[variable];
  if (variable && !key)
    throw refuse(
      options.keyEnv
        ? "the variable that --key-env names is not set. Give a variable's name, not the key."
        : `provider keys are not on record. Set ${variable}, or name another variable with --key-env.`,
    );
  if (key) addProviderKey(presented, dialect, key);
  const caller = { id: "replay", name: "replay" };
  const { method } = row;
  return [
    { caller, dialect, upstream: { ...upstream, mode: "hide" }, transport: "http", method, path, query, headers },
    key,
  ];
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
async function ask(route: Route, body: Buffer, { limits }: Engine["policy"]["config"]): Promise<[RequestRow, string]> {
  const config = parseConfig({ store: { url: MEMORY_URL }, audit: { bodies: true }, limits });
  const scratch = await Engine.open(config, { home: "", env: {} });
  const providers = new Providers(process.env);
  try {
    const send = providers.sender(route, limits.silenceSeconds);
    const outlet = new Collector();
    const finished = new Promise<RequestRow>((resolve) => scratch.listeners.add(resolve));
    await exchange(
      scratch,
      route,
      async () => body,
      () => send(route.path, [body]),
      outlet,
    );
    const row = await finished;
    await scratch.recorder.flush();
    const assembled = (await findBodies(scratch.store, row))?.reply;
    const isWhole = !outlet.isStream && !assembled?.startsWith('{"parts":');
    return [row, isWhole ? Buffer.concat(outlet.chunks).toString() : (assembled ?? "")];
  } finally {
    await providers.close();
    await scratch.close();
  }
}

export function replay(id: string, options: ReplayOptions): Promise<void> {
  return withEngine(options, async (engine) => {
    const row = await findRow(engine.store, id);
    if (!row) throw noSuchRequest();
    const remasker = await remaskers(engine)(row.caller);
    const kept = await keptRequest(engine, row, remasker);
    const [route, key] = routeOf(engine, row, kept, options);
    const [{ status, error }, written] = await ask(route, Buffer.from(kept.request), engine.policy.config);

    // A provider's error may quote the key that it was given.
    let answer = key && status >= 400 ? written.replaceAll(key, "(the provider key)") : written;
    if (options.reveal) {
      const form = tryReadJson(Buffer.from(answer)) ? "json" : "text";
      answer = restorerFor(engine.policy, remasker.ledger, form)(answer, true);
    } else answer = await remasker.document(answer);
    await print(answer.trimEnd().replace(/[^\n\t]+/g, (part) => printable(part.replace(/\r$/, ""))));
    if (error) console.error(printable(error.message));
    else if (status >= 300) console.error(`The provider answered with status ${status}.`);
    if (error || status >= 300) process.exitCode = 1;
  });
}
