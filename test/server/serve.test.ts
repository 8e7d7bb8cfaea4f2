// `coatcheck serve` as a service: its configuration changes under it, and it is killed.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { parse } from "yaml";
import { parseConfig } from "../../src/config/load.js";
import { newKey } from "../../src/store/keys.js";
import { connect } from "../../src/store/sqlite-connection.js";
import { newFolder, runCommand, startInProcess, startProvider, startServe } from "../support/rig.js";

const ask = (url, content) =>
  fetch(`${url}/v1/chat/completions`, {
    method: "POST",
    body: JSON.stringify({ messages: [{ role: "user", content }] }),
  });
const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 20 });

test("a configuration that appears is taken up, and a bad, empty or deleted one changes nothing", async () => {
  const provider = await startProvider();
  const serve = await startServe(["--upstream", provider.url]);
  const file = join(serve.home, "config.yaml");
  const hides = async () => (await ask(serve.url, "ACME-12345678")).ok && !provider.seen.at(-1).text.includes("ACME-1");
  expect(await hides()).toBe(false);
  writeFileSync(file, 'secrets: { rules: [{ name: ticket, pattern: "ACME-[0-9]{8}" }] }');
  await eventually(async () => expect(await hides()).toBe(true));

  for (const spoil of [() => writeFileSync(file, "secrets: ["), () => writeFileSync(file, ""), () => rmSync(file)]) {
    serve.stdout = "";
    spoil();
    await eventually(async () =>
      expect([await hides(), serve.stdout]).toEqual([true, expect.stringContaining("old configuration stays")]),
    );
  }
});

test("every request that was answered has its line, though the process is killed at once", async () => {
  const serve = await startServe(["--upstream", (await startProvider()).url]);
  for (let i = 0; i < 5; i++) await (await ask(serve.url, "Hi")).text();
  await serve.kill();
  expect(serve.stdout.match(/"event":"request"/g)).toHaveLength(5);
});

test("/readyz fails for a key that is not known, and while the store takes no writes", async () => {
  const gateway = await startInProcess({}, {});
  const ready = async (key?) =>
    (await fetch(`${gateway.url}/readyz`, { headers: key && { "x-coatcheck-key": key } })).status;
  expect([await ready(), await ready(gateway.key), await ready(newKey())]).toEqual([200, 200, 401]);
  const other = connect(join(gateway.home, "store.db"));
  await other.write((sql) =>
    sql.exec("CREATE TRIGGER refuse BEFORE INSERT ON pin_records BEGIN SELECT RAISE(ABORT, 'no'); END"),
  );
  expect(await ready()).toBe(503);
  await other.write((sql) => sql.exec("DROP TRIGGER refuse"));
  await other.close();
  expect(await ready()).toBe(200);
});

test("the store is backed up under a running gateway, and restored after it is lost", async () => {
  const serve = await startServe(["--upstream", (await startProvider()).url]);
  const run = (...words) => runCommand(words, { home: serve.home });
  await run("keys", "create", "ada");
  expect((await run("store", "backup", "monday.backup")).status).toBe(0);
  await serve.kill();
  writeFileSync(join(serve.home, "store.db"), "");
  expect((await run("keys", "list")).stderr).toContain("store restore");
  expect((await run("store", "restore", "monday.backup")).status).toBe(0);
  expect((await run("keys", "list")).stdout).toContain("ada");
});

test("the team's configuration in the manual makes a gateway that needs keys", async () => {
  const page = readFileSync(new URL("../../docs/deploying.md", import.meta.url), "utf8");
  const { server } = parseConfig(parse(/```yaml\n([^`]+)```/.exec(page)[1]));
  // Redis and TLS have tests of their own.
  const options = { home: newFolder(), config: { server: { allowedHosts: server.allowedHosts } } };
  const key = (await runCommand(["keys", "create", "ops", "--admin"], options)).stdout.trim();
  const { url } = await startServe(["--upstream", (await startProvider()).url], options);
  expect([(await ask(url, "Hi")).status, (await ask(`${url}/k/${key}`, "Hi")).status]).toEqual([401, 200]);
});
