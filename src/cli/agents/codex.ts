// Codex. Only `-c` sets a base URL from outside, and other users can read arguments, so the key travels in a header.
// Every provider in its configuration is routed, since a profile or a resumed session may select any of them.
import { join } from "node:path";
import { printable } from "../../config/file.js";
import {
  type Agent,
  cannotProtect,
  ifRoutable,
  type Lasting,
  type Means,
  type Model,
  type Plan,
  pathFor,
  type Start,
} from "./agent.js";
import { findOptions, flagIn, lastOption } from "./arguments.js";
import { catalogWith } from "./codex-catalog.js";
import { extensions, namesIn } from "./editors.js";
import type { Router, Wanted } from "./router.js";
import { merged, parseToml, readToml, type Settings, tableAt, textAt } from "./settings.js";

const SYSTEM_FOLDER = "/etc/codex";
const KEY_VARIABLE = "COATCHECK_RUN_KEY";
const LOCAL_PORTS = new Map([
  ["ollama", "11434"],
  ["lmstudio", "1234"],
]);

const homeOf = (start: Start): string => pathFor(start, start.env.CODEX_HOME || "~/.codex");
const usualFor = (id: string): string | undefined => (id.startsWith("amazon-bedrock") ? undefined : "openai/v1");
const unrouted = (id: string): string =>
  `Codex's provider ${id} cannot be routed. A session that selects it is not protected.`;

/** A value that is not TOML is a string. */
function override(text: string): Settings {
  const [, key = "", written = ""] = /^([^=]*)=?(.*)$/s.exec(text) ?? [];
  let value: unknown;
  try {
    ({ value } = parseToml(`value=${written}`, "-c"));
  } catch {
    value = written.trim();
  }
  const path = key.trim().split(".");
  return path.reduceRight((inner, name) => ({ [name]: inner }), value) as Settings;
}

/** A project's own configuration cannot name a provider, so it is not read. */
function configOf(start: Start): Settings {
  const { args } = start;
  const profile = lastOption(args, "--profile", "-p");
  const files = merged(
    readToml(join(SYSTEM_FOLDER, "config.toml")),
    flagIn(args, "--ignore-user-config") ? {} : readToml(join(homeOf(start), "config.toml")),
    profile ? readToml(join(homeOf(start), `${profile}.config.toml`)) : {},
  );
  // Older versions keep profiles as tables.
  const table = tableAt(files, "profiles", profile ?? textAt(files, "profile") ?? "");
  return merged(files, table, ...findOptions(args, "--config", "-c").map(({ value }) => override(value)));
}

function selectedProvider({ args }: Start, config: Settings): string {
  if (!flagIn(args, "--oss")) return textAt(config, "model_provider") ?? "openai";
  const local = lastOption(args, "--local-provider") ?? textAt(config, "oss_provider");
  if (local) return local;
  throw cannotProtect("Codex would ask which local provider to use", "Name it with --local-provider.");
}

function checkRoutable({ args }: Start): void {
  const elsewhere = flagIn(args, "--remote", "--cloud");
  if (elsewhere) throw cannotProtect(`with ${elsewhere}, Codex runs outside this command`, "Leave that out.");
  const path = join(SYSTEM_FOLDER, "managed_config.toml");
  const managed = readToml(path);
  if (managed.openai_base_url || managed.model_providers || managed.model_provider)
    throw cannotProtect(`${path} fixes Codex's provider`, "Ask whoever keeps it to point it at a coatcheck gateway.");
}

/** The last `-c` wins, and those after a subcommand displace those before it: ours go behind the user's last. */
function withOverrides(args: readonly string[], lines: readonly string[]): string[] {
  const place = findOptions(args, "--config", "-c").at(-1)?.end ?? 0;
  return args.toSpliced(place, 0, ...lines.flatMap((line) => ["-c", line]));
}

function modelLines(model: Model | undefined): string[] {
  if (!model) return [];
  return [`model=${JSON.stringify(model.name)}`, ...(model.window ? [`model_context_window=${model.window}`] : [])];
}

/** Only a converted provider is sure to take `apply_patch`, which is a custom tool. The user's own catalog stays. */
function catalogLines(start: Start, model: Model, { writePrivate }: Means): string[] {
  if (!model.api || model.api === "responses" || configOf(start).model_catalog_json) return [];
  const catalog = catalogWith(start, model);
  return catalog ? [`model_catalog_json=${JSON.stringify(writePrivate("codex-models.json", catalog))}`] : [];
}

/** Only a provider of our own needs no OpenAI login. */
function planWithoutLogin(start: Start, means: Means, model: Model, apiKey: string): Plan {
  const url = means.router.keylessUrlFor({ setting: "--model", usual: "openai/v1" });
  const provider = `{name="coatcheck",base_url="${url}",env_key="${KEY_VARIABLE}",wire_api="responses"}`;
  const lines = ['model_provider="coatcheck"', `model_providers.coatcheck=${provider}`, ...modelLines(model)];
  lines.push(...catalogLines(start, model, means));
  return { args: withOverrides(start.args, lines), env: { [KEY_VARIABLE]: apiKey }, notes: [] };
}

/** No provider is added, since Codex lists only the threads of the provider that is selected. */
function lasting(start: Start, router: Router): Lasting {
  checkRoutable(start);
  const result: Lasting = { edits: [], gaps: [], notes: ["Its cloud tasks and --oss are not covered."] };
  const main = join(homeOf(start), "config.toml");
  const config = merged(readToml(join(SYSTEM_FOLDER, "config.toml")), readToml(main));
  const profiles = namesIn(homeOf(start)).filter((name) => name.endsWith(".config.toml"));
  for (const file of [main, ...profiles.map((name) => join(homeOf(start), name))]) {
    const own = file === main ? config : readToml(file);
    const route = (path: string[], usual: string | undefined): void => {
      const value = router.urlFor({ setting: path.join("."), own: textAt(own, ...path), usual });
      result.edits.push({ file, format: "toml", path, value });
    };
    if (file === main || own.openai_base_url) route(["openai_base_url"], "openai/v1");
    for (const id of Object.keys(tableAt(own, "model_providers"))) {
      const isInherited = file !== main && !textAt(own, "model_providers", id, "base_url");
      if (isInherited && Object.hasOwn(tableAt(config, "model_providers"), id)) continue;
      const isRouted = ifRoutable(() => route(["model_providers", id, "base_url"], usualFor(id)) ?? true);
      if (!isRouted) result.gaps.push(unrouted(id));
    }
    const selected = textAt(own, "model_provider") ?? "openai";
    if (selected !== "openai" && !Object.hasOwn(tableAt(merged(config, own), "model_providers"), selected))
      result.gaps.push(unrouted(selected));
  }
  return result;
}

export const codex: Agent = {
  name: "codex",
  title: "Codex",
  commands: ["codex"],
  npmPackage: "@openai/codex",
  userAgent: /^codex/i,
  folders: (start) => [homeOf(start), ...extensions(start, "openai.chatgpt").map(({ folder }) => folder)],
  lasting,

  plan(start, means) {
    const { router, model, ticketFor } = means;
    checkRoutable(start);
    if (model?.apiKey && flagIn(start.args, "--oss"))
      throw cannotProtect("with --oss, Codex chooses its own provider", "Leave out --oss or --model.");
    if (model?.apiKey) return planWithoutLogin(start, means, model, model.apiKey);
    const { args, env } = start;
    const config = configOf(start);
    const selected = selectedProvider(start, config);
    const providers = tableAt(config, "model_providers");
    const plan: Plan = { args: [...args], env: {}, notes: [] };
    const lines = modelLines(model);
    const route = (wanted: Wanted): void => {
      const url = ticketFor ? router.keylessUrlFor(wanted) : router.urlFor(wanted);
      lines.push(`${wanted.setting}=${JSON.stringify(url)}`);
    };

    route({ setting: "openai_base_url", own: textAt(config, "openai_base_url"), usual: "openai/v1" });
    const port = LOCAL_PORTS.get(selected);
    if (port) {
      const own = env.CODEX_OSS_BASE_URL || `http://localhost:${env.CODEX_OSS_PORT || port}/v1`;
      plan.env.CODEX_OSS_BASE_URL = router.urlFor({ setting: "CODEX_OSS_BASE_URL", own });
    } else if (selected !== "openai" && !Object.hasOwn(providers, selected))
      throw cannotProtect(`Codex's provider ${printable(selected)} has no base_url`, "Give it one in config.toml.");

    for (const id of Object.keys(providers)) {
      const table = `model_providers.${id}`;
      const routeProvider = (): true => {
        if (id.includes(".")) throw cannotProtect(`-c cannot name Codex's provider ${printable(id)}`, "Drop the dot.");
        route({ setting: `${table}.base_url`, own: textAt(providers, id, "base_url"), usual: usualFor(id) });
        if (ticketFor) lines.push(`${table}.env_http_headers.x-coatcheck-key="${KEY_VARIABLE}"`);
        return true;
      };
      if (id === selected) routeProvider();
      else if (!ifRoutable(routeProvider)) plan.notes.push(unrouted(id));
    }
    if (!ticketFor) return { ...plan, byHand: { file: join(homeOf(start), "config.toml"), lines } };

    if (Object.keys(providers).length > 0) plan.env[KEY_VARIABLE] = router.options.key ?? "";
    // The built-in provider takes no new header, but it fills this one from the environment.
    plan.env.OPENAI_PROJECT = ticketFor("openai-project", env.OPENAI_PROJECT);
    return { ...plan, args: withOverrides(args, lines) };
  },
};
