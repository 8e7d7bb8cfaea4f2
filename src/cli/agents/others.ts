// The clients that only `setup` routes. Each is data: a file, and the places in it that take a base URL.
// This follows their documentation; none of them has been run.
import { join } from "node:path";
import { parseDotenv } from "../../config/dotenv.js";
import { readYaml } from "../../config/yaml.js";
import { VENDORS } from "../../dialects/vendors.js";
import { type Client, ifRoutable, type Lasting, pathFor, type Start } from "./agent.js";
import { applicationFolder, configFolder } from "./editors.js";
import type { Router } from "./router.js";
import { listAt, type Path, parseJson, readIfThere, readJson, tableAt, textAt } from "./settings.js";

/** Where one provider's base URL goes. */
interface Place {
  path: Path;
  provider: string;
  /** What stands before the URL, as in `NAME=`. */
  prefix?: string;
  /** The URL that the user's variables give it, if the file gives none. */
  inherited?: string;
}

interface Description extends Pick<Client, "name" | "title" | "commands" | "userAgent"> {
  /** Its own folder, and its settings file from there. */
  folder(start: Start): string;
  file: string;
  places(settings: unknown, start: Start, folder: string): Place[];
  /** Each provider's path at the gateway, as this client expects a base URL to end. Others are found in VENDORS. */
  usual: Record<string, string>;
  note: string;
  /** A name for the provider that it is set to use, if that one takes no base URL. */
  unroutable?(settings: unknown): string | undefined;
}

const keysAt = (from: unknown, ...path: Path): string[] => Object.keys(tableAt(from, ...path));
const positionsAt = (from: unknown, ...path: Path): number[] => [...(listAt(from, ...path) ?? []).keys()];

/** The providers that the user has a key for. `names` gives the client's own name for one. */
const withKeys = ({ env }: Start, names: Record<string, string> = {}): string[] =>
  [...VENDORS].filter(([, { keyEnv = "" }]) => env[keyEnv]).map(([name]) => names[name] ?? name);

const DESCRIPTIONS: readonly Description[] = [
  {
    name: "qwen",
    title: "qwen-code",
    commands: ["qwen"],
    userAgent: /^QwenCode/i,
    folder: (start) => pathFor(start, "~/.qwen"),
    file: "settings.json",
    places: (settings, { env }) =>
      keysAt(settings, "modelProviders").flatMap((provider) =>
        positionsAt(settings, "modelProviders", provider).map((at) => ({
          path: ["modelProviders", provider, at, "baseUrl"],
          provider,
          inherited: env[`${provider.toUpperCase()}_BASE_URL`],
        })),
      ),
    usual: { anthropic: "anthropic", openai: "openai/v1", gemini: "gemini" },
    unroutable: (settings) =>
      textAt(settings, "security", "auth", "selectedType") === "qwen-oauth" ? "Qwen OAuth" : undefined,
    note: "Only the models under modelProviders are covered. Qwen OAuth is not.",
  },
  {
    name: "pi",
    title: "pi",
    commands: ["pi"],
    userAgent: /^pi\b/i,
    folder: (start) => pathFor(start, start.env.PI_CODING_AGENT_DIR || "~/.pi/agent"),
    file: "models.json",
    places(settings, start, folder) {
      const logins = keysAt(readJson(join(folder, "auth.json")));
      const providers = new Set([
        ...keysAt(settings, "providers"),
        ...logins,
        ...withKeys(start, { gemini: "google" }),
      ]);
      return [...providers].flatMap((provider) => [
        { path: ["providers", provider, "baseUrl"], provider },
        ...positionsAt(settings, "providers", provider, "models")
          .map((at) => ({ path: ["providers", provider, "models", at, "baseUrl"], provider }))
          .filter(({ path }) => textAt(settings, ...path)),
      ]);
    },
    usual: { anthropic: "anthropic", openai: "openai/v1", google: "gemini/v1beta" },
    note: 'After you add a provider, run "coatcheck setup" again.',
  },
  {
    name: "aider",
    title: "aider",
    commands: ["aider"],
    userAgent: /^(?:aider|litellm)/i,
    folder: (start) => pathFor(start, "~/.aider"),
    file: "../.aider.conf.yml",
    places(settings, start) {
      const lines = listAt(settings, "set-env")?.map(String) ?? [];
      const others = new Set(["anthropic", "gemini", ...withKeys(start).filter((name) => name !== "openai")]);
      const inFile = parseDotenv(readIfThere(pathFor(start, "~/.env"))).map(({ name, value }) => [name, value]);
      const env: NodeJS.ProcessEnv = {
        ...start.env,
        ...Object.fromEntries([...inFile, ...lines.map((line) => line.split(/=(.*)/))]),
      };
      const inherited = (name: string): string | undefined => env[`${name}_API_BASE`] || env[`${name}_BASE_URL`];
      let next = lines.length;
      return [
        { path: ["openai-api-base"], provider: "openai", inherited: env.AIDER_OPENAI_API_BASE || inherited("OPENAI") },
        ...[...others].map((provider) => {
          const name = provider.toUpperCase();
          const prefix = `${name}_API_BASE=`;
          const at = lines.findLastIndex((line) => line.startsWith(prefix));
          return { path: ["set-env", at < 0 ? next++ : at], provider, inherited: inherited(name), prefix };
        }),
      ];
    },
    usual: { anthropic: "anthropic", openai: "openai/v1", gemini: "gemini/v1beta" },
    note: "A project's own .aider.conf.yml or .env beats these settings. Other providers are not covered.",
  },
  {
    name: "cline",
    title: "Cline",
    commands: ["cline"],
    userAgent: /^cline/i,
    folder: (start) => pathFor(start, "~/.cline"),
    file: "data/settings/providers.json",
    places: (settings) =>
      keysAt(settings, "providers").map((provider) => ({
        path: ["providers", provider, "settings", "baseUrl"],
        provider,
      })),
    usual: { anthropic: "anthropic/v1", "openai-native": "openai/v1", gemini: "gemini/v1beta" },
    note: "Cline's own account is not covered, nor are versions that keep their providers in globalState.json.",
  },
  {
    name: "continue",
    title: "Continue",
    commands: ["cn"],
    userAgent: /^continue/i,
    folder: (start) => pathFor(start, start.env.CONTINUE_GLOBAL_DIR || "~/.continue"),
    file: "config.yaml",
    places: (settings) =>
      positionsAt(settings, "models").map((at) => ({
        path: ["models", at, "apiBase"],
        provider: textAt(settings, "models", at, "provider") ?? textAt(settings, "models", at, "uses") ?? "",
      })),
    usual: { anthropic: "anthropic/v1", openai: "openai/v1", gemini: "gemini/v1beta" },
    note: 'Only the models in config.yaml are covered. After you add one, run "coatcheck setup" again.',
  },
  {
    name: "zed",
    title: "Zed",
    // Other programs are called zed too, so it is told by its folder.
    commands: ["zeditor"],
    userAgent: /^Zed\b/,
    folder: (start) => (process.platform === "win32" ? applicationFolder(start, "Zed") : configFolder(start, "zed")),
    file: "settings.json",
    places(settings) {
      const { openai_compatible: compatible, ...named } = tableAt(settings, "language_models");
      return [
        ...[...new Set(["anthropic", "openai", "google", ...Object.keys(named)])].map((name) => [name]),
        ...keysAt(compatible).map((name) => ["openai_compatible", name]),
      ].map((names) => ({ path: ["language_models", ...names, "api_url"], provider: names.join(".") }));
    },
    usual: { anthropic: "anthropic", openai: "openai/v1", google: "gemini" },
    unroutable: (settings) =>
      /^(?:zed\.dev|copilot_chat)$/.exec(textAt(settings, "agent", "default_model", "provider") ?? "")?.[0],
    note: "Zed ties a saved API key to its URL, so enter yours again. Its own models and edit predictions are not covered.",
  },
];

/** Clients disagree on whether a local server's base URL ends in /v1, so none is assumed for one. */
const vendorUrl = (provider: string): string | undefined =>
  VENDORS.get(provider)?.keyEnv ? VENDORS.get(provider)?.url : undefined;

function lastingOf(description: Description, start: Start, router: Router): Lasting {
  const folder = description.folder(start);
  const file = join(folder, description.file);
  const format = file.endsWith(".json") ? "json" : "yaml";
  const settings = format === "json" ? parseJson(readIfThere(file), file) : readYaml(readIfThere(file), file).value;
  const result: Lasting = { edits: [], gaps: [], notes: [description.note] };
  for (const { path, provider, prefix = "", inherited } of description.places(settings, start, folder)) {
    const usual = textAt(description.usual, provider);
    const own = textAt(settings, ...path)?.slice(prefix.length) ?? (inherited || (!usual && vendorUrl(provider)));
    const url = ifRoutable(() => router.urlFor({ setting: path.join("."), own: own || undefined, usual }));
    if (url) result.edits.push({ file, format, path, value: prefix + url });
    else
      result.gaps.push(`Its provider ${provider} has no base URL that the gateway can reach: see ${path.join(".")}.`);
  }
  const unroutable = description.unroutable?.(settings);
  if (unroutable) result.gaps.push(`It is set to use ${unroutable}, which takes no base URL.`);
  else if (result.edits.length + result.gaps.length === 0)
    result.gaps.push(`${file} names no provider. Add one there, and run "coatcheck setup" again.`);
  return result;
}

export const OTHERS: readonly Client[] = DESCRIPTIONS.map((description) => ({
  ...description,
  folders: (start) => [description.folder(start), join(description.folder(start), description.file)],
  lasting: (start, router) => lastingOf(description, start, router),
}));
