// Reads the small files that configure coatcheck.
import { closeSync, openSync, readSync } from "node:fs";
import { CoatcheckError, codeOf } from "../errors.js";
import { decodeText } from "./text.js";

/** Far above any real configuration or .env file; a wrong path to a disk image or a device stops here. */
const MAX_FILE_MIB = 32;
const CHUNK_BYTES = 64 * 1024;

const CAUSES: Record<string, string> = {
  ENOENT: "it does not exist",
  ENOTDIR: "it does not exist",
  EISDIR: "it is a folder",
  EACCES: "permission was denied",
};

/** Why a file could not be read, in words that are safe to show. */
export const causeOf = (error: unknown): string => CAUSES[codeOf(error)] ?? codeOf(error);

/** `text` with control and direction characters written as escapes, so that a terminal only shows it. */
export const printable = (text: string): string =>
  text.replace(
    /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** `setting` is what named the file, for the error: `--config`, `secrets.files`. */
export function readTextFile(path: string, setting: string): string {
  const refuse = (cause: string): CoatcheckError =>
    new CoatcheckError("config", `cannot read ${printable(path)}: ${cause}. Check ${setting}.`);
  let bytes: Buffer | undefined;
  try {
    bytes = readAtMost(path, MAX_FILE_MIB * 1024 * 1024);
  } catch (error) {
    throw refuse(causeOf(error));
  }
  if (!bytes) throw refuse(`it is larger than ${MAX_FILE_MIB} MiB`);
  return decodeText(bytes);
}

/** Reads in chunks, because a pipe such as `<(command)` has no size. */
function readAtMost(path: string, limit: number): Buffer | undefined {
  const file = openSync(path, "r");
  try {
    const chunks: Buffer[] = [];
    const chunk = Buffer.alloc(CHUNK_BYTES);
    for (let total = 0; total <= limit; ) {
      const size = readSync(file, chunk);
      if (size === 0) return Buffer.concat(chunks);
      chunks.push(Buffer.from(chunk.subarray(0, size)));
      total += size;
    }
    return undefined;
  } finally {
    closeSync(file);
  }
}
