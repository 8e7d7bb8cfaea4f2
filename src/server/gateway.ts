// The running gateway: an engine behind a port.
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Config } from "../config/schema.js";
import { parseUpstreamUrl } from "../config/upstream-url.js";
import { AWS_SECRET_VARIABLES } from "../dialects/aws.js";
import { CoatcheckError } from "../errors.js";
import { Engine } from "../exchange/engine.js";
import type { Surroundings } from "../exchange/policy.js";
import { localKey, newKey } from "../store/keys.js";
import { MEMORY_URL } from "../store/open.js";
import { present } from "./callers.js";
import { Dashboard, dashboardLink, type Extras, newToken } from "./dashboard/mount.js";
import { Door } from "./door.js";
import { relayHttp } from "./http.js";
import { type Listener, listen } from "./listener.js";
import { hasOwnNames, isLoopback } from "./loopback.js";
import { Operations } from "./operations.js";
import { type Overrides, withOverrides } from "./overrides.js";
import { checkModels } from "./upstreams.js";

/** After the drain, how long broken-off exchanges get to save their pins. */
const LAST_SAVES_MS = 2000;

export interface GatewayOptions extends Surroundings, Overrides {
  config: Config;
  host?: string;
  /** 0 picks a free one. */
  port: number;
  dashboard?: Extras;
}

export interface Gateway {
  /** Without a key or a slash at the end. */
  url: string;
  /** The key of the home folder; undefined for a shared gateway. */
  key: string | undefined;
  /** With its token, unless the gateway is shared. */
  dashboardUrl: string;
  engine: Engine;
  door: Door;
  /** If the new configuration cannot be used, this throws and the old one stays. */
  reconfigure(config: Config): Promise<void>;
  /** Lets what is under way finish, for up to `drainSeconds`. */
  close(drainSeconds?: number): Promise<void>;
}

export function checkUpstream(upstream: string | undefined): void {
  if (upstream === undefined || parseUpstreamUrl(upstream)) return;
  throw new CoatcheckError(
    "config",
    "an upstream must be an http or https URL with no user, password or query, such as https://api.openai.com.",
  );
}

function checkConfig({ server, upstreams, models }: Config, isShared: boolean): void {
  checkModels({ upstreams, models });
  for (const { url } of Object.values(upstreams)) checkUpstream(url);
  if (isShared && server.allowedHosts.length === 0)
    throw new CoatcheckError(
      "config",
      "listening beyond loopback needs the gateway's host names. List them in server.allowedHosts.",
    );
}

export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { home, env, host = "127.0.0.1", upstream } = options;
  const config = withOverrides(options.config, options);
  const isShared = !isLoopback(host) || hasOwnNames(config);
  checkUpstream(upstream);
  checkConfig(config, isShared);
  const key = isShared ? undefined : config.store.url === MEMORY_URL ? newKey() : localKey(home);
  const token = isShared ? undefined : newToken();
  const ownSecrets = [
    ...(options.ownSecrets ?? []),
    key,
    token,
    ...AWS_SECRET_VARIABLES.map((name) => env[name]),
  ].filter((secret): secret is string => (secret?.length ?? 0) >= 16);
  const engine = await Engine.open(config, { ...options, ownSecrets });
  const door = new Door(engine, { env, upstream, localKey: key });
  const draining = new AbortController();
  setMaxListeners(0, draining.signal);
  const operations = new Operations(door, draining.signal);
  const dashboard = new Dashboard(engine, {
    token,
    callers: door.callers,
    hasOneUpstream: upstream !== undefined,
    ...options.dashboard,
  });
  let running = 0;
  async function track(work: Promise<unknown>, connection: { destroy(): void }): Promise<void> {
    running++;
    try {
      await work;
    } catch {
      connection.destroy();
    }
    running--;
  }

  let listener: Listener;
  try {
    if (isShared && (await engine.store.keys.list()).length === 0)
      throw new CoatcheckError(
        "config",
        'a gateway that others can reach needs keys. Create one with "coatcheck keys create NAME".',
      );
    listener = await listen(host, options.port, config.server.tls, {
      request(request, response) {
        const presented = present(request.url ?? "/", request.headers);
        if (draining.signal.aborted) response.shouldKeepAlive = false;
        const work = operations.handles(presented.path)
          ? operations
              .answer(presented)
              .then(({ status, text }) =>
                response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(text),
              )
          : dashboard.handles(presented.path)
            ? dashboard.answer(presented, request, response)
            : relayHttp(door, presented, request, response);
        void track(work, response);
      },
      upgrade(request, socket, head) {
        const presented = present(request.url ?? "/", request.headers);
        const work = import("./websocket.js").then(({ relaySocket }) =>
          relaySocket(door, presented, request, socket, head, draining.signal),
        );
        void track(work, socket);
      },
    });
  } catch (error) {
    await engine.close();
    throw error;
  }

  async function settled(ms: number): Promise<void> {
    for (const deadline = Date.now() + ms; running > 0 && Date.now() < deadline; ) await sleep(10);
  }

  const url = `${config.server.tls ? "https" : "http"}://${host.includes(":") ? `[${host}]` : host}:${listener.port}`;
  return {
    url,
    dashboardUrl: dashboardLink(url, token),
    key,
    engine,
    door,
    async reconfigure(written) {
      const next = withOverrides(written, options);
      checkConfig(next, isShared);
      if (!isShared && hasOwnNames(next))
        throw new CoatcheckError("config", "server.allowedHosts makes this a shared gateway, which takes a restart.");
      if (next.server.tls) listener.renew(next.server.tls);
      await engine.reconfigure(next);
    },
    async close(drainSeconds = 0) {
      draining.abort();
      listener.stop();
      await settled(drainSeconds * 1000);
      await listener.destroy(drainSeconds > 0 ? LAST_SAVES_MS : 0);
      await settled(LAST_SAVES_MS);
      await door.providers.close();
      await engine.close();
    },
  };
}
