import fc from "fast-check";
import { expect, test } from "vitest";
import { canBeKnown, createKnownValues } from "../../src/detect/known.js";
import { mark, randomSource } from "./support.js";

const random = randomSource("known");

function knowing(...values: string[]) {
  const known = createKnownValues<string>();
  for (const value of values) known.add(value, value);
  return known;
}

function expectSighted(value: string, expected: string) {
  const text = expected.replace(/[«»]/g, "");
  const sightings = knowing(value).find(text);
  expect(mark(text, sightings)).toBe(expected);
  for (const { item } of sightings) expect(item).toBe(value);
}

test("a long value is found inside a word, and a short one only as a whole word", () => {
  const long = random.alnum(12);
  expectSighted(long, `x«${long}»y «${long}»`);
  for (const short of ["k", "k7", "k7q", "k7q2m", "k7q2mz", "k7q2mz81xp4"]) {
    expectSighted(short, `«${short}» a${short} ${short}1 (\\n«${short}») %20«${short}»_ «${short}»`);
  }
});

test("two values that overlap are both sighted, and one inside another is not", () => {
  const [a, b, c] = [random.alnum(6), random.alnum(8), random.alnum(10)];
  const text = a + b + c;
  const sighted = knowing(a + b, b + c, b + c.slice(0, 5)).find(text);
  expect(sighted.map(({ start, end }) => text.slice(start, end))).toEqual([a + b, b + c]);
});

test.each(['p"a\\ss/é<&>9 x7', 'é"1\\zq', "ключ-😀-12345678"])("%s is found escaped and percent-encoded", (value) => {
  const plain = (text: string) => JSON.stringify(text).slice(1, -1);
  const ascii = (text: string) =>
    plain(text)
      .replace(/[^ -~]|[<>&]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .replaceAll("/", "\\/");
  const percent = encodeURIComponent(value);
  const spellings = [
    ...[plain, ascii].flatMap((once) => [once(value), once(once(value)), once(plain(once(value)))]),
    percent,
    percent.replace(/%../g, (code) => code.toLowerCase()),
    encodeURIComponent(percent),
    new URLSearchParams({ v: value }).toString().slice(2),
  ];
  for (const spelling of spellings) expectSighted(value, `first line\nv="«${spelling}»" %41\\t`);
});

test.each([6, 8, 11, 12, 13, 40])(
  "a value of %i characters is found in hex, and in base64 at each alignment",
  (length) => {
    const value = `${random.alnum(length - 3)}?~>`;
    const hex = Buffer.from(value).toString("hex");
    expectSighted(value, `0x«${hex}» 20«${hex.toUpperCase()}»0a`);
    expectSighted(value, `echo «${Buffer.from(value).toString("base64")}» | base64 -d`);
    for (const encoding of ["base64", "base64url"] as const) {
      for (const before of ["user:", "users:", "my user:"]) {
        const text = Buffer.from(`${before}${value} and more`).toString(encoding);
        const [start, end] = [Math.floor((before.length * 4) / 3), Math.ceil(((before.length + length) * 4) / 3)];
        expect(knowing(value).find(text)).toEqual([{ start, end, item: value }]);
      }
    }
  },
);

test("a value that was found with escapes is known without them", () => {
  expectSighted("k7q%40z81m", "login «k7q@z81m» failed");
  expectSighted('k7q\\"z81m', 'login «k7q"z81m» failed');
});

test("base64 that is wrapped gives a sighting on each line", () => {
  const value = random.alnum(120);
  expectSighted(
    value,
    Buffer.from(value)
      .toString("base64")
      .replace(/.{1,76}/g, "«$&»\n"),
  );
});

test("adding and finding interleave, with many values that share a prefix", () => {
  const known = createKnownValues<number>();
  const nth = (index: number) => `acme-production-${index.toString(36)}-key`;
  for (let index = 0; index < 100_000; index++) {
    known.add(nth(index), index);
    if (index % 9973 > 0) continue;
    const text = `${nth(index + 1)} ${nth(index)} ${nth(index >> 1)}`;
    expect(known.find(text).map(({ item }) => item)).toEqual([index, index >> 1]);
  }
});

test("sampling finds what a plain search finds, at any offset", () => {
  const word = fc.stringMatching(/^[g-kG-K→]{1,20}$/);
  const offset = fc.oneof(fc.nat(9), fc.integer({ min: 15 * 1024 - 40, max: 15 * 1024 + 5 }));
  fc.assert(
    fc.property(fc.uniqueArray(word, { minLength: 2, maxLength: 12 }), offset, (words, margin) => {
      const values = words
        .filter((_, index) => index % 2 === 0)
        .filter((value) => words.every((other) => other === value || !other.includes(value)));
      const text = " ".repeat(margin) + words.join(" ");
      const expected = words.filter((it) => values.includes(it));
      expect(
        knowing(...values)
          .find(text)
          .map(({ start, end }) => text.slice(start, end)),
      ).toEqual(expected);
    }),
    { seed: 4, numRuns: 300 },
  );
});

test("common words and stock defaults cannot be known", () => {
  for (const value of [
    "postgres",
    "Password1!",
    "admin123",
    "sunshine",
    "changeme",
    "12345678",
    "8080",
    "true",
    "test-user",
    "aaaaaaaa",
    "x1",
  ]) {
    expect(canBeKnown(value), value).toBe(false);
  }
  for (const value of ["wren4821", "k7q2", "maple-orbit-candle", random.alnum(16)])
    expect(canBeKnown(value), value).toBe(true);
});
