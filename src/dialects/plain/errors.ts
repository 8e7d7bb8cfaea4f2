import type { Failure } from "../dialect.js";

/** Both the Anthropic and the OpenAI SDKs can read this. */
export const errorBody = ({ status, message }: Failure): unknown => ({
  type: "error",
  error: { type: status < 500 ? "invalid_request_error" : "api_error", code: status, message },
  message,
});
