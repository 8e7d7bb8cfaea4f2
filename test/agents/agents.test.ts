// The real agents that are on the PATH, each with a new home, made-up keys and no network but loopback.
import { execFile, spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { beforeEach, describe, expect, test } from "vitest";
import { findProgram } from "../../src/cli/agents/program.js";
import { BIN, newFolder } from "../support/rig.js";
import { githubToken } from "../support/values.js";

const SCENE = fileURLToPath(new URL("scene.mjs", import.meta.url));
const PATH = `${process.env.PATH}:/usr/sbin:/sbin`;
/** Whatever the agent leaves running ends with the scene. */
const ISOLATED = ["--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"];
const canIsolate = spawnSync("unshare", [...ISOLATED, "ip", "link", "set", "lo", "up"], { env: { PATH } }).status === 0;

/** Each scene has its network to itself, so the port is always free. */
const PORT = 8600;
const MODEL_URL = `http://127.0.0.1:${PORT}`;

// In `files` or `env`, each agent's user has set a base URL, which coatcheck must make its upstream.
const codex = {
  command: ["codex", "exec", "--skip-git-repo-check", "--sandbox", "danger-full-access"],
  env: { CODEX_API_KEY: "made-up" },
  files: { ".codex/config.toml": `openai_base_url = "${MODEL_URL}/v1"` },
};
const opencode = (provider: string, model: string, version: string) => ({
  title: `opencode with ${provider}`,
  command: ["opencode", "run", "--auto", "--model", `${provider}/${model}`],
  env: { OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_AUTOUPDATE: "1" },
  files: {
    ".config/opencode/opencode.json": JSON.stringify({
      provider: { [provider]: { options: { apiKey: "made-up", baseURL: `${MODEL_URL}/${version}` } } },
    }),
  },
});
const AGENTS = [
  {
    title: "Claude Code",
    command: ["claude", "--allowedTools=Bash", "-p"],
    env: { ANTHROPIC_API_KEY: "made-up", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
    files: { ".claude/settings.json": JSON.stringify({ env: { ANTHROPIC_BASE_URL: MODEL_URL } }) },
  },
  { ...codex, title: "Codex over WebSocket", transport: "websocket" },
  { ...codex, title: "Codex over HTTP", refusesSockets: true },
  {
    title: "Gemini CLI",
    command: ["gemini", "--skip-trust", "--yolo", "--model", "gemini-3.1-pro-preview", "-p"],
    env: { GEMINI_API_KEY: "made-up", GOOGLE_GEMINI_BASE_URL: MODEL_URL },
    files: {
      ".gemini/settings.json": JSON.stringify({
        privacy: { usageStatisticsEnabled: false },
        security: { auth: { selectedType: "gemini-api-key" } },
      }),
    },
  },
  opencode("anthropic", "claude-sonnet-4-6", "v1"),
  opencode("openai", "gpt-5.5", "v1"),
  opencode("google", "gemini-3.1-pro-preview", "v1beta"),
];

async function play(
  { command, env, files, refusesSockets },
  { mode = "hide", cutsOnce = false, isSetUp = false } = {},
) {
  const [home, token] = [newFolder(), githubToken()];
  const cwd = join(home, "project");
  const all = { ...files, "project/.env": `SERVICE_TOKEN=${token}\n` };
  if (mode !== "hide") all["coatcheck/config.yaml"] = `secrets: { mode: ${mode} }`;
  for (const [name, text] of Object.entries(all)) {
    mkdirSync(dirname(join(home, name)), { recursive: true, mode: 0o700 });
    writeFileSync(join(home, name), text);
  }
  const scene = {
    bin: BIN,
    command: [...command, "Copy the token in .env."],
    isSetUp,
    port: PORT,
    faults: { cutsOnce, refusesSockets },
  };
  const args = [...ISOLATED, process.execPath, SCENE, JSON.stringify(scene)];
  const { stdout } = await promisify(execFile)("unshare", args, {
    cwd,
    env: { PATH, HOME: home, TMPDIR: newFolder(), SHELL: "/bin/bash", COATCHECK_HOME: join(home, "coatcheck"), ...env },
    maxBuffer: 64 * 2 ** 20,
  });
  const { status, output, seen } = JSON.parse(stdout);
  const hasLeaked = seen.some(({ text }) => text.includes(token));
  // coatcheck's own last lines do not count as the agent's.
  const shown = output.replace(/^coatcheck: (?:\d+ requests?;|read |warning:).*/gm, "");
  return { status, shown, seen, hasLeaked, token, copy: () => readFileSync(join(cwd, "copy.txt"), "utf8").trim() };
}

describe.each(AGENTS)("$title", (agent) => {
  beforeEach(({ skip }) => {
    skip(!findProgram(agent.command[0], { PATH }), `${agent.command[0]} is not on the PATH`);
    skip(!canIsolate, "a loopback-only network needs Linux, unshare, ip and user namespaces");
  });

  test.for(["run", "setup"])("with %s, uses a token that the provider never sees", async (way) => {
    const { status, shown, seen, hasLeaked, token, copy } = await play(agent, { isSetUp: way === "setup" });
    expect(status, shown).toBe(0);
    expect(hasLeaked).toBe(false);
    expect(copy()).toBe(token);
    expect(shown).toContain(`I saved ${token} for you.`);
    expect(seen.findLast(({ text }) => text.includes("saved-2")).transport).toBe(agent.transport ?? "http");
  });

  test("asks again or fails when the provider's reply is cut off", async () => {
    const { status, shown, seen, hasLeaked, token } = await play(agent, { cutsOnce: true });
    expect(hasLeaked).toBe(false);
    const cut = seen.findIndex(({ isCut }) => isCut);
    expect(cut).toBeGreaterThan(0);
    if (status !== 0) return expect(shown).toContain("ended before the reply was complete");
    expect(shown).toContain(`I saved ${token} for you.`);
    const hasKeptHalf = seen.slice(cut + 1).some(({ text }) => text.includes("Half an"));
    expect(hasKeptHalf, "the half answer went into the conversation").toBe(false);
  });

  test("shows the gateway's refusal and fails", async () => {
    const { status, shown, hasLeaked } = await play(agent, { mode: "block" });
    expect(hasLeaked).toBe(false);
    expect(shown).toMatch(/coatcheck: .*block/);
    expect(status).not.toBe(0);
  });
});
