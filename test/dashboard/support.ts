import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";
import { parseConfig } from "../../src/config/load.js";
import { newKey } from "../../src/store/keys.js";
import { openStore } from "../../src/store/open.js";
import { startRecorded } from "../record/support.js";
import { newFolder } from "../support/rig.js";

export function findBrowser(...names: string[]): string | undefined {
  for (const folder of (process.env.PATH ?? "").split(delimiter))
    for (const name of names)
      try {
        accessSync(join(folder, name), constants.X_OK);
        return join(folder, name);
      } catch {}
  if (process.env.CI) throw new Error(`CI needs ${names.join(" or ")} on PATH.`);
  console.warn(`Skipping browser tests: ${names.join(" or ")} is not on PATH.`);
  return undefined;
}

/** A team's gateway, with two callers and an admin. */
export async function startShared(config: object = {}) {
  const home = newFolder();
  const keys = { first: newKey(), second: newKey(), admin: newKey() };
  const store = await openStore({ home, config: parseConfig({}).store, env: {} });
  for (const [name, key] of Object.entries(keys))
    await store.keys.add(key, { id: name, name, admin: name === "admin", created: 0 });
  await store.close();
  return { ...(await startRecorded({ server: { allowedHosts: ["gateway.example"] }, ...config }, { home })), keys };
}

/** Asks the routes behind a dashboard link, with its token or with a key. With a body, it posts. */
export function apiOf(link: string, credential = link.split("#token=")[1]) {
  return async (path: string, body?: unknown, headers = {}) => {
    const response = await fetch(new URL(`api/${path}`, link), {
      method: body === undefined ? "GET" : "POST",
      headers: { authorization: `Bearer ${credential}`, ...headers },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    return { status: response.status, text, json: JSON.parse(text) };
  };
}
