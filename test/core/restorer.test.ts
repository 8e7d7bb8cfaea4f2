import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Ledger } from "../../src/core/ledger.js";
import { placeholderFor } from "../../src/core/placeholder.js";
import { Restorer } from "../../src/core/restorer.js";
import { spliceText } from "../../src/wire/json/edits.js";
import { cutEvery } from "../support/wire.js";

const KEY = Buffer.alloc(32, 7);
const TOKEN = { rule: "test", category: "token" };

function ticketed(value: string, traits = TOKEN) {
  const ledger = new Ledger(KEY);
  const restore = (form, pieces: string[], permit = () => true) => {
    const restorer = new Restorer(ledger, form, permit);
    return pieces.map((piece) => spliceText(piece, restorer.push(piece, false))).join("") + restorer.flush();
  };
  return { ticket: ledger.issue(value, traits, true).placeholder, restore };
}

const strings = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength: 12 });
const awkward = strings(..."\"'`\\/${}ant0é😀\t\u2028 ");
const sizes = fc.array(fc.integer({ min: 1, max: 24 }), { minLength: 1 });

test("the placeholder format never changes", () => {
  expect(placeholderFor(KEY, "value", TOKEN)).toMatchInlineSnapshot(`"CCKNQ0C45CS5RW3G"`);
  expect(placeholderFor(KEY, "value", { rule: "email", category: "personal" })).toMatchInlineSnapshot(
    `"CCK_EMAIL_NQ0C45CS5RW3G"`,
  );
});

test("in every form, the result does not depend on where the pieces were cut", () => {
  const units = ["§", "§", "C", "CCK", "CCK_", '{"arguments":"', '{\\"a\\":\\"', ...'"\\`{}[]:,) \n', "//", "${"];
  const links = ["](https://a.example/", "](https://b.example/", '<img src="', "//b.example/", "<http://b.example/"];
  const forms = fc.constantFrom("prose", "text", "json", "script", "raw");
  const traits = fc.constantFrom(TOKEN, { rule: "email", category: "personal" });
  const permit = (_, url) => !url?.includes("b.example");
  const property = fc.property(
    awkward,
    traits,
    strings(...units, ...links),
    forms,
    sizes,
    (value, traits, template, form, sizes) => {
      const { ticket, restore } = ticketed(value, traits);
      const text = template.replaceAll("§", ticket);
      expect(restore(form, cutEvery(...sizes)(text), permit)).toBe(restore(form, [text], permit));
    },
  );
  fc.assert(property, { seed: 3, numRuns: 4000 });
});

test("a value parses back to itself from any depth of nested arguments", () => {
  const property = fc.property(awkward, awkward, fc.nat(6), sizes, (value, before, depth, sizes) => {
    const { ticket, restore } = ticketed(value);
    const nest = (leaf, levels) =>
      JSON.stringify(levels === 0 ? { before, leaf: `=${leaf}` } : { before, arguments: nest(leaf, levels - 1) });
    expect(restore("json", cutEvery(...sizes)(nest(ticket, depth)))).toBe(nest(value, depth));
  });
  fc.assert(property, { seed: 4, numRuns: 1000 });
});

test.each([
  ["a structured answer", '{"a":"§"}', 'x"y', '{"a":"x\\"y"}'],
  ["a value that is already a string's body", '{"a":"§"}', 'x\\"y', '{"a":"x\\"y"}'],
  ["prose that only quotes JSON", 'Try {"a":"§"}', 'x"y', 'Try {"a":"x"y"}'],
  ["a sentence after a link", '[a](b) "§"', 'x"y', '[a](b) "x"y"'],
  ["a section of an INI file", '[db]\npass="§"', "x\\y", '[db]\npass="x\\y"'],
  ["a shell test", '[ -n "§" ]', "x\\y", '[ -n "x\\y" ]'],
])("%s", (_, template, value, expected) => {
  const { ticket, restore } = ticketed(value);
  expect(restore("text", [template.replace("§", ticket)])).toBe(expected);
});

test("a script evaluates to the real value, whatever code comes before the literal", () => {
  const statement = fc.constantFrom(
    "// it's a \"comment`\n",
    "/* it's `one` */",
    "/['\"`/]/.test('a');",
    'x = /\\/"/g;',
    "x = (4) / 2; x = 'a' / 1;",
    "x = `a${`b${'}'}`}\\``;",
    "x = { a: '\\'', b: \"\\\\\" };",
    "x = [1].map((y) => /'/);",
    "x = (() => { return /'/ })();",
    "x = 'https://a.example/*';",
    "x = typeof /'/;",
    "x = 1; x++ / 2;",
  );
  const literal = fc.constantFrom('"<§>"', "'<§>'", "`<§>`", "`${'<'}§>`", '`<${"§"}>`', "String.raw`<§>`");
  // A value with only JSON's escapes in it was read from JSON source, and is already a literal's body.
  const value = awkward.map((text) => `\\q${text}z`);
  const property = fc.property(
    fc.array(statement, { maxLength: 4 }),
    literal,
    value,
    sizes,
    (code, literal, value, sizes) => {
      const { ticket, restore } = ticketed(value);
      const script = `${code.join("")} x = ${literal.replace("§", ticket)};`;
      expect(runInNewContext(restore("script", cutEvery(...sizes)(script)))).toBe(`<${value}>`);
    },
  );
  fc.assert(property, { seed: 5, numRuns: 500 });
});
