// Works out what edits do to each file, and how to take them back. Nothing is written before `carryOut`.
import { hash } from "node:crypto";
import { rmSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { Edit } from "../agents/agent.js";
import type { Path } from "../agents/settings.js";
import {
  type Content,
  cannotEdit,
  checkWritable,
  missingFolder,
  PRIVATE,
  readContent,
  realFile,
  removeFile,
  writeContent,
} from "./files.js";
import { isEmpty, spliced } from "./formats/format.js";
import { FORMATS } from "./formats/index.js";
import { type FileReceipt, type MadeEdit, type Receipt, receiptPath, type Splice } from "./receipt.js";

/** A coatcheck key, or a password in a URL. */
const SECRET = /cck_[\w-]{43}|:\/\/[^/@\s]+:[^/\s]+@/;

export interface Change {
  file: string;
  format: Edit["format"];
  /** Undefined where there is no file. */
  before: Content | undefined;
  after: Content | undefined;
  steps: { path: Path; from: unknown; to: unknown }[];
  holdsSecret: boolean;
  /** What the receipt says of the file afterwards. */
  receipt: FileReceipt | undefined;
  /** The outermost folder that goes with the file, if that is removed. */
  folder?: string;
}

const digestOf = ({ mark, text }: Content): string => hash("sha256", mark + text);

function wayBack(before: string, after: string): Splice {
  const most = Math.min(before.length, after.length);
  let [start, tail] = [0, 0];
  while (start < most && before[start] === after[start]) start++;
  while (start + tail < most && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return { start, length: after.length - start - tail, text: before.slice(start, before.length - tail) };
}

function edited(text: string, { file, format, path, value }: Edit): string {
  const result = FORMATS[format].set(text, path, value, file);
  if (result !== undefined) return result;
  throw cannotEdit(file, `${path.join(".")} is not written in a form that can be changed safely`, "Simplify it.");
}

function changeOf(file: string, edits: readonly Edit[], owner: string, earlier?: FileReceipt): Change | undefined {
  const { format } = edits[0] as Edit;
  const before = readContent(file);
  let text = before?.text ?? "";
  let made = earlier && before ? earlier.edits : [];
  const steps: Change["steps"] = [];
  const splices: Splice[] = [];
  for (const edit of edits) {
    const { path, value } = edit;
    const get = (at: Path): unknown => FORMATS[format].get(text, at, file);
    const from = get(path);
    if (isDeepStrictEqual(from, value)) continue;
    // Where we replace a value of our own, the way back still leads to the user's.
    const ours = made.find((it) => isDeepStrictEqual([it.path, it.value], [path, from]));
    const depth = path.findIndex((_step, at) => get(path.slice(0, at + 1)) === undefined);
    const first = ours ?? { before: from, depth: depth < 0 ? path.length : depth };
    made = [...made.filter((it) => it !== ours), { ...first, path, value }];
    const next = edited(text, edit);
    splices.push(wayBack(text, next));
    steps.push({ path, from, to: value });
    text = next;
  }
  const holdsSecret = edits.some(({ value }) => SECRET.test(JSON.stringify(value)));
  const isOpen = holdsSecret && process.platform !== "win32" && ((before?.mode ?? 0) & 0o077) !== 0;
  if (steps.length === 0 && !isOpen) return undefined;
  checkWritable(file);

  // systemd and launchd expect their files to be readable.
  const mode = before?.mode ?? (format === "whole" ? 0o644 : PRIVATE);
  const after = { text, mark: before?.mark ?? "", mode: holdsSecret ? mode & 0o700 : mode };
  const fresh = { mode: before?.mode, folder: missingFolder(file), exact: { digest: "", splices: [] } };
  const { exact, ...origin } = earlier && before ? earlier : fresh;
  const isExact = exact && (!earlier || !before || exact.digest === digestOf(before));
  const receipt: FileReceipt = {
    ...origin,
    owner,
    format,
    edits: made,
    exact: isExact ? { digest: digestOf(after), splices: [...exact.splices, ...splices] } : undefined,
  };
  return { file, format, before, after, steps, holdsSecret, receipt };
}

/** A file in which every edit already holds has no change. */
export function changesFor(edits: readonly Edit[], owner: string, { files }: Receipt): Change[] {
  const real = edits.map((edit) => ({ ...edit, file: realFile(edit.file) }));
  return [...new Set(real.map(({ file }) => file))].flatMap((file) => {
    const own = real.filter((edit) => edit.file === file);
    return changeOf(file, own, owner, files[file]) ?? [];
  });
}

/** Where the value that we wrote stands now, if it still does. The user may have moved an item of a list. */
function placeOf({ path, value }: MadeEdit, get: (path: Path) => unknown): Path | undefined {
  const at = path.findIndex((step) => typeof step === "number");
  const list = at < 0 ? undefined : get(path.slice(0, at));
  const moved = Array.isArray(list) ? list.map((_item, position) => path.with(at, position)) : [];
  return [path, ...moved].find((place) => isDeepStrictEqual(get(place), value));
}

/** Takes out only our part, and leaves alone a value that someone has changed since. */
function withoutEdits(file: string, given: string, { format, edits }: FileReceipt): [string, Change["steps"]] {
  let text = given;
  const get = (path: Path): unknown => FORMATS[format].get(text, path, file);
  const steps: Change["steps"] = [];
  for (const edit of edits.toReversed()) {
    const path = placeOf(edit, get);
    if (!path) continue;
    text = edited(text, { file, format, path, value: edit.before });
    steps.push({ path, from: edit.value, to: edit.before });
    for (let length = path.length - 1; length > edit.depth && isEmpty(get(path.slice(0, length))); length--)
      text = FORMATS[format].set(text, path.slice(0, length), undefined, file) ?? text;
  }
  return [text, steps];
}

export function undoing(file: string, receipt: FileReceipt): Change {
  const { format, exact, mode, folder, edits } = receipt;
  const before = readContent(file);
  const change = { file, format, before, holdsSecret: false, receipt: undefined, folder };
  if (!before) return { ...change, after: undefined, steps: [] };
  checkWritable(file);
  if (exact?.digest === digestOf(before)) {
    const text = exact.splices.reduceRight(
      (it, { start, length, text }) => spliced(it, start, start + length, text),
      before.text,
    );
    const steps = edits.map(({ path, value, before }) => ({ path, from: value, to: before }));
    return { ...change, after: mode === undefined ? undefined : { ...before, text, mode }, steps };
  }
  // The file stays private, since it may have been given a secret meanwhile.
  const [text, steps] = withoutEdits(file, before.text, receipt);
  return { ...change, after: mode === undefined && text.trim() === "" ? undefined : { ...before, text }, steps };
}

export function saveReceipt(home: string, receipt: Receipt): void {
  if (!receipt.service && Object.keys(receipt.files).length === 0) rmSync(receiptPath(home), { force: true });
  else writeContent(receiptPath(home), { text: `${JSON.stringify(receipt, null, 2)}\n`, mark: "", mode: PRIVATE });
}

/** Whenever this is cut short, the receipt covers every edit that a file holds. */
export function carryOut(changes: readonly Change[], receipt: Receipt, home: string): void {
  for (const { file, before, after, folder, receipt: entry } of changes) {
    if (readContent(file)?.text !== before?.text)
      throw cannotEdit(file, "it changed while you were asked", "Run the command again.");
    if (entry) {
      receipt.files[file] = entry;
      saveReceipt(home, receipt);
    }
    if (after) writeContent(file, after);
    else removeFile(file, folder);
    if (entry) continue;
    delete receipt.files[file];
    saveReceipt(home, receipt);
  }
}
