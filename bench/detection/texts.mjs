// Fetches a package once, with apt or npm, and reads its text files. Nothing in a package is run.
import { isUtf8 } from "node:buffer";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";

const CACHE = process.env.DETECTION_CACHE ?? join(tmpdir(), "coatcheck-detection");
/** An agent seldom reads more of a file, and no one package should outweigh the rest. */
const MAX_FILE = 200_000;
const MAX_PACKAGE = 2_000_000;

export const digest = (text) => createHash("sha256").update(text).digest("hex");

function fetched(spec) {
  const folder = join(CACHE, spec.replace(/[^\w.-]/g, "_"));
  if (existsSync(folder)) return folder;
  const partial = `${folder}.partial`;
  rmSync(partial, { recursive: true, force: true });
  mkdirSync(partial, { recursive: true });
  const run = (program, ...args) => execFileSync(program, args, { cwd: partial, stdio: ["ignore", "ignore", "pipe"] });
  if (spec.includes("=")) run("apt-get", "source", "--download-only", "--tar-only", spec);
  else run("npm", "pack", "--ignore-scripts", spec);
  for (const name of readdirSync(partial)) {
    if (/\.orig\.tar\.\w+$|\.tgz$/.test(name)) run("tar", "xf", name, "--strip-components=1");
    rmSync(join(partial, name));
  }
  renameSync(partial, folder);
  return folder;
}

/** All of a package's files that are UTF-8 text, as `{ file, text }`, in an order that depends on their names alone. */
export function allTextsOf(spec) {
  const folder = fetched(spec);
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .map((file) => ({ file, bytes: readFileSync(join(folder, file)), order: digest(file) }))
    .filter(({ bytes }) => bytes.length <= MAX_FILE && !bytes.includes(0) && isUtf8(bytes))
    .sort((a, b) => (a.order < b.order ? -1 : 1))
    .map(({ file, bytes }) => ({ spec, file, text: bytes.toString() }));
}

/** The first `MAX_PACKAGE` characters' worth of them. */
export function textsOf(spec) {
  let size = 0;
  return allTextsOf(spec).filter(({ text }) => {
    size += text.length;
    return size <= MAX_PACKAGE;
  });
}
