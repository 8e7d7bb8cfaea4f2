// The user's own values, from where they live: variables, files and password managers. They are hidden even where
// nothing marks them. A `Sources` never changes; `refreshed` gives a new one.
import { setImmediate } from "node:timers/promises";
import type { Variable } from "../config/dotenv.js";
import type { Config } from "../config/schema.js";
import { shouldRemember } from "../detect/known/remember.js";
import { type SecretPart, traitsOf } from "../detect/named.js";
import type { Detector, Traits } from "../detect/types.js";
import { asCoatcheckError, CoatcheckError, withoutPrefix } from "../errors.js";
import { type Discovery, discoverFiles, type SourceFile } from "./discovery.js";
import { readSourceFile } from "./files.js";
import { changesOf } from "./watch.js";

/** So many folders are looked at before each request. The others are searched again when the search is this old. */
const WATCHED_FOLDERS = 200;
const SEARCH_AGAIN_MS = 60_000;
/** A shorter value would be met by chance, so it is taken only from what the user listed. */
const MIN_USUAL_LENGTH = 6;

/** What was read, for people. It holds no value. */
export interface SourceReport {
  kind: "variable" | "file" | "command";
  name: string;
  values: number;
  problem?: string;
}

export interface SourceSettings {
  secrets: Config["secrets"];
  env: NodeJS.ProcessEnv;
  detector: Detector;
  /** Variables that nobody named. Those that look like secrets count. */
  variables: readonly Variable[];
  runsCommands: boolean;
}

interface Reading extends Omit<SourceReport, "values"> {
  parts: SecretPart[];
}

interface Search extends Discovery {
  time: number;
  hasChanged: () => boolean;
}

const looksRandom = ({ value, traits }: SecretPart): boolean =>
  value.length >= MIN_USUAL_LENGTH && shouldRemember(value, traits);

function readVariables({ secrets, env, detector }: SourceSettings): Reading[] {
  return secrets.env.map((name, index) => {
    const value = Object.hasOwn(env, name) ? env[name] : undefined;
    if (value !== undefined)
      return { kind: "variable", name, parts: value ? traitsOf(detector, name, value, { force: true }) : [] };
    // Someone may have written the value where its name belongs.
    const shown = /^[A-Z][A-Z_]*\d{0,3}[A-Z_]*$/.test(name) ? name : `entry ${index + 1}`;
    throw new CoatcheckError(
      "config",
      `secrets.env names a variable that is not set (${shown}). Set it, or take it off the list.`,
    );
  });
}

/** `pass` and its like print the secret on the first line, and notes below it. */
function partsOfOutput(detector: Detector, name: string, output: string): SecretPart[] {
  const first = /^(?:-----BEGIN |[{[]\s)/.test(output) ? output : (output.split(/\r?\n/, 1)[0] as string);
  return [...traitsOf(detector, name, output), ...traitsOf(detector, name, first, { force: true })];
}

/** Password managers ask for a fingerprint, so a command that has answered is not run again. */
async function runCommands(
  settings: SourceSettings,
  answered: ReadonlyMap<string, string>,
): Promise<Map<string, string>> {
  const { secrets, env, runsCommands } = settings;
  const outputs = new Map<string, string>();
  for (const [name, command] of runsCommands ? Object.entries(secrets.commands) : []) {
    const key = JSON.stringify(command);
    const { outputOf } = await import("./commands.js");
    outputs.set(key, answered.get(key) ?? (await outputOf(name, command, { env, seconds: secrets.commandSeconds })));
  }
  return outputs;
}

async function search({ secrets, env }: SourceSettings): Promise<Search> {
  const found = await discoverFiles(secrets, env);
  return { ...found, time: Date.now(), hasChanged: changesOf(found.searched.slice(0, WATCHED_FOLDERS)) };
}

/** `isStarting`: a file that the user named and that cannot be read is an error, since its values would go up. */
function readFile(file: SourceFile, detector: Detector, isStarting: boolean): Reading {
  try {
    const { parts, problem } = readSourceFile(file, detector);
    return {
      kind: "file",
      name: file.path,
      parts: file.listing === "usual" ? parts.filter(looksRandom) : parts,
      problem,
    };
  } catch (error) {
    if (isStarting && file.listing === "named") throw error;
    const problem = withoutPrefix(asCoatcheckError(error).message).replace(/\.$/, "");
    return { kind: "file", name: file.path, parts: [], problem };
  }
}

export class Sources {
  readonly #settings: SourceSettings;
  readonly #outputs: ReadonlyMap<string, string>;
  readonly #search: Search;
  readonly #haveFilesChanged: () => boolean;
  readonly values = new Map<string, Traits>();
  readonly report: SourceReport[] = [];

  /** `earlier`: the sources of the configuration that this one replaces. */
  static async read(settings: SourceSettings, earlier?: Sources): Promise<Sources> {
    const outputs = await runCommands(settings, earlier ? earlier.#outputs : new Map());
    const sources = new Sources(settings, outputs, await search(settings));
    await sources.#read(true);
    return sources;
  }

  private constructor(settings: SourceSettings, outputs: ReadonlyMap<string, string>, found: Search) {
    this.#settings = settings;
    this.#outputs = outputs;
    this.#search = found;
    // Before the files are read, so that a change made meanwhile is noticed.
    this.#haveFilesChanged = changesOf(found.files.map(({ path }) => path));
  }

  get problems(): string[] {
    return [...this.#search.problems, ...this.report.flatMap(({ problem }) => problem ?? [])];
  }

  /** What has to be done again: the files read, or the folders searched as well. */
  get staleness(): "files" | "folders" | undefined {
    const { searched, time, hasChanged } = this.#search;
    if (this.#haveFilesChanged()) return "files";
    const isOld = searched.length > WATCHED_FOLDERS && Date.now() - time > SEARCH_AGAIN_MS;
    return isOld || hasChanged() ? "folders" : undefined;
  }

  /** A value that has left its file stays known: it may still be valid, and still stand in a log or a history. */
  async refreshed(what: "files" | "folders"): Promise<Sources> {
    const found = what === "folders" ? await search(this.#settings) : this.#search;
    const next = new Sources(this.#settings, this.#outputs, found);
    await next.#read(false);
    for (const [value, traits] of this.values) if (!next.values.has(value)) next.values.set(value, traits);
    return next;
  }

  async #read(isStarting: boolean): Promise<void> {
    const { secrets, detector, variables } = this.#settings;
    for (const { name, value } of variables) this.#learn(traitsOf(detector, name, value).filter(looksRandom));
    for (const reading of readVariables(this.#settings)) this.#add(reading);
    for (const [name, command] of Object.entries(secrets.commands)) {
      const output = this.#outputs.get(JSON.stringify(command));
      if (output !== undefined) this.#add({ kind: "command", name, parts: partsOfOutput(detector, name, output) });
    }
    for (const file of this.#search.files) {
      this.#add(readFile(file, detector, isStarting));
      await setImmediate();
    }
  }

  #add({ parts, ...source }: Reading): void {
    this.#learn(parts);
    this.report.push({ ...source, values: new Set(parts.map(({ value }) => value)).size });
  }

  /** A value may stand in several places. It keeps its first rule and name, and has the homes of all. */
  #learn(parts: readonly SecretPart[]): void {
    for (const { value, traits } of parts) {
      const had = this.values.get(value) ?? traits;
      const homes = [...new Set([...(had.homes ?? []), ...(traits.homes ?? [])])];
      this.values.set(value, { ...had, name: had.name ?? traits.name, homes: homes.length > 0 ? homes : undefined });
    }
  }
}
