// What coatcheck knows about one agent: how to point it at a gateway for one run, and how to do so for good.
// An agent that cannot be routed is refused. It is never started unprotected.
import type { Api } from "../../config/apis.js";
import { absolutePath } from "../../config/home.js";
import { CoatcheckError } from "../../errors.js";
import type { Router } from "./router.js";
import type { Path } from "./settings.js";

export type Variables = Record<string, string>;

/** How the user starts the agent. */
export interface Start {
  /** The command up to and with the agent's own name. */
  head?: readonly string[];
  /** What follows that name. */
  args: readonly string[];
  env: NodeJS.ProcessEnv;
  cwd: string;
}

/** What `--model` asks for. */
export interface Model {
  name: string;
  api: Api | undefined;
  window: number | undefined;
  maxOutput: number | undefined;
  /** What the agent gives in place of a login. Undefined if its own login is what the provider needs. */
  apiKey: string | undefined;
}

export interface Means {
  router: Router;
  model?: Model;
  /** Writes a file that only the user can read, and returns its path. */
  writePrivate(name: string, content: string): string;
  /**
   * Returns a ticket that stands for the coatcheck key in the request header `header`; the provider gets `own` there.
   * Only a gateway in this process can do that.
   */
  ticketFor?(header: string, own: string | undefined): string;
}

/** How to start the agent so that it uses the gateway, without editing its files. */
export interface Plan {
  /** Other users can read these, so they never hold the key. */
  args: string[];
  env: Variables;
  /** What the user should know. */
  notes: string[];
  /** Variables that the agent takes from its own settings. They may hold secrets. */
  ownVariables?: Variables;
  /** The right path at the gateway, where two clients read one variable and mean different providers by it. */
  correctPath?(path: string, query: string): string;
  /** Lines that the user must add to one of the agent's files, where nothing else can carry the key. */
  byHand?: { file: string; lines: string[] };
}

/** One value that `setup` wants in one file. */
export interface Edit {
  file: string;
  format: "json" | "yaml" | "toml" | "line" | "whole";
  path: Path;
  value: unknown;
}

/** What it takes to route an agent for good. */
export interface Lasting {
  edits: Edit[];
  /** Requests that would still go round the gateway, and what the user can do about it. */
  gaps: string[];
  notes: string[];
}

/** A program that `setup` and `status` know. */
export interface Client {
  name: string;
  title: string;
  /** It counts as installed if one of these is on the PATH, or one of `folders` exists. */
  commands: readonly string[];
  folders(start: Start): string[];
  userAgent?: RegExp;
  /** Reads only the user's own settings: a project must not choose where the user's keys go from then on. */
  lasting(start: Start, router: Router): Lasting;
  /** What beats those settings in this folder or this terminal, as whole sentences. */
  overrides?(start: Start, router: Router): string[];
}

/** A client that `run` can route too. */
export interface Agent extends Client {
  npmPackage: string;
  userAgent: RegExp;
  plan(start: Start, means: Means): Plan;
}

export const cannotProtect = (what: string, next: string): CoatcheckError =>
  new CoatcheckError("config", `${what}, so its requests would not pass the gateway. ${next}`);

/** `path`, which may start with `~`, for the user who starts the agent. */
export const pathFor = ({ env, cwd }: Start, path: string): string => absolutePath(path, cwd, env);

/** The result of `route`, or undefined if it refuses. */
export function ifRoutable<T>(route: () => T): T | undefined {
  try {
    return route();
  } catch (error) {
    if (error instanceof CoatcheckError) return undefined;
    throw error;
  }
}
