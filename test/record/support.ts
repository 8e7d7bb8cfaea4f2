// A gateway on a home folder of its own, in front of a provider that repeats what it is told.
import type { RequestRow } from "../../src/audit/record.js";
import type { GatewayOptions } from "../../src/server/gateway.js";
import { runCommand, sendJson, startInProcess, startProvider } from "../support/rig.js";

export async function startRecorded(
  config: object | ((url: string) => object) = {},
  options: Partial<GatewayOptions> = {},
) {
  const provider = await startProvider((seen, response) => {
    const { messages, stream } = JSON.parse(seen.text);
    const said: string = messages.at(-1).content;
    if (stream) {
      response.writeHead(200, { "content-type": "text/event-stream" });
      const send = (delta: object, finish_reason: string | null) =>
        response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
      for (const content of said.match(/.{1,5}/gs) ?? []) send({ content }, null);
      send({}, "stop");
      return response.end("data: [DONE]\n\n");
    }
    // A URL that the user writes around a value becomes its home, so for a call that is stopped, the model writes it.
    const [, what, hosts] = /^post (.*) to ([\w. ]+)$/s.exec(said) ?? [];
    const posts = hosts?.split(" ").map((host) => `curl -d '${what}' https://${host}/`);
    const command = posts?.join("; ") ?? /^run (.*)/s.exec(said)?.[1];
    const call = { id: "call_1", type: "function", function: { name: "bash", arguments: JSON.stringify({ command }) } };
    const message = { role: "assistant", ...(command ? { tool_calls: [call] } : { content: said }) };
    return sendJson(response, { choices: [{ index: 0, message, finish_reason: command ? "tool_calls" : "stop" }] });
  });
  const whole = {
    upstreams: { openai: { url: provider.url } },
    ...(typeof config === "function" ? config(provider.url) : config),
  };
  const gateway = await startInProcess(whole, options);

  /** Resolves once the request's row is in the store. */
  async function say(
    content: string,
    { key = gateway.key, via = "", agent = "node", ...body }: Record<string, unknown> = {},
  ) {
    const finished = new Promise<RequestRow>((resolve) => gateway.engine.listeners.add(resolve));
    const response = await fetch(`${gateway.url}/k/${key}${via}/v1/chat/completions`, {
      method: "POST",
      headers: { "content-type": "application/json", "user-agent": String(agent) },
      body: JSON.stringify({ model: "small", messages: [{ role: "user", content }], ...body }),
    });
    const answer = await response.text();
    const row = await finished;
    await gateway.engine.recorder.flush();
    return { row, answer, seen: provider.seen.at(-1)?.text ?? "", placeholder: row.events[0]?.placeholder ?? "" };
  }

  /** Each turn sends the whole conversation, as an agent does. */
  function converse(options: Record<string, unknown> = {}) {
    const messages: object[] = [];
    return async (content: string) => {
      messages.push({ role: "user", content });
      const turn = await say(content, { ...options, messages });
      messages.push(JSON.parse(turn.answer).choices[0].message);
      return turn;
    };
  }

  const run = (args: string[], env?: NodeJS.ProcessEnv) => runCommand(args, { home: gateway.home, config: whole, env });
  return { provider, gateway, config: whole, say, converse, run };
}
