// Every program that setup and status know, and which of them are installed.
import { existsSync } from "node:fs";
import { printable } from "../../config/file.js";
import { CoatcheckError } from "../../errors.js";
import type { Client, Start } from "./agent.js";
import { AGENTS } from "./index.js";
import { OTHERS } from "./others.js";
import { findProgram } from "./program.js";
import { UNCOVERED, type Uncovered } from "./uncovered.js";

export const CLIENTS: readonly (Client | Uncovered)[] = [...AGENTS, ...OTHERS, ...UNCOVERED];

export const isRoutable = (client: Client | Uncovered): client is Client => "lasting" in client;

const isInstalled = ({ commands, folders }: Client | Uncovered, start: Start): boolean =>
  commands.some((command) => findProgram(command, start.env)) || folders(start).some((path) => existsSync(path));

/** Those that are named, or else all that are installed. */
export function chosenClients(names: readonly string[], start: Start): (Client | Uncovered)[] {
  if (names.length === 0) return CLIENTS.filter((client) => isInstalled(client, start));
  const found = names.map((given) => {
    const client = CLIENTS.find(({ name, title }) => [name, title.toLowerCase()].includes(given.toLowerCase()));
    if (client) return client;
    const known = CLIENTS.filter(isRoutable).map(({ name }) => name);
    throw new CoatcheckError("config", `no agent is called ${printable(given)}. Choose from ${known.join(", ")}.`);
  });
  return [...new Set(found)];
}
