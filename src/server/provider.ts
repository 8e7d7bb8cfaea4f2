// Sends requests to providers, through the proxy that the environment names, and unpacks their replies.
import { createRequire } from "node:module";
import type { Readable, Transform } from "node:stream";
import zlib from "node:zlib";
import type { Agent, Dispatcher, ProxyAgent } from "undici";
import { CoatcheckError, codeOf } from "../errors.js";
import type { Answer, Headers, Route, Send } from "../exchange/transport.js";
import { lengthOf } from "../wire/json/edits.js";
import { headersDown } from "./headers.js";
import { proxyFor } from "./proxy.js";
import { type AwsCredentials, AwsIdentity, type Outgoing, signAgain } from "./sigv4.js";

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

const unreadableEncoding = (): CoatcheckError =>
  new CoatcheckError(
    "provider",
    "the provider's reply has a content-encoding that was not asked for. Check the upstream's URL.",
  );

type Head = Awaited<Answer["head"]>;

class PendingAnswer implements Answer, Dispatcher.DispatchHandler {
  readonly head: Answer["head"];
  hasEnded = false;
  #settleHead!: { resolve(head: Head): void; reject(error: CoatcheckError): void };
  #controller: Dispatcher.DispatchController | undefined;
  #heldHead: Head | undefined;
  #encoding: string | undefined;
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

  onResponseStart(_controller: unknown, status: number, received: Headers): void {
    if (status < 200) return;
    const headers = headersDown(received);
    const encoding = String(headers["content-encoding"] ?? "").toLowerCase();
    if (encoding !== "" && encoding !== "identity") {
      this.#encoding = encoding;
      delete headers["content-encoding"];
      delete headers["content-length"];
    }
    // An encoding that cannot be read is a fault only if a body follows.
    if (this.#encoding && !DECODERS.has(encoding)) this.#heldHead = { status, headers };
    else this.#begin({ status, headers });
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (!this.#encoding) {
      this.#add(chunk);
      return;
    }
    // A decoder takes an empty body for a cut one, so it is made only when there are bytes.
    this.#decoder ??= DECODERS.get(this.#encoding)?.()
      .on("data", (decoded: Buffer) => this.#add(decoded))
      .on("end", () => this.#end())
      .on("drain", () => controller.resume())
      .on("error", (error) => this.#fail(error));
    if (!this.#decoder) this.#fail(unreadableEncoding());
    else if (!this.#decoder.write(chunk)) controller.pause();
  }

  onResponseEnd(): void {
    if (this.#heldHead) this.#begin(this.#heldHead);
    if (this.#decoder) this.#decoder.end();
    else this.#end();
  }

  onResponseError(_controller: unknown, error: Error): void {
    this.#fail(error);
  }

  #begin(head: Head): void {
    this.#hasBegun = true;
    this.#settleHead.resolve(head);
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

/** An upstream's URL taken apart, and the way to it. */
interface Line {
  origin: string;
  prefix: string;
  dispatcher: Dispatcher;
}

/** undici is loaded for the first request, and only the part that is needed: all of it takes 5 MB more. */
function newDispatcher(proxy: string): Dispatcher {
  const require = createRequire(import.meta.url);
  const options = { connectTimeout: CONNECT_MS };
  if (proxy) return new (require("undici").ProxyAgent as typeof ProxyAgent)({ ...options, uri: proxy });
  return new (require("undici/lib/dispatcher/agent.js") as typeof Agent)(options);
}

export class Providers {
  readonly env: NodeJS.ProcessEnv;
  readonly aws: AwsIdentity;
  /** By their proxy's URL; the direct one by "". */
  readonly #dispatchers = new Map<string, Dispatcher>();
  /** Most requests go where the last one went. */
  #last: { upstream: Route["upstream"]; line: Line } | undefined;

  constructor(env: NodeJS.ProcessEnv) {
    this.env = env;
    this.aws = new AwsIdentity(env);
  }

  /** With `credentials`, each request is signed. */
  sender({ upstream, method, query, headers }: Route, silenceSeconds: number, credentials?: AwsCredentials): Send {
    return (path, body) => {
      const outgoing = { base: upstream.url, target: path + query, method, headers, body };
      const line = this.#lineTo(upstream);
      if (!credentials) return send(line, outgoing, silenceSeconds);
      return signAgain(outgoing, credentials, this.env).then((signed) =>
        send(line, { ...outgoing, headers: signed }, silenceSeconds),
      );
    };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#dispatchers.values()].map((dispatcher) => dispatcher.destroy()));
  }

  #lineTo(upstream: Route["upstream"]): Line {
    const last = this.#last;
    if (last?.upstream.url === upstream.url && last.upstream.mode === upstream.mode) return last.line;
    const proxy = proxyFor(upstream, this.env) ?? "";
    const dispatcher = this.#dispatchers.get(proxy) ?? newDispatcher(proxy);
    this.#dispatchers.set(proxy, dispatcher);
    const { origin, pathname } = new URL(upstream.url);
    this.#last = { upstream, line: { origin, prefix: pathname === "/" ? "" : pathname, dispatcher } };
    return this.#last.line;
  }
}

function send(
  { origin, prefix, dispatcher }: Line,
  { target, method, headers, body }: Outgoing,
  silenceSeconds: number,
): Answer {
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
