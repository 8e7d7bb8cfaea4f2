// Any other command gets the variables that the providers' SDKs read.
import { join } from "node:path";
import { parseDotenv } from "../../config/dotenv.js";
import type { Agent, Variables } from "./agent.js";
import { readIfThere } from "./settings.js";

/** Each variable, its usual upstream, and another name that the user may have set in its place. */
const VARIABLES: readonly [name: string, usual: string, otherName?: string][] = [
  ["ANTHROPIC_BASE_URL", "anthropic"],
  ["OPENAI_BASE_URL", "openai/v1", "OPENAI_API_BASE"],
  ["OPENAI_API_BASE", "openai/v1", "OPENAI_BASE_URL"],
  ["GOOGLE_GEMINI_BASE_URL", "gemini"],
  ["GOOGLE_VERTEX_BASE_URL", "vertex"],
  ["CODE_ASSIST_ENDPOINT", "code-assist"],
  ["AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "bedrock", "AWS_ENDPOINT_URL"],
];

export const standard: Pick<Agent, "plan"> = {
  plan({ args, env, cwd }, { router }) {
    const routed: Variables = {};
    const notes: string[] = [];
    const inFile = new Set(parseDotenv(readIfThere(join(cwd, ".env"))).map(({ name, value }) => value && name));
    for (const [setting, usual, otherName = setting] of VARIABLES) {
      const own = env[setting] || env[otherName];
      routed[setting] = router.urlFor({ setting, own, usual });
      // A file that came with the folder must not choose where the user's API keys go.
      if (!own && inFile.has(setting) && !router.options.hasOneUpstream)
        notes.push(`${setting} in .env is not followed. To make it the upstream, export it or give --upstream.`);
    }
    return { args: [...args], env: routed, notes };
  },
};

/** Keeps the gateway off any proxy, which would otherwise get the requests with their secrets still in them. */
export function proxyExemption(env: NodeJS.ProcessEnv, gateway: string): Variables {
  if (!Object.keys(env).some((name) => /^(?:https?|all)_proxy$/i.test(name) && env[name])) return {};
  const listed = [env.no_proxy, env.NO_PROXY].flatMap((list) => list?.split(",") ?? []).map((host) => host.trim());
  const hosts = listed.includes("*")
    ? "*"
    : [...new Set([...listed, new URL(gateway).hostname])].filter(Boolean).join();
  return { NO_PROXY: hosts, no_proxy: hosts };
}
