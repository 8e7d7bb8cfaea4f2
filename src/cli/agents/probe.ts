// Asks a gateway whether it is serving. The request carries no key.
import { CoatcheckError } from "../../errors.js";

const PROBE_MS = 2000;

export async function isServing(origin: string): Promise<boolean> {
  const { get } = origin.startsWith("https:") ? await import("node:https") : await import("node:http");
  return new Promise((resolve) => {
    get(`${origin}/healthz`, { agent: false, signal: AbortSignal.timeout(PROBE_MS) }, (response) => {
      resolve(response.statusCode === 200);
      response.destroy();
    }).on("error", () => resolve(false));
  });
}

export function gatewayOrigin(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (parsed && /^https?:$/.test(parsed.protocol) && parsed.href === `${parsed.origin}/`) return parsed.origin;
  throw new CoatcheckError(
    "config",
    "--url is not a gateway's address. Give one without a path, such as http://127.0.0.1:8787.",
  );
}
