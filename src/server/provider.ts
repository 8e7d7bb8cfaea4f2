// Sends requests to providers, through the proxy that the environment names, and unpacks their replies.
import type { Readable, Transform } from "node:stream";
import zlib from "node:zlib";
import type { Dispatcher } from "undici";
import { CoatcheckError, codeOf } from "../errors.js";
import type { Answer, Headers, Route, Send } from "../exchange/transport.js";
import { lengthOf } from "../wire/json/edits.js";
import { headersDown } from "./headers.js";
import { type Outgoing, signAgain } from "./sigv4.js";
import { isSigV4 } from "./upstreams.js";

/** The provider is paused while this much waits for a slow client. */
const HIGH_WATER_BYTES = 64 << 10;
const CONNECT_MS = 30_000;

/** zstd is not offered: Node 20 has no decoder for streams of it. */
const DECODERS = new Map<string, () => Transform>([
  ["gzip", zlib.createGunzip],
  ["x-gzip", zlib.createGunzip],
  ["deflate", zlib.createInflate],
  ["br", zlib.createBrotliDecompress],
]);

function readableEncodings(accepted: Headers[string]): string {
  const kept = String(accepted)
    .split(",")
    .filter((entry) => DECODERS.has(entry.replace(/;.*/, "").trim().toLowerCase()));
  return kept.join(",").trim() || "identity";
}

export function providerFault(cause: unknown, hasBegun: boolean): CoatcheckError {
  if (cause instanceof CoatcheckError) return cause;
  const code = codeOf(cause);
  if (code === "UND_ERR_HEADERS_TIMEOUT" || code === "UND_ERR_BODY_TIMEOUT")
    return new CoatcheckError(
      "timeout",
      "the provider was silent for too long. Try again, or raise limits.silenceSeconds.",
    );
  if (hasBegun) return new CoatcheckError("provider", `the provider's reply broke off (${code}). Try again.`);
  const next = /CERT|VERIFY/.test(code)
    ? "If a proxy of yours signs its certificate, set NODE_EXTRA_CA_CERTS."
    : "Check the upstream's URL, the network and any proxy variables.";
  return new CoatcheckError("provider", `the provider could not be reached (${code}). ${next}`);
}

class PendingAnswer implements Answer, Dispatcher.DispatchHandler {
  readonly head: Answer["head"];
  hasEnded = false;
  #settleHead!: { resolve(head: Awaited<Answer["head"]>): void; reject(error: CoatcheckError): void };
  #controller: Dispatcher.DispatchController | undefined;
  #decoder: Transform | undefined;
  #chunks: Buffer[] = [];
  #size = 0;
  #hasBegun = false;
  #error: CoatcheckError | undefined;
  #wake: (() => void) | undefined;

  constructor() {
    this.head = new Promise((resolve, reject) => {
      this.#settleHead = { resolve, reject };
    });
  }

  async next(): Promise<Buffer | undefined> {
    while (this.#size === 0 && !this.hasEnded)
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    if (this.#size === 0) {
      if (this.#error) throw this.#error;
      return undefined;
    }
    const bytes = this.#chunks.length === 1 ? (this.#chunks[0] as Buffer) : Buffer.concat(this.#chunks, this.#size);
    this.#chunks = [];
    this.#size = 0;
    (this.#decoder ?? this.#controller)?.resume();
    return bytes;
  }

  abort(): void {
    if (!this.hasEnded) this.#fail(new CoatcheckError("provider", "the request was called off."));
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#error) controller.abort(this.#error);
  }

  onResponseStart(controller: Dispatcher.DispatchController, status: number, received: Headers): void {
    if (status < 200) return;
    const headers = headersDown(received);
    const encoding = String(headers["content-encoding"] ?? "identity").toLowerCase();
    if (encoding !== "identity") {
      this.#decoder = DECODERS.get(encoding)?.();
      if (!this.#decoder) {
        this.#fail(
          new CoatcheckError(
            "provider",
            "the provider's reply has a content-encoding that was not asked for. Check the upstream's URL.",
          ),
        );
        return;
      }
      this.#decoder.on("data", (chunk: Buffer) => this.#add(chunk)).on("end", () => this.#end());
      this.#decoder.on("drain", () => controller.resume()).on("error", (error) => this.#fail(error));
      delete headers["content-encoding"];
      delete headers["content-length"];
    }
    this.#hasBegun = true;
    this.#settleHead.resolve({ status, headers });
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (!this.#decoder) this.#add(chunk);
    else if (!this.#decoder.write(chunk)) controller.pause();
  }

  onResponseEnd(): void {
    if (this.#decoder) this.#decoder.end();
    else this.#end();
  }

  onResponseError(_controller: unknown, error: Error): void {
    this.#fail(error);
  }

  #add(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    if (this.#size > HIGH_WATER_BYTES) (this.#decoder ?? this.#controller)?.pause();
    this.#wake?.();
  }

  #end(): void {
    this.hasEnded = true;
    this.#wake?.();
  }

  #fail(cause: unknown): void {
    if (this.hasEnded) return;
    this.#error = providerFault(cause, this.#hasBegun);
    this.#end();
    this.#settleHead.reject(this.#error);
    this.#decoder?.destroy();
    this.#controller?.abort(this.#error);
  }
}

export class Providers {
  readonly #env: NodeJS.ProcessEnv;
  #loading: Promise<Dispatcher> | undefined;
  #dispatcher: Dispatcher | undefined;
  /** The last upstream's URL, taken apart. */
  #last: { base: string; origin: string; prefix: string } | undefined;

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = env;
  }

  sender({ upstream, method, query, headers }: Route, silenceSeconds: number): Send {
    return async (path, body) => {
      const outgoing = { base: upstream.url, target: path + query, method, headers, body };
      if (isSigV4(headers)) outgoing.headers = await signAgain(outgoing, this.#env);
      this.#loading ??= this.#connect();
      this.#dispatcher ??= await this.#loading;
      return this.#send(this.#dispatcher, outgoing, silenceSeconds);
    };
  }

  #send(dispatcher: Dispatcher, { base, target, method, headers, body }: Outgoing, silenceSeconds: number): Answer {
    if (this.#last?.base !== base) {
      const { origin, pathname } = new URL(base);
      this.#last = { base, origin, prefix: pathname === "/" ? "" : pathname };
    }
    const { origin, prefix } = this.#last;
    const answer = new PendingAnswer();
    const sent = Object.assign({}, headers);
    if (sent["accept-encoding"]) sent["accept-encoding"] = readableEncodings(sent["accept-encoding"]);
    if (body.length > 1) sent["content-length"] = String(lengthOf(body));
    dispatcher.dispatch(
      {
        origin,
        path: prefix + target || "/",
        method,
        headers: sent,
        // undici takes any iterable of buffers, though its types leave that out.
        body: body.length > 1 ? (body as unknown as Readable) : (body[0] ?? null),
        headersTimeout: silenceSeconds * 1000,
        bodyTimeout: silenceSeconds * 1000,
      },
      answer,
    );
    return answer;
  }

  async close(): Promise<void> {
    await (await this.#loading)?.destroy();
  }

  /** undici takes a while to load, so it waits for the first request. */
  async #connect(): Promise<Dispatcher> {
    const { Agent, EnvHttpProxyAgent } = await import("undici");
    const variable = (name: string): string => this.#env[name] ?? this.#env[name.toUpperCase()] ?? "";
    const [httpProxy, httpsProxy, noProxy] = [variable("http_proxy"), variable("https_proxy"), variable("no_proxy")];
    const options = { connectTimeout: CONNECT_MS };
    return httpProxy || httpsProxy
      ? new EnvHttpProxyAgent({ ...options, httpProxy, httpsProxy, noProxy })
      : new Agent(options);
  }
}
