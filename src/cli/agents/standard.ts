// Any other command gets the variables that the providers' SDKs read.
import { join } from "node:path";
import { parseDotenv } from "../../config/dotenv.js";
import type { Agent, Plan, Variables } from "./agent.js";
import type { Router } from "./router.js";
import { readIfThere } from "./settings.js";

const AZURE_ENDPOINT = "AZURE_OPENAI_ENDPOINT";
const AZURE_VARIABLES = [AZURE_ENDPOINT, "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"];
const KEY_VARIABLES = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"];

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

/**
 * OpenAI's client for Azure prefers OPENAI_BASE_URL to its own endpoint, and refuses to have both. So that variable is
 * set only if the program seems to use OpenAI too, and then Azure's requests are told by their `api-version`.
 */
function routeAzure(plan: Plan, env: NodeJS.ProcessEnv, inFile: ReadonlySet<string>, router: Router): void {
  const isSet = (name: string): boolean => Boolean(env[name]) || inFile.has(name);
  if (!AZURE_VARIABLES.some(isSet)) return;
  const wanted = { setting: AZURE_ENDPOINT, own: env[AZURE_ENDPOINT] };
  if (wanted.own) plan.env[AZURE_ENDPOINT] = router.urlFor(wanted);
  else plan.notes.push(`WARNING: requests to Azure are NOT PROTECTED unless ${AZURE_ENDPOINT} is exported.`);
  if (env.OPENAI_BASE_URL) return;
  if (!isSet("OPENAI_API_KEY")) {
    delete plan.env.OPENAI_BASE_URL;
    plan.notes.push("Azure is routed in place of OpenAI. If the program uses both, export OPENAI_API_KEY too.");
  } else if (wanted.own) {
    const [openai, azure] = [router.pathOf(plan.env.OPENAI_BASE_URL), router.pathOf(plan.env[AZURE_ENDPOINT])];
    plan.correctPath = (path, query) =>
      /[?&]api-version=/.test(query) &&
      path.startsWith(`${openai}/`) &&
      !path.startsWith(`${azure}/openai/deployments/`)
        ? `${azure}/openai${path.slice(openai.length)}`
        : path;
  }
}

export const standard: Pick<Agent, "plan"> = {
  plan({ args, env, cwd }, { router, model }) {
    const plan: Plan = { args: [...args], env: {}, notes: [] };
    const inFile = new Set(parseDotenv(readIfThere(join(cwd, ".env"))).map(({ name, value }) => value && name));
    for (const [setting, usual, otherName = setting] of VARIABLES) {
      const own = model?.apiKey ? undefined : env[setting] || env[otherName];
      plan.env[setting] = router.urlFor({ setting, own, usual });
      // A file that came with the folder must not choose where the user's API keys go.
      if (!own && inFile.has(setting) && !router.options.hasOneUpstream)
        plan.notes.push(
          `${setting} in .env is not followed, and a program that prefers that file goes round the gateway. To make it the upstream, export it or give --upstream.`,
        );
    }
    routeAzure(plan, env, inFile, router);
    if (model?.apiKey) for (const name of KEY_VARIABLES) plan.env[name] = env[name] || model.apiKey;
    return plan;
  },
};

/** What every command gets, whatever it is. */
export function commonVariables(env: NodeJS.ProcessEnv, gateway: string): Variables {
  // The OpenAI Agents SDK would post each call's restored values to OpenAI's tracing service, past any base URL.
  return { ...proxyExemption(env, gateway), OPENAI_AGENTS_DISABLE_TRACING: "1" };
}

export const hasProxy = (env: NodeJS.ProcessEnv): boolean =>
  Object.keys(env).some((name) => /^(?:https?|all)_proxy$/i.test(name) && env[name]);

export const exemptHosts = (env: NodeJS.ProcessEnv): string[] =>
  [env.no_proxy, env.NO_PROXY].flatMap((list) => list?.split(",") ?? []).map((host) => host.trim());

/** Keeps the gateway off any proxy, which would otherwise get the requests with their secrets still in them. */
export function proxyExemption(env: NodeJS.ProcessEnv, gateway: string): Variables {
  if (!hasProxy(env)) return {};
  const listed = exemptHosts(env);
  const hosts = listed.includes("*")
    ? "*"
    : [...new Set([...listed, new URL(gateway).hostname])].filter(Boolean).join();
  return { NO_PROXY: hosts, no_proxy: hosts };
}
