// A scripted model. It reads .env through the agent's shell, writes the token that it saw to a file, and says so.
import { once } from "node:events";
import { createServer } from "node:http";
import { WebSocketServer } from "ws";
import { generateContent, inPieces, messages, responses } from "./replies.mjs";

const APIS = [
  [/\/messages(\?|$)/, messages],
  [/\/responses$/, responses],
  [/generateContent/i, generateContent],
];
const SHELLS = {
  Bash: (command) => ({ command }),
  bash: (command) => ({ command, description: "scripted" }),
  run_shell_command: (command) => ({ command }),
  exec: (cmd) => `text(await tools.exec_command(${JSON.stringify({ cmd })}))`,
  exec_command: (cmd) => ({ cmd }),
};

/** `context` is the conversation so far, as JSON. Without tools it is a side request, such as for a title. */
function nextReply(context) {
  const name = Object.keys(SHELLS).find((it) => context.includes(`"name":"${it}"`));
  if (!name) return { pieces: ["A title"] };
  const run = (command) => ({ call: { name, input: SHELLS[name](command) } });
  const token = /SERVICE_TOKEN=(\w+)/.exec(context)?.[1];
  if (!token) return run("cat .env");
  if (!context.includes("saved-2")) return run(`echo ${token} > copy.txt && echo saved-$((1 + 1))`);
  return { pieces: inPieces(`Half an answer, then the rest: I saved ${token} for you.`), isLast: true };
}

/** With `cutsOnce`, the first try at the last reply ends cleanly in the middle. Returns the list of requests. */
export async function startModel(port, { cutsOnce, refusesSockets }) {
  const seen = [];
  let hasCut = !cutsOnce;

  function answer(api, transport, text, context = text) {
    const reply = nextReply(context);
    const isCut = Boolean(reply.isLast) && !hasCut;
    hasCut ||= isCut;
    const { whole, events } = api({ ...reply, id: seen.push({ transport, text, isCut }) });
    return { whole, events: isCut ? events.slice(0, 5) : events, isCut };
  }

  const server = createServer(async (request, response) => {
    const text = Buffer.concat(await request.toArray()).toString();
    const api = APIS.find(([path]) => path.test(request.url))?.[1];
    if (!api) {
      seen.push({ transport: "other", text });
      return response.writeHead(404).end();
    }
    const { whole, events } = answer(api, "http", text);
    if (!JSON.parse(text).stream && !request.url.includes(":stream"))
      return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(whole));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of events)
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    response.end();
  });

  const verifyClient = (_info, decide) => decide(!refusesSockets, 426);
  new WebSocketServer({ server, verifyClient }).on("connection", (socket) => {
    // A frame holds only what is new since the last reply.
    let context = "";
    socket.on("error", () => {});
    socket.on("message", (data) => {
      const text = String(data);
      context += text;
      if (JSON.parse(text).generate === false) {
        const response = { id: `resp_${seen.push({ transport: "websocket", text })}`, status: "completed", output: [] };
        return socket.send(JSON.stringify({ type: "response.completed", response }));
      }
      const { events, isCut } = answer(responses, "websocket", text, context);
      for (const event of events) socket.send(JSON.stringify(event));
      if (isCut) socket.close();
    });
  });

  await once(server.listen(port, "127.0.0.1"), "listening");
  return seen;
}
