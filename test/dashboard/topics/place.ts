// The page keeps its place, and keeps what is typed out of addresses.
import { expect, test } from "vitest";
import { startRecorded } from "../../record/support.js";
import { githubToken, password } from "../../support/values.js";
import { eventually, inspect, open, press, sees, tab } from "../page.js";

test("a typed filter and the page survive a reload, an open request and Back", async () => {
  const { gateway, say } = await startRecorded();
  const { row } = await say("hello");
  for (let i = 0; i < 500; i++) gateway.engine.recorder.add({ ...row, id: `r${i}`, model: i % 2 ? "odd" : "even" });
  await gateway.engine.recorder.flush();
  const page = await open(gateway.dashboardUrl);
  const isInPlace = async () => {
    await sees(page, "101–200 of 250 requests");
    expect(await page.getByLabel("Filter").inputValue()).toBe("odd");
  };
  await tab(page, "Requests");
  await page.getByLabel("Filter").fill("odd");
  await sees(page, "1–100 of 250 requests");
  await press(page, "Older");
  await isInPlace();
  await page.reload();
  await isInPlace();
  await page.locator("tbody a").first().click();
  await sees(page, "r299");
  await isInPlace();
  await tab(page, "Secrets");
  expect(await page.getByLabel("Filter").inputValue()).toBe("");
  await page.goBack();
  await isInPlace();
  await press(page, "Older");
  await sees(page, "201–250 of");
  await press(page, "Newer");
  await isInPlace();
});

test("a copied link opens in a new tab where it points, with its agent", async () => {
  const { gateway, say } = await startRecorded();
  const { row } = await say("hello", { agent: "coder/1.0" });
  await say("hello", { agent: "coder/1.0.1" });
  const page = await open(gateway.dashboardUrl);
  await (await inspect(page, row.id)).getByRole("link", { name: "coder/1.0" }).click();
  await sees(page, /^1 request$/);
  const copy = await page.context().newPage();
  await copy.goto(page.url());
  await sees(copy, "Agent: coder/1.0");
  await sees(copy, /^1 request$/);

  // With no other tab to ask, the link with the token leads on to the same place.
  const alone = await open(page.url());
  await sees(alone, "This page needs its link");
  await alone.goto(gateway.dashboardUrl);
  await sees(alone, "Agent: coder/1.0");
});

test("Try it is as it was after Back, and nothing of it is stored", async () => {
  const { gateway } = await startRecorded();
  const [page, token] = [await open(gateway.dashboardUrl), githubToken()];
  await tab(page, "Try it");
  await page.getByLabel("Your text").fill(token);
  await page.getByLabel("Pattern").fill("ACME");
  await tab(page, "Requests");
  await sees(page, "Nothing is on record yet");
  await page.goBack();
  await sees(page, "1 finding");
  expect(await page.getByLabel("Your text").inputValue()).toBe(token);
  expect(await page.getByLabel("Pattern").inputValue()).toBe("ACME");
  expect(await page.evaluate("JSON.stringify([sessionStorage, localStorage, history.state])")).not.toContain(token);
});

test("a secret that is pasted into a filter is in no address", async () => {
  const { gateway, say } = await startRecorded();
  const value = password();
  await say(`DB_PASSWORD=${value}`);
  const page = await open(gateway.dashboardUrl);
  const addresses: string[] = [];
  page.on("request", (request) => addresses.push(request.url()));
  for (const [name, nothing] of [
    ["Secrets", "No stored secret matches"],
    ["Requests", "No request matches"],
  ]) {
    await tab(page, name);
    await eventually(async () => expect(await page.title()).toContain(name));
    await page.getByLabel("Filter").fill(value);
    await sees(page, nothing);
    addresses.push(page.url());
  }
  expect(addresses.join()).not.toContain(value);
});
