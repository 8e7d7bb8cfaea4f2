import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { GENERAL_RULES } from "../../src/detect/rules.js";
import { FORMATS } from "../../src/detect/vendors/index.js";
import { looksLikeKey } from "../../src/store/keys.js";
import { detectorWith, githubToken, mark, type Random, randomSource, sample } from "./support.js";

const detector = await detectorWith();
const PRINTABLE = Array.from({ length: 94 }, (_, index) => String.fromCharCode(33 + index));

/** Random text that fits a shape. It knows the syntax that the catalogue uses, and no more. */
function generate(source: string, random: Random) {
  const atoms = source.match(/\((?:\?[:=!])?|\[(?:\\.|[^\]])*\]|\\.|\{[\d,]+\}|./g) as string[];
  let at = 0;
  function choice(): () => string {
    const branches: (() => string)[][] = [[]];
    for (let atom = atoms[at++]; atom && atom !== ")"; atom = atoms[at++]) {
      if (atom === "|") branches.push([]);
      else branches.at(-1)?.push(repeated(single(atom)));
    }
    return () => branches[random.below(branches.length)].map((part) => part()).join("");
  }
  function single(atom: string) {
    if (atom === "(?=" || atom === "(?!") return choice() && (() => "");
    if (atom.startsWith("(")) return choice();
    const alphabet = PRINTABLE.filter((character) => new RegExp(atom).test(character)).join("");
    return () => random.from(alphabet, 1);
  }
  function repeated(part: () => string) {
    const range = { "?": "{0,1}", "+": "{10,12}", "*": "{10,12}" }[atoms[at]] ?? atoms[at];
    if (!/^\{\d/.test(range ?? "")) return part;
    at++;
    const [least, most = least] = (range.match(/\d+/g) as string[]).map(Number);
    return () => Array.from({ length: least + random.below(most - least + 1) }, part).join("");
  }
  return choice()();
}

test("the catalogue has over 150 formats, with distinct ids and bare domains", () => {
  expect(FORMATS.length).toBeGreaterThan(150);
  expect(new Set(FORMATS.map(({ id }) => id)).size).toBe(FORMATS.length);
  for (const { homes } of FORMATS) for (const home of homes) expect(home).toMatch(/^[a-z\d-]+\.[a-z]+$/);
});

test("the gateway's own caller keys are found", () => {
  for (let count = 0; count < 20; count++) {
    const key = `cck_${randomSource(`caller/${count}`).bytes(32).toString("base64url")}`;
    expect(looksLikeKey(key)).toBe(true);
    expect(detector.find(`try ${key}.`)).toMatchObject([{ rule: "coatcheck-key", start: 4, end: 4 + key.length }]);
  }
});

test("the docs list every rule", () => {
  const page = readFileSync(new URL("../../docs/detection.md", import.meta.url), "utf8");
  for (const id of [...FORMATS.map((format) => format.id), ...Object.keys(GENERAL_RULES)])
    expect(page).toContain(`\`${id}\``);
});

test.each(FORMATS.map((format) => [format.id, format] as const))(
  "%s is found with no name beside it",
  (id, { shape, homes }) => {
    for (const seed of [1, 2, 3]) {
      const whole = generate(shape.source, randomSource(`${id}/${seed}`));
      const token = shape.exec(whole)?.[1] ?? whole;
      const text = `It fails with ${whole} today.`;
      const [found, ...others] = detector.find(text);
      expect(others).toEqual([]);
      expect(found && text.slice(found.start, found.end), whole).toBe(token);
      expect(found.rule).toBe(id);
      expect(found.homes ?? []).toEqual(expect.arrayContaining([...homes]));
    }
  },
);

test("a token is found after an escape, a colour or a sign, and keeps its punctuation outside", () => {
  const token = githubToken(randomSource("places"));
  for (const [before, after] of [
    ["\\n", "\\n"],
    ["%20", "%22"],
    ["\x1b[1m", "\x1b[0m"],
    ["+", ""],
    ["TOKEN=", ";"],
    ["(", ")."],
    ["→", "。"],
  ]) {
    const text = before + token + after;
    expect(mark(text, detector.find(text))).toBe(`${before}«${token}»${after}`);
  }
});

test("a token is found at every offset, across the pieces that text is read in", () => {
  const { text: line, marked } = sample(`pwd=«<<alnum12>>» «${githubToken(randomSource("offsets"))}»`);
  for (let offset = 15 * 1024 - 70; offset < 15 * 1024 + 4; offset++) {
    const text = " ".repeat(offset) + line;
    expect(mark(text, detector.find(text)).trimStart()).toBe(marked);
  }
});

test("an unlisted vendor's token is known by the usual convention", () => {
  const { text, marked } = sample("use «acme_live_<<alnum24>>» or «acme_<<alnum40>>», not acme_<<alnum24>>");
  expect(mark(text, detector.find(text))).toBe(marked);
});

test.each([
  "«acme_<<hex64>>», not layer_<<hex64>> or acme_<<hex32>>",
  "«acme_pat_<<uuid>>», not worker-<<uuid>>",
  "«acme_key_<<alnum20>>» «b_<<alnum44>>» «acme_<<alnum8>>.<<alnum32>>»",
  "«acme_<<base64:64>>»",
])("the convention covers %s", (template) => {
  const { text, marked } = sample(template);
  expect(mark(text, detector.find(text))).toBe(marked);
});

test("a generated password that uses every symbol is hidden under an explicit mark", () => {
  const random = randomSource("symbols");
  const alphabet = PRINTABLE.join("").replace("'", "");
  const texts = Array.from({ length: 3000 }, () => `DB_PASSWORD='${random.from(alphabet, 16)}'`);
  expect(texts.filter((text) => detector.find(text).length === 0)).toEqual([]);
});

test("a token inside base64 or hex hides the whole encoded text, line by line", () => {
  const bytes = Buffer.from(`PORT=8080\nHOST=localhost\nREGION=north\nNOTE=${githubToken(randomSource("encoded"))}\n`);
  for (const encoded of [
    bytes.toString("base64"),
    bytes.toString("hex"),
    Buffer.from(bytes.toString(), "utf16le").toString("base64"),
    bytes.toString("base64").replace(/.{76}/g, "$&\n"),
  ]) {
    const text = `file: ${encoded}\n$ ls`;
    expect(mark(text, detector.find(text))).toBe(`file: ${encoded.replace(/.+/g, "«$&»")}\n$ ls`);
  }
});

test("a filler is an example", () => {
  for (const filler of ["EXAMPLE", "xxxxxxx"])
    expect(detector.find(`${"ghp"}_${randomSource("filler").alnum(29)}${filler}`)).toEqual([]);
});

test("a short token is found however few digits it happens to have", () => {
  const random = randomSource("short");
  const alphabet = PRINTABLE.filter((it) => /[\w-]/.test(it)).join("");
  const texts = Array.from({ length: 1000 }, () => `see ${"glpat"}-${random.from(alphabet, 20)} now`);
  expect(texts.filter((text) => detector.find(text).length === 0)).toEqual([]);
});
