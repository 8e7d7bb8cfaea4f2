// Keeps web pages out: a page may send requests to loopback, or point its own name at it.
import { CoatcheckError } from "../errors.js";
import type { Headers } from "../exchange/transport.js";
import { isLoopback } from "./loopback.js";

export function checkOrigin(headers: Headers, allowedHosts: readonly string[]): void {
  const authority = String(headers[":authority"] ?? headers.host ?? "").toLowerCase();
  const host = authority.replace(/:\d*$/, "");
  if (
    !isLoopback(host) &&
    !allowedHosts.some((allowed) => allowed.toLowerCase() === host || allowed.toLowerCase() === authority)
  )
    throw new CoatcheckError(
      "forbidden",
      "the Host header does not name this gateway. Use 127.0.0.1, or add the name to server.allowedHosts.",
    );
  const { origin } = headers;
  const isForeign =
    origin === undefined
      ? headers["sec-fetch-site"] === "cross-site" && headers["sec-fetch-mode"] !== "navigate"
      : String(origin)
          .toLowerCase()
          .replace(/^https?:\/\//, "") !== authority;
  if (isForeign)
    throw new CoatcheckError("forbidden", "web pages may not use this gateway. Call it from a program instead.");
}
