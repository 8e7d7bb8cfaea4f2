// Everything that setup would change, worked out before the user is asked.
import { statSync } from "node:fs";
import { parseDotenv } from "../../config/dotenv.js";
import { printable } from "../../config/file.js";
import { configPath } from "../../config/home.js";
import { asEntry } from "../../config/models.js";
import type { Config } from "../../config/schema.js";
import { asCoatcheckError, CoatcheckError, withoutPrefix } from "../../errors.js";
import { isLoopback } from "../../server/loopback.js";
import { type Client, type Edit, pathFor, type Start } from "../agents/agent.js";
import { isRoutable } from "../agents/clients.js";
import { upstreamNamed } from "../agents/model.js";
import { Router, type RouterOptions } from "../agents/router.js";
import { type Path, readIfThere } from "../agents/settings.js";
import type { Uncovered } from "../agents/uncovered.js";
import { type Change, changesFor } from "./changes.js";
import { FORMATS } from "./formats/index.js";
import type { Receipt } from "./receipt.js";
import { type Manager, type Service, serviceEdits, variablesFile } from "./service.js";

/** The owners, in the receipt, of the files that belong to no agent. */
export const CONFIGURATION = "configuration";
export const SERVICE = "service";

/** One heading of what the user is shown. */
export interface Part {
  title: string;
  changes: Change[];
  notes: string[];
  /** It cannot be done, and the notes say why. */
  isRefused?: boolean;
}

export interface Setting {
  start: Start;
  home: string;
  config: Config;
  receipt: Receipt;
}

/** One file that cannot be read or edited does not hold up the other agents. */
export function partOrRefusal(title: string, make: () => Omit<Part, "title">): Part {
  try {
    return { title, ...make() };
  } catch (error) {
    if (!(error instanceof CoatcheckError)) throw error;
    const why = withoutPrefix(asCoatcheckError(error).message);
    return { title, changes: [], notes: [`NOT DONE: ${why}`], isRefused: true };
  }
}

/** Adds the base URLs that the user had to `options.upstreams`. */
export function agentPart(client: Client | Uncovered, { start, receipt }: Setting, options: RouterOptions): Part {
  if (!isRoutable(client)) return { title: client.title, changes: [], notes: [`Cannot be covered. ${client.reason}`] };
  return partOrRefusal(client.title, () => {
    const router = new Router({ ...options, upstreams: { ...options.upstreams } });
    const { edits, gaps, notes } = client.lasting(start, router);
    const local = router.adopted.find(({ isGateway, origin }) => isGateway && isLoopback(new URL(origin).hostname));
    if (local)
      throw new CoatcheckError(
        "config",
        `${local.setting} points at another coatcheck on this machine, ${local.origin}. Unset it, or leave "coatcheck run" first.`,
      );
    const changes = changesFor(edits, client.name, receipt);
    Object.assign(options.upstreams, router.options.upstreams);
    return { changes, notes: [...gaps.map((gap) => `WARNING: ${gap}`), ...(changes.length > 0 ? notes : [])] };
  });
}

function projectFolder(start: Start, given: string): string {
  const folder = pathFor(start, given);
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return folder;
  throw new CoatcheckError("config", `${printable(folder)} is not a folder. Check --project.`);
}

export function configurationPart(setting: Setting, upstreams: Config["upstreams"], projects: string[]): Part {
  const { start, home, config, receipt } = setting;
  const file = configPath({ home });
  const edit = (path: Path, value: unknown): Edit => ({ file, format: "yaml", path, value });
  const known = config.secrets.projects;
  const added = [...new Set(projects.map((given) => projectFolder(start, given)))].filter((it) => !known.includes(it));
  const isUndecided = FORMATS.yaml.get(readIfThere(file), ["secrets", "homeFiles"], file) === undefined;
  const edits = [
    ...Object.entries(upstreams)
      .filter(([name]) => !Object.hasOwn(config.upstreams, name))
      .map(([name, { url }]) => edit(["upstreams", name], { url })),
    ...(isUndecided ? [edit(["secrets", "homeFiles"], true)] : []),
    ...added.map((folder, at) => edit(["secrets", "projects", known.length + at], folder)),
  ];
  const notes = [
    ...(isUndecided
      ? ["homeFiles: the gateway learns the values in ~/.aws/credentials, ~/.npmrc and their like."]
      : []),
    ...(known.length + added.length === 0
      ? ['It knows no project\'s .env files yet. To add one: "coatcheck setup --project FOLDER".']
      : []),
  ];
  return { title: "coatcheck's configuration", changes: changesFor(edits, CONFIGURATION, receipt), notes };
}

/** The secrets that the gateway takes from its environment. Only the user may put one into a file. */
function missingVariables({ start, home, config }: Setting): string[] {
  const named = Object.values(config.models).map((entry) => asEntry(entry).upstream ?? "");
  const needed = [
    ...config.secrets.env,
    ...Object.values(config.upstreams).map(({ apiKeyEnv }) => apiKeyEnv),
    ...named.map((name) => upstreamNamed(config, name).keyEnv),
    start.env.COATCHECK_MASTER_KEY && "COATCHECK_MASTER_KEY",
  ];
  const given = parseDotenv(readIfThere(variablesFile(home))).map(({ name }) => name);
  // Someone may have written a value where its name belongs.
  const isName = (name: unknown): name is string => /^[A-Z][A-Z\d_]*$/.test(String(name));
  return [...new Set(needed)].filter(isName).filter((name) => !given.includes(name));
}

export function servicePart(setting: Setting, manager: Manager, service: Service): Part {
  const missing = missingVariables(setting);
  const notes = [
    missing.length > 0 &&
      `WARNING: a service has no shell, so it lacks ${missing.join(", ")}. Add NAME=value lines to ${variablesFile(setting.home)}.`,
    service.command.some((word) => /[/\\]_npx[/\\]/.test(word)) &&
      "WARNING: this copy of coatcheck is in npx's cache, which may be emptied. Install it, and run setup again.",
  ];
  const changes = changesFor(serviceEdits(manager, service, setting.start.env), SERVICE, setting.receipt);
  return { title: `The service (${manager.name})`, changes, notes: notes.filter((note) => note !== false) };
}
