// Reads opencode's settings, and works out where each of the user's providers sends its requests.
import { dirname, join } from "node:path";
import { absolutePath } from "../../config/home.js";
import { escapeString } from "../../wire/json/string.js";
import { cannotProtect, pathFor, type Start } from "./agent.js";
import { configFolder } from "./editors.js";
import type { Router } from "./router.js";
import {
  byPlatform,
  foldersUp,
  isOn,
  listAt,
  merged,
  type Path,
  parseJson,
  readIfThere,
  readJson,
  repositoryOf,
  type Settings,
  tableAt,
  textAt,
  valueAt,
} from "./settings.js";

const MANAGED_FOLDER = byPlatform({
  linux: "/etc/opencode",
  darwin: "/Library/Application Support/opencode",
  win32: "C:\\ProgramData\\opencode",
});
const FILE_NAMES = ["opencode.json", "opencode.jsonc"];

/** In the shape of opencode's catalogue, which leaves out the URLs that an SDK knows and is not there before a first run. */
const PROVIDERS: Settings = {
  anthropic: { env: ["ANTHROPIC_API_KEY"], usual: "anthropic/v1", urlVariable: "ANTHROPIC_BASE_URL" },
  openai: { env: ["OPENAI_API_KEY"], usual: "openai", urlVariable: "OPENAI_BASE_URL" },
  google: { env: ["GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"], usual: "gemini/v1beta" },
  opencode: { env: ["OPENCODE_API_KEY"], api: "https://opencode.ai/zen/v1" },
  openrouter: { env: ["OPENROUTER_API_KEY"], api: "https://openrouter.ai/api/v1" },
  groq: { env: ["GROQ_API_KEY"], api: "https://api.groq.com/openai/v1" },
  mistral: { env: ["MISTRAL_API_KEY"], api: "https://api.mistral.ai/v1" },
  xai: { env: ["XAI_API_KEY"], api: "https://api.x.ai/v1" },
};

export interface OpencodeSettings {
  config: Settings;
  /** The part of `config` that OPENCODE_CONFIG_CONTENT gave. */
  inline: Settings;
  catalogue: Settings;
  logins: Settings;
  env: NodeJS.ProcessEnv;
}

const filesIn = (folder: string): string[] => FILE_NAMES.map((name) => join(folder, name));

/** The user's own files. Each beats those before it. */
export function globalFiles(start: Start): string[] {
  const folder = configFolder(start, "opencode");
  return [join(folder, "config.json"), ...filesIn(folder)];
}

function parseConfig(text: string, source: string, folder: string, env: NodeJS.ProcessEnv): Settings {
  const filled = text.replace(/\{(env|file):([^}]+)\}/g, (_all, kind: string, name: string) => {
    const value = kind === "env" ? (env[name] ?? "") : readIfThere(absolutePath(name, folder, env)).trim();
    return escapeString(value);
  });
  return parseJson(filled, source);
}

export function readSettings(start: Start): OpencodeSettings {
  const { env, cwd } = start;
  const own = (variable: string, usual: string): string => join(pathFor(start, env[variable] || usual), "opencode");
  const above = isOn(env.OPENCODE_DISABLE_PROJECT_CONFIG) ? [] : foldersUp(cwd);
  const project = above.slice(0, above.indexOf(repositoryOf(cwd) ?? "") + 1 || undefined);
  const files = [
    ...globalFiles(start),
    ...(env.OPENCODE_CONFIG ? [pathFor(start, env.OPENCODE_CONFIG)] : []),
    ...project.toReversed().flatMap(filesIn),
    ...[...project, pathFor(start, "~")].flatMap((folder) => filesIn(join(folder, ".opencode"))),
    ...(env.OPENCODE_CONFIG_DIR ? filesIn(env.OPENCODE_CONFIG_DIR) : []),
  ];
  const read = (path: string): Settings => parseConfig(readIfThere(path), path, dirname(path), env);
  const managed = merged(...filesIn(MANAGED_FOLDER).map(read));
  const isFixed = (id: string): unknown => valueAt(managed, "provider", id, "options", "baseURL");
  if (Object.keys(tableAt(managed, "provider")).some(isFixed))
    throw cannotProtect(`${MANAGED_FOLDER} fixes a base URL for opencode`, "Point it at a coatcheck gateway there.");
  const inline = parseConfig(env.OPENCODE_CONFIG_CONTENT ?? "", "OPENCODE_CONFIG_CONTENT", cwd, env);
  const config = merged(...files.map(read), inline, managed);
  if (Object.keys(tableAt(config, "providers")).length > 0)
    throw cannotProtect(
      'opencode\'s settings have "providers" in the form of its version 2',
      'Write them under "provider", which both versions read.',
    );
  return {
    config,
    inline,
    catalogue: merged(PROVIDERS, readJson(join(own("XDG_CACHE_HOME", "~/.cache"), "models.json"))),
    logins: env.OPENCODE_AUTH_CONTENT
      ? parseJson(env.OPENCODE_AUTH_CONTENT, "OPENCODE_AUTH_CONTENT")
      : readJson(join(own("XDG_DATA_HOME", "~/.local/share"), "auth.json")),
    env,
  };
}

/** Naming a provider makes opencode offer it, so only those that the user has are named. */
export function providersInUse({ config, catalogue, logins, env }: OpencodeSettings, selected?: string): string[] {
  const withKey = Object.keys(catalogue).filter((id) =>
    listAt(catalogue, id, "env")?.some((name) => env[String(name)]),
  );
  const named = [...Object.keys(tableAt(config, "provider")), ...Object.keys(logins), ...(selected ? [selected] : [])];
  const [enabled, disabled] = [listAt(config, "enabled_providers"), listAt(config, "disabled_providers")];
  return [...new Set([...named, ...withKey, "opencode"])].filter(
    (id) => (enabled?.includes(id) ?? true) && !disabled?.includes(id),
  );
}

/**
 * The values under `provider.ID` that send all of its models to the gateway. `options.baseURL` beats every other URL,
 * so where a model has a URL of its own, each model is routed by itself and no others are offered.
 */
export function routesOf(id: string, settings: OpencodeSettings, router: Router): [Path, unknown][] {
  const { config, catalogue, logins, env } = settings;
  const provider = tableAt(config, "provider", id);
  const setting = `opencode's provider.${id}.options.baseURL`;
  const urlFor = (written: string | undefined): string => {
    const own = written?.replace(/\$\{(\w+)\}/g, (all, name: string) => env[name] ?? all);
    const usual = textAt(catalogue, id, "usual");
    // The gateway adds /v1 for OpenAI, but not for an --upstream.
    return router.urlFor({ setting, own, usual: usual === "openai" && router.options.hasOneUpstream ? "v1" : usual });
  };
  // With a ChatGPT login, it sends any URL that holds /v1/responses straight to the provider.
  if (id === "openai" && textAt(logins, id, "type") === "oauth")
    return [[["options", "baseURL"], router.urlFor({ setting, usual: "chatgpt" })]];

  const baseUrl = textAt(provider, "options", "baseURL");
  const listed = textAt(logins, id, "enterpriseUrl") ? undefined : textAt(catalogue, id, "api");
  const common = baseUrl ?? textAt(provider, "api") ?? (env[textAt(catalogue, id, "urlVariable") ?? ""] || listed);
  const urlOf = (model: string): string | undefined => {
    const known = textAt(provider, "models", model, "id") ?? model;
    const inherited = Object.hasOwn(tableAt(provider, "models"), model) ? textAt(provider, "api") : undefined;
    const own = textAt(provider, "models", model, "provider", "api");
    return own ?? inherited ?? textAt(catalogue, id, "models", known, "provider", "api") ?? common;
  };
  const models = Object.keys({ ...tableAt(catalogue, id, "models"), ...tableAt(provider, "models") }).filter(
    (model) => listAt(provider, "whitelist")?.includes(model) ?? true,
  );
  const urls = new Set(baseUrl ? [] : models.map(urlOf));
  const isRoutedByModel = [...urls].some((url) => url !== common);
  if (!isRoutedByModel) return [[["options", "baseURL"], urlFor(common)]];
  return [
    ...models.map((model): [Path, unknown] => [["models", model, "provider", "api"], urlFor(urlOf(model))]),
    [["whitelist"], listAt(provider, "whitelist") ?? models],
  ];
}
