// No test here talks to a real service manager: the user's PATH holds only stand-ins.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { managerFor, serviceFor } from "../../src/cli/setup/service.js";
import { password } from "../support/values.js";
import { freePort, newUser } from "./run-support.js";

const UNIT = ".config/systemd/user/coatcheck.service";

/** Starts the unit's own command, with the unit's own variables and no others. */
const SYSTEMCTL = String.raw`
  const [log, pidFile] = ["calls", "pid"].map((name) => env.TMPDIR + "/" + name);
  fs.appendFileSync(log, args.join(" ") + "\n");
  if (args[1] === "disable" && fs.existsSync(pidFile)) {
    process.kill(Number(fs.readFileSync(pidFile, "utf8")), "SIGKILL");
    fs.rmSync(pidFile);
  }
  if (args[1] !== "restart") return;
  const unit = fs.readFileSync(env.HOME + "/${UNIT}", "utf8").replaceAll("%%", "%");
  const words = (key) => [...unit.matchAll(new RegExp("^" + key + "=(.*)", "gm"))]
    .flatMap(([, line]) => line.match(/"(?:[^"\\]|\\.)*"/g).map((word) => JSON.parse(word)));
  const [file, ...rest] = words("ExecStart").map((word) => word.replaceAll("$$", "$"));
  const variables = Object.fromEntries(words("Environment").map((it) => it.split(/=(.*)/s, 2)));
  const child = require("node:child_process").spawn(file, rest, { env: { HOME: env.HOME, ...variables }, cwd: env.HOME, stdio: "ignore", detached: true });
  fs.writeFileSync(pidFile, String(child.pid));
  child.unref();`;

async function setUp(script?: string) {
  const [user, port] = [newUser({ ".claude/settings.json": "{}" }), await freePort()];
  if (script !== undefined) user.install("systemctl", script);
  const pidFile = join(user.temporary, "pid");
  onTestFinished(() => void (existsSync(pidFile) && process.kill(Number(readFileSync(pidFile, "utf8")), "SIGKILL")));
  const calls = () => readFileSync(join(user.temporary, "calls"), "utf8").replaceAll("--user ", "").trim().split("\n");
  return { user, calls, command: ["setup", "--yes", "--port", port] };
}

const onLinux = test.runIf(process.platform === "linux");

onLinux("the unit's command serves; a second setup leaves it running, and --undo removes it", async () => {
  const { user, calls, command } = await setUp(SYSTEMCTL);
  const secret = password().replace(/\W/g, "");
  const env = {
    COATCHECK_HOME: join(user.home, `it's 100% "$HOME"`),
    HTTPS_PROXY: `http://me:${secret}@127.0.0.1:1`,
    NO_PROXY: "127.0.0.1",
  };
  const { status, stdout } = await user.run(command, env);
  expect([status, stdout.includes("The gateway is serving")]).toEqual([0, true]);
  expect(stdout + user.files()[UNIT]).not.toContain(secret);
  expect(readFileSync(join(env.COATCHECK_HOME, "service.env"), "utf8")).toContain(env.HTTPS_PROXY);
  expect((await user.run(["status"], env)).status).toBe(0);

  expect((await user.run(command, env)).stdout).toContain("Nothing to change.");
  await user.run(["setup", "--undo", "--yes"], env);
  expect(calls().filter((call) => call !== "show-environment")).toEqual([
    "daemon-reload",
    "enable coatcheck.service",
    "restart coatcheck.service",
    "disable --now coatcheck.service",
    "daemon-reload",
  ]);
  expect(user.files()).toEqual({ ".claude/settings.json": "{}" });
});

const hasAnalyze = spawnSync("systemd-analyze", ["--version"]).status === 0;

test.runIf(hasAnalyze)("the unit passes systemd-analyze verify", () => {
  const user = newUser();
  const env = { HOME: user.folder, XDG_RUNTIME_DIR: user.temporary, PATH: process.env.PATH };
  const home = join(user.home, `it's 100% "$HOME"`);
  user.write(UNIT, managerFor({ args: [], env, cwd: user.cwd }, home, "linux").describe(serviceFor(env, home, "8787")));
  const verify = ["--user", "--man=no", "verify", join(user.folder, UNIT)];
  expect(spawnSync("systemd-analyze", verify, { env, encoding: "utf8" })).toMatchObject({ status: 0, stderr: "" });
});

onLinux("with no service manager, the settings are changed and it says what to run", async () => {
  const { user, command } = await setUp();
  const { status, stdout } = await user.run(command);
  expect(status).toBe(0);
  expect(stdout).toMatch(/Routed agents fail until you start this.*\n {2}coatcheck serve --port \d+\n$/);
  expect(Object.keys(user.files())).toEqual([".claude/settings.json"]);
});

onLinux(
  "a service that cannot be started leaves the agents as they were, and its missing variables are named",
  async () => {
    const { user, command } = await setUp(`process.exit(args[1] === "enable" ? 1 : 0);`);
    const config = { models: { "*": { upstream: "deepseek" } } };
    const { status, stdout, stderr } = await user.run(command, {}, config);
    expect([status, user.files()[".claude/settings.json"]]).toEqual([2, "{}"]);
    expect(stdout).toContain("lacks DEEPSEEK_API_KEY");
    expect(stderr).toContain("systemctl --user enable coatcheck.service");
  },
);

test("launchd and Task Scheduler get the same command, with its paths quoted", () => {
  const start = { args: [], env: { HOME: "/Users/me" }, cwd: "/" };
  const service = { command: ["/a&b/node", "it's", "serve"], variables: { PATH: "<bin>" }, home: "/home" };
  const plist = managerFor(start, "/home", "darwin").describe(service);
  for (const part of [
    "<string>/a&#38;b/node</string>",
    "<key>PATH</key><string>&#60;bin&#62;</string>",
    "KeepAlive</key><true/>",
  ])
    expect(plist).toContain(part);
  const script = managerFor(start, "/home", "win32").start(service)[0].at(-1);
  expect(script).toContain(`-Argument '--headless "/a&b/node" "it''s" "serve"'`);
  expect(script).toContain("-ExecutionTimeLimit ([TimeSpan]::Zero)");
});
