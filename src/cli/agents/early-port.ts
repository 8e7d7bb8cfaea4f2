// The port that a command is pointed at. It opens before the gateway's code has loaded, so the command need not wait.
// Connections wait here unread, and lead nowhere but to the gateway.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { pipeline } from "node:stream";

const HOST = "127.0.0.1";
const SOCKET = { allowHalfOpen: true, noDelay: true };

export interface EarlyPort {
  url: string;
  /** Joins every connection, waiting or still to come, to the gateway at `url`. */
  leadTo(url: string): void;
  close(): void;
}

export async function openEarlyPort(): Promise<EarlyPort> {
  const sockets = new Set<Socket>();
  let port: number | undefined;

  function join(outer: Socket): void {
    if (port === undefined) return;
    const inner = connect({ ...SOCKET, host: HOST, port });
    // On an error, `pipeline` destroys both sockets, and there is nothing more to do.
    pipeline(outer, inner, () => {});
    pipeline(inner, outer, () => {});
  }

  const server = createServer({ ...SOCKET, pauseOnConnect: true }, (socket) => {
    sockets.add(socket.on("error", () => {}).once("close", () => sockets.delete(socket)));
    join(socket);
  });
  await once(server.listen(0, HOST), "listening");
  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}`,
    leadTo(url) {
      port = Number(new URL(url).port);
      sockets.forEach(join);
    },
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
