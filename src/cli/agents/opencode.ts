// opencode. It has a base URL for each provider, so the user's providers are routed one by one.
import { spawnSync } from "node:child_process";
import { realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Api } from "../../config/apis.js";
import { type Agent, cannotProtect, ifRoutable, type Lasting, type Model, pathFor, type Start } from "./agent.js";
import { flagIn, lastOption } from "./arguments.js";
import { configFolder } from "./editors.js";
import { globalFiles, providersInUse, readSettings, routesOf } from "./opencode-settings.js";
import { findProgram, invocationOf } from "./program.js";
import type { Router } from "./router.js";
import { isFile, merged, readJson, type Settings, textAt, valueAt, withValue } from "./settings.js";

const VERSION_MS = 20_000;
/** It needs both limits of a model, and uses this much output unless told less. */
const USUAL_OUTPUT = 32_000;

/** The SDK that opencode carries for an API, so that nothing is converted without need. Other APIs get Chat. */
const SDKS: Partial<Record<Api, [npm: string, usual: string]>> = {
  anthropic: ["@ai-sdk/anthropic", "anthropic/v1"],
  responses: ["@ai-sdk/openai", "openai/v1"],
  gemini: ["@ai-sdk/google", "gemini/v1beta"],
};

/** Asking it takes most of a second, so that is done only where version 2 has left its files. */
function isVersion2(start: Start): boolean {
  const { head = ["opencode"], env } = start;
  const program = findProgram(head.at(-1) ?? "", env);
  const manifest = program && ifRoutable(() => readJson(join(dirname(realpathSync(program)), "..", "package.json")));
  if (/opencode2|opencode-ai@[2-9]/.test(head.join(" "))) return true;
  if (textAt(manifest, "name")?.includes("opencode")) return !textAt(manifest, "version")?.startsWith("1.");
  const state = join(pathFor(start, env.XDG_STATE_HOME || "~/.local/state"), "opencode");
  if (![state, configFolder(start, "opencode")].some((folder) => isFile(join(folder, "service.json")))) return false;
  const { file, args, isVerbatim } = invocationOf([...head, "--version"], env);
  const { stdout } = spawnSync(file, args, { env, timeout: VERSION_MS, windowsVerbatimArguments: isVerbatim });
  return /(\d+)\.\d+\.\d+/.exec(String(stdout))?.[1] !== "1";
}

/** Version 2 talks to models from a background service, which does not have this command's variables. */
function withPrivateServer(start: Start): string[] {
  const { args } = start;
  const [first = "-"] = args;
  const isCommand = first === "run" || first === "mini";
  const startsSession =
    isCommand || first.startsWith("-") || statSync(pathFor(start, first), { throwIfNoEntry: false })?.isDirectory();
  if (!startsSession || flagIn(args, "--standalone") || !isVersion2(start)) return [...args];
  return args.toSpliced(isCommand ? 1 : 0, 0, "--standalone");
}

function onlyModel({ name, api, window, maxOutput, apiKey }: Model, router: Router): Settings {
  const [npm, usual] = (api && SDKS[api]) ?? ["@ai-sdk/openai-compatible", "openai/v1"];
  const options = { baseURL: router.urlFor({ setting: "--model", usual }), apiKey };
  const limit = window && { context: window, output: maxOutput ?? Math.min(USUAL_OUTPUT, Math.floor(window / 4)) };
  return {
    provider: { coatcheck: { npm, options, models: { [name]: { limit } } } },
    enabled_providers: ["coatcheck"],
    model: `coatcheck/${name}`,
    small_model: `coatcheck/${name}`,
  };
}

/** Without the files and variables of a project. */
function atHome(start: Start): Start {
  const unset = { OPENCODE_CONFIG: "", OPENCODE_CONFIG_DIR: "", OPENCODE_CONFIG_CONTENT: "" };
  return { ...start, env: { ...start.env, ...unset, OPENCODE_DISABLE_PROJECT_CONFIG: "1" } };
}

export const opencode: Agent = {
  name: "opencode",
  title: "opencode",
  commands: ["opencode", "opencode2"],
  npmPackage: "opencode-ai",
  userAgent: /^opencode/i,
  folders: (start) => [configFolder(start, "opencode")],

  // A provider that cannot be routed is turned off, and so is any that the user connects during the run.
  plan(start, { router, model }) {
    const { args } = start;
    if (args[0] === "attach" || flagIn(args, "--attach", "--server"))
      throw cannotProtect("an attached opencode uses a server that is already running", "Run that server this way.");
    const settings = readSettings(start);
    const selected = (lastOption(args, "--model", "-m") ?? textAt(settings.config, "model"))?.split("/")[0];
    const routed = new Map<string, unknown>();
    const turnedOff: string[] = [];
    for (const id of model?.apiKey ? [] : providersInUse(settings, selected)) {
      const routes =
        id === selected ? routesOf(id, settings, router) : ifRoutable(() => routesOf(id, settings, router));
      if (!routes) turnedOff.push(id);
      else
        routed.set(
          id,
          routes.reduce<unknown>((provider, [path, value]) => withValue(provider, path, value), {}),
        );
    }
    const ours = model?.apiKey
      ? onlyModel(model, router)
      : { provider: Object.fromEntries(routed), enabled_providers: [...routed.keys()] };
    const note = `turned off in opencode, for want of a base URL that the gateway can reach: ${turnedOff.join(", ")}.`;
    return {
      args: withPrivateServer(start),
      env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(merged(settings.inline, ours)) },
      notes: turnedOff.length > 0 ? [note] : [],
    };
  },

  lasting(start, router) {
    const settings = readSettings(atHome(start));
    const [, usual = "", ...others] = globalFiles(start);
    const file = others.find(isFile) ?? usual;
    const notes = ['After you connect another provider, run "coatcheck setup" again.'];
    const result: Lasting = { edits: [], gaps: [], notes };
    for (const id of providersInUse(settings, textAt(settings.config, "model")?.split("/")[0])) {
      const routes = ifRoutable(() => routesOf(id, settings, router));
      if (!routes) result.gaps.push(`Its provider ${id} has no base URL that the gateway can reach. Give it one.`);
      for (const [path, value] of routes ?? [])
        result.edits.push({ file, format: "json", path: ["provider", id, ...path], value });
    }
    return result;
  },

  overrides(start, router) {
    const [here, own] = [readSettings(start), readSettings(atHome(start))];
    const isRouted = (id: string, settings: typeof here): boolean | undefined =>
      ifRoutable(() => routesOf(id, settings, router))?.every(([path, value]) => {
        const current = valueAt(settings.config, "provider", id, ...path);
        return typeof value !== "string" || router.isAtGateway(String(current));
      });
    const ownIds = providersInUse(own);
    return providersInUse(here)
      .filter((id) => !isRouted(id, here) && (!ownIds.includes(id) || isRouted(id, own)))
      .map((id) => `Settings of this project or terminal send its provider ${id} elsewhere. Use "coatcheck run" here.`);
  },
};
