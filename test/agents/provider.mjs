// A scripted model. It reads .env through the agent's shell, writes the token that it saw to a file, and says so.
import { WebSocketServer } from "ws";
import { startScriptedProvider } from "../../dist/cli/scripted-provider.js";
import { SCRIPTED, sseOf } from "../../dist/dialects/scripted.js";

const EVENTS_BEFORE_CUT = 5;
const SHELLS = {
  Bash: (command) => ({ command }),
  bash: (command) => ({ command, description: "scripted" }),
  run_shell_command: (command) => ({ command }),
  exec: (cmd) => `text(await tools.exec_command(${JSON.stringify({ cmd })}))`,
  exec_command: (cmd) => ({ cmd }),
};

/** `context` is the conversation so far, as JSON. Without tools it is a side request, such as for a title. */
function nextPart(context, id) {
  const name = Object.keys(SHELLS).find((it) => context.includes(`"name":"${it}"`));
  if (!name) return { type: "text", text: "A title" };
  const run = (command) => ({ type: "call", id: `call_${id}`, name, input: SHELLS[name](command) });
  const token = /SERVICE_TOKEN=(\w+)/.exec(context)?.[1];
  if (!token) return run("cat .env");
  if (!context.includes("saved-2")) return run(`echo ${token} > copy.txt && echo saved-$((1 + 1))`);
  return { type: "text", text: `Half an answer, then the rest: I saved ${token} for you.` };
}

/** With `cutsOnce`, the first try at the last reply ends cleanly in the middle. Returns the list of requests. */
export async function startModel(port, { cutsOnce, refusesSockets }) {
  const seen = [];
  let hasCut = !cutsOnce;

  function answer(api, transport, text, context = text) {
    const id = String(seen.length + 1);
    const script = { id, parts: [nextPart(context, id)] };
    const isCut = !hasCut && Boolean(script.parts[0].text?.startsWith("Half"));
    hasCut ||= isCut;
    seen.push({ transport, text, isCut });
    return { script, events: api.events(script).slice(0, isCut ? EVENTS_BEFORE_CUT : undefined), isCut };
  }

  const { server } = await startScriptedProvider((body, response, { url }) => {
    const api = Object.values(SCRIPTED).find(({ path }) => path.test(url));
    if (!api) {
      seen.push({ transport: "other", text: String(body) });
      return response.writeHead(404).end();
    }
    const { script, events, isCut } = answer(api, "http", String(body));
    if (!isCut) return script;
    return response.writeHead(200, { "content-type": "text/event-stream" }).end(events.map(sseOf).join(""));
  }, port);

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
      const { events, isCut } = answer(SCRIPTED.responses, "websocket", text, context);
      for (const event of events) socket.send(JSON.stringify(event));
      if (isCut) socket.close();
    });
  });

  return seen;
}
