// The owner of the home folder, who is the caller behind `run`, `env` and `setup`.
import { homeFolder } from "../config/home.js";
import type { Engine } from "../exchange/engine.js";
import type { Caller } from "../exchange/transport.js";
import { Callers } from "../server/callers.js";
import { localKey } from "../store/keys.js";

export function localCaller({ store }: Engine): Promise<Caller> {
  const key = localKey(homeFolder());
  return new Callers(store, key).byKey(key);
}
