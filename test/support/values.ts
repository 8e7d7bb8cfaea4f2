// Made-up credentials in real formats, built at run time.
import { generateKeyPairSync, randomInt } from "node:crypto";
import { crc32 } from "node:zlib";

const ALPHABET = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

export const PLACEHOLDER = /CCK(?:_[A-Z]+_)?[0-9A-HJKMNP-TV-Z]{13}/g;

export function randomWord(length: number, pick: (below: number) => number = randomInt): string {
  let word = "";
  while (word.length < length) word += ALPHABET[pick(ALPHABET.length)];
  return word;
}

export function githubToken(pick?: (below: number) => number): string {
  const body = randomWord(30, pick);
  const sum = crc32(body);
  const digits = [5, 4, 3, 2, 1, 0].map((place) => ALPHABET[Math.floor(sum / 62 ** place) % 62]);
  return ["ghp", body + digits.join("")].join("_");
}

/** A value that only its setting shows to be a secret. */
export const password = (pick?: (below: number) => number): string => `m3${randomWord(14, pick)}K8`;

export function privateKey(): string {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-384" });
  return String(privateKey.export({ type: "pkcs8", format: "pem" })).trim();
}
