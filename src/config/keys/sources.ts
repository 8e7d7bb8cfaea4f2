// The keys of `secrets` that say where the user's own values live.
import { z } from "zod";
import { VARIABLE_NAME } from "../variable-name.js";
import { count, words } from "./common.js";

const path = z.string().min(1);
const variableName = z.string().regex(VARIABLE_NAME, "use a letter, then letters, digits, ., - and _");

export const sourceKeys = {
  env: words.describe("Variables whose values are secrets."),
  files: z
    .array(z.union([path, z.strictObject({ path, optional: z.boolean().default(false) })]))
    .default([])
    .describe("Files, folders and globs that hold secrets. An optional one may be missing."),
  projects: words.describe("Folders whose .env files, at any depth, are searched for values that look like secrets."),
  homeFiles: z.boolean().default(false).describe("Search the usual credential files in the user's home folder."),
  commands: z
    .record(variableName, z.array(z.string()).min(1))
    .default({})
    .describe("For each name, a program and its arguments, whose output is a secret. No shell is used."),
  commandSeconds: count(30).describe("How long each of those commands may take."),
};
