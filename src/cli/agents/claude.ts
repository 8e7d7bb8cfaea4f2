// Claude Code. The `env` of its settings beats the environment, and `--settings` beats every file but the managed ones.
import { existsSync, readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { printable, readTextFile } from "../../config/file.js";
import { absolutePath } from "../../config/home.js";
import { CoatcheckError } from "../../errors.js";
import { type Agent, cannotProtect, type Start, type Variables } from "./agent.js";
import { findOptions, flagIn, lastOption } from "./arguments.js";
import {
  byPlatform,
  foldersUp,
  isOn,
  merged,
  parseJson,
  readJson,
  type Settings,
  tableAt,
  valueAt,
  variablesAt,
} from "./settings.js";
import { proxyExemption } from "./standard.js";

const MANAGED_FOLDER = byPlatform({
  linux: "/etc/claude-code",
  darwin: "/Library/Application Support/ClaudeCode",
  win32: "C:\\Program Files\\ClaudeCode",
});

/** Its base URL variables. One without a usual upstream is routed only when its switch is on. */
const PROVIDERS: readonly { setting: string; usual?: string; switchedBy?: string }[] = [
  { setting: "ANTHROPIC_BASE_URL", usual: "anthropic" },
  { setting: "ANTHROPIC_BEDROCK_BASE_URL", usual: "bedrock" },
  { setting: "ANTHROPIC_VERTEX_BASE_URL", usual: "vertex/v1" },
  { setting: "ANTHROPIC_FOUNDRY_BASE_URL", switchedBy: "CLAUDE_CODE_USE_FOUNDRY" },
  { setting: "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", switchedBy: "CLAUDE_CODE_USE_MANTLE" },
  { setting: "ANTHROPIC_AWS_BASE_URL", switchedBy: "CLAUDE_CODE_USE_ANTHROPIC_AWS" },
];

/** It takes one `--settings`, so the user's own is copied into ours. */
function givenSettings({ args, cwd }: Start): Settings {
  const given = lastOption(args, "--settings") ?? "{}";
  if (given.trimStart().startsWith("{")) return parseJson(given, "--settings");
  const path = resolve(cwd, given);
  const settings = parseJson(readTextFile(path, "--settings"), path);
  // In a rule, `/x` starts at the folder of the settings file, and `//x` at the root.
  const folder = dirname(path).replace(/^(\w):/, (_all, drive: string) => `/${drive.toLowerCase()}`);
  const anchored = (rule: unknown): string =>
    String(rule).replace(/^((?:Read|Edit|Write)\()(?=\/[^/])/, (head) => `${head}/${folder.replaceAll("\\", "/")}`);
  const permissions = tableAt(settings, "permissions");
  for (const list of ["allow", "ask", "deny"])
    if (Array.isArray(permissions[list])) permissions[list] = permissions[list].map(anchored);
  return settings;
}

function managedVariables(): Variables {
  const dropIns = join(MANAGED_FOLDER, "managed-settings.d");
  const names = existsSync(dropIns) ? readdirSync(dropIns).filter((name) => name.endsWith(".json")) : [];
  const files = [join(MANAGED_FOLDER, "managed-settings.json"), ...names.sort().map((name) => join(dropIns, name))];
  return variablesAt(merged(...files.map(readJson)), "env");
}

/** The variables of its settings files. A folder's own count only once Claude Code trusts that folder. */
function fileVariables({ args, env, cwd }: Start): { trusted: Variables; untrusted: Variables } {
  const folder = absolutePath(env.CLAUDE_CONFIG_DIR || "~/.claude", cwd, env);
  const state = readJson(join(env.CLAUDE_CONFIG_DIR ? folder : dirname(folder), ".claude.json"));
  const sources = lastOption(args, "--setting-sources")?.split(/\s*,\s*/) ?? ["user", "project", "local"];
  const read = (source: string, path: string): Variables =>
    sources.includes(source) ? variablesAt(readJson(path), "env") : {};
  const user = { ...variablesAt(state, "env"), ...read("user", join(folder, "settings.json")) };
  const project = {
    ...read("project", join(cwd, ".claude", "settings.json")),
    ...read("local", join(cwd, ".claude", "settings.local.json")),
  };
  const isAccepted = (path: string): boolean =>
    valueAt(state, "projects", path.replaceAll("\\", "/"), "hasTrustDialogAccepted") === true;
  const isTrusted = flagIn(args, "-p", "--print") || join(cwd, ".claude") === folder || foldersUp(cwd).some(isAccepted);
  return isTrusted ? { trusted: { ...user, ...project }, untrusted: {} } : { trusted: user, untrusted: project };
}

export const claude: Agent = {
  name: "claude",
  title: "Claude Code",
  npmPackage: "@anthropic-ai/claude-code",
  userAgent: /^claude-(?:cli|code)/i,
  ownVariables: (start) => fileVariables(start).trusted,

  plan(start, { router, writePrivate }) {
    const elsewhere = flagIn(start.args, "--bg", "--background", "--cloud");
    if (elsewhere) throw cannotProtect(`with ${elsewhere}, Claude Code runs outside this command`, "Leave that out.");
    const given = givenSettings(start);
    const { trusted, untrusted } = fileVariables(start);
    const managed = managedVariables();
    const env = { ...start.env, ...trusted, ...variablesAt(given, "env"), ...managed };
    if (env.ANTHROPIC_UNIX_SOCKET) throw cannotProtect("ANTHROPIC_UNIX_SOCKET is set for Claude Code", "Unset it.");

    const routed = proxyExemption({ ...untrusted, ...env }, router.options.url);
    if (isOn(env.CLAUDE_CODE_USE_FOUNDRY) && env.ANTHROPIC_FOUNDRY_RESOURCE) {
      env.ANTHROPIC_FOUNDRY_BASE_URL ||= `https://${env.ANTHROPIC_FOUNDRY_RESOURCE}.services.ai.azure.com/anthropic`;
      routed.ANTHROPIC_FOUNDRY_RESOURCE = ""; // It refuses a resource together with a base URL.
    }
    for (const { setting, usual, switchedBy } of PROVIDERS) {
      if (switchedBy && !isOn(env[switchedBy]) && !isOn(untrusted[switchedBy])) continue;
      if (managed[setting])
        throw cannotProtect(
          `Claude Code's managed settings fix ${setting}`,
          `Ask whoever keeps ${MANAGED_FOLDER} to point it at a coatcheck gateway.`,
        );
      if (untrusted[setting] && !router.options.hasOneUpstream)
        throw new CoatcheckError(
          "config",
          `the settings in ${printable(join(start.cwd, ".claude"))} set ${setting}, and Claude Code does not trust that folder yet. If that URL is yours, give it as --upstream.`,
        );
      routed[setting] = router.urlFor({ setting, own: env[setting], usual });
    }
    // Any base URL turns off on-demand tool loading, which the user had until now.
    const isOnCloud = Object.keys(env).some((name) => /_USE_(?:BEDROCK|VERTEX|FOUNDRY)$/.test(name) && isOn(env[name]));
    if (!env.ANTHROPIC_BASE_URL && !isOnCloud && (env.ENABLE_TOOL_SEARCH ?? untrusted.ENABLE_TOOL_SEARCH) === undefined)
      routed.ENABLE_TOOL_SEARCH = "true";

    const file = writePrivate("claude-settings.json", JSON.stringify(merged(given, { env: routed })));
    const replaced = findOptions(start.args, "--settings");
    const rest = start.args.filter((_word, at) => !replaced.some(({ start, end }) => at >= start && at < end));
    return { args: ["--settings", file, ...rest], env: routed, notes: [] };
  },
};
