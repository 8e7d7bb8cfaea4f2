// How the gateway's own errors reach a client.
import type { Dialect, Failure } from "../dialects/dialect.js";
import type { CoatcheckError, ErrorKind } from "../errors.js";

const STATUSES: Record<ErrorKind, number> = {
  config: 400,
  unreadable: 400,
  policy: 400,
  unauthorized: 401,
  forbidden: 403,
  "not-found": 404,
  "too-large": 413,
  unsupported: 415,
  busy: 429,
  internal: 500,
  provider: 502,
  overloaded: 503,
  store: 503,
  timeout: 504,
};

export function failureOf({ kind, message }: CoatcheckError, dialect: Dialect): Failure {
  return { status: (kind === "policy" ? dialect.policyStatus : undefined) ?? STATUSES[kind], message };
}

export function refusal(
  error: CoatcheckError,
  dialect: Dialect,
): { status: number; headers: Record<string, string>; body: Buffer } {
  const failure = failureOf(error, dialect);
  const body = Buffer.from(JSON.stringify(dialect.errorBody(failure)));
  const headers: Record<string, string> = {
    "content-type": "application/json",
    "content-length": String(body.length),
    ...dialect.errorHeaders?.(failure),
  };
  if (failure.status === 429 || failure.status === 503) headers["retry-after"] = "1";
  return { status: failure.status, headers, body };
}
