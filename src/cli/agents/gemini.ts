// Gemini CLI. Each way of signing in follows a variable of its own, so all three are set.
import { dirname, join, resolve } from "node:path";
import { parseDotenv } from "../../config/dotenv.js";
import { absolutePath } from "../../config/home.js";
import { type Agent, cannotProtect, type Start, type Variables } from "./agent.js";
import { flagIn } from "./arguments.js";
import {
  byPlatform,
  foldersUp,
  isFile,
  merged,
  readIfThere,
  readJson,
  type Settings,
  textAt,
  valueAt,
} from "./settings.js";

const SYSTEM_SETTINGS = byPlatform({
  linux: "/etc/gemini-cli/settings.json",
  darwin: "/Library/Application Support/GeminiCli/settings.json",
  win32: "C:\\ProgramData\\gemini-cli\\settings.json",
});
const UPSTREAMS = {
  GOOGLE_GEMINI_BASE_URL: "gemini",
  GOOGLE_VERTEX_BASE_URL: "vertex",
  CODE_ASSIST_ENDPOINT: "code-assist",
};

const homeOf = ({ env, cwd }: Start): string => absolutePath(env.GEMINI_CLI_HOME || "~", cwd, env);

function isTrusted(start: Start, settings: Settings): boolean {
  const { args, env, cwd } = start;
  if (flagIn(args, "--skip-trust") || env.GEMINI_CLI_TRUST_WORKSPACE === "true") return true;
  if (valueAt(settings, "security", "folderTrust", "enabled") === false) return true;
  const file = env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(homeOf(start), ".gemini", "trustedFolders.json");
  const rules = Object.entries(readJson(file));
  const verdicts = new Map(rules.map(([path, rule]) => [resolve(path, rule === "TRUST_PARENT" ? ".." : "."), rule]));
  const nearest = foldersUp(cwd).find((folder) => verdicts.has(folder));
  return nearest !== undefined && verdicts.get(nearest) !== "DO_NOT_TRUST";
}

/** It loads the nearest .env file. In a folder that it does not trust, it takes no base URL from there. */
function surroundingsOf(start: Start): { settings: Settings; fromFile: Variables } {
  const { args, env, cwd } = start;
  const home = homeOf(start);
  const systemPath = env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || SYSTEM_SETTINGS;
  const system = readJson(systemPath);
  const defaults = readJson(env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || join(dirname(systemPath), "system-defaults.json"));
  const user = merged(defaults, readJson(join(home, ".gemini", "settings.json")));
  const trusted = isTrusted(start, merged(user, system));
  const settings = merged(user, trusted ? readJson(join(cwd, ".gemini", "settings.json")) : {}, system);

  const skipsLocal = flagIn(args, "--ignore-env") || valueAt(settings, "advanced", "ignoreLocalEnv") === true;
  const file = [...foldersUp(cwd), home]
    .flatMap((folder) => [
      ...(trusted ? [join(folder, ".gemini", ".env")] : []),
      ...(skipsLocal && folder !== home ? [] : [join(folder, ".env")]),
    ])
    .find(isFile);
  const loaded = parseDotenv(file ? readIfThere(file) : "").filter(({ name }) => trusted || name.endsWith("_API_KEY"));
  return { settings, fromFile: Object.fromEntries(loaded.map(({ name, value }) => [name, value])) };
}

/** macOS's own sandbox shares the network; a container does not. */
function usesContainer(args: readonly string[], env: NodeJS.ProcessEnv, settings: Settings): boolean {
  const setting = valueAt(settings, "tools", "sandbox");
  const chosen = typeof setting === "object" ? valueAt(setting, "enabled") : setting;
  const isOff = args.includes("--no-sandbox") || args.includes("--sandbox=false");
  const sandbox = String(
    env.GEMINI_SANDBOX || (!isOff && (flagIn(args, "-s", "--sandbox") ? true : (chosen ?? false))),
  );
  return (
    /^(?:docker|podman|runsc|lxc)$/.test(sandbox) || (/^(?:1|true)$/.test(sandbox) && process.platform !== "darwin")
  );
}

export const gemini: Agent = {
  name: "gemini",
  title: "Gemini CLI",
  npmPackage: "@google/gemini-cli",
  userAgent: /^GeminiCLI/i,
  ownVariables: (start) => surroundingsOf(start).fromFile,

  plan(start, { router }) {
    const { settings, fromFile } = surroundingsOf(start);
    const env = { ...fromFile, ...start.env };
    if (usesContainer(start.args, env, settings))
      throw cannotProtect("Gemini CLI's sandbox is a container with its own network", "Set GEMINI_SANDBOX=false.");

    const routed: Variables = {};
    for (const [setting, usual] of Object.entries(UPSTREAMS))
      routed[setting] = router.urlFor({ setting, own: env[setting], usual });

    // With no method selected, a base URL makes it pick one that it then rejects. Nothing can select one from outside:
    // it takes other settings files only from folders that root owns.
    const isChosen =
      textAt(settings, "security", "auth", "selectedType") ||
      [env.GOOGLE_GENAI_USE_GCA, env.GOOGLE_GENAI_USE_VERTEXAI].includes("true");
    const note =
      "behind a gateway, Gemini CLI needs a sign-in method in its settings. Choose one when it asks, or add " +
      `{"security":{"auth":{"selectedType":"gemini-api-key"}}} to ${join(homeOf(start), ".gemini", "settings.json")}.`;
    return { args: [...start.args], env: routed, notes: isChosen ? [] : [note] };
  },
};
