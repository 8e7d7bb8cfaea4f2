// Picks where a request goes. It chooses among the configured and built-in upstreams, and never names a host itself.
import type { Config } from "../config/schema.js";
import type { Dialect } from "../dialects/dialect.js";
import { dialectFor } from "../dialects/index.js";
import type { Headers, Route } from "../exchange/transport.js";

const BUILT_IN = new Map([
  ["anthropic", "https://api.anthropic.com"],
  ["openai", "https://api.openai.com"],
  ["chatgpt", "https://chatgpt.com/backend-api/codex"],
  ["gemini", "https://generativelanguage.googleapis.com"],
  ["code-assist", "https://cloudcode-pa.googleapis.com"],
  ["vertex", "https://aiplatform.googleapis.com"],
  ["bedrock", "https://bedrock-runtime.us-east-1.amazonaws.com"],
]);
const FIRST_SEGMENT = /\/([^/]*)/;
const VERSION = /^\/v\d[a-z\d]*(?=\/|$)/;

export interface Destination {
  upstream: Route["upstream"];
  /** The variable that holds the upstream's own key. */
  apiKeyEnv: string | undefined;
  dialect: Dialect;
  path: string;
}

export const isSigV4 = (headers: Headers): boolean => String(headers.authorization).startsWith("AWS4-HMAC-SHA256");

/** The region that the client signed for, else the gateway's own. */
export function awsRegion(headers: Headers, env: NodeJS.ProcessEnv): string {
  const signed = /Credential=[^/]+\/\d+\/([a-z]{2}(?:-[a-z]+){1,2}-\d)\//.exec(String(headers.authorization))?.[1];
  return signed ?? env.AWS_REGION ?? env.AWS_DEFAULT_REGION ?? "us-east-1";
}

export function modeOf(config: Config, entry: Config["upstreams"][string] | undefined): Route["upstream"]["mode"] {
  return entry?.hide === false ? "off" : (entry?.mode ?? config.secrets.mode);
}

function defaultName(dialect: Dialect, path: string, headers: Headers): string {
  if (path.startsWith("/v1internal")) return "code-assist";
  if (/^\/v1[a-z\d]*\/(?:projects|publishers)\//.test(path)) return "vertex";
  if (/^(?:\/upload)?\/v1(?:beta|alpha)\//.test(path) || headers["x-goog-api-key"]) return "gemini";
  if (isSigV4(headers)) return "bedrock";
  return dialect.provider ?? (headers["anthropic-version"] || headers["x-api-key"] ? "anthropic" : "openai");
}

function builtInUrl(name: string, path: string, headers: Headers, env: NodeJS.ProcessEnv): string {
  const url = BUILT_IN.get(name) as string;
  const location = name === "vertex" ? /\/locations\/([a-z]+-[a-z]+\d{1,2})\//.exec(path)?.[1] : undefined;
  if (location) return url.replace("//", `//${location}-`);
  return name === "bedrock" ? url.replace("us-east-1", awsRegion(headers, env)) : url;
}

/** `only`: the one URL that everything goes to. */
export function destinationOf(
  config: Config,
  only: string | undefined,
  requested: string,
  headers: Headers,
  env: NodeJS.ProcessEnv,
): Destination {
  const configured = (name: string): Config["upstreams"][string] | undefined =>
    Object.hasOwn(config.upstreams, name) ? config.upstreams[name] : undefined;
  const first = FIRST_SEGMENT.exec(requested)?.[1] ?? "";
  const isNamed = BUILT_IN.has(first) || configured(first) !== undefined;
  let path = isNamed ? requested.slice(first.length + 1) || "/" : requested;
  const dialect = dialectFor(path);
  let name = isNamed ? first : defaultName(dialect, path, headers);
  // A ChatGPT login works only at ChatGPT's own endpoint.
  if (name === "openai" && headers["chatgpt-account-id"] && !configured(name)) name = "chatgpt";

  const entry = only ? undefined : configured(name);
  const url = (only ?? entry?.url ?? builtInUrl(name, path, headers, env)).replace(/\/+$/, "");
  // Base URLs are written both with and without the API's version.
  const version = VERSION.exec(path)?.[0];
  if (version && (url.endsWith(version) || url.endsWith("/backend-api/codex"))) path = path.slice(version.length);
  else if (!version && name === "openai" && !entry && !only) path = `/v1${path}`;

  const mode = modeOf(config, entry);
  return { upstream: { name: only ? "upstream" : name, url, mode }, apiKeyEnv: entry?.apiKeyEnv, dialect, path };
}
