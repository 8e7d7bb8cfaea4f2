// Each shell's completion, in the shell itself. zsh and fish are tried where they are installed.
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BIN, newFolder, runCommand } from "../support/rig.js";

const has = (shell) => spawnSync(shell, ["--version"]).status === 0;

function inShell(shell, args) {
  const home = newFolder();
  writeFileSync(join(home, "coatcheck"), `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"`, { mode: 0o755 });
  writeFileSync(join(home, "mine.yaml"), "");
  const env = { PATH: `${home}:${process.env.PATH}`, HOME: home, TERM: "dumb" };
  return spawnSync(shell, args, { env, cwd: home, encoding: "utf8", timeout: 30_000 }).stdout.trim();
}

const BASH = `eval "$(coatcheck completion bash)"
  COMP_WORDS=(coatcheck "$@"); COMP_CWORD=$#; _coatcheck; printf '%s\\n' "\${COMPREPLY[@]}"`;

test.each([
  [["tr"], "trust"],
  [["comp"], "completion"],
  [["secrets", "f"], "forget"],
  [["trust", "--re"], "--revoke"],
  [["run", "--agent", "cl"], "claude"],
  [["run", "--api", "=", "ch"], "chat"],
  [["setup", "ai"], "aider"],
  [["serve", "--config", ""], ""],
  [["run", "--", "--c"], ""],
])("bash completes %j", (words, offered) => {
  expect(inShell("bash", ["--norc", "-c", BASH, "bash", ...words])).toBe(offered);
});

const LINES = [
  ["secrets f", "forget"],
  ["run --api=ch", "--api=chat"],
  ["serve --config=mi", "--config=mine.yaml"],
];

/** Types the line and a tab into a shell with no start-up files, and has it print what the line became. */
const ZSH = `zmodload zsh/zpty; zpty inner zsh -f
  zpty -w inner 'bindkey -e; eval "$(coatcheck completion zsh)"; print $((6 * 7))ready'
  zpty -r inner out '*42ready*'
  zpty -w inner "coatcheck $1"$'\\t\\C-aprint $((6 * 7))got \\C-e $((6 * 7))end'
  zpty -r inner out '*42end*'; print -r -- $out`;

describe.skipIf(!has("zsh"))("zsh", () => {
  test.each(LINES)("completes %s", (line, offered) => {
    expect(/42got .* (\S+) 42end/.exec(inShell("zsh", ["-fc", ZSH, "zsh", line]))?.[1]).toBe(offered);
  });
});

describe.skipIf(!has("fish"))("fish", () => {
  test.each(LINES)("completes %s", (line, offered) => {
    expect(inShell("fish", ["-Nc", `coatcheck completion fish | source; complete -C 'coatcheck ${line}'`])).toBe(
      offered,
    );
  });
});

test("the JSON Schema refuses unknown keys, requires none, and describes each", async () => {
  const schema = JSON.parse((await runCommand(["schema"])).stdout);
  expect([schema.additionalProperties, schema.required]).toEqual([false, undefined]);
  expect(schema.properties.secrets.properties.mode.enum).toEqual(["hide", "observe", "block"]);
  expect(schema.properties.secrets.properties.files.description).toMatch(/globs/);
});
