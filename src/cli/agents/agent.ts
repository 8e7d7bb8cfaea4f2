// What coatcheck knows about one agent: how to tell it, and how to point it at a gateway without editing its files.
// An agent that cannot be routed is refused. It is never started unprotected.
import { CoatcheckError } from "../../errors.js";
import type { Router } from "./router.js";

export type Variables = Record<string, string>;

/** How the user starts the agent. */
export interface Start {
  /** What follows the agent's own name. */
  args: readonly string[];
  env: NodeJS.ProcessEnv;
  cwd: string;
}

export interface Means {
  router: Router;
  /** Writes a file that only the user can read, and returns its path. */
  writePrivate(name: string, content: string): string;
  /**
   * Returns a ticket that stands for the coatcheck key in the request header `header`; the provider gets `own` there.
   * Only a gateway in this process can do that.
   */
  ticketFor?(header: string, own: string | undefined): string;
}

export interface Plan {
  /** Other users can read these, so they never hold the key. */
  args: string[];
  env: Variables;
  /** What the user should know. */
  notes: string[];
  /** Lines that the user must add to one of the agent's files, where nothing else can carry the key. */
  byHand?: { file: string; lines: string[] };
}

export interface Agent {
  /** The name of its command. */
  name: string;
  title: string;
  npmPackage: string;
  userAgent: RegExp;
  /** Variables that it takes from its own settings. */
  ownVariables?(start: Start): Variables;
  plan(start: Start, means: Means): Plan;
}

export const cannotProtect = (what: string, next: string): CoatcheckError =>
  new CoatcheckError("config", `${what}, so its requests would not pass the gateway. ${next}`);
