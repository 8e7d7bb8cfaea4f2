// Seeded made-up values, and a short way to write what must be hidden.
import { createHash } from "node:crypto";
import { parseConfig } from "../../src/config/load.js";
import { createDetector } from "../../src/detect/detector.js";

const ALPHANUMERIC = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

export function randomSource(seed: string) {
  let counter = 0;
  const bytes = (count: number) =>
    createHash("shake256", { outputLength: count }).update(`${seed}/${counter++}`).digest();
  const below = (limit: number) => bytes(4).readUInt32BE() % limit;
  const from = (alphabet: string, length: number) =>
    Array.from(bytes(length), (byte) => alphabet[byte % alphabet.length]).join("");
  return { bytes, below, from, alnum: (length: number) => from(ALPHANUMERIC, length) };
}

export type Random = ReturnType<typeof randomSource>;

export const detectorWith = (secrets = {}) => createDetector(parseConfig({ secrets }).secrets);

const MAKERS: Record<string, (random: Random, size: number) => string> = {
  alnum: (random, size) => `${random.alnum(size - 3)}7q2`,
  hex: (random, size) => random.bytes(size / 2).toString("hex"),
  base64: (random, size) => random.bytes(size).toString("base64"),
  uuid: (random) =>
    random
      .bytes(16)
      .toString("hex")
      .replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
  strong: (random) => `${random.alnum(6)}${random.from("!%*+=?^_", 1)}4${random.alnum(8)}`,
  human: (random) => `Marble${["fox", "heron", "cliff"][random.below(3)]}${1000 + random.below(999)}!`,
  weak: (random) => `walrus${10 + random.below(89)}`,
  words: () => ["maple", "orbit", "candle", "tundra"].join("-"),
  basic: (random) => Buffer.from(`ci:${random.alnum(14)}`).toString("base64"),
};

/** Fills in `<<hex32>>` and the like. `«…»` marks what must be hidden; the marks are not part of `text`. */
export function sample(template: string, seed = "1") {
  const random = randomSource(seed + template);
  const marked = template.replace(/<<(base64|[a-z]+):?(\d*)>>/g, (_, kind, size) => MAKERS[kind](random, Number(size)));
  return { marked, text: marked.replace(/[«»]/g, "") };
}

export function mark(text: string, spans: { start: number; end: number }[]) {
  return spans.reduceRight(
    (all, { start, end }) => `${all.slice(0, start)}«${all.slice(start, end)}»${all.slice(end)}`,
    text,
  );
}

export const githubToken = (random: Random) => `${"ghp"}_${random.alnum(36)}`;

export const armour = (label: string, lines: string[]) => [
  `${"-".repeat(5)}BEGIN ${label}-----`,
  ...lines,
  `${"-".repeat(5)}END ${label}-----`,
];

const dumped = (row: (bytes: string, hex: string[], offset: number) => string) => (text: string) =>
  (text.match(/.{1,16}/gs) as string[])
    .map((bytes, index) => row(bytes, Buffer.from(bytes).toString("hex").match(/../g) as string[], index * 16))
    .join("\n");
const offset = (at: number, radix: number, width: number) => at.toString(radix).padStart(width, "0");
const dotted = (bytes: string) => bytes.replaceAll("\n", ".");
const paired = (hex: string[]) => hex.join("").replace(/.{4}(?=.)/g, "$& ");

/** Text as each program prints it. */
export const DUMPS = {
  xxd: dumped((bytes, hex, at) => `${offset(at, 16, 8)}: ${paired(hex).padEnd(39)}  ${dotted(bytes)}`),
  "hexdump -C": dumped((bytes, hex, at) => {
    const cells = `${hex.slice(0, 8).join(" ")}  ${hex.slice(8).join(" ")}`;
    return `${offset(at, 16, 8)}  ${cells.padEnd(48)}  |${dotted(bytes)}|`;
  }),
  hexdump: dumped((_, hex, at) => {
    const even = hex.length % 2 ? [...hex, "00"] : hex;
    return `${offset(at, 16, 7)} ${paired(even.map((_, index) => even[index ^ 1]))}`;
  }),
  "od -c": dumped((bytes, _, at) => offset(at, 8, 7) + bytes.replace(/./g, "   $&").replaceAll("\n", "  \\n")),
  "od -An -c": dumped((bytes) => bytes.replace(/./g, "   $&").replaceAll("\n", "  \\n")),
  "od -b": dumped((_, hex, at) =>
    [offset(at, 8, 7), ...hex.map((it) => offset(Number.parseInt(it, 16), 8, 3))].join(" "),
  ),
  "od -tx1 -c": dumped(
    (bytes, hex, at) =>
      `${offset(at, 8, 7)}  ${hex.join("  ")}\n       ${bytes.replace(/./g, "   $&").replaceAll("\n", "  \\n")}`,
  ),
  "od -An -tx1": dumped((_, hex) => ` ${hex.join(" ")}`),
};
