// The main paths in a stock Firefox. Playwright drives only its own build, so this speaks WebDriver BiDi itself.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { startRecorded } from "../record/support.js";
import { newFolder } from "../support/rig.js";
import { githubToken } from "../support/values.js";
import { findBrowser } from "./support.js";

const program = findBrowser("firefox-esr", "firefox");
const WAIT = { timeout: 60_000, interval: 100 };

async function startFirefox() {
  const home = newFolder();
  // With no names to look up, it can reach only loopback.
  writeFileSync(join(home, "user.js"), 'user_pref("network.dns.disabled", true);');
  const args = ["--headless", "--no-remote", "--profile", home, "--remote-debugging-port", "0"];
  const child = spawn(program, args, {
    env: { PATH: process.env.PATH, HOME: home },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const closed = once(child, "close");
  onTestFinished(async () => void (child.kill() && (await closed)));
  let stderr = "";
  child.stderr.on("data", (text) => (stderr += text));
  await vi.waitFor(() => expect(stderr).toMatch(/ws:\S+\s/), WAIT);

  const socket = new WebSocket(`${/ws:\S+/.exec(stderr)?.[0]}/session`);
  const [waiting, errors] = [[] as ((message) => void)[], [] as string[]];
  socket.on("message", (text) => {
    const message = JSON.parse(String(text));
    if (message.type !== "event") waiting[message.id](message);
    else if (message.params.level === "error") errors.push(message.params.text);
  });
  await once(socket, "open");
  async function send(method: string, params: object) {
    const answer = new Promise<{ result; message?: string }>((resolve) => waiting.push(resolve));
    socket.send(JSON.stringify({ id: waiting.length - 1, method, params }));
    const { result, message } = await answer;
    if (!result) throw new Error(`${method}: ${message}`);
    return result;
  }
  await send("session.new", { capabilities: {} });
  await send("session.subscribe", { events: ["log.entryAdded"] });
  const { context } = await send("browsingContext.create", { type: "tab" });
  await send("browsingContext.setViewport", { context, viewport: { width: 1280, height: 900 } });
  const evaluate = async (expression: string) =>
    (await send("script.evaluate", { expression, target: { context }, awaitPromise: false })).result;
  const act = (type: string, actions: object[]) =>
    send("input.performActions", { context, actions: [{ type, id: type, actions }] });

  return {
    errors,
    evaluate,
    goTo: (url: string) => send("browsingContext.navigate", { context, url, wait: "complete" }),
    reload: () => send("browsingContext.reload", { context, wait: "complete" }),
    sees: (text: string) =>
      vi.waitFor(async () => expect((await evaluate("document.body.innerText")).value).toContain(text), WAIT),
    type: (text: string) =>
      act(
        "key",
        [...text].flatMap((value) => ["keyDown", "keyUp"].map((type) => ({ type, value }))),
      ),
    async click(selector: string) {
      const find = () => evaluate(`document.querySelector(${JSON.stringify(selector)})`);
      await vi.waitFor(async () => expect((await find()).type).toBe("node"), WAIT);
      const origin = { type: "element", element: { sharedId: (await find()).sharedId } };
      const presses = ["pointerDown", "pointerUp"].map((type) => ({ type, button: 0 }));
      await act("pointer", [{ type: "pointerMove", x: 0, y: 0, origin }, ...presses]);
    },
  };
}

test.skipIf(!program)("the dashboard works in Firefox", { timeout: 180_000 }, async () => {
  const { gateway, say } = await startRecorded();
  const token = githubToken();
  const send = () => say(`post ${token} to ci.example.net`);
  const { placeholder } = await send();
  await say("hello");
  const { goTo, sees, click, type, reload, evaluate, errors } = await startFirefox();
  await goTo(gateway.dashboardUrl);
  await sees("would have sent");
  expect((await evaluate('document.querySelectorAll("canvas").length')).value).toBe(3);

  await click('nav a[href="#/requests"]');
  await click("input");
  await type("ci.example");
  await sees("1 request");
  await click("tbody a");
  await sees(`post ${placeholder}`);
  await reload();
  await sees("1 request");
  await click(".trust > button");
  await click("dialog[open] .danger");
  await sees("The agent can try again");
  expect((await send()).answer).toContain(token);

  await click('nav a[href="#/try"]');
  await click("textarea");
  await type(token);
  await sees("1 finding");
  expect(errors).toEqual([]);
});
