// Made-up secrets. Each holds the same mark, so that one search finds any of them anywhere.
import { randomInt } from "node:crypto";
import { crc32 } from "node:zlib";

const ALPHABET = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

export const MARK = "Zq7xK2w";
export const PLACEHOLDER = /CCK[0-9A-HJKMNP-TV-Z]{13}/;

export const pick = (items) => items[randomInt(items.length)];
export const word = (length) => Array.from({ length }, () => pick(ALPHABET)).join("");

/** Only a setting shows it to be a secret. */
export const password = () => MARK + word(11);

export function token() {
  const body = MARK + word(30 - MARK.length);
  const sum = crc32(body);
  const digits = [5, 4, 3, 2, 1, 0].map((place) => ALPHABET[Math.floor(sum / 62 ** place) % 62]);
  return ["ghp", body + digits.join("")].join("_");
}
