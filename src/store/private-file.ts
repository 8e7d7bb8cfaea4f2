// Files that only their owner may read, and that appear whole or not at all, however many processes race.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { dirname } from "node:path";
import { CoatcheckError, codeOf } from "../errors.js";
import { full } from "./problems.js";

export function fileProblem(path: string, error: unknown): CoatcheckError {
  const code = codeOf(error);
  if (code === "ENOSPC" || code === "EDQUOT") return full(`Free some space on the disk that holds ${path}.`);
  return new CoatcheckError("store", `cannot use ${path} (${code}). Check its permissions, or set COATCHECK_HOME.`);
}

export function readPrivate(path: string): string | undefined {
  try {
    return fs.readFileSync(path, "utf8").trim();
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw fileProblem(path, error);
  }
}

/** Does nothing if the file exists: the first writer wins. */
export function createPrivate(path: string, content: string): void {
  if (fs.existsSync(path)) return;
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    try {
      fs.writeFileSync(draft, content, { mode: 0o600, flag: "wx", flush: true });
      publish(draft, path);
    } finally {
      fs.rmSync(draft, { force: true });
    }
    flushFolder(dirname(path));
  } catch (error) {
    throw fileProblem(path, error);
  }
}

/** Does nothing if `from` is gone: another process has moved it. */
export function movePrivate(from: string, to: string): void {
  try {
    fs.renameSync(from, to);
    flushFolder(dirname(to));
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw fileProblem(to, error);
  }
}

function publish(draft: string, path: string): void {
  try {
    fs.linkSync(draft, path);
  } catch (error) {
    // Some file systems have no hard links. There, a racing reader may see a short file, which it refuses.
    if (codeOf(error) !== "EEXIST") fs.copyFileSync(draft, path, fs.constants.COPYFILE_EXCL);
  }
}

function flushFolder(folder: string): void {
  if (process.platform === "win32") return; // Windows cannot flush a folder
  const descriptor = fs.openSync(folder, "r");
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}
