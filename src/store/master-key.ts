// Where the master key comes from: COATCHECK_MASTER_KEY, or else master.key in the home folder, or the keychain.
import { randomBytes, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { CoatcheckError } from "../errors.js";
import { masterIdOf } from "./header.js";
import { type Keychain, systemKeychain } from "./keychain.js";
import { createPrivate, movePrivate, readPrivate } from "./private-file.js";
import { KEY_BYTES } from "./seal.js";

const IN_KEYCHAIN = "The master key is in the system's keychain.";

const keyFile = (home: string): string => join(home, "master.key");
const entryName = (masterId: string): string => `master key ${masterId}`;

export interface MasterKeySource {
  /** Whether there is a key already. */
  exists(): boolean;
  /** The key for a store that has no header yet. */
  forNewStore(): Buffer;
  /** The key that a header names; throws if this source does not have it. */
  find(masterId: string): Buffer;
  /** The key that is to follow `current`. Both are safe from a crash before this returns. */
  successor(current: Buffer): Buffer;
  /** Where a key is kept once it has a successor, if this source keeps it. */
  retiredPlace?(masterId: string): string;
}

export function masterKeySource(home: string, env: NodeJS.ProcessEnv, keychain = systemKeychain): MasterKeySource {
  return env.COATCHECK_MASTER_KEY === undefined ? fromHome(home, keychain) : fromEnvironment(env);
}

export function fixedKey(key: Buffer): MasterKeySource {
  return { exists: () => true, forNewStore: () => key, find: () => key, successor: () => key };
}

function retiredKeyFile(home: string, masterId: string): string {
  return join(home, `master.key.${masterId}.old`);
}

function fromEnvironment(env: NodeJS.ProcessEnv): MasterKeySource {
  const key = decode(env.COATCHECK_MASTER_KEY, "COATCHECK_MASTER_KEY");
  return {
    exists: () => true,
    forNewStore: () => key,
    find: (masterId) => checked(key, masterId, "COATCHECK_MASTER_KEY"),
    successor: () => decode(env.COATCHECK_NEW_MASTER_KEY, "COATCHECK_NEW_MASTER_KEY"),
  };
}

/** master.key holds the key itself, or says that the keychain does. */
function fromHome(home: string, keychain: Keychain): MasterKeySource {
  const path = keyFile(home);
  return readPrivate(path)?.startsWith(IN_KEYCHAIN) ? fromKeychain(path, keychain) : fromFile(home);
}

// A rotation writes the next key beside master.key, then the header. Whoever next finds that the header names the
// waiting key moves it into place, so a crash between any two steps leaves a store that opens.
function fromFile(home: string): MasterKeySource {
  const path = keyFile(home);
  const waiting = (masterId: string): string => `${path}.${masterId}.next`;
  const write = (to: string, key: Buffer): void => createPrivate(to, `${key.toString("base64")}\n`);

  return {
    exists: () => existsSync(path),
    forNewStore(): Buffer {
      write(path, randomBytes(KEY_BYTES));
      return decode(readPrivate(path), path);
    },
    find(masterId: string): Buffer {
      if (readPrivate(waiting(masterId)) !== undefined) movePrivate(waiting(masterId), path);
      const text = readPrivate(path);
      if (text !== undefined) return checked(decode(text, path), masterId, path);
      throw new CoatcheckError(
        "store",
        `the store exists, but its master key ${path} is missing. Restore that file, or set COATCHECK_MASTER_KEY.`,
      );
    },
    successor(current: Buffer): Buffer {
      const next = randomBytes(KEY_BYTES);
      write(retiredKeyFile(home, masterIdOf(current)), current);
      write(waiting(masterIdOf(next)), next);
      return next;
    },
    retiredPlace: (masterId) => retiredKeyFile(home, masterId),
  };
}

// Each key has an entry of its own, named by its id, so a rotation only adds one.
function fromKeychain(path: string, keychain: Keychain): MasterKeySource {
  return {
    exists: () => true,
    forNewStore: () => keep(keychain, randomBytes(KEY_BYTES)),
    find(masterId: string): Buffer {
      const text = keychain.get(entryName(masterId));
      if (text !== undefined) return checked(decode(text, "the keychain's entry"), masterId, "the keychain");
      throw new CoatcheckError(
        "store",
        `the keychain has no entry "${entryName(masterId)}" for coatcheck. Unlock it, or put a copy of the master key in ${path}.`,
      );
    },
    successor: () => keep(keychain, randomBytes(KEY_BYTES)),
    retiredPlace: (masterId) => `the keychain, as "${entryName(masterId)}"`,
  };
}

function keep(keychain: Keychain, key: Buffer): Buffer {
  const [name, text] = [entryName(masterIdOf(key)), key.toString("base64")];
  keychain.set(name, text);
  if (keychain.get(name) === text) return key;
  throw new CoatcheckError(
    "store",
    "the keychain did not keep the key, so nothing was changed. Unlock it, and try again.",
  );
}

/** Moves the store's master key into the keychain, or back into master.key. The file changes last, and at once. */
export function placeMasterKey(home: string, key: Buffer, place: "keychain" | "file", keychain = systemKeychain): void {
  const draft = `${keyFile(home)}.${randomUUID()}.tmp`;
  if (place === "keychain") keep(keychain, key);
  createPrivate(draft, `${place === "keychain" ? IN_KEYCHAIN : key.toString("base64")}\n`);
  movePrivate(draft, keyFile(home));
}

function decode(text: string | undefined, origin: string): Buffer {
  const trimmed = text?.trim() ?? "";
  if (/^[\w+/-]{43}=?$/.test(trimmed)) return Buffer.from(trimmed, "base64");
  throw new CoatcheckError(
    "config",
    `${origin} must hold 32 bytes in base64. Put the right key there; "openssl rand -base64 32" makes a new one.`,
  );
}

function checked(key: Buffer, masterId: string, origin: string): Buffer {
  if (masterIdOf(key) === masterId) return key;
  throw new CoatcheckError(
    "store",
    `the master key in ${origin} is wrong for this store. Use the key that the store is sealed with (id ${masterId}).`,
  );
}
