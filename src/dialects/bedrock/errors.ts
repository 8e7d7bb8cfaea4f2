import type { Failure } from "../dialect.js";

export function exceptionFor({ status }: Failure): string {
  if (status === 401 || status === 403) return "AccessDeniedException";
  if (status === 429) return "ThrottlingException";
  if (status === 503) return "ServiceUnavailableException";
  return status < 500 ? "ValidationException" : "InternalServerException";
}
