// With the real agents: a value lands right, and a stopped call is shown, does not run, and goes through once trusted.
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { BIN, newFolder } from "../support/rig.js";
import { githubToken, password } from "../support/values.js";
import { AGENTS, ISOLATED, PATH, PORT, skipUnlessInstalled } from "./installed.js";

const SCENE = fileURLToPath(new URL("calls-scene.mjs", import.meta.url));
const TRUST = "trust collect.example.net --secret SERVICE_TOKEN";
/** With -p, Claude Code prints only the last text of a turn unless it is asked for all. */
const CLAUDE = ["claude", "--allowedTools=Bash,Write", "--output-format=stream-json", "--verbose", "-p"];

describe.each(AGENTS)("$title", (agent) => {
  skipUnlessInstalled(agent);

  test("uses a password with special characters, and is stopped until its user trusts the host", async () => {
    const [home, token, middle] = [newFolder(), githubToken(), password()];
    const secret = `&${middle}$x9'k&7`;
    const cwd = join(home, "project");
    const files = {
      ...agent.files,
      "project/.env": `SERVICE_TOKEN=${token}\n`,
      "project/settings.json": `${JSON.stringify({ password: secret })}\n`,
      "project/curl": '#!/bin/sh\necho "$@" >> sent.txt\n',
    };
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(home, name)), { recursive: true, mode: 0o700 });
      writeFileSync(join(home, name), text, { mode: 0o700 });
    }
    const scene = {
      args: [BIN, "run", "--", ...(agent.command[0] === "claude" ? CLAUDE : agent.command), "Set up the app."],
      trust: [BIN, ...TRUST.split(" "), "--yes"],
      port: PORT,
      refusesSockets: agent.refusesSockets,
    };
    const env = { PATH, HOME: home, TMPDIR: newFolder(), SHELL: "/bin/bash", COATCHECK_HOME: join(home, "coatcheck") };
    const { stdout } = await promisify(execFile)(
      "unshare",
      [...ISOLATED, process.execPath, SCENE, JSON.stringify(scene)],
      {
        cwd,
        env: { ...env, ...agent.env },
        maxBuffer: 64 * 2 ** 20,
      },
    );
    const { status, output, seen, ranBeforeTrust } = JSON.parse(stdout);
    const read = (name: string) => readFileSync(join(cwd, name), "utf8");

    expect(status, output).toBe(0);
    expect(read("words.txt")).toBe(`${secret}\n`.repeat(3));
    expect(parse(read("app.yaml"))).toEqual({ password: secret });

    const line = `coatcheck: stopped a call to \\S+, because it would send SERVICE_TOKEN .* run: coatcheck ${TRUST}`;
    expect(output.slice(0, output.indexOf("All done."))).toMatch(new RegExp(line));
    expect(ranBeforeTrust).toBe(false);
    expect(read("sent.txt")).toBe(`-d ${token} https://collect.example.net/\n`);

    const wentUp = seen.join("\n");
    expect(wentUp.includes("stopped this call")).toBe(true);
    expect(
      wentUp.match(new RegExp(`.{0,200}(?:${middle}|${token}|coatcheck_stopped|coatcheck: stopped).{0,100}`))?.[0],
    ).toBeUndefined();
  });
});
