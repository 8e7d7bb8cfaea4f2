// Reads store.url for Redis: redis[s][+cluster]://[user:password@]host[:port][/database][?ca=FILE&node=HOST:PORT].
// The URL may hold a password, so no error quotes it.
import { readFileSync } from "node:fs";
import { CoatcheckError, codeOf } from "../errors.js";

export interface Address {
  host: string;
  port: number;
}

export interface RedisTarget {
  cluster: boolean;
  tls: boolean;
  /** A single server has one. A Cluster may name more nodes to ask for its layout. */
  nodes: [Address, ...Address[]];
  database: number;
  username: string | undefined;
  password: string | undefined;
  ca: Buffer | undefined;
  description: string;
  secrets: string[];
}

export function redisTarget(text: string, env: NodeJS.ProcessEnv): RedisTarget {
  const url = parse(text);
  const cluster = url.protocol.endsWith("+cluster:");
  const tls = url.protocol.startsWith("rediss");
  const database = url.pathname.slice(1);
  if (!(cluster ? /^0?$/ : /^\d{0,5}$/).test(database)) throw invalid("its path is not a database of that server");
  for (const name of url.searchParams.keys()) {
    if (name === "ca" ? !tls : name !== "node" || !cluster) {
      throw invalid("its only options are ca= (with rediss) and node= (with +cluster)");
    }
  }
  const password = decode(url.password) || env.COATCHECK_STORE_PASSWORD || undefined;
  const others = url.searchParams.getAll("node").map((node) => addressOf(parse(`redis://${node}`)));
  return {
    cluster,
    tls,
    nodes: [addressOf(url), ...others],
    database: Number(database),
    username: decode(url.username) || undefined,
    password,
    ca: readCertificates(url.searchParams.get("ca")),
    description: `Redis at ${url.protocol}//${url.host}${url.pathname}`,
    secrets: [...new Set([password ?? "", url.password])].filter((secret) => secret !== ""),
  };
}

function parse(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.hostname && !url.hash) return url;
  throw invalid("it cannot be read as a URL with a host");
}

function addressOf(url: URL): Address {
  return { host: url.hostname.replace(/^\[|\]$/g, ""), port: Number(url.port || 6379) };
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw invalid("its user or password has a stray %");
  }
}

function readCertificates(path: string | null): Buffer | undefined {
  try {
    return path === null ? undefined : readFileSync(path);
  } catch (error) {
    throw new CoatcheckError("config", `the ca= file in store.url cannot be read (${codeOf(error)}). Check its path.`);
  }
}

function invalid(why: string): CoatcheckError {
  return new CoatcheckError(
    "config",
    `store.url is not valid: ${why}. Write redis://user:password@host:6379/0, with the password percent-encoded.`,
  );
}
