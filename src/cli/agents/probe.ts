// Asks a gateway whether it is serving, and whether it takes a key.
import { CoatcheckError } from "../../errors.js";
import { looksLikeKey } from "../../store/keys.js";

const PROBE_MS = 5000;

export type Readiness = "ready" | "refuses-key" | "unwell" | "silent";

/** Each ends a sentence that starts with the gateway's address. */
export const WHY_NOT_READY: Record<Exclude<Readiness, "ready">, string> = {
  silent: "does not answer. Check that it is up, and that this is its address.",
  "refuses-key": "refuses your key, which is unknown there or was revoked. Put a valid one in COATCHECK_KEY.",
  unwell: "is not ready, or is no coatcheck gateway. Check its address and its log.",
};

/** Undefined if no answer came. */
async function statusOf(url: string, headers: Record<string, string> = {}): Promise<number | undefined> {
  const { get } = url.startsWith("https:") ? await import("node:https") : await import("node:http");
  return new Promise((resolve) => {
    get(url, { agent: false, headers, signal: AbortSignal.timeout(PROBE_MS) }, (response) => {
      resolve(response.statusCode);
      response.destroy();
    }).on("error", () => resolve(undefined));
  });
}

export const isServing = async (origin: string): Promise<boolean> => (await statusOf(`${origin}/healthz`)) === 200;

/** The key goes only to a server that answers as a gateway does. */
export async function readinessOf(origin: string, key: string | undefined): Promise<Readiness> {
  const health = await statusOf(`${origin}/healthz`);
  if (health !== 200) return health === undefined ? "silent" : "unwell";
  const status = await statusOf(`${origin}/readyz`, key ? { "x-coatcheck-key": key } : {});
  return status === 200 ? "ready" : status === 401 ? "refuses-key" : "unwell";
}

export const keyOfYoursNeeded = (): CoatcheckError =>
  new CoatcheckError(
    "config",
    'that gateway needs a key of yours. Put one from "coatcheck keys create" in COATCHECK_KEY.',
  );

/** The user's key to a gateway of someone else's. */
export function givenKey({ COATCHECK_KEY: key }: NodeJS.ProcessEnv): string | undefined {
  if (key && !looksLikeKey(key.trim())) throw keyOfYoursNeeded();
  return key?.trim() || undefined;
}

export function gatewayOrigin(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (parsed && /^https?:$/.test(parsed.protocol) && parsed.href === `${parsed.origin}/`) return parsed.origin;
  throw new CoatcheckError(
    "config",
    "--url is not a gateway's address. Give one without a path, such as http://127.0.0.1:8787.",
  );
}
