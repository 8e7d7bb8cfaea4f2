// Where the master key comes from: COATCHECK_MASTER_KEY, or else master.key in the home folder.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { CoatcheckError } from "../errors.js";
import { masterIdOf } from "./header.js";
import { createPrivate, movePrivate, readPrivate } from "./private-file.js";
import { KEY_BYTES } from "./seal.js";

export interface MasterKeySource {
  /** The key for a store that has no header yet. */
  forNewStore(): Buffer;
  /** The key that a header names; throws if this source does not have it. */
  find(masterId: string): Buffer;
  /** The key that is to follow `current`. Both are safe from a crash before this returns. */
  successor(current: Buffer): Buffer;
}

export function masterKeySource(home: string, env: NodeJS.ProcessEnv): MasterKeySource {
  return env.COATCHECK_MASTER_KEY === undefined ? fromFile(home) : fromEnvironment(env);
}

export function fixedKey(key: Buffer): MasterKeySource {
  return { forNewStore: () => key, find: () => key, successor: () => key };
}

export function retiredKeyFile(home: string, masterId: string): string {
  return join(home, `master.key.${masterId}.old`);
}

function fromEnvironment(env: NodeJS.ProcessEnv): MasterKeySource {
  const key = decode(env.COATCHECK_MASTER_KEY, "COATCHECK_MASTER_KEY");
  return {
    forNewStore: () => key,
    find: (masterId) => checked(key, masterId, "COATCHECK_MASTER_KEY"),
    successor: () => decode(env.COATCHECK_NEW_MASTER_KEY, "COATCHECK_NEW_MASTER_KEY"),
  };
}

// A rotation writes the next key beside master.key, then the header. Whoever next finds that the header names the
// waiting key moves it into place, so a crash between any two steps leaves a store that opens.
function fromFile(home: string): MasterKeySource {
  const path = join(home, "master.key");
  const waiting = (masterId: string): string => `${path}.${masterId}.next`;
  const write = (to: string, key: Buffer): void => createPrivate(to, `${key.toString("base64")}\n`);

  return {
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
  };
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
