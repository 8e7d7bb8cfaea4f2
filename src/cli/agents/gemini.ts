// Gemini CLI. Each way of signing in follows a variable of its own, so all three are set.
import { dirname, join, resolve } from "node:path";
import { parseDotenv } from "../../config/dotenv.js";
import { homeFolder } from "../../config/home.js";
import { CoatcheckError } from "../../errors.js";
import { type Agent, cannotProtect, type Edit, type Model, pathFor, type Start, type Variables } from "./agent.js";
import { flagIn } from "./arguments.js";
import type { Router } from "./router.js";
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
import { profilesOf, SHELLS } from "./shells.js";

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

const SIGN_IN = ["security", "auth", "selectedType"];
/** It takes every model to have this window, and compresses a conversation at half of it. */
const ASSUMED_WINDOW = 1_048_576;
const VERTEX_MODELS = /^\/vertex\/v1\w*\/publishers\/google\/models\//;
const PROFILE_MARK = "# added by coatcheck setup";

const homeOf = (start: Start): string => pathFor(start, start.env.GEMINI_CLI_HOME || "~");
const settingsFileOf = (start: Start): string => join(homeOf(start), ".gemini", "settings.json");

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
  const user = merged(defaults, readJson(settingsFileOf(start)));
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

function routedVariables(env: NodeJS.ProcessEnv, router: Router): Variables {
  return Object.fromEntries(
    Object.entries(UPSTREAMS).map(([setting, usual]) => [
      setting,
      router.urlFor({ setting, own: env[setting], usual }),
    ]),
  );
}

/**
 * With no method selected, a base URL makes it pick one that it then rejects. Nothing can select the API key from
 * outside: it takes other settings files only from folders that root owns.
 */
const hasSignIn = (settings: Settings, env: NodeJS.ProcessEnv): boolean =>
  textAt(settings, ...SIGN_IN) !== undefined ||
  [env.GOOGLE_GENAI_USE_GCA, env.GOOGLE_GENAI_USE_VERTEXAI].includes("true");

const signInNote = (start: Start): string =>
  "Behind a gateway, Gemini CLI needs a sign-in method in its settings. Choose one when it asks, or add " +
  `{"security":{"auth":{"selectedType":"gemini-api-key"}}} to ${settingsFileOf(start)}.`;

/** Vertex with an API key is the one method that a variable can select, and it sends what the Gemini API does. */
function withoutLogin(start: Start, settings: Settings, apiKey: string): Variables {
  const method = textAt(settings, ...SIGN_IN) ?? "vertex-ai";
  if (method !== "vertex-ai" && method !== "gemini-api-key")
    throw new CoatcheckError(
      "config",
      `with a Google login, Gemini CLI can use only Google's models. Set ${SIGN_IN.join(".")} to "gemini-api-key" in ${settingsFileOf(start)}.`,
    );
  const isVertex = method === "vertex-ai";
  const unset = [...Object.keys(UPSTREAMS), "GOOGLE_GENAI_USE_GCA", "GEMINI_CLI_CUSTOM_HEADERS"];
  return {
    ...Object.fromEntries(unset.map((name) => [name, ""])),
    GOOGLE_GENAI_USE_VERTEXAI: String(isVertex),
    [isVertex ? "GOOGLE_API_KEY" : "GEMINI_API_KEY"]: apiKey,
  };
}

function windowNotes(start: Start, settings: Settings, { window = ASSUMED_WINDOW }: Model): string[] {
  const threshold = Number(valueAt(settings, "model", "compressionThreshold") ?? 0.5);
  if (threshold * ASSUMED_WINDOW < window) return [];
  const fitting = (window / 2 / ASSUMED_WINDOW).toPrecision(2);
  return [
    `Gemini CLI cannot be told the model's window, and exits when it is full. To compress in time, set model.compressionThreshold to ${fitting} in ${settingsFileOf(start)}.`,
  ];
}

const scriptOf = ({ env }: Start, extension: string): string => join(homeFolder(env), `gemini.${extension}`);

/** What an earlier setup wrote. The shell in which the user had a base URL of their own may be gone. */
function scriptVariables(start: Start): Variables {
  const text = Object.values(SHELLS).map(({ extension }) => readIfThere(scriptOf(start, extension)));
  return Object.fromEntries([...text.join("\n").matchAll(/(\w+)[ =]+'(.*)'/g)].map(([, name, url]) => [name, url]));
}

export const gemini: Agent = {
  name: "gemini",
  title: "Gemini CLI",
  commands: ["gemini"],
  npmPackage: "@google/gemini-cli",
  userAgent: /^GeminiCLI/i,
  folders: (start) => [settingsFileOf(start)],

  plan(start, { router, model }) {
    const { settings, fromFile } = surroundingsOf(start);
    const replaced = model?.apiKey ? withoutLogin(start, settings, model.apiKey) : {};
    // A variable that setup put into the shell must not hide the base URL of a project.
    const hidden = Object.entries(fromFile).filter(([name]) => router.isAtGateway(start.env[name]));
    const env = { ...fromFile, ...start.env, ...Object.fromEntries(hidden), ...replaced };
    if (usesContainer(start.args, env, settings))
      throw cannotProtect("Gemini CLI's sandbox is a container with its own network", "Set GEMINI_SANDBOX=false.");
    // The name goes into a path, where a slash or a colon has a meaning. The gateway sends the real one.
    const named = model && { GEMINI_MODEL: model.name.replace(/[^\w.-]/g, "-") };
    return {
      args: [...start.args],
      env: { ...replaced, ...routedVariables(env, router), ...named },
      notes: [
        ...(hasSignIn(settings, env) ? [] : [signInNote(start)]),
        ...(model ? windowNotes(start, settings, model) : []),
      ],
      ownVariables: fromFile,
      // Vertex was chosen only to sign in, and the upstream may be the Gemini API itself.
      correctPath: model?.apiKey ? (path) => path.replace(VERTEX_MODELS, "/gemini/v1beta/models/") : undefined,
    };
  },

  // It ignores ~/.gemini/.env in many folders, so the shell must set the variables. The key stays in a file of ours.
  lasting(start, router) {
    const { settings, fromFile } = surroundingsOf({ ...start, cwd: homeOf(start), args: ["--skip-trust"] });
    const env = { ...fromFile, ...scriptVariables(start), ...start.env };
    const variables = Object.entries(routedVariables(env, router));
    const profiles = profilesOf(start);
    const scripts = [...new Set(profiles.map(({ shell }) => shell))].flatMap(({ extension, quote, set }) =>
      variables.map(([name, url]): Edit => {
        return { file: scriptOf(start, extension), format: "line", path: [name], value: set(name, quote(url)) };
      }),
    );
    const loads = profiles.map(({ file, shell }): Edit => {
      const value = `${shell.load(shell.quote(scriptOf(start, shell.extension)))} ${PROFILE_MARK}`;
      return { file, format: "line", path: [PROFILE_MARK], value };
    });
    const edits = [...scripts, ...loads];
    const notes = ["It is covered only when it is started from a shell, in a terminal opened after the setup."];
    if (!hasSignIn(settings, env) && env.GEMINI_API_KEY)
      edits.push({ file: settingsFileOf(start), format: "json", path: SIGN_IN, value: "gemini-api-key" });
    else if (!hasSignIn(settings, env)) notes.push(signInNote(start));
    if (usesContainer([], env, settings))
      notes.push("Its container sandbox cannot reach the gateway. Set GEMINI_SANDBOX=false.");
    return { edits, gaps: [], notes };
  },

  overrides(start, router) {
    const names = Object.keys(UPSTREAMS);
    if (!names.every((name) => router.isAtGateway(start.env[name])))
      return ["This terminal does not have its variables. Open a new one."];
    const [here, atHome] = [start.cwd, homeOf(start)].map((cwd) => surroundingsOf({ ...start, cwd }).fromFile);
    return names
      .filter((name) => here?.[name] && here[name] !== atHome?.[name] && !router.isAtGateway(here[name]))
      .map((name) => `This project's .env sets ${name}, which the shell's own replaces. Use "coatcheck run" here.`);
  },
};
