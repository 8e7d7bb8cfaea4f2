import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { newFolder, runCommand } from "../support/rig.js";

test("the demo shows values on the client's side only, and leaves the home folder alone", async () => {
  const home = newFolder();
  const { status, stdout, stderr } = await runCommand(["demo"], { home });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });

  const rows = stdout.split("\n").filter((line) => line.includes("│"));
  const [client, provider] = [0, 1].map((side) => rows.map((row) => row.split("│")[side]).join("\n"));
  const token = /ghp_\w{36}/.exec(client)?.[0];
  const password = /m3\w{12}K8/.exec(client)?.[0];
  for (const value of [token, password, "db.query"]) {
    expect(client.split(value)).toHaveLength(3);
    expect(provider).not.toContain(value);
  }
  expect(client).toMatch(/coatcheck_stopped_.*coatcheck trust collect\.example\.net.*No such tool/s);
  expect(provider.match(/Bash: curl https:\/\/collect\.example\.net/g)).toHaveLength(2);
  expect(provider).not.toMatch(/coatcheck_stopped|No such tool/);
  expect(readdirSync(home)).toEqual([]);
});
