// Codex. Only `-c` sets a base URL from outside, and other users can read arguments, so the key travels in a header.
// Every provider in its configuration is routed, since a profile or a resumed session may select any of them.
import { join } from "node:path";
import { printable } from "../../config/file.js";
import { absolutePath } from "../../config/home.js";
import { CoatcheckError } from "../../errors.js";
import { type Agent, cannotProtect, type Plan, type Start } from "./agent.js";
import { findOptions, flagIn, lastOption } from "./arguments.js";
import type { Wanted } from "./router.js";
import { merged, parseToml, readToml, type Settings, tableAt, textAt } from "./settings.js";

const SYSTEM_FOLDER = "/etc/codex";
const KEY_VARIABLE = "COATCHECK_RUN_KEY";
const LOCAL_PORTS = new Map([
  ["ollama", "11434"],
  ["lmstudio", "1234"],
]);

const homeOf = ({ env, cwd }: Start): string => absolutePath(env.CODEX_HOME || "~/.codex", cwd, env);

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

export const codex: Agent = {
  name: "codex",
  title: "Codex",
  npmPackage: "@openai/codex",
  userAgent: /^codex/i,

  plan(start, { router, ticketFor }) {
    checkRoutable(start);
    const { args, env } = start;
    const config = configOf(start);
    const selected = selectedProvider(start, config);
    const providers = tableAt(config, "model_providers");
    const plan: Plan = { args: [...args], env: {}, notes: [] };
    const lines: string[] = [];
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
      try {
        if (id.includes(".")) throw cannotProtect(`-c cannot name Codex's provider ${printable(id)}`, "Drop the dot.");
        const usual = id.startsWith("amazon-bedrock") ? undefined : "openai/v1";
        route({ setting: `${table}.base_url`, own: textAt(providers, id, "base_url"), usual });
        if (ticketFor) lines.push(`${table}.env_http_headers.x-coatcheck-key="${KEY_VARIABLE}"`);
      } catch (error) {
        if (id === selected || !(error instanceof CoatcheckError)) throw error;
        plan.notes.push(`Codex's provider ${id} cannot be routed. A session that selects it is not protected.`);
      }
    }
    if (!ticketFor) return { ...plan, byHand: { file: join(homeOf(start), "config.toml"), lines } };

    if (Object.keys(providers).length > 0) plan.env[KEY_VARIABLE] = router.options.key ?? "";
    // The built-in provider takes no new header, but it fills this one from the environment.
    plan.env.OPENAI_PROJECT = ticketFor("openai-project", env.OPENAI_PROJECT);
    // The last `-c` wins, and those after a subcommand displace those before it: ours go behind the user's last.
    const place = findOptions(args, "--config", "-c").at(-1)?.end ?? 0;
    plan.args.splice(place, 0, ...lines.flatMap((line) => ["-c", line]));
    return plan;
  },
};
