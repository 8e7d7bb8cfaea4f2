// Which headers cross the gateway: all, but for those that describe one hop or the bytes before they were edited.
import type { Headers } from "../exchange/transport.js";

const ONE_HOP = [
  "connection",
  "keep-alive",
  "proxy-authenticate",
  "proxy-authorization",
  "proxy-connection",
  "te",
  "trailer",
  "transfer-encoding",
  "upgrade",
  "http2-settings",
];
const CHECKSUMS = ["content-md5", "content-digest", "repr-digest", "digest"];
const NOT_UP = new Set([...ONE_HOP, ...CHECKSUMS, "host", "expect", "content-length", "content-encoding"]);
const NOT_DOWN = new Set([...ONE_HOP, ...CHECKSUMS, "alt-svc"]);

function without(headers: Headers, dropped: ReadonlySet<string>): Headers {
  const { connection = "close" } = headers;
  const named =
    connection === "keep-alive" || connection === "close"
      ? []
      : String(connection)
          .toLowerCase()
          .split(/\s*,\s*/);
  const kept: Headers = {};
  for (const name in headers)
    if (!dropped.has(name) && !name.startsWith(":") && !named.includes(name)) kept[name] = headers[name];
  return kept;
}

export const headersUp = (headers: Headers): Headers => without(headers, NOT_UP);
export const headersDown = (headers: Headers): Headers => without(headers, NOT_DOWN);
