// Lets a running gateway follow its configuration file.
import { statSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { type ConfigPlace, configPath } from "../config/home.js";
import type { Config } from "../config/schema.js";
import { asCoatcheckError, CoatcheckError } from "../errors.js";
import type { Gateway } from "./gateway.js";

export interface Following extends ConfigPlace {
  /** Hears of each attempt. */
  tell(event: "reloaded" | "reload-failed", message: string): void;
  /** Reads the file, and adds whatever the command started the gateway with. */
  load(): Promise<Config>;
}

/** Returns a function that reads the file at once, even if it is empty or gone. That function never rejects. */
export function followConfig(gateway: Gateway, { tell, load, ...place }: Following): () => Promise<void> {
  const path = configPath(place);
  const { store } = gateway.engine.policy.config;

  async function reload(mayBeEmpty: boolean): Promise<void> {
    try {
      // In the middle of an editor's save the file is empty or gone, and a request must not go up under the defaults.
      if (!mayBeEmpty && !statSync(path, { throwIfNoEntry: false })?.size)
        throw new CoatcheckError(
          "config",
          "the configuration file is empty or gone. For the defaults, write {} in it.",
        );
      const config = await load();
      await gateway.reconfigure(config);
      const waits = isDeepStrictEqual(config.store, store) ? "" : " The change to store takes a restart.";
      tell("reloaded", `The configuration was read again.${waits}`);
    } catch (error) {
      tell("reload-failed", `${asCoatcheckError(error).message} The old configuration stays.`);
    }
  }

  gateway.engine.watch(path, () => reload(false));
  return () => reload(true);
}
