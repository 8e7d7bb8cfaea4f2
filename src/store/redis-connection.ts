// The connection to one Redis or Valkey server, or to a Cluster. No command is queued, repeated or left hanging:
// while the server is away, each fails. After any fault a new client is dialled, which also finds a Cluster's new
// layout and leaves behind a socket that has gone silent.
import { isIP } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient, createCluster, ErrorReply, RESP_TYPES } from "@redis/client";
import { CoatcheckError, codeOf } from "../errors.js";
import { closed, damaged, full } from "./problems.js";
import type { Address, RedisTarget } from "./redis-url.js";

const TIMEOUT_MS = 3000;
const REDIAL_MS = 100;
/** A server may close a connection that is idle for as little as a second, and the next request would fail on it. */
const PING_MS = 500;

type Command = (string | Buffer)[];
type Send = <Reply>(command: Command) => Promise<Reply>;

export interface RedisConnection {
  /** `key` picks the node of a Cluster. Strings in the reply come as buffers. */
  send<Reply>(key: string, command: Command): Promise<Reply>;
  /** One way to send for each primary server. */
  primaries(): Send[];
  onReconnect(listener: () => void): void;
  close(): Promise<void>;
}

interface Link {
  connect(): Promise<unknown>;
  send(key: string, command: Command): Promise<unknown>;
  primaries(): ((command: Command) => Promise<unknown>)[];
  destroy(): void;
}

export async function connect(target: RedisTarget, timeoutMs: number = TIMEOUT_MS): Promise<RedisConnection> {
  const links = new Set<Link>();
  const inFlight = new Set<Promise<unknown>>();
  let open = true;
  let redialling = false;
  let reconnected = (): void => undefined;

  function discard(old: Link): void {
    if (links.delete(old)) old.destroy();
  }

  async function dial(): Promise<Link> {
    let firstFault: unknown; // a Cluster's own error says only that no node answered
    const fresh = (target.cluster ? clusterLink : serverLink)(target, timeoutMs, (error) => {
      firstFault ??= error;
    });
    links.add(fresh);
    try {
      // Each node that a Cluster is asked at may take its full time to fail.
      await within(timeoutMs * target.nodes.length, fresh.connect());
      return fresh;
    } catch (error) {
      discard(fresh);
      throw explain(target, firstFault ?? error);
    }
  }

  let link = await dial();

  async function redial(): Promise<void> {
    redialling = true;
    while (open) {
      const fresh = await dial().catch(() => undefined);
      if (fresh && open) {
        // Commands to a Cluster's healthy nodes may still be under way on the old client.
        setTimeout(discard, timeoutMs, link).unref();
        link = fresh;
        reconnected();
      }
      await sleep(REDIAL_MS, undefined, { ref: false });
      if (fresh) break;
    }
    redialling = false;
  }

  async function attempt<Reply>(work: (link: Link) => Promise<unknown>): Promise<Reply> {
    if (!open) throw closed();
    const used = link;
    const reply = within(timeoutMs, work(used));
    inFlight.add(reply);
    try {
      return (await reply) as Reply;
    } catch (error) {
      // READONLY: the server was demoted, and its name may now lead to the new primary.
      const stale = !(error instanceof ErrorReply) || ["READONLY", "CLUSTERDOWN"].includes(replyCode(error));
      if (stale && used === link && !redialling) void redial();
      throw explain(target, error);
    } finally {
      inFlight.delete(reply);
    }
  }

  return {
    send: (key, command) => attempt((current) => current.send(key, command)),
    primaries: () => link.primaries().map((send) => (command) => attempt(() => send(command))),
    onReconnect(listener): void {
      reconnected = listener;
    },
    async close(): Promise<void> {
      open = false;
      await Promise.allSettled(inFlight);
      for (const each of links) discard(each);
    },
  };
}

const AS_BYTES = { typeMapping: { [RESP_TYPES.BLOB_STRING]: Buffer } };

function clientOptions({ username, password, tls, ca }: RedisTarget, connectTimeout: number, address?: Address) {
  const plain = { ...address, connectTimeout, reconnectStrategy: false as const };
  const servername = address && !isIP(address.host) ? address.host : undefined;
  const socket = tls ? { ...plain, tls, ca, servername } : plain;
  return { username, password, socket, disableOfflineQueue: true, disableClientInfo: true };
}

function serverLink(target: RedisTarget, timeoutMs: number, onFault: (error: unknown) => void): Link {
  const options = clientOptions(target, timeoutMs, target.nodes[0]);
  const client = createClient({ ...options, RESP: 2, database: target.database }).on("error", onFault);
  const send = async (command: Command): Promise<unknown> => client.sendCommand(command, AS_BYTES);
  return {
    connect: () => client.connect(),
    send: (_key, command) => send(command),
    primaries: () => [send],
    destroy: () => client.isOpen && client.destroy(),
  };
}

function clusterLink(target: RedisTarget, timeoutMs: number, onFault: (error: unknown) => void): Link {
  const cluster = createCluster({
    RESP: 2,
    rootNodes: target.nodes.map((node) => clientOptions(target, timeoutMs, node)),
    defaults: { ...clientOptions(target, timeoutMs), pingInterval: PING_MS },
    minimizeConnections: true, // so that a node that is down holds up only its own callers
  }).on("error", onFault);
  return {
    connect: () => cluster.connect(),
    send: (key, command) => cluster.sendCommand(key, false, command, AS_BYTES),
    primaries: () =>
      cluster.masters.map((node) => async (command) => (await cluster.nodeClient(node)).sendCommand(command, AS_BYTES)),
    destroy: () => cluster.destroy(),
  };
}

/** The client's own timeout ends once a command is sent; this one lasts until the reply. */
function within<T>(timeoutMs: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(reject, timeoutMs, { code: "ETIMEDOUT" });
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Only a reply's code is safe to show: the rest may quote the command. Redis 6 wraps those that a script met. */
function replyCode(error: Error): string {
  if (/user executing the script|ACL failure/.test(error.message)) return "NOPERM";
  return (
    /\b(OOM|MISCONF|READONLY|WRONGTYPE)\b/.exec(error.message)?.[0] ?? /^[A-Z]{2,16}/.exec(error.message)?.[0] ?? "ERR"
  );
}

function explain({ description }: RedisTarget, error: unknown): CoatcheckError {
  const code = error instanceof ErrorReply ? replyCode(error) : codeOf(error);
  if (code === "OOM") return full(`Give ${description} more memory.`);
  if (code === "MISCONF") return full(`${description} cannot save: free some space on its disk.`);
  if (code === "WRONGTYPE") return damaged("a Redis key has the wrong type");
  const message = ["NOAUTH", "WRONGPASS", "NOPERM"].includes(code)
    ? `${description} refused access (${code}). Check the user and password in store.url, and that user's rights.`
    : `${description} is not available (${code === "Error" ? "no connection" : code}). Check that server and store.url.`;
  return new CoatcheckError("store", message);
}
