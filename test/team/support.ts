// A shared gateway that listens only on loopback, and a Chat provider that repeats the last message.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { request as http, type IncomingMessage, type ServerResponse } from "node:http";
import { request as https } from "node:https";
import { expect, vi } from "vitest";
import {
  type CommandOptions,
  newFolder,
  runCommand,
  type Seen,
  sendJson,
  startProvider,
  startServe,
} from "../support/rig.js";

export const CHAT = "/v1/chat/completions";
/** A name of its own makes a gateway shared. It is only ever sent as a Host header. */
export const HOST = "gateway.test";

export const newMasterKey = () => randomBytes(32).toString("base64");
export const user = (content: string) => ({ role: "user", content });
export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 30_000, interval: 10 });

export function echo(seen: Seen, response: ServerResponse) {
  const { content } = JSON.parse(seen.text).messages.at(-1);
  sendJson(response, { choices: [{ index: 0, message: { role: "assistant", content }, finish_reason: "stop" }] });
}

export async function createKey(options: CommandOptions, ...words: string[]) {
  const { status, stdout, stderr } = await runCommand(["keys", "create", ...words], options);
  expect(status, stderr).toBe(0);
  return { key: stdout.trim(), id: /\(id (\w+)\)/.exec(stderr)?.[1] as string };
}

export interface Sending {
  headers?: Record<string, string>;
  body?: object;
  ca?: string;
}

/** Resolves when the answer begins. */
export async function open(url: string, { headers, body, ca }: Sending = {}) {
  const request = (ca ? https : http)(url, {
    method: body ? "POST" : "GET",
    headers: { "content-type": "application/json", ...headers },
    agent: false,
    ca,
  });
  const [response] = await once(request.end(body && JSON.stringify(body)), "response");
  return (response as IncomingMessage).setEncoding("utf8");
}

export async function send(url: string, sending?: Sending) {
  const response = await open(url, sending);
  return { status: response.statusCode, headers: response.headers, text: (await response.toArray()).join("") };
}

export function chat(base: string, key: string | undefined, ...messages: object[]) {
  return send(base + CHAT, { headers: key ? { "x-coatcheck-key": key } : {}, body: { model: "m", messages } });
}

/** With `config` added. `options` starts further commands on the same store. */
export async function startTeam({ server, ...config }: Record<string, object> = {}, env: NodeJS.ProcessEnv = {}) {
  const provider = await startProvider(echo);
  const options = { home: newFolder(), env };
  const settings = {
    upstreams: {
      openai: { url: provider.url },
      paid: { url: provider.url, apiKeyEnv: "PAID_KEY" },
      unpaid: { url: provider.url, apiKeyEnv: "UNSET_KEY" },
    },
    server: { allowedHosts: [HOST], ...server },
    ...config,
  };
  const { key, id } = await createKey({ ...options, config: settings }, "first", "--admin");
  const gateway = await startServe([], options);
  return { provider, gateway, url: gateway.url, key, id, options, settings };
}

/** Makes the provider keep its answers until `release` is called. */
export function holdAnswers(provider: Awaited<ReturnType<typeof startProvider>>) {
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  provider.answer = (seen, response) =>
    (seen.text.includes("hold") ? released : Promise.resolve()).then(() => echo(seen, response));
  return release;
}
