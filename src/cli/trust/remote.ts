// Trust on a team's gateway, through the routes that its dashboard uses.
import { EnvHttpProxyAgent, fetch } from "undici";
import type { SecretSummary } from "../../audit/record.js";
import { printable } from "../../config/file.js";
import { placeholdersIn } from "../../core/placeholder.js";
import { CoatcheckError, codeOf, withoutPrefix } from "../../errors.js";
import { isLoopback } from "../../server/loopback.js";
import { gatewayOrigin, keyOfYoursNeeded } from "../agents/probe.js";
import { noSuchSecret, severalSecrets, type TrustBook } from "./book.js";

const ANSWER_MS = 15_000;

export function remoteBook(url: string, key: string | undefined): TrustBook {
  const origin = gatewayOrigin(url);
  if (!key) throw keyOfYoursNeeded();
  const dispatcher = isLoopback(new URL(origin).hostname) ? undefined : new EnvHttpProxyAgent();

  async function ask<T>(path: string, body?: object): Promise<T> {
    const response = await fetch(`${origin}/_coatcheck/api/${path}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
      body: body && JSON.stringify(body),
      redirect: "error",
      signal: AbortSignal.timeout(ANSWER_MS),
      dispatcher,
    }).catch((error: Error) => {
      throw new CoatcheckError("provider", `${origin} does not answer (${codeOf(error.cause ?? error)}). Check --url.`);
    });
    const answer = (await response.json().catch(() => undefined)) as (T & { message?: string }) | undefined;
    if (response.ok && answer) return answer;
    const why = String(answer?.message ?? `it answered with status ${response.status}. Check --url.`);
    throw new CoatcheckError("provider", `${origin} refused: ${printable(withoutPrefix(why))}`);
  }

  return {
    async subjectsOf(secret) {
      if (secret === undefined) return [{ caller: "" }];
      if (placeholdersIn(secret)[0]?.end === secret.length) return [{ caller: "", placeholder: secret }];
      const { secrets } = await ask<{ secrets: SecretSummary[] }>("secrets/search", { q: secret });
      const named = secrets.filter(({ name }) => name === secret);
      if (named.length === 0) throw noSuchSecret();
      if (named.length > 1) throw severalSecrets(named.map(({ placeholder }) => printable(placeholder)));
      return named;
    },
    entries: async () => (await ask<{ grants: Awaited<ReturnType<TrustBook["entries"]>> }>("trust")).grants,
    async change(entries, isGranted) {
      for (const { host, placeholder } of entries)
        await ask(`trust/${isGranted ? "grant" : "revoke"}`, {
          hosts: [host],
          placeholders: placeholder === undefined ? undefined : [placeholder],
        });
    },
  };
}
