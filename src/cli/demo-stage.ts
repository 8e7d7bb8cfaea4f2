// The demo's cast: a client, the real gateway on a memory store, and a loopback provider that answers from a script.
// Nothing here reads or writes the user's state, and every credential is made up as it runs.
import { randomInt } from "node:crypto";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { parseConfig } from "../config/load.js";
import { type Gateway, startGateway } from "../server/gateway.js";
import { MEMORY_URL } from "../store/open.js";
import { startScriptedProvider } from "./scripted-provider.js";

const BASE62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

export type Block =
  | { type: "text"; text: string }
  | { type: "tool_use"; id: string; name: string; input: Record<string, string> }
  | { type: "tool_result"; tool_use_id: string; content: string };

/** A request of the Anthropic Messages API. */
export interface Prompt {
  model: string;
  tools?: { name: string }[];
  messages: { role: "user" | "assistant"; content: Block[] }[];
}

/** One exchange from all four sides. */
export interface Scene {
  sent: Prompt;
  seen: Prompt;
  wrote: Block[];
  got: Block[];
}

export interface Stage {
  gateway: Gateway;
  /** `model` plays the model: it gets only what the provider saw. */
  play(sent: Prompt, model: (seen: Prompt) => Block[], agent?: string): Promise<Scene>;
  close(): Promise<void>;
}

export const randomWord = (length: number): string =>
  Array.from({ length }, () => BASE62[randomInt(BASE62.length)]).join("");

export const madeUpPassword = (randomLength: number): string => `m3${randomWord(randomLength)}K8`;

/** In GitHub's and npm's format, checksum included. */
export function madeUpToken(prefix: "ghp" | "npm"): string {
  const body = randomWord(30);
  const digits = [5, 4, 3, 2, 1, 0].map((place) => BASE62[Math.floor(crc32(body) / 62 ** place) % 62]);
  return `${prefix}_${body}${digits.join("")}`;
}

export const call = (name: string, input: Record<string, string>): Block => ({
  type: "tool_use",
  id: `toolu_${randomInt(1e9)}`,
  name,
  input,
});

/** A conversation in which the agent has just read a file. */
export function afterReading(question: string, path: string, content: string): Prompt["messages"] {
  const id = `toolu_${randomInt(1e9)}`;
  return [
    { role: "user", content: [{ type: "text", text: question }] },
    { role: "assistant", content: [{ type: "tool_use", id, name: "Read", input: { path } }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: id, content }] },
  ];
}

export function resultsIn({ messages }: Prompt): string {
  const blocks = messages.flatMap(({ content }) => content);
  return blocks.flatMap((block) => (block.type === "tool_result" ? block.content : [])).join("\n");
}

/** What a model would copy out of a line such as `NAME=…`. */
export const variableIn = (prompt: Prompt, name: string): string =>
  new RegExp(`${name}=(\\S+)`).exec(resultsIn(prompt))?.[1] ?? "";

export async function openStage(): Promise<Stage> {
  let answer = (_seen: Prompt): Block[] => [];
  const provider = await startScriptedProvider((body) => {
    const seen = JSON.parse(body.toString()) as Prompt;
    const content = answer(seen);
    const tokens = { input: body.length >> 2, output: JSON.stringify(content).length >> 2 };
    const parts = content.map((block) => (block.type === "tool_use" ? { ...block, type: "call" } : block));
    return { id: `msg_${randomInt(1e9)}`, model: seen.model, tokens, parts };
  });
  const gateway = await startGateway({
    config: parseConfig({ store: { url: MEMORY_URL }, secrets: { personal: ["email"] } }),
    // A memory store never makes its home folder.
    home: join(tmpdir(), "coatcheck-demo"),
    env: {},
    port: 0,
    upstream: provider.url,
  });

  return {
    gateway,
    async play(sent, model, agent = "coatcheck-demo") {
      const scene: Scene = { sent, seen: { model: "", messages: [] }, wrote: [], got: [] };
      answer = (seen) => Object.assign(scene, { seen, wrote: model(seen) }).wrote;
      const response = await fetch(`${gateway.url}/k/${gateway.key}/v1/messages`, {
        method: "POST",
        headers: { "content-type": "application/json", "user-agent": agent },
        body: JSON.stringify(sent),
      });
      scene.got = ((await response.json()) as { content?: Block[] }).content ?? [];
      return scene;
    },
    async close() {
      await gateway.close();
      provider.server.close().closeAllConnections();
    },
  };
}
