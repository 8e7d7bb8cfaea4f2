// AES-256-GCM. A sealed record is: version (1 byte), random nonce (12), ciphertext, tag (16).
// Its place is authenticated with it, so a record that is copied to another caller or log does not open.
import { type CipherGCM, createCipheriv, createDecipheriv, createHmac, type KeyObject, randomBytes } from "node:crypto";
import { DamagedRecord } from "./problems.js";

export const KEY_BYTES = 32;

const VERSION = Buffer.of(1);
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const BODY_START = VERSION.length + NONCE_BYTES;

// Setting up a cipher is most of the cost of a small record, and much cheaper when several are set up in a row.
const CIPHERS_PER_DRAW = 32;
const unused = new WeakMap<KeyObject, { nonce: Buffer; cipher: CipherGCM }[]>();

/** Each has a random nonce of its own, and is handed out once. */
function nextCipher(key: KeyObject): { nonce: Buffer; cipher: CipherGCM } {
  const next = unused.get(key)?.pop();
  if (next) return next;
  const nonces = randomBytes(NONCE_BYTES * CIPHERS_PER_DRAW);
  const drawn = Array.from({ length: CIPHERS_PER_DRAW }, (_, i) => {
    const nonce = nonces.subarray(i * NONCE_BYTES, (i + 1) * NONCE_BYTES);
    return { nonce, cipher: createCipheriv("aes-256-gcm", key, nonce) };
  });
  unused.set(key, drawn);
  return nextCipher(key);
}

export function seal(key: KeyObject, place: string, text: string): Buffer {
  const { nonce, cipher } = nextCipher(key);
  cipher.setAAD(Buffer.from(place));
  return Buffer.concat([VERSION, nonce, cipher.update(text, "utf8"), cipher.final(), cipher.getAuthTag()]);
}

export function unseal(key: KeyObject, place: string, sealed: Buffer): string {
  if (sealed.length < BODY_START + TAG_BYTES) throw new DamagedRecord("is cut short");
  if (sealed[0] !== VERSION[0])
    throw new DamagedRecord("has an unknown version; if a newer version of coatcheck wrote it, upgrade instead");
  const decipher = createDecipheriv("aes-256-gcm", key, sealed.subarray(VERSION.length, BODY_START));
  decipher.setAAD(Buffer.from(place)).setAuthTag(sealed.subarray(-TAG_BYTES));
  const clear = decipher.update(sealed.subarray(BODY_START, -TAG_BYTES));
  try {
    decipher.final();
  } catch {
    throw new DamagedRecord("fails its integrity check");
  }
  return clear.toString();
}

/** Tells one sealed record from any other at the same position: the first 8 bytes (version and nonce) in hex. */
export function markOf(sealed: Buffer): string {
  return sealed.toString("hex", 0, 8);
}

export function keyedDigest(key: Buffer, text: string): Buffer {
  return createHmac("sha256", key).update(text).digest();
}
