// One port for HTTP/1.1 and HTTP/2, in the clear or over TLS. The AWS SDK speaks cleartext HTTP/2 with no upgrade,
// so a new connection is told apart by its first bytes.
import { once } from "node:events";
import { createServer as createHttpServer, IncomingMessage, type ServerResponse } from "node:http";
import type { Http2Server, ServerHttp2Session } from "node:http2";
import { type AddressInfo, createServer as createTcpServer, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Server as TlsServer } from "node:tls";
import { readTextFile } from "../config/file.js";
import type { Config } from "../config/schema.js";
import { CoatcheckError, codeOf } from "../errors.js";

const HTTP2_PREFACE = "PRI * HTTP/2.0";
const FIRST_BYTES_MS = 60_000;
/** Longer than clients and load balancers keep an idle connection, so that they are the ones to close it. */
const KEEP_ALIVE_MS = 620_000;
const BACKLOG = 4096;

type Tls = NonNullable<Config["server"]["tls"]>;

export interface Handlers {
  request(request: IncomingMessage, response: ServerResponse): void;
  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void;
}

export interface Listener {
  port: number;
  /** Reads the certificate files again. */
  renew(tls: Tls): void;
  /** Takes no new connections, and closes the idle ones. */
  stop(): void;
  /** Closes all connections, giving what was written up to `flushMs` to go out. */
  destroy(flushMs: number): Promise<void>;
}

/**
 * Node hands every offer to upgrade to the `upgrade` listener. An offer of anything but WebSocket, such as the h2c that
 * Java's client adds by default, may be ignored, and the request is then an ordinary one.
 */
class Incoming extends IncomingMessage {
  declare offersUpgrade: boolean;

  get upgrade(): boolean {
    return this.offersUpgrade && (this.method === "CONNECT" || /websocket/i.test(this.headers.upgrade ?? ""));
  }

  set upgrade(isOffered: boolean) {
    this.offersUpgrade = isOffered;
  }
}

function withCertificate<T>(tls: Tls, use: (files: { cert: string; key: string }) => T): T {
  const files = { cert: readTextFile(tls.cert, "server.tls.cert"), key: readTextFile(tls.key, "server.tls.key") };
  try {
    return use(files);
  } catch (error) {
    throw new CoatcheckError(
      "config",
      `server.tls does not name a certificate and its key (${codeOf(error)}). Give two PEM files that belong together.`,
    );
  }
}

export async function listen(host: string, port: number, tls: Tls | undefined, handlers: Handlers): Promise<Listener> {
  const sockets = new Set<Socket>();
  const sessions = new Set<ServerHttp2Session>();
  const http1 = createHttpServer({ keepAliveTimeout: KEEP_ALIVE_MS, IncomingMessage: Incoming }, handlers.request).on(
    "upgrade",
    handlers.upgrade,
  );
  let http2: Promise<Http2Server> | undefined;

  async function createHttp2Server(): Promise<Http2Server> {
    const server = (await import("node:http2")).createServer(handlers.request as () => void);
    return server.on("session", (session) => sessions.add(session.once("close", () => sessions.delete(session))));
  }

  function route(socket: Socket): void {
    const giveUp = (): void => void socket.destroy();
    const sniff = (): void => {
      const first = socket.read() as Buffer | null;
      if (!first) return;
      socket.unshift(first);
      const start = first.toString("latin1", 0, HTTP2_PREFACE.length);
      if (start.length < HTTP2_PREFACE.length && HTTP2_PREFACE.startsWith(start)) return;
      socket.off("readable", sniff).off("timeout", giveUp).off("end", giveUp).setTimeout(0);
      if (start !== HTTP2_PREFACE) http1.emit("connection", socket);
      else {
        http2 ??= createHttp2Server();
        void http2.then((server) => socket.destroyed || server.emit("connection", socket));
      }
    };
    socket.on("error", giveUp).on("readable", sniff).on("end", giveUp).setTimeout(FIRST_BYTES_MS, giveUp);
  }

  const secure = tls && (await import("node:tls"));
  const server = secure
    ? withCertificate(tls, (files) =>
        secure.createServer({ ...files, noDelay: true, ALPNProtocols: ["http/1.1", "h2"] }, route),
      )
    : createTcpServer({ noDelay: true }, route);
  // "listening" starts the HTTP server's regular look at slow connections, and `close` ends it. With no connection,
  // that timer would wake the process for nothing.
  server.on("connection", (socket: Socket) => {
    if (sockets.add(socket).size === 1) http1.emit("listening");
    socket.once("close", () => sockets.delete(socket) && sockets.size === 0 && http1.close());
  });
  try {
    await once(server.listen({ host, port, backlog: BACKLOG }), "listening");
  } catch (error) {
    const next =
      codeOf(error) === "EADDRINUSE"
        ? "Stop what uses that port, or pick another with --port."
        : "Check --host and --port.";
    throw new CoatcheckError("config", `cannot listen on port ${port} (${codeOf(error)}). ${next}`);
  }

  return {
    port: (server.address() as AddressInfo).port,
    renew: (files) => withCertificate(files, (context) => secure && (server as TlsServer).setSecureContext(context)),
    stop() {
      server.close();
      http1.close();
      for (const session of sessions) session.close();
    },
    async destroy(flushMs) {
      const isSending = (): boolean => [...sockets].some(({ writableLength }) => writableLength > 0);
      for (const deadline = Date.now() + flushMs; isSending() && Date.now() < deadline; ) await sleep(10);
      for (const socket of sockets) socket.destroy();
    },
  };
}
