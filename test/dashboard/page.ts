// One Chromium for all of a file's tests, since starting it costs more than most of them do.
import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, vi } from "vitest";
import { findBrowser } from "./support.js";

const FLAGS = ["gpu", "quic", "background-networking", "component-update", "sync"].map((it) => `--disable-${it}`);
const LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";
export const WAIT_MS = 30_000;
export const executablePath = findBrowser("chromium", "google-chrome");
let browser: Browser;

export function useChromium() {
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath, args: [...FLAGS, LOOPBACK_ONLY] });
  });
  afterAll(() => browser?.close());
}

/** Fails the test if a page throws, breaks its own policy, or asks another host for anything. */
export async function open(link: string, options = {}) {
  const context = await browser.newContext(options);
  const faults: string[] = [];
  context.setDefaultTimeout(WAIT_MS);
  context.on("weberror", (error) => faults.push(error.error().message));
  context.on("console", (message) => /^Failed to load resource/.test(message.text()) || faults.push(message.text()));
  context.on("request", (request) => new URL(request.url()).hostname === "127.0.0.1" || faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(link);
  return page;
}

export const tab = (page: Page, name: string) => page.getByRole("navigation").getByRole("link", { name }).click();
export const sees = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();
export const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).first().click();
export const region = (page: Page, name: string) => page.getByRole("region", { name });
export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, WAIT_MS);

/** Opens a request, and gives its panel once that is filled. */
export async function inspect(page: Page, id: string) {
  await page.evaluate(`location.hash = "#/requests/${id}"`);
  const panel = page.getByRole("complementary");
  await panel.getByText(id, { exact: true }).waitFor();
  return panel;
}

export async function linkOf(command: { stdout: string }) {
  await eventually(() => expect(command.stdout).toContain("\n"));
  return command.stdout.trim();
}
