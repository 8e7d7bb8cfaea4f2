// What an exchange needs from the sockets on either side of it.
import type { RequestRow } from "../audit/record.js";
import type { Mode } from "../config/schema.js";
import type { Dialect } from "../dialects/dialect.js";
import type { Turn } from "./turn.js";

/** With lower-case names. */
export type Headers = Record<string, string | string[] | undefined>;

export interface Caller {
  /** "" for nobody. */
  id: string;
  name: string;
}

/** Who sends a request, and where it goes. */
export interface Route {
  caller: Caller;
  dialect: Dialect;
  upstream: { name: string; url: string; mode: Mode | "off" };
  transport: RequestRow["transport"];
  method: string;
  /** What follows the upstream's URL. The query is "" or starts with "?". */
  path: string;
  query: string;
  /** As they go up. */
  headers: Headers;
}

/** One request to a provider, under way. */
export interface Answer {
  /** Rejects with a CoatcheckError, as `next` does. */
  readonly head: Promise<{ status: number; headers: Headers }>;
  /** The next bytes, decompressed; undefined at the end. */
  next(): Promise<Buffer | undefined>;
  /** All of it has arrived, so `next` will not wait. */
  readonly hasEnded: boolean;
  abort(): void;
}

/**
 * Sends a request whose secrets are hidden. A wrapper around it works on the provider's side, with placeholders and
 * wire names. `turn` gives it the tool names and the request's record.
 */
export type Send = (path: string, body: readonly Buffer[], turn?: Turn) => Answer | Promise<Answer>;

/** A request with its body, which may decide where it goes. */
export interface Rerouted {
  body: Buffer;
  route: Route;
  send: Send;
}

/** The client's end. */
export interface Outlet {
  head(status: number, headers: Headers): void;
  /** Returns a promise if the client is behind. */
  write(bytes: Buffer): Promise<void> | undefined;
  end(bytes?: Buffer): void;
  /** Ends in a way that no client can take for complete. */
  breakOff(): void;
  readonly isGone: boolean;
  /** Called if the client leaves early. */
  onGone: (() => void) | undefined;
}
