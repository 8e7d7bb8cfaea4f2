// The checksums that vendors put in their tokens.

const BASE62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/** Written out because `zlib` is slow to load, and tokens are short and rare. */
function crc32(text: string): number {
  let crc = -1;
  for (let at = 0; at < text.length; at++) {
    crc ^= text.charCodeAt(at);
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (0xedb88320 & -(crc & 1));
  }
  return ~crc >>> 0;
}

/** GitHub and npm: the last six characters are the CRC-32 of the random part, in base 62. */
export function base62Crc(token: string): boolean {
  const stated = [...token.slice(-6)].reduce((sum, digit) => sum * 62 + BASE62.indexOf(digit), 0);
  return stated === crc32(token.slice(token.indexOf("_") + 1, -6));
}

/** GitLab's routable tokens: the last seven characters are the CRC-32 of the rest, in base 36. */
export const base36Crc = (token: string): boolean => Number.parseInt(token.slice(-7), 36) === crc32(token.slice(0, -7));

/** Atlassian: the last eight characters are the CRC-32 of the rest, in hex. */
export const hexCrc = (token: string): boolean => Number.parseInt(token.slice(-8), 16) === crc32(token.slice(0, -8));

/** Grafana: after the last underscore stands the CRC-32 of the rest, in hex with the low byte first. */
export const reversedHexCrc = (token: string): boolean =>
  Buffer.from(token.slice(-8), "hex").reverse().toString("hex") ===
  crc32(token.slice(0, -9)).toString(16).padStart(8, "0");
