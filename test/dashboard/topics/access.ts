// Everything can be reached, read and found: by keyboard, on a small screen, and in a long list.
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { startRecorded } from "../../record/support.js";
import { githubToken, password } from "../../support/values.js";
import { eventually, inspect, open, press, region, sees, tab } from "../page.js";
import { startShared } from "../support.js";

const isFocusIn = (page: Page, selector: string) =>
  page.evaluate(`document.activeElement.closest(${JSON.stringify(selector)}) !== null`);

test("the panel is a few Tabs from a long list, and Esc gives the focus back to its row", async () => {
  const { gateway, say } = await startRecorded();
  const { row } = await say("hello");
  for (let i = 0; i < 150; i++) gateway.engine.recorder.add({ ...row, id: `r${i}` });
  await gateway.engine.recorder.flush();
  const page = await open(gateway.dashboardUrl);
  await tab(page, "Requests");
  await sees(page, "151 requests");
  for (const key of ["j", "j", "Enter"]) await page.keyboard.press(key);
  await sees(page, "r148");
  for (let i = 0; i < 3; i++) await page.keyboard.press("Tab");
  expect(await isFocusIn(page, "aside")).toBe(true);
  await page.keyboard.press("Escape");
  await eventually(async () => expect(await isFocusIn(page, '[data-id="r148"]')).toBe(true));
});

test("an admin's questions name the caller, the focus stays in the list, and long names fit", async () => {
  const { gateway, say, keys } = await startShared();
  const name = `${"VERY_LONG_".repeat(6)}PASSWORD`;
  const kept = await say(`postgres://app:${password()}@${"long-label.".repeat(8)}acme.io/x`, { key: keys.first });
  const { placeholder } = await say(`${name}=${password()}`, { key: keys.second });
  const page = await open(gateway.dashboardUrl, { viewport: { width: 1280, height: 720 } });
  await page.getByLabel("coatcheck key").fill(keys.admin);
  await press(page, "Sign in");
  await tab(page, "Secrets");
  for (const [label, focused] of [
    ["Allow", placeholder],
    ["Forget", kept.placeholder],
  ]) {
    await press(page, `${label} ${placeholder}`);
    await sees(page, `${label} ${name} for second?`);
    const table = await page.locator("table").boundingBox();
    expect(table.x + table.width).toBeLessThan(1280 - 24);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(1280);
    await press(page, label);
    await eventually(async () => expect(await isFocusIn(page, `tr#${focused}`)).toBe(true));
  }
});

/** Runs in the page. Backgrounds are translucent, so they are painted over one another first. */
function leastContrast() {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  function luminance(colours) {
    for (const fillStyle of colours) Object.assign(canvas, { fillStyle }).fillRect(0, 0, 1, 1);
    const linear = [...canvas.getImageData(0, 0, 1, 1).data].map((it) => ((it / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05;
  }
  const layers = (it) => (it ? [...layers(it.parentElement), getComputedStyle(it).backgroundColor] : []);
  const ratios = [...document.querySelectorAll("mark, .badge, .ticket, .notice")].map((it) => {
    const [ground, ink] = [luminance(layers(it)), luminance([getComputedStyle(it).color])];
    return Math.max(ground / ink, ink / ground);
  });
  return Math.min(...ratios);
}

test.each(["light", "dark"])("placeholders and badges have a contrast of 4.5 in the %s theme", async (colorScheme) => {
  const { gateway, say } = await startRecorded();
  const late = password();
  const { row } = await say(`post ${githubToken()} ${late} to collect.example.net`);
  await say(`DB_PASSWORD=${late}`);
  const page = await open(gateway.dashboardUrl, { colorScheme });
  await inspect(page, row.id);
  await sees(page, "in the clear");
  expect(await page.evaluate(leastContrast)).toSatisfy((least) => least >= 4.5 && least < 21);
});

test("the filter finds a row by its error badge, and by any of 450 secrets, which can all be paged to", async () => {
  const { gateway, say } = await startRecorded();
  await say("hello", { key: "wrong" });
  await say(Array.from({ length: 450 }, (_, i) => `N${i}_PASSWORD=${password()}`).join("\n"));
  const page = await open(gateway.dashboardUrl);
  await tab(page, "Requests");
  await sees(page, "2 requests");
  await page.getByLabel("Filter").fill("error");
  await sees(page, /^1 request$/);
  expect(await page.locator("tbody").innerText()).toContain("401");

  await tab(page, "Secrets");
  for (const stretch of ["201–400 of 450", "401–450 of 450"]) {
    await press(page, "Older");
    await sees(page, stretch);
  }
  await page.getByLabel("Filter").fill("N449_");
  await sees(page, /^1 secret\./);
  await page.locator("tbody a").click();
  await sees(page, "450 hidden");
  await page.locator("tbody a").click();
  expect(await region(page, "Hidden").innerText()).toContain("N449_PASSWORD");
});

test("every direction mark and invisible character is spelled out", async () => {
  const { gateway, say } = await startRecorded();
  const { row } = await say("hello", { model: "a\u200fb\u061cc\u200ed\u200be\u{e0041}" });
  const panel = await inspect(await open(gateway.dashboardUrl), row.id);
  expect(await panel.innerText()).toContain("a\\u200fb\\u061cc\\u200ed\\u200be\\u{e0041}");
});
