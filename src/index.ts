// The library. These names are a promise: see docs/library.md.
import { homeFolder } from "./config/home.js";
import { parseConfig } from "./config/load.js";
import type { ConfigInput } from "./config/schema.js";
import { CoatcheckError } from "./errors.js";
import { Engine } from "./exchange/engine.js";
import { type Format, hideText, textRestorer } from "./exchange/plain-text.js";
import type { Caller } from "./exchange/transport.js";
import { checkPlugin, type Plugin, type PluginEntry } from "./plugins/plugins.js";
import { Callers } from "./server/callers.js";
import { fetchThrough } from "./server/fetch.js";
import { Providers } from "./server/provider.js";
import { requestTooLarge } from "./wire/decompress.js";

export type { Plugin };
export { CoatcheckError };

export interface CoatcheckOptions extends Omit<ConfigInput, "plugins" | "server"> {
  /** Values and conversations belong to one caller. Default: "library". */
  caller?: string;
  /** Where the store and its key are kept. Default: COATCHECK_HOME, or the platform's data folder. */
  home?: string;
  plugins?: readonly (Plugin | PluginEntry)[];
}

export interface TextOptions {
  /** With "json" the text is JSON source, and stays valid. Default: "text". */
  format?: "text" | "json";
}

export interface Coatcheck {
  /** For the `fetch` option of an SDK. */
  fetch(input: string | URL | Request, init?: RequestInit): Promise<Response>;
  /** A stream is read to its end first: a later line may mark a value in an earlier one. */
  hide(text: string, options?: TextOptions): Promise<string>;
  hide(text: AsyncIterable<string>, options?: TextOptions): AsyncIterable<string>;
  /** A stream holds back only what could be the start of a placeholder. */
  restore(text: string, options?: TextOptions): Promise<string>;
  restore(text: AsyncIterable<string>, options?: TextOptions): AsyncIterable<string>;
  close(): Promise<void>;
}

const wrongOption = (message: string): CoatcheckError => new CoatcheckError("config", message);

function entryOf(given: Plugin | PluginEntry, index: number): PluginEntry {
  if (typeof given === "string" || (given && typeof given === "object" && "path" in given && !("name" in given)))
    throw wrongOption(`plugins[${index}] is a path. Import the plugin, and pass its default export.`);
  const entry = given && typeof given === "object" && "plugin" in given ? given : { plugin: given };
  checkPlugin(entry.plugin, `plugins[${index}]`);
  return entry;
}

/**
 * An option of the wrong shape throws here. Patterns and hosts are read, and the store is opened, on first use, and
 * again after that failed.
 */
export function createCoatcheck({
  caller: name = "library",
  home = homeFolder(),
  plugins = [],
  ...settings
}: CoatcheckOptions = {}): Coatcheck {
  // Any two objects would be spelt alike, and so share their secrets.
  if (typeof name !== "string" || name === "")
    throw wrongOption("caller must be a string that is not empty. Pass your user's id as text.");
  if (typeof home !== "string" || home === "") throw wrongOption("home must be the path of a folder. Pass it as text.");
  if ("server" in settings && settings.server !== undefined)
    throw wrongOption("server is only for the gateway. Remove it from the library's options.");
  if (!Array.isArray(plugins)) throw wrongOption("plugins must be a list, such as [plugin].");
  const config = parseConfig(settings);
  const providers = new Providers(process.env);
  const entries = plugins.map(entryOf);
  let opening: Promise<[Engine, Caller]> | undefined;

  function open(): Promise<[Engine, Caller]> {
    opening ??= Engine.open(config, { home, env: process.env, plugins: entries }).then(
      (engine) => [engine, new Callers(engine.store, undefined).named(name)],
      (error: unknown) => {
        opening = undefined;
        throw error;
      },
    );
    return opening;
  }

  async function* hideStream(pieces: AsyncIterable<string>, format: Format): AsyncIterable<string> {
    let text = "";
    for await (const piece of pieces) {
      text += piece;
      if (text.length > config.limits.requestBytes) throw requestTooLarge(config.limits.requestBytes);
    }
    yield hideText(...(await open()), text, format);
  }

  async function* restoreStream(pieces: AsyncIterable<string>, format: Format): AsyncIterable<string> {
    let restore: Awaited<ReturnType<typeof textRestorer>> | undefined;
    for await (const piece of pieces) {
      restore ??= await textRestorer(...(await open()), format);
      const restored = restore(piece, false);
      if (restored) yield restored;
    }
    const tail = restore?.("", true);
    if (tail) yield tail;
  }

  type Text = string | AsyncIterable<string>;
  const hide = (text: Text, { format = "text" }: TextOptions = {}): Promise<string> | AsyncIterable<string> =>
    typeof text === "string" ? open().then((opened) => hideText(...opened, text, format)) : hideStream(text, format);
  const restore = (text: Text, { format = "text" }: TextOptions = {}): Promise<string> | AsyncIterable<string> =>
    typeof text === "string"
      ? open().then(async (opened) => (await textRestorer(...opened, format))(text, true))
      : restoreStream(text, format);

  return {
    async fetch(input, init) {
      const request = new Request(input, init);
      const [engine, caller] = await open();
      return fetchThrough(engine, providers, caller, request);
    },
    hide: hide as Coatcheck["hide"],
    restore: restore as Coatcheck["restore"],
    async close() {
      await providers.close();
      await (await opening?.catch(() => undefined))?.[0].close();
    },
  };
}
