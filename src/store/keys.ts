// The keys that callers present to the gateway.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { CoatcheckError } from "../errors.js";
import { createPrivate, readPrivate } from "./private-file.js";

export function newKey(): string {
  return `cck_${randomBytes(32).toString("base64url")}`;
}

export function looksLikeKey(text: string): boolean {
  return /^cck_[\w-]{43}$/.test(text);
}

/** The key of whoever owns the home folder, made on first use. It is not in the store's key ring. */
export function localKey(home: string): string {
  const path = join(home, "local.key");
  createPrivate(path, `${newKey()}\n`);
  const key = readPrivate(path) ?? "";
  if (looksLikeKey(key)) return key;
  throw new CoatcheckError("store", `${path} does not hold a key. Restore it, or delete it to start as a new caller.`);
}
