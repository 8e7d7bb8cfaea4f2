// The real agents that are on the PATH, each with a new home, made-up keys and no network but loopback.
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { BIN, newFolder } from "../support/rig.js";
import { githubToken } from "../support/values.js";
import { AGENTS, ISOLATED, PATH, PORT, skipUnlessInstalled } from "./installed.js";

const SCENE = fileURLToPath(new URL("scene.mjs", import.meta.url));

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
  skipUnlessInstalled(agent);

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
