import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { BIN, newFolder, runCommand } from "../support/rig.js";

function complete(...words) {
  const script = `coatcheck() { "$NODE" "$BIN" "$@"; }
    eval "$(coatcheck completion bash)"
    COMP_WORDS=(coatcheck "$@"); COMP_CWORD=$#; _coatcheck; printf '%s\\n' "\${COMPREPLY[@]}"`;
  const env = { PATH: process.env.PATH, HOME: newFolder(), NODE: process.execPath, BIN };
  return spawnSync("bash", ["--norc", "-c", script, "bash", ...words], { env, encoding: "utf8" }).stdout.trim();
}

test.each([
  [["tr"], "trust"],
  [["comp"], "completion"],
  [["secrets", "f"], "forget"],
  [["trust", "--re"], "--revoke"],
  [["run", "--agent", "cl"], "claude"],
  [["completion", "z"], "zsh"],
  [["serve", "--config", ""], ""],
  [["run", "--", "--c"], ""],
])("bash completes %j", (words, offered) => {
  expect(complete(...words)).toBe(offered);
});

test("the JSON Schema refuses unknown keys, requires none, and describes each", async () => {
  const schema = JSON.parse((await runCommand(["schema"])).stdout);
  expect([schema.additionalProperties, schema.required]).toEqual([false, undefined]);
  expect(schema.properties.secrets.properties.mode.enum).toEqual(["hide", "observe", "block"]);
  expect(schema.properties.secrets.properties.files.description).toMatch(/globs/);
});
