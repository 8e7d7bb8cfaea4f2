// The page never says that a secret is safe when it is not.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { startRecorded } from "../../record/support.js";
import { startCommand } from "../../support/rig.js";
import { githubToken, PLACEHOLDER, password } from "../../support/values.js";
import { eventually, inspect, linkOf, open, press, region, sees, tab } from "../page.js";

test("a value that went up before it was recognised is masked, and marked as in the clear", async () => {
  const { gateway, say } = await startRecorded({ audit: { bodies: true } });
  const late = password();
  const first = await say(`bøx takes ${late} and ${githubToken()}`);
  const { placeholder } = await say(`DB_PASSWORD=${late}`);
  expect(first.seen).toContain(late);

  const page = await open(gateway.dashboardUrl);
  await inspect(page, first.row.id);
  await press(page, "Show bodies");
  await sees(page, '"messages":');
  for (const name of ["Hidden", "Bodies"]) {
    const marks = await region(page, name).locator("pre").first().locator("mark").allInnerTexts();
    expect(marks).toEqual([`${placeholder} in the clear`, first.placeholder]);
    expect(await region(page, name).innerText()).toContain("The provider has the value");
  }
  expect(await page.content()).not.toContain(late);
});

test("a later turn's kept body tells the same value in the clear from the one that was hidden", async () => {
  const { gateway, converse } = await startRecorded({ audit: { bodies: true } });
  const [turn, late] = [converse(), password()];
  await turn(`bøx takes ${late}`);
  const { row, placeholder } = await turn(`DB_PASSWORD=${late}`);
  const page = await open(gateway.dashboardUrl);
  await inspect(page, row.id);
  await press(page, "Show bodies");
  await sees(page, '"messages":');
  const marks = await region(page, "Bodies").locator("pre").first().locator("mark").allInnerTexts();
  expect(marks).toEqual([`${placeholder} in the clear`, `${placeholder} in the clear`, placeholder]);
});

test("a request to an upstream that does not hide is not scanned", async () => {
  const { gateway, say } = await startRecorded((url) => ({ upstreams: { local: { url, hide: false } } }));
  const { row } = await say(githubToken(), { via: "/local" });
  const page = await open(gateway.dashboardUrl);
  await sees(page, "local: not scanned");
  const text = await (await inspect(page, row.id)).innerText();
  expect(text).toContain("Any secret in this request went up in the clear");
  expect(text).not.toContain("No secret");
  expect(await page.locator("tbody").innerText()).toContain("not scanned");
});

test("the header and the advice name the upstream that observes, and the command follows the file", async () => {
  const { gateway, say, config } = await startRecorded((url) => ({ upstreams: { lab: { url, mode: "observe" } } }));
  const { placeholder } = await say(githubToken(), { via: "/lab" });
  const file = join(gateway.home, "config.yaml");
  const yaml = (mode: string) => `upstreams:\n  lab:\n    url: ${config.upstreams.lab.url}\n    mode: ${mode}\n`;
  writeFileSync(file, yaml("observe"));
  const page = await open(await linkOf(startCommand(["dashboard", "--no-open"], { home: gateway.home })));
  await sees(page, "lab: observe");
  await sees(page, `In ${file}, change the value of "mode" on line 4`);
  expect(await page.getByRole("banner").innerText()).not.toContain("mode: hide");
  await page.getByRole("link", { name: "Inspect" }).click();
  await sees(page, `${placeholder} in the clear`);
  await tab(page, "Secrets");
  await sees(page, /^exposed$/);

  await tab(page, "Try it");
  await page.getByLabel("Your text").fill("for ACME-20481234");
  await sees(page, "0 findings");
  writeFileSync(file, `${yaml("hide")}secrets: { rules: [{ name: ticket, pattern: "ACME-[0-9]+" }] }\n`);
  await sees(page, "mode: hide");
  await sees(page, "1 finding");
  await tab(page, "Overview");
  await sees(page, "The mode was observe then");
});

test("Try it shows what each mode does, and an allowed value as it is", async () => {
  const [token, listed, allowed] = [githubToken(), password(), password()];
  const { gateway, say, run } = await startRecorded((url) => ({
    upstreams: { openai: { url }, lab: { url, mode: "observe" }, strict: { url, mode: "block" } },
    secrets: { allow: [listed] },
  }));
  await run(["secrets", "allow", (await say(`A_PASSWORD=${allowed}`)).placeholder]);
  const text = `${token}\nA_PASSWORD=${allowed}\nB_PASSWORD=${listed}`;
  const page = await open(gateway.dashboardUrl);
  await tab(page, "Try it");
  await page.getByLabel("Your text").fill(text);
  const result = region(page, "As the model");

  await press(page, "lab");
  await sees(page, "goes up in the clear");
  expect(await result.innerText()).toContain(token);
  await press(page, "strict");
  await sees(page, "a request with this text is refused");
  expect(await result.locator("pre").count()).toBe(0);
  expect((await say(text, { via: "/strict" })).row.status).toBe(400);
  await press(page, "any other");
  await eventually(async () =>
    expect(await result.locator("mark").allInnerTexts()).toEqual([
      expect.stringMatching(PLACEHOLDER),
      `${allowed} allowed`,
    ]),
  );
  expect(await result.innerText()).toContain(`B_PASSWORD=${listed}`);
});

test("a drafted rule matches on the wire what it matches in the preview, also before CRLF", async () => {
  const { gateway } = await startRecorded();
  const page = await open(gateway.dashboardUrl, { permissions: ["clipboard-read", "clipboard-write"] });
  const text = 'for "ACME-20481234\r\nand more';
  await tab(page, "Try it");
  await page.getByLabel("Your text").fill(text);
  await page.getByLabel("Pattern").fill("ACME-(");
  await sees(page, "not valid RE2");
  await page.getByLabel("Pattern").fill('"ACME-(?P<secret>\\d{8})$');
  expect(await region(page, "Its matches").locator("mark").innerText()).toBe("20481234");

  await press(page, "Copy");
  await sees(page, "Copied");
  const configured = await startRecorded(parse(await page.evaluate("navigator.clipboard.readText()")));
  const { seen, placeholder } = await configured.say(text);
  expect(seen).toContain(`ACME-${placeholder}\\r\\n`);
});

test("Forget says that the value will go up in the clear, and erases its other spellings", async () => {
  const { gateway, say } = await startRecorded();
  const value = `${password()}&/=`;
  const { placeholder } = await say(`DB_PASSWORD='${value}'`);
  await say(`also ${encodeURIComponent(value)} and ${Buffer.from(value).toString("base64")}`);
  await say(`OTHER_PASSWORD=${password()}`);
  const page = await open(gateway.dashboardUrl);
  await tab(page, "Secrets");
  await sees(page, /^4 secrets/);
  await press(page, `Forget ${placeholder}`);
  await sees(page, "From now on its value goes up in the clear");
  await press(page, "Forget");
  await sees(page, /^1 secret\./);
  await sees(page, "OTHER_PASSWORD");
  expect((await say(`it was ${value} then`)).seen).toContain(value);
});

test("a call to two hosts names both, is found by either, and does not stand in for another", async () => {
  const { gateway, say } = await startRecorded();
  const token = githubToken();
  await say(`post ${token} to one.example.net two.example.net`);
  await say(`post ${token} to one.example.net three.example.net`);
  const page = await open(gateway.dashboardUrl);
  for (const second of ["two", "three"]) await sees(page, `to one.example.net and ${second}.example.net`);
  await tab(page, "Requests");
  await page.getByLabel("Filter").fill("two.example.net");
  await sees(page, /^1 request$/);
});

test("a wall that only logs is shown as such, and no secret is said to be kept at home", async () => {
  const { gateway, say } = await startRecorded({ wall: { mode: "log" } });
  await say(`post ${githubToken()} to ci.example.net`);
  const page = await open(gateway.dashboardUrl);
  for (const text of ["wall: log", "sent github-pat to ci.example.net", "mode: enforce"]) await sees(page, text);
  await tab(page, "Secrets");
  await sees(page, "any host");
});
