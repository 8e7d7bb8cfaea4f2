// opencode. It has a base URL for each provider, so the user's providers are routed one by one and the rest turned off.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { absolutePath } from "../../config/home.js";
import { CoatcheckError } from "../../errors.js";
import { escapeString } from "../../wire/json/string.js";
import { type Agent, cannotProtect, type Start } from "./agent.js";
import { flagIn, lastOption } from "./arguments.js";
import type { Router } from "./router.js";
import {
  byPlatform,
  foldersUp,
  isOn,
  merged,
  parseJson,
  readIfThere,
  readJson,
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

interface Setup {
  config: Settings;
  /** The part of `config` that OPENCODE_CONFIG_CONTENT gave. */
  inline: Settings;
  catalogue: Settings;
  logins: Settings;
  env: NodeJS.ProcessEnv;
}

const listAt = (from: unknown, ...path: string[]): string[] | undefined => {
  const value = valueAt(from, ...path);
  return Array.isArray(value) ? value.map(String) : undefined;
};

function parseConfig(text: string, source: string, folder: string, env: NodeJS.ProcessEnv): Settings {
  const filled = text.replace(/\{(env|file):([^}]+)\}/g, (_all, kind: string, name: string) => {
    const value = kind === "env" ? (env[name] ?? "") : readIfThere(absolutePath(name, folder, env)).trim();
    return escapeString(value);
  });
  return parseJson(filled, source);
}

function setupOf({ env, cwd }: Start): Setup {
  const own = (variable: string, usual: string): string =>
    join(absolutePath(env[variable] || usual, cwd, env), "opencode");
  const filesIn = (folder: string): string[] => FILE_NAMES.map((name) => join(folder, name));
  const above = isOn(env.OPENCODE_DISABLE_PROJECT_CONFIG) ? [] : foldersUp(cwd);
  const project = above.slice(0, above.findIndex((folder) => existsSync(join(folder, ".git"))) + 1 || undefined);
  const global = own("XDG_CONFIG_HOME", "~/.config");
  const files = [
    join(global, "config.json"),
    ...filesIn(global),
    ...(env.OPENCODE_CONFIG ? [absolutePath(env.OPENCODE_CONFIG, cwd, env)] : []),
    ...project.toReversed().flatMap(filesIn),
    ...[...project, absolutePath("~", cwd, env)].flatMap((folder) => filesIn(join(folder, ".opencode"))),
    ...(env.OPENCODE_CONFIG_DIR ? filesIn(env.OPENCODE_CONFIG_DIR) : []),
  ];
  const read = (path: string): Settings => parseConfig(readIfThere(path), path, dirname(path), env);
  const managed = merged(...filesIn(MANAGED_FOLDER).map(read));
  const isFixed = (id: string): unknown => valueAt(managed, "provider", id, "options", "baseURL");
  if (Object.keys(tableAt(managed, "provider")).some(isFixed))
    throw cannotProtect(`${MANAGED_FOLDER} fixes a base URL for opencode`, "Point it at a coatcheck gateway there.");
  const inline = parseConfig(env.OPENCODE_CONFIG_CONTENT ?? "", "OPENCODE_CONFIG_CONTENT", cwd, env);
  return {
    config: merged(...files.map(read), inline, managed),
    inline,
    catalogue: merged(PROVIDERS, readJson(join(own("XDG_CACHE_HOME", "~/.cache"), "models.json"))),
    logins: env.OPENCODE_AUTH_CONTENT
      ? parseJson(env.OPENCODE_AUTH_CONTENT, "OPENCODE_AUTH_CONTENT")
      : readJson(join(own("XDG_DATA_HOME", "~/.local/share"), "auth.json")),
    env,
  };
}

/** Naming a provider makes opencode offer it, so only those that the user has are named. */
function providersInUse({ config, catalogue, logins, env }: Setup, selected: string | undefined): string[] {
  const withKey = Object.keys(catalogue).filter((id) => listAt(catalogue, id, "env")?.some((name) => env[name]));
  const named = [...Object.keys(tableAt(config, "provider")), ...Object.keys(logins), ...(selected ? [selected] : [])];
  const [enabled, disabled] = [listAt(config, "enabled_providers"), listAt(config, "disabled_providers")];
  return [...new Set([...named, ...withKey, "opencode"])].filter(
    (id) => (enabled?.includes(id) ?? true) && !disabled?.includes(id),
  );
}

function baseUrlOf(id: string, { config, catalogue, logins, env }: Setup, router: Router): string {
  const setting = `opencode's provider.${id}.options.baseURL`;
  // With a ChatGPT login, it sends any URL that holds /v1/responses straight to the provider.
  if (id === "openai" && textAt(logins, id, "type") === "oauth") return router.urlFor({ setting, usual: "chatgpt" });
  const listed = textAt(logins, id, "enterpriseUrl") ? undefined : textAt(catalogue, id, "api");
  const written =
    textAt(config, "provider", id, "options", "baseURL") ??
    textAt(config, "provider", id, "api") ??
    (env[textAt(catalogue, id, "urlVariable") ?? ""] || listed);
  const own = written?.replace(/\$\{(\w+)\}/g, (all, name: string) => env[name] ?? all);
  const usual = textAt(catalogue, id, "usual");
  // The gateway adds /v1 for OpenAI, but not for an --upstream.
  return router.urlFor({ setting, own, usual: usual === "openai" && router.options.hasOneUpstream ? "v1" : usual });
}

export const opencode: Agent = {
  name: "opencode",
  title: "opencode",
  npmPackage: "opencode-ai",
  userAgent: /^opencode/i,

  plan(start, { router }) {
    const { args } = start;
    if (args[0] === "attach" || flagIn(args, "--attach"))
      throw cannotProtect("an attached opencode uses a server that is already running", "Run that server this way.");
    const setup = setupOf(start);
    const selected = (lastOption(args, "--model", "-m") ?? textAt(setup.config, "model"))?.split("/")[0];
    const routed = new Map<string, Settings>();
    const turnedOff: string[] = [];
    for (const id of providersInUse(setup, selected)) {
      try {
        routed.set(id, { options: { baseURL: baseUrlOf(id, setup, router) } });
      } catch (error) {
        if (id === selected || !(error instanceof CoatcheckError)) throw error;
        turnedOff.push(id);
      }
    }
    const content = merged(setup.inline, {
      provider: Object.fromEntries(routed),
      enabled_providers: [...routed.keys()],
    });
    const note = `turned off in opencode, for want of a base URL that the gateway can reach: ${turnedOff.join(", ")}.`;
    return {
      args: [...args],
      env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(content) },
      notes: turnedOff.length > 0 ? [note] : [],
    };
  },
};
