import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { landCall } from "../../src/syntax/landing.js";
import { PLAIN } from "../../src/syntax/origin.js";
import { spliceText } from "../../src/wire/json/edits.js";

export const P = "CCK7Q2M9XA4TBW3E";

export class Stopped extends Error {}

/** The input that the client gets. `§` stands for the placeholder, and `held` is a value or `{ value, origin }`. */
export function land({ name, input, form }, held, options?) {
  const call = { name, form, input: input.replaceAll("§", P) };
  const spelled = typeof held === "string" ? { value: held, origin: PLAIN } : held;
  const landing = landCall(call, (found) => (found === P ? spelled : undefined), options);
  if (landing.kind === "stopped") throw new Stopped(landing.reason);
  return spliceText(call.input, landing.edits);
}

export const landArguments = (name, args, held, options?) =>
  JSON.parse(land({ name, input: JSON.stringify(args), form: "json" }, held, options));
export const command = (text, held) => landArguments("Bash", { command: text }, held).command;
export const file = (path, content, held, options?) =>
  landArguments("Write", { file_path: path, content }, held, options).content;

/** Runs a program in an empty folder that holds `files`, and gives what it printed. */
export function output(program, args, files = {}) {
  const cwd = mkdtempSync(join(tmpdir(), "coatcheck-landing-"));
  try {
    for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content as string);
    const env = { PATH: process.env.PATH, HOME: cwd, LC_ALL: "C.UTF-8" };
    return spawnSync(program, args, { cwd, env, input: "", encoding: "utf8" }).stdout;
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
