// Claude Code. The `env` of its settings beats the environment, and `--settings` beats every file but the managed ones.
import { basename, dirname, join, resolve } from "node:path";
import { printable, readTextFile } from "../../config/file.js";
import { CoatcheckError } from "../../errors.js";
import {
  type Agent,
  cannotProtect,
  type Edit,
  ifRoutable,
  type Model,
  pathFor,
  type Start,
  type Variables,
} from "./agent.js";
import { findOptions, flagIn, lastOption } from "./arguments.js";
import { extensions, namesIn } from "./editors.js";
import { findProgram } from "./program.js";
import type { Router } from "./router.js";
import {
  byPlatform,
  foldersUp,
  isOn,
  listAt,
  merged,
  parseJson,
  readIfThere,
  readJson,
  repositoryOf,
  type Settings,
  tableAt,
  textAt,
  valueAt,
  variablesAt,
} from "./settings.js";
import { proxyExemption } from "./standard.js";

const EXTENSION = "anthropic.claude-code";
const MANAGED_FOLDER = byPlatform({
  linux: "/etc/claude-code",
  darwin: "/Library/Application Support/ClaudeCode",
  win32: "C:\\Program Files\\ClaudeCode",
});

/** Its base URL variables, and the switch that selects each. One without a usual upstream is routed only when on. */
const PROVIDERS: readonly { setting: string; usual?: string; switchedBy?: string }[] = [
  { setting: "ANTHROPIC_BASE_URL", usual: "anthropic" },
  { setting: "ANTHROPIC_BEDROCK_BASE_URL", usual: "bedrock", switchedBy: "CLAUDE_CODE_USE_BEDROCK" },
  { setting: "ANTHROPIC_VERTEX_BASE_URL", usual: "vertex/v1", switchedBy: "CLAUDE_CODE_USE_VERTEX" },
  { setting: "ANTHROPIC_FOUNDRY_BASE_URL", switchedBy: "CLAUDE_CODE_USE_FOUNDRY" },
  { setting: "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", switchedBy: "CLAUDE_CODE_USE_MANTLE" },
  { setting: "ANTHROPIC_AWS_BASE_URL", switchedBy: "CLAUDE_CODE_USE_ANTHROPIC_AWS" },
  { setting: "ANTHROPIC_GOOGLE_CLOUD_BASE_URL", switchedBy: "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD" },
];
const SWITCHES = PROVIDERS.flatMap(({ switchedBy }) => switchedBy ?? []);
/** A switch of this form that is not listed above selects a provider whose variable is not known here. */
const PROVIDER_SWITCH = /^CLAUDE_CODE_USE_(?:ANTHROPIC|AWS|AZURE|BEDROCK|GOOGLE|VERTEX)/;

const folderOf = (start: Start): string => pathFor(start, start.env.CLAUDE_CONFIG_DIR || "~/.claude");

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
  const names = namesIn(dropIns).filter((name) => name.endsWith(".json"));
  const files = [join(MANAGED_FOLDER, "managed-settings.json"), ...names.map((name) => join(dropIns, name))];
  return variablesAt(merged(...files.map(readJson)), "env");
}

/** The top of the repository, which for a worktree is the main checkout. */
function checkoutOf(cwd: string): string | undefined {
  const top = repositoryOf(cwd);
  const own = top && /^gitdir: *(.+?)\s*$/m.exec(readIfThere(join(top, ".git")))?.[1];
  if (!own) return top;
  const common = resolve(top, own, readIfThere(resolve(top, own, "commondir")).trim());
  return basename(common) === ".git" ? dirname(common) : top;
}

/** The variables of its settings files. A folder's own count only once Claude Code trusts that folder. */
function fileVariables(start: Start): { user: Variables; project: Variables; isTrusted: boolean } {
  const { args, env, cwd } = start;
  const folder = folderOf(start);
  const state = readJson(join(env.CLAUDE_CONFIG_DIR ? folder : dirname(folder), ".claude.json"));
  const sources = lastOption(args, "--setting-sources")?.split(/\s*,\s*/) ?? ["user", "project", "local"];
  const read = (source: string, path: string): Variables =>
    sources.includes(source) ? variablesAt(readJson(path), "env") : {};
  const checkout = checkoutOf(cwd) ?? cwd;
  const top = checkout === pathFor(start, "~") || process.platform === "win32" ? cwd : checkout;
  const isAccepted = (path: string): boolean =>
    valueAt(state, "projects", path.replaceAll("\\", "/"), "hasTrustDialogAccepted") === true;
  return {
    user: { ...variablesAt(state, "env"), ...read("user", join(folder, "settings.json")) },
    project: {
      ...read("project", join(cwd, ".claude", "settings.json")),
      ...read("local", join(cwd, ".claude", "settings.local.json")),
      ...read("local", join(top, ".claude", "settings.local.json")),
    },
    isTrusted:
      flagIn(args, "-p", "--print") !== undefined ||
      join(cwd, ".claude") === folder ||
      [...foldersUp(cwd), top].some(isAccepted),
  };
}

/** The variables that send it to the gateway. `given` is what it would have; `untrusted` may still come on top. */
function routedVariables(given: NodeJS.ProcessEnv, untrusted: Variables, router: Router): Variables {
  const managed = managedVariables();
  const env = { ...given, ...managed };
  const isSelected = (name: string): boolean => isOn(env[name]) || isOn(untrusted[name]);
  if (env.ANTHROPIC_UNIX_SOCKET) throw cannotProtect("ANTHROPIC_UNIX_SOCKET is set for Claude Code", "Unset it.");
  for (const name of Object.keys({ ...env, ...untrusted }))
    if (PROVIDER_SWITCH.test(name) && !SWITCHES.includes(name) && isSelected(name))
      throw cannotProtect(`${printable(name)} selects a provider that coatcheck does not know`, "Unset it.");

  const routed = proxyExemption({ ...untrusted, ...env }, router.options.url);
  if (isOn(env.CLAUDE_CODE_USE_FOUNDRY) && env.ANTHROPIC_FOUNDRY_RESOURCE) {
    env.ANTHROPIC_FOUNDRY_BASE_URL ||= `https://${env.ANTHROPIC_FOUNDRY_RESOURCE}.services.ai.azure.com/anthropic`;
    routed.ANTHROPIC_FOUNDRY_RESOURCE = ""; // It refuses a resource together with a base URL.
  }
  for (const { setting, usual, switchedBy = "" } of PROVIDERS) {
    if (!usual && !isSelected(switchedBy)) continue;
    if (managed[setting])
      throw cannotProtect(
        `Claude Code's managed settings fix ${setting}`,
        `Ask whoever keeps ${MANAGED_FOLDER} to point it at a coatcheck gateway.`,
      );
    if (untrusted[setting] && !router.options.hasOneUpstream)
      throw new CoatcheckError(
        "config",
        `this project's .claude settings set ${setting}, and Claude Code does not trust the folder yet. If that URL is yours, give it as --upstream.`,
      );
    routed[setting] = router.urlFor({ setting, own: env[setting], usual });
  }
  // Any base URL turns off on-demand tool loading, which the user had until now.
  const hadToolSearch = !env.ANTHROPIC_BASE_URL && !SWITCHES.some((name) => isOn(env[name]));
  if (hadToolSearch && (env.ENABLE_TOOL_SEARCH ?? untrusted.ENABLE_TOOL_SEARCH) === undefined)
    routed.ENABLE_TOOL_SEARCH = "true";
  return routed;
}

/** An empty variable counts as unset, and beats one in the user's settings. */
function withoutOwnProvider(apiKey: string): Variables {
  const unset = [
    ...PROVIDERS.map(({ setting }) => setting),
    ...SWITCHES,
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_CUSTOM_HEADERS",
  ];
  return { ...Object.fromEntries(unset.map((name) => [name, ""])), ANTHROPIC_AUTH_TOKEN: apiKey };
}

function modelVariables({ name, window }: Model): Variables {
  if (window === undefined) return { ANTHROPIC_MODEL: name };
  // The first corrects the window of a model that it does not know; the second that of one that it knows.
  const [tokens, names] = [String(window), ["CLAUDE_CODE_MAX_CONTEXT_TOKENS", "CLAUDE_CODE_AUTO_COMPACT_WINDOW"]];
  return { ANTHROPIC_MODEL: name, ...Object.fromEntries(names.map((it) => [it, tokens])) };
}

/**
 * The extension reads the same settings file, which beats the variables that the editor gives it. So a provider that
 * only the editor names must not be lost: its token would go to another.
 */
function editorVariables(start: Start, user: Variables): Variables {
  const found: Variables = {};
  const isAlone = findProgram("claude", start.env) === undefined;
  for (const { settings } of extensions(start, EXTENSION))
    for (const entry of listAt(readJson(settings), "claudeCode.environmentVariables") ?? []) {
      const [name = "", value] = [textAt(entry, "name"), textAt(entry, "value")];
      if (value === undefined || user[name]) continue;
      const inUse = found[name] ?? (isAlone ? value : start.env[name]);
      if (PROVIDERS.some(({ setting }) => setting === name) && inUse !== value)
        throw new CoatcheckError(
          "config",
          `${printable(settings)} gives the extension its own ${name}, but it shares one settings file with the command. Move that variable and its token to "env" in ${printable(join(folderOf(start), "settings.json"))}.`,
        );
      found[name] = value;
    }
  return found;
}

export const claude: Agent = {
  name: "claude",
  title: "Claude Code",
  commands: ["claude"],
  npmPackage: "@anthropic-ai/claude-code",
  userAgent: /^claude-(?:cli|code)/i,
  folders: (start) => [folderOf(start), ...extensions(start, EXTENSION).map(({ folder }) => folder)],

  plan(start, { router, model, writePrivate }) {
    const elsewhere = flagIn(start.args, "--bg", "--background", "--cloud");
    if (elsewhere) throw cannotProtect(`with ${elsewhere}, Claude Code runs outside this command`, "Leave that out.");
    const given = givenSettings(start);
    const { user, project, isTrusted } = fileVariables(start);
    // What setup wrote for the usual provider must not hide a base URL that the user gives for this run.
    for (const { setting, usual } of PROVIDERS)
      if (start.env[setting] && router.isAtGateway(user[setting]) && router.pathOf(user[setting]) === `/${usual}`)
        delete user[setting];
    const ownVariables = isTrusted ? { ...user, ...project } : user;
    const replaced = model?.apiKey ? withoutOwnProvider(model.apiKey) : {};
    const routed = routedVariables(
      { ...start.env, ...ownVariables, ...variablesAt(given, "env"), ...replaced },
      isTrusted ? {} : { ...project, ...replaced },
      router,
    );
    // Another vendor's version of the API may not know on-demand tools.
    if (model?.apiKey) delete routed.ENABLE_TOOL_SEARCH;
    const env = { ...replaced, ...routed, ...(model && modelVariables(model)) };

    const settings = merged(given, { env }, model?.apiKey ? { apiKeyHelper: "" } : {});
    const file = writePrivate("claude-settings.json", JSON.stringify(settings));
    const options = findOptions(start.args, "--settings");
    const rest = start.args.filter((_word, at) => !options.some(({ start, end }) => at >= start && at < end));
    return { args: ["--settings", file, ...rest], env, notes: [], ownVariables };
  },

  lasting(start, router) {
    const file = join(folderOf(start), "settings.json");
    const { user } = fileVariables({ ...start, args: ["--setting-sources", "user"] });
    const env = { ...start.env, ...editorVariables(start, user), ...user };
    const edits = Object.entries(routedVariables(env, {}, router)).map(
      ([name, value]): Edit => ({ file, format: "json", path: ["env", name], value }),
    );
    return { edits, gaps: [], notes: ["Any base URL turns off its Remote Control. Its web sessions are not covered."] };
  },

  overrides(start, router) {
    const { user, project } = fileVariables(start);
    const env = { ...start.env, ...user, ...project };
    return PROVIDERS.flatMap(({ setting, switchedBy = "" }) => {
      if ((project[setting] !== undefined || isOn(project[switchedBy])) && !router.isAtGateway(env[setting]))
        return `This project's .claude settings choose their own ${setting}. Use "coatcheck run" here.`;
      const own = start.env[setting];
      const isIgnored = own && router.isAtGateway(env[setting]) && !router.isAtGateway(own);
      if (isIgnored && ifRoutable(() => router.urlFor({ setting, own })) !== env[setting])
        return `This terminal sets ${setting}, but the settings beat it and lead to another provider. Use "coatcheck run".`;
      return [];
    });
  },
};
