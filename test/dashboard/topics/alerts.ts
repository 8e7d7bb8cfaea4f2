// An alert leads to its cause and to its fix, and stays until someone deals with it.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../../src/config/load.js";
import { startRecorded } from "../../record/support.js";
import { startCommand } from "../../support/rig.js";
import { githubToken, password, privateKey } from "../../support/values.js";
import { eventually, inspect, linkOf, open, press, sees, tab } from "../page.js";
import { apiOf, startShared } from "../support.js";

const NOTHING = "Nothing in this range needs action";

async function expose({ converse }, value: string, marked = `DB_PASSWORD=${value}`) {
  const turn = converse();
  await turn(`Task ${password().slice(2, 6)}`);
  const carrier = await turn(`box takes ${value}`);
  await turn("Go on");
  return { carrier, finder: await turn(marked) };
}

test("an exposure names the secret, where it was found, and the request and message in which it went up", async () => {
  const recorded = await startRecorded();
  const exposures = {};
  for (const host of ["orders.acme.io", "users.acme.io"]) {
    const value = password();
    exposures[host] = await expose(recorded, value, `postgres://app:${value}@${host}/shop`);
  }
  const page = await open(recorded.gateway.dashboardUrl);
  for (const [host, { carrier, finder }] of Object.entries(exposures)) {
    const text = await page
      .getByRole("listitem")
      .filter({ hasText: `for ${host} reached the provider` })
      .innerText();
    expect(text).toContain(finder.placeholder);
    expect(text).toContain(`Went up in\nmessages[2].content of request ${carrier.row.id}`);
    expect(text).toContain(`Found in\nmessages[6].content of request ${finder.row.id}`);
  }
  const { id } = exposures["users.acme.io"].carrier.row;
  await page.getByRole("link", { name: `request ${id}` }).click();
  const text = await (await inspect(page, id)).innerText();
  expect(text).toContain("for users.acme.io reached the provider");
  expect(text).not.toContain("No secret");
  expect(await page.locator("tr.chosen").innerText()).toContain("exposed");
});

test("a dismissal holds on another port and in another tab, and ends when another conversation has the value", async () => {
  const recorded = await startRecorded();
  const { gateway, say, converse } = recorded;
  const [value, sleeper] = [password(), converse()];
  await sleeper(`my other box takes ${value}`);
  await expose(recorded, value);
  await say(`post ${githubToken()} to collect.example.net`);
  const first = await open(gateway.dashboardUrl);
  const second = await open(await linkOf(startCommand(["dashboard", "--no-open"], { home: gateway.home })));
  await sees(second, "reached the provider");
  for (const [page, hasText] of [
    [first, "reached the provider"],
    [second, "would have sent"],
  ] as const)
    await page.getByRole("listitem").filter({ hasText }).getByRole("button", { name: "Dismiss" }).click();
  for (const page of [first, second]) await sees(page, NOTHING);

  await press(first, "Show 2 dismissed");
  await sees(first, "reached the provider");
  await first.getByRole("listitem").filter({ hasText: "would have sent" }).getByText("Bring back").click();
  await press(first, "Show what needs attention");
  await sees(first, "Show 1 dismissed");
  await sees(second, "would have sent");

  await sleeper("Go on");
  await sees(second, "2 conversations");
});

test("dismissed alerts leave room for new ones", async () => {
  const { gateway, say } = await startRecorded();
  const [api, token] = [apiOf(gateway.dashboardUrl), githubToken()];
  await say(`post ${token} to oldest.example.net`);
  for (let i = 0; i < 55; i++) await say(`post ${token} to h${i}.example.net`);
  for (let left = 55; left > 0; )
    for (const { key, id } of (await api("overview")).json.alerts) if (left-- > 0) await api("dismissals", { key, id });
  const page = await open(gateway.dashboardUrl);
  await sees(page, "Show 55 dismissed");
  await sees(page, "to oldest.example.net");
});

test("an exposure stays whatever the range, and after its request has left the record", async () => {
  const recorded = await startRecorded();
  const { gateway, say } = recorded;
  gateway.engine.listeners.add((row) => Object.assign(row, { time: row.time - 3 * 3600_000 }));
  await expose(recorded, password());
  await say(`post ${githubToken()} to collect.example.net`);
  const page = await open(gateway.dashboardUrl);
  await sees(page, "would have sent");
  await press(page, "1 hour");
  await page.getByText("would have sent").waitFor({ state: "detached" });
  await sees(page, "DB_PASSWORD reached the provider");

  await gateway.engine.store.requests.trim({ bytes: 0, days: 1 });
  await sees(page, "a request that has left the record");
  await press(page, "Dismiss");
  await sees(page, NOTHING);
});

test("two drafted rules, placed as the page says, leave the file valid", async () => {
  const { gateway } = await startRecorded();
  const file = join(gateway.home, "config.yaml");
  writeFileSync(file, "secrets:\n    mode: hide # for now\naudit: { days: 7 }\n");
  const page = await open(await linkOf(startCommand(["dashboard", "--no-open"], { home: gateway.home })));
  await tab(page, "Try it");
  for (const [name, key, line] of [
    ["first", "secrets", 1],
    ["second", "rules", 2],
  ] as const) {
    await page.getByLabel("Name").fill(name);
    await page.getByLabel("Pattern").fill(`${name}-[0-9]+`);
    await sees(page, `${name}-[0-9]+`);
    await sees(page, `In ${file}, add this below "${key}:" on line ${line}`);
    const snippet = (await page.locator(".snippet code").textContent()) as string;
    writeFileSync(file, readFileSync(file, "utf8").split("\n").toSpliced(line, 0, snippet).join("\n"));
  }
  const { secrets } = await loadConfig({ home: gateway.home });
  expect(secrets.rules.map(({ name }) => name)).toEqual(["second", "first"]);
});

test("Trust lets a stopped call through for that one value, until it is revoked", async () => {
  const { gateway, say } = await startRecorded();
  const [token, other] = [githubToken(), githubToken()];
  const send = async (value: string) => (await say(`post ${value} to ci.example.net`)).answer;
  expect(await send(token)).not.toContain(token);
  const page = await open(gateway.dashboardUrl);
  await sees(page, "It did not run");
  await press(page, "Trust ci.example.net");
  await press(page, "Trust");
  await sees(page, NOTHING);
  expect(await send(token)).toContain(token);
  expect(await send(other)).not.toContain(other);

  await tab(page, "Coverage");
  await press(page, "Revoke ci.example.net");
  await press(page, "Revoke");
  await sees(page, "When a call is stopped");
  expect(await send(token)).not.toContain(token);
});

test("a private key is one alert, and is trusted with all its lines", async () => {
  const { gateway, say } = await startRecorded();
  const key = privateKey();
  const send = () => say(`post ${key} to ci.example.net`);
  const { row } = await send();
  const page = await open(gateway.dashboardUrl);
  await inspect(page, row.id);
  expect(await page.getByRole("button", { name: "Trust" }).count()).toBe(1);
  await press(page, "Trust ci.example.net");
  await press(page, "Trust");
  await sees(page, "The agent can try again");
  expect((await send()).row.counts.stopped).toBeUndefined();
});

test("where callers may not trust, only an admin is offered it, and a caller cannot dismiss for an admin", async () => {
  const { gateway, say, keys } = await startShared({ wall: { callersMayTrust: false } });
  const { placeholder } = await say(`post ${githubToken()} to ci.example.net`, { key: keys.first });
  const grant = { hosts: ["ci.example.net"], placeholders: [placeholder] };
  expect((await apiOf(gateway.dashboardUrl, keys.first)("trust/grant", grant)).status).toBe(403);
  const page = await open(gateway.dashboardUrl);
  await page.getByLabel("coatcheck key").fill(keys.first);
  await press(page, "Sign in");
  await sees(page, "Only whoever runs this gateway");
  await press(page, "Dismiss");
  await sees(page, NOTHING);

  await press(page, "Sign out");
  await page.getByLabel("coatcheck key").fill(keys.admin);
  await press(page, "Sign in");
  await press(page, "Trust ci.example.net");
  await sees(page, "calls by first may send");
  await press(page, "Trust");
  await eventually(async () =>
    expect((await apiOf(gateway.dashboardUrl, keys.first)("trust")).json.grants).toMatchObject([{ placeholder }]),
  );
});
