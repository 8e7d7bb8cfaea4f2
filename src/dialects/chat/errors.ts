import type { Failure } from "../dialect.js";

export function openAiError({ status, message }: Failure): { error: object } {
  const type = status === 429 ? "rate_limit_error" : status < 500 ? "invalid_request_error" : "server_error";
  return { error: { message, type, param: null, code: null } };
}
