// Turns a file's bytes into text, however an editor or a shell saved them.
import { isUtf8 } from "node:buffer";

/** How much of a file without a byte order mark is looked at to tell UTF-16. */
const SNIFFED_BYTES = 512;

/** Reads UTF-8 and UTF-16, with or without a byte order mark, and anything else as Windows-1252. */
export function decodeText(bytes: Buffer): string {
  const encoding = utf16Order(bytes);
  if (encoding) {
    const units = Buffer.from(bytes.subarray(0, bytes.length & ~1));
    return withoutMark((encoding === "be" ? units.swap16() : units).toString("utf16le"));
  }
  if (isUtf8(bytes) || bytes.subarray(0, 3).toString("hex") === "efbbbf") return withoutMark(bytes.toString());
  // Node's TextDecoder reads this range as Latin-1 in some versions.
  return bytes.toString("latin1").replace(/[\x80-\x9f]/g, (byte) => WINDOWS_1252.charAt(byte.charCodeAt(0) - 0x80));
}

/** The end of a line of ASCII, as it shows in the bytes of UTF-16. Real UTF-16 has a NUL after each newline. */
const PAIRED_LINE = /[ -~]{6}\r?\n(?!\0)|\w[=:] ?[!-~]{6,256}\r?$|[!-~]{20}$/;

/**
 * The first line of decoded text that was saved in another encoding than the rest, or in UTF-32. Such text shows as
 * NULs; or, where UTF-16 was expected, each two of its bytes have become one character.
 */
export function garbledLine(text: string): number | undefined {
  const paired = Buffer.from(text, "utf16le").toString("latin1").search(PAIRED_LINE) >> 1;
  const at = Math.min(...[text.indexOf("\0"), paired].filter((offset) => offset >= 0));
  return at === Infinity ? undefined : text.slice(0, at).split("\n").length;
}

const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

const withoutMark = (text: string): string => text.replace(/^\uFEFF+/, "");

function utf16Order(bytes: Buffer): "le" | "be" | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "le";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "be";
  const head = bytes.subarray(0, SNIFFED_BYTES);
  const zerosAt = (parity: number): number => head.filter((byte, at) => byte === 0 && at % 2 === parity).length;
  const [even, odd] = [zerosAt(0), zerosAt(1)];
  if (odd > head.length / 4 && even < odd / 8) return "le";
  if (even > head.length / 4 && odd < even / 8) return "be";
  return undefined;
}
