// Stand-in agents: small programs under the agents' names, which find their base URL the way the real ones do.
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { dirname, join } from "node:path";
import { newFolder, runCommand, sendJson, startCommand, startProvider } from "../support/rig.js";

const PRELUDE = `#!${process.execPath}
const fs = require("node:fs");
const { env } = process;
const args = process.argv.slice(2);
const print = (value) => fs.writeSync(1, JSON.stringify(value));
const ask = async (url, content, headers) => {
  const body = JSON.stringify({ model: "m", messages: [{ role: "user", content }] });
  const response = await fetch(url, { method: "POST", body, headers: { "content-type": "application/json", ...headers } });
  return { status: response.status, text: await response.text() };
};
const claudeUrl = () => JSON.parse(fs.readFileSync(args[args.indexOf("--settings") + 1], "utf8")).env.ANTHROPIC_BASE_URL;
const codexSetting = (name) => JSON.parse(args.findLast((it) => it.startsWith(name + "=")).slice(name.length + 1));
const opencodeConfig = () => JSON.parse(env.OPENCODE_CONFIG_CONTENT);
`;

/** Answers with the text that it was sent, in the shapes of both Messages and Chat Completions. */
export const startEcho = () =>
  startProvider(({ text }, response) => {
    const { content } = JSON.parse(text).messages[0];
    const message = { role: "assistant", content };
    sendJson(response, { content: [{ type: "text", text: content }], choices: [{ index: 0, message }] });
  });

/** A port that nothing listens on. */
export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return String(port);
}

export const chat = (url: string, content: string) =>
  fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", "user-agent": "claude-cli/2.0" },
    body: JSON.stringify({ model: "m", messages: [{ role: "user", content }] }),
  });

/** A user with a home, a project and a PATH that holds only stand-ins. `files` are relative to the home. */
export function newUser(files: Record<string, string> = {}) {
  const [folder, home, bin, temporary] = [newFolder(), newFolder(), newFolder(), newFolder()];
  const cwd = join(folder, "project");
  mkdirSync(cwd);
  function write(name: string, text: string | Buffer) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  for (const [name, text] of Object.entries(files)) write(name, text);
  const optionsWith = (env?: NodeJS.ProcessEnv, config?: object) => ({
    home,
    cwd,
    config,
    env: { PATH: bin, HOME: folder, TMPDIR: temporary, ...env },
  });
  return {
    home,
    folder,
    bin,
    cwd,
    temporary,
    write,
    install: (name: string, script = "") =>
      writeFileSync(join(bin, name), `${PRELUDE}(async () => { ${script} })();`, { mode: 0o755 }),
    run: (args: string[], env?: NodeJS.ProcessEnv, config?: object) => runCommand(args, optionsWith(env, config)),
    answer: (args: string[], input: string) => runCommand(args, { ...optionsWith(), input }),
    runIn: (cwd: string, args: string[]) => runCommand(args, { ...optionsWith(), cwd: join(folder, cwd) }),
    start: (args: string[]) => startCommand(args, optionsWith()),
    key: () => readFileSync(join(home, "local.key"), "utf8").trim(),
    files: () =>
      Object.fromEntries(
        readdirSync(folder, { recursive: true, withFileTypes: true })
          .filter((entry) => entry.isFile())
          .map(({ parentPath, name }) => join(parentPath, name))
          .map((path) => [path.slice(folder.length + 1), readFileSync(path, "utf8")]),
      ),
  };
}
