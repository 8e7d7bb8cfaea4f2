// Texts that hold a secret, in places that other people chose. Each is `{ text, start, end, file }`.
import { createHash } from "node:crypto";

const LOWER = "abcdefghijklmnopqrstuvwxyz";
const BASE62 = `${LOWER}${LOWER.toUpperCase()}0123456789`;

const drawn = (alphabet, length, seed) =>
  [...createHash("shake256", { outputLength: length }).update(seed).digest()]
    .map((byte) => alphabet[byte % alphabet.length])
    .join("");

/** What an author writes where the reader's secret goes: `YOUR_API_KEY`, `<your token>`, `my-secret`, `mypassword`. */
const SECRET = "(?:api[_ -]?key|(?:access|secret|private)[_ -]?key|token|secret|passw(?:or)?d)";
const STAND_IN = new RegExp(
  `<your[\\w -]{0,30}${SECRET}(?:[_ -]here)?>|(?<![\\w$.<{-])your[_-][\\w-]{0,30}${SECRET}(?:[_-]here)?(?![\\w-])|(?<=["'])my[_-]?${SECRET}(?=["'](?! ?(?:[:\\]]|=>)))`,
  "gi",
);

/** Puts a generated value in each stand-in's place, and keeps the lines around it. A line counts once. */
export function plantedExamples(texts) {
  const examples = new Map();
  for (const { file, text } of texts) {
    for (const { 0: standIn, index } of text.matchAll(STAND_IN)) {
      const before = text.slice(Math.max(0, index - 300), index).replace(/^.*\n/, "");
      const after = text.slice(index + standIn.length, index + standIn.length + 300);
      const line = before.slice(before.lastIndexOf("\n") + 1).trimStart() + standIn;
      const kinds = /passw/i.test(standIn)
        ? [drawn(BASE62, 16, line), `Heron${drawn("123456789", 4, line)}#`]
        : [drawn(BASE62, 32, line), drawn("0123456789abcdef", 32, line)];
      for (const value of kinds) {
        const start = before.length;
        examples.set(line + value, { file, text: before + value + after, start, end: start + value.length });
      }
    }
  }
  return [...examples.values()];
}

const GENERATORS = {
  numeric: "0123456789",
  hex: "0123456789abcdef",
  alphaNumeric: `${LOWER}0123456789`,
  alphaNumericExtendedShort: `${LOWER}0123456789_-`,
  alphaNumericExtended: `${LOWER}0123456789=_-`,
  alphaNumericExtendedLong: `${LOWER}0123456789/=_+-`,
};
const PART = /"([^"\\]*)"|secrets\.NewSecret\((\w+)\("(\d+)[,\d]*"\)\)/g;
const SAMPLE = new RegExp(`generateSampleSecret\\("([\\w-]+)",((?:\\s*(?:${PART.source})\\s*\\+?)+)\\)`, "g");

/**
 * The scanner builds its examples from a service's name and a generated value. Each is tried as the scanner writes it,
 * and then with nothing but the service's name beside it.
 */
export function scannerExamples(texts) {
  return texts
    .flatMap(({ text }) => [...text.matchAll(SAMPLE)])
    .flatMap(([whole, service, parts]) => {
      const value = [...parts.matchAll(PART)]
        .map(({ 1: fixed, 2: kind, 3: size, index }) => fixed ?? drawn(GENERATORS[kind], Number(size), whole + index))
        .join("");
      return [`${service}_api_token = "`, `${service}: "`].map((before) => ({
        text: `${before}${value}"`,
        start: before.length,
        end: before.length + value.length,
      }));
    });
}
