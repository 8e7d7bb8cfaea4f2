// A provider on loopback that answers from a script, for the demo and for measuring and testing the gateway.
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { asksForStream, SCRIPTED, type Script, sseOf } from "../dialects/scripted.js";

/** Returns a script, which is sent in the request's API; or anything else, if it has answered by itself. */
export type Answer = (body: Buffer, response: ServerResponse, request: IncomingMessage) => unknown;

export interface ScriptedProvider {
  url: string;
  server: Server;
  /** May be replaced at any time. */
  answer: Answer;
}

const isScript = (value: unknown): value is Script => typeof value === "object" && value !== null && "parts" in value;

function play(script: Script, url: string, body: Buffer, response: ServerResponse): void {
  const api = Object.values(SCRIPTED).find(({ path }) => path.test(url));
  if (!api) response.writeHead(404).end();
  else if (asksForStream(url, body))
    response.writeHead(200, { "content-type": "text/event-stream" }).end(api.events(script).map(sseOf).join(""));
  else response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(api.whole(script)));
}

export async function startScriptedProvider(answer: Answer, port = 0): Promise<ScriptedProvider> {
  const server = createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    const script = body && (await provider.answer(body, response, request));
    if (body && isScript(script)) play(script, request.url ?? "", body, response);
  });
  await once(server.listen({ port, host: "127.0.0.1", backlog: 4096 }), "listening");
  const provider = { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, server, answer };
  return provider;
}
