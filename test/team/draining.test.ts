import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { expect, test } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { runCommand } from "../support/rig.js";
import { githubToken, PLACEHOLDER } from "../support/values.js";
import { CHAT, eventually, open, send, startTeam, user } from "./support.js";

type Team = Awaited<ReturnType<typeof startTeam>>;

const chunk = (delta: object, finish_reason: string | null = null) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;

async function terminate({ gateway }: Team) {
  gateway.child.kill("SIGTERM");
  await eventually(() => expect(gateway.stdout).toContain('"draining"'));
}

/** A stream that has stopped in the middle of a placeholder. */
async function openStream({ provider, url, key }: Team, token: string) {
  let finish = (): unknown => undefined;
  provider.answer = ({ text }, response: ServerResponse) => {
    const placeholder = text.match(PLACEHOLDER)?.[0] as string;
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(chunk({ content: `it is ${placeholder.slice(0, 7)}` }));
    finish = () => response.end(`${chunk({ content: placeholder.slice(7) })}${chunk({}, "stop")}data: [DONE]\n\n`);
  };
  const response = await open(`${url}/k/${key}${CHAT}`, { body: { stream: true, messages: [user(token)] } });
  return { finish, text: response.toArray().then((parts) => parts.join("")) };
}

async function connect({ url, key }: Team) {
  const socket = new WebSocket(`${url.replace("http", "ws")}/v1/responses`, { headers: { "x-coatcheck-key": key } });
  const received: string[] = [];
  socket.on("message", (message) => received.push(String(message)));
  await once(socket, "open");
  const ask = (input: string) => socket.send(JSON.stringify({ type: "response.create", model: "m", input }));
  return { ask, received, closed: once(socket, "close").then(([code]) => code) };
}

test("SIGTERM lets a stream finish, takes no new connection, and then exits with 0", async () => {
  const team = await startTeam();
  const token = githubToken();
  const stream = await openStream(team, token);
  await terminate(team);
  // The line is printed just before the port closes. A connection that the kernel queued in between is reset.
  await expect(send(`${team.url}/readyz`)).rejects.toThrow(/ECONNREFUSED|ECONNRESET/);
  stream.finish();
  expect(await stream.text).toMatch(new RegExp(`${token}.*\\[DONE\\]`, "s"));
  expect(await team.gateway.closed).toBe(0);
  expect(team.gateway.stdout).toContain('"status":200');
});

test("a stream that outlasts server.drainSeconds is broken off, and does not look complete", async () => {
  const team = await startTeam({ server: { drainSeconds: 1 } });
  const stream = await openStream(team, githubToken());
  const outcome = stream.text.catch(() => "broken off");
  await terminate(team);
  expect(await outcome).toBe("broken off");
  expect(await team.gateway.closed).toBe(0);
});

test("SIGTERM closes an idle WebSocket at once, and a busy one after its reply", async () => {
  const team = await startTeam();
  const token = githubToken();
  let finish: (() => void) | undefined;
  new WebSocketServer({ server: team.provider.server }).on("connection", (socket) =>
    socket.on("message", (message) => {
      const content = [{ type: "output_text", text: String(message).match(PLACEHOLDER)?.[0] }];
      const response = { id: "resp_1", output: [{ type: "message", role: "assistant", content }] };
      socket.send(JSON.stringify({ type: "response.created", response: { id: "resp_1", output: [] } }));
      finish = () => socket.send(JSON.stringify({ type: "response.completed", response }));
    }),
  );
  const [idle, busy] = [await connect(team), await connect(team)];
  busy.ask(token);
  await eventually(() => expect(busy.received).toHaveLength(1));
  await terminate(team);
  expect(await idle.closed).toBe(1012);
  finish?.();
  expect(await busy.closed).toBe(1012);
  expect(busy.received[1]).toContain(token);
  expect(await team.gateway.closed).toBe(0);
});

test("a key does not go up with a WebSocket, and stops working on one when it is revoked", async () => {
  const team = await startTeam();
  const seen: string[] = [];
  new WebSocketServer({ server: team.provider.server }).on("connection", (socket, request) => {
    seen.push(JSON.stringify(request.headers));
    socket.on("message", (message) => seen.push(String(message)));
  });
  const client = await connect(team);
  await runCommand(["keys", "revoke", team.id], team.options);
  client.ask("hello");
  await eventually(() => expect(JSON.parse(client.received[0])).toMatchObject({ type: "error", status: 401 }));
  expect(seen).toEqual([expect.not.stringContaining(team.key)]);
});
