// Both ends of a WebSocket that runs through a scene's gateway.
import { on, once } from "node:events";
import { onTestFinished } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import type { Scene } from "./transcript.js";

function endOf(socket: WebSocket) {
  const messages = on(socket, "message");
  const closed = new Promise((resolve) => socket.once("close", (code, reason) => resolve([code, String(reason)])));
  onTestFinished(() => socket.terminate());
  const nextText = async () => String((await messages.next()).value[0]);
  const next = async () => JSON.parse(await nextText());
  return {
    socket,
    closed,
    nextText,
    next,
    send(...frames) {
      for (const frame of frames) socket.send(typeof frame === "string" ? frame : JSON.stringify(frame));
    },
    /** Every frame up to the first whose type matches. */
    async until(type = /completed|failed|^error/) {
      const frames = [await next()];
      while (!type.test(frames.at(-1).type)) frames.push(await next());
      return frames;
    },
  };
}

export const dial = (scene: Scene, path = "/v1/responses") =>
  new WebSocket(scene.gateway.url.replace("http", "ws") + path, { headers: { authorization: "Bearer first" } });

export async function connectSockets(scene: Scene) {
  const accepted = once(scene.provider.server, "upgrade").then(
    (upgrade) => new Promise((resolve) => new WebSocketServer({ noServer: true }).handleUpgrade(...upgrade, resolve)),
  );
  const client = endOf(dial(scene));
  const [provider] = await Promise.all([accepted.then(endOf), once(client.socket, "open")]);
  return { client, provider };
}
