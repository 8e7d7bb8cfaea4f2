// The gateway restarts, goes down or freezes, and keys are revoked.
import { expect, onTestFinished, test } from "vitest";
import { startRecorded } from "../../record/support.js";
import { startCommand, startInProcess } from "../../support/rig.js";
import { githubToken, password } from "../../support/values.js";
import { linkOf, open, press, sees, tab } from "../page.js";
import { apiOf, startShared } from "../support.js";

test("after a restart the page says so, asks for no key, and goes on in its place with the new link", async () => {
  const { gateway, say, config } = await startRecorded();
  await say("hello");
  const page = await open(gateway.dashboardUrl);
  await tab(page, "Requests");
  await sees(page, /^1 request$/);
  await gateway.close();
  const again = await startInProcess(config, { home: gateway.home, port: Number(new URL(gateway.url).port) });
  await sees(page, "coatcheck restarted");
  await sees(page, "coatcheck dashboard");
  expect(await page.locator("input").count()).toBe(0);
  await page.goto(again.dashboardUrl);
  await sees(page, /^1 request$/);
});

test("a revoked key is told from a typo", async () => {
  const { gateway, keys } = await startShared();
  const page = await open(gateway.dashboardUrl);
  await page.getByLabel("coatcheck key").fill(keys.first.slice(0, -1));
  await press(page, "Sign in");
  await sees(page, "not a whole coatcheck key");
  await page.getByLabel("coatcheck key").fill(keys.first);
  await press(page, "Sign in");
  await sees(page, "Nothing is on record yet");
  await gateway.engine.store.keys.revoke("first");
  await sees(page, "That key was revoked");
});

test("with the gateway down, Try it says so, a draft still matches, and Sign out clears the screen", async () => {
  const { gateway, say, keys } = await startShared();
  await say("hello", { key: keys.first, model: "private-model" });
  const page = await open(gateway.dashboardUrl);
  await page.getByLabel("coatcheck key").fill(keys.admin);
  await press(page, "Sign in");
  await tab(page, "Requests");
  await sees(page, "private-model");
  const trial = await open(gateway.dashboardUrl);
  await trial.getByLabel("coatcheck key").fill(keys.admin);
  await press(trial, "Sign in");
  await tab(trial, "Try it");
  await gateway.close();

  await trial.getByLabel("Your text").fill("for ACME-1");
  await trial.getByLabel("Pattern").fill("ACME-[0-9]");
  await sees(trial, "coatcheck does not answer");
  expect(await trial.locator("mark.draft").innerText()).toBe("ACME-1");
  await press(page, "Sign out");
  expect(await page.content()).not.toContain("private-model");
});

test("with the gateway frozen, Forget is busy and Cancel cancels it, and Try it says that it waits", async () => {
  const { gateway, say } = await startRecorded();
  const { placeholder } = await say(`DB_PASSWORD=${password()}`);
  const command = startCommand(["dashboard", "--no-open"], { home: gateway.home });
  const link = await linkOf(command);
  const page = await open(link);
  await tab(page, "Secrets");
  await press(page, `Forget ${placeholder}`);
  const sent: string[] = [];
  page.on("request", (request) => sent.push(request.url()));
  command.child.kill("SIGSTOP");
  onTestFinished(() => void command.child.kill("SIGCONT"));
  await press(page, "Forget");
  await sees(page, "Working…");
  await press(page, "Cancel");

  await tab(page, "Try it");
  await page.getByLabel("Your text").fill(githubToken());
  await sees(page, "Asking coatcheck…");
  command.child.kill("SIGCONT");
  await sees(page, "1 finding");
  expect(sent.join()).not.toContain("forget");
  expect((await apiOf(link)("secrets")).json.secrets).toMatchObject([{ placeholder }]);

  command.child.kill("SIGSTOP");
  await sees(page, "coatcheck does not answer");
});
