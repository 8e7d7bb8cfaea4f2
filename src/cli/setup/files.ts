// Reads and writes the files that setup edits. A link stays a link, and a file is replaced whole or not at all.
import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { causeOf, printable } from "../../config/file.js";
import { CoatcheckError, codeOf } from "../../errors.js";
import { foldersUp } from "../agents/settings.js";

export const PRIVATE = 0o600;
const BYTE_ORDER_MARK = "\uFEFF";

export interface Content {
  text: string;
  /** The byte order mark that stands before the text, if any. */
  mark: string;
  mode: number;
}

export const cannotEdit = (file: string, why: string, next: string): CoatcheckError =>
  new CoatcheckError("config", `cannot edit ${printable(file)}: ${why}. ${next}`);

/** Where the file really is, or would be. */
export function realFile(path: string): string {
  if (fs.existsSync(path)) return fs.realpathSync(path);
  if (dirname(path) === path) return path;
  const parent = realFile(dirname(path));
  if (fs.existsSync(parent) && fs.statSync(parent).isDirectory() && fs.lstatSync(path, { throwIfNoEntry: false }))
    throw cannotEdit(path, "it is a link to nothing", "Repair or remove the link.");
  return join(parent, basename(path));
}

export function readContent(file: string): Content | undefined {
  let bytes: Buffer;
  let mode: number;
  try {
    const stats = fs.statSync(file);
    if (!stats.isFile()) throw cannotEdit(file, "it is not a plain file", "Put one in its place.");
    [bytes, mode] = [fs.readFileSync(file), stats.mode & 0o777];
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error instanceof CoatcheckError ? error : cannotEdit(file, causeOf(error), "Check its permissions.");
  }
  if (!isUtf8(bytes) || bytes.includes(0)) throw cannotEdit(file, "it is not UTF-8 text", "Save it as UTF-8.");
  const text = bytes.toString();
  const mark = text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "";
  return { text: text.slice(mark.length), mark, mode };
}

/** The outermost folder above `file` that does not exist yet. */
export const missingFolder = (file: string): string | undefined =>
  foldersUp(dirname(file)).findLast((folder) => !fs.existsSync(folder));

/** Settings that a tool such as Nix generates are read-only, and would be generated again without our part. */
export function checkWritable(file: string): void {
  try {
    for (const path of [file, dirname(missingFolder(file) ?? file)])
      if (fs.existsSync(path)) fs.accessSync(path, fs.constants.W_OK);
  } catch {
    throw cannotEdit(file, "it is read-only", 'Make it writable, or use "coatcheck run".');
  }
}

export function writeContent(file: string, { text, mark, mode }: Content): void {
  const draft = `${file}.${randomUUID()}.tmp`;
  try {
    fs.mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    fs.writeFileSync(draft, mark + text, { mode: PRIVATE, flag: "wx", flush: true });
    fs.chmodSync(draft, mode);
    fs.renameSync(draft, file);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw cannotEdit(file, causeOf(error), "Check its permissions and the free space.");
  }
}

/** Also removes the folders from the file's own up to `outermost`, as far as they are empty. */
export function removeFile(file: string, outermost: string | undefined): void {
  fs.rmSync(file, { force: true });
  const folders = foldersUp(dirname(file));
  for (const folder of folders.slice(0, folders.indexOf(outermost ?? "") + 1))
    if (fs.existsSync(folder) && fs.readdirSync(folder).length === 0) fs.rmdirSync(folder);
}
