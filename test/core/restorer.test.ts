import fc from "fast-check";
import { expect, test } from "vitest";
import { placeholderFor } from "../../src/core/ledger.js";
import { jsonSyntax, RAW } from "../../src/exchange/down/gate.js";
import { createLedger } from "../../src/exchange/memory.js";
import { restoreProse } from "../support/restoring.js";
import { cutEvery } from "../support/wire.js";

const KEY = Buffer.alloc(32, 7);
const TOKEN = { rule: "test", category: "token" };
const SYNTAXES = { guessed: () => jsonSyntax(false), json: () => jsonSyntax(true), raw: () => RAW };

function ticketed(value: string, traits = TOKEN) {
  const ledger = createLedger(KEY);
  const wall = {
    judgeUrl: (url, [{ placeholder }]) =>
      url.includes("b.example") ? [{ placeholder, hosts: ["b.example"], withheld: true }] : [],
  };
  const restore = (syntax, pieces: string[]) => restoreProse(ledger, wall, pieces, SYNTAXES[syntax]());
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

test("in every syntax, the result does not depend on where the pieces were cut", () => {
  const units = ["§", "§", "C", "CCK", "CCK_", '{"arguments":"', '{\\"a\\":\\"', ...'"\\`{}[]:,) \n', "//", "${"];
  const links = ["](https://a.example/", "](https://b.example/", '<img src="', "//b.example/", "<http://b.example/"];
  const traits = fc.constantFrom(TOKEN, { rule: "email", category: "personal" });
  const property = fc.property(
    awkward,
    traits,
    strings(...units, ...links),
    fc.constantFrom(...Object.keys(SYNTAXES)),
    sizes,
    (value, traits, template, syntax, sizes) => {
      const { ticket, restore } = ticketed(value, traits);
      const text = template.replaceAll("§", ticket);
      expect(restore(syntax, cutEvery(...sizes)(text))).toBe(restore(syntax, [text]));
    },
  );
  fc.assert(property, { seed: 3, numRuns: 2000 });
});

test("a value parses back to itself from any depth of nested arguments", () => {
  const property = fc.property(awkward, awkward, fc.nat(6), sizes, (value, before, depth, sizes) => {
    const { ticket, restore } = ticketed(value);
    const nest = (leaf, levels) =>
      JSON.stringify(levels === 0 ? { before, leaf: `=${leaf}` } : { before, arguments: nest(leaf, levels - 1) });
    expect(restore("json", cutEvery(...sizes)(nest(ticket, depth)))).toBe(nest(value, depth));
  });
  fc.assert(property, { seed: 4, numRuns: 500 });
});

test.each([
  ["a structured answer", '{"a":"§"}', 'x"y', '{"a":"x\\"y"}'],
  ["a value of unknown origin that is already a string's body", '{"a":"§"}', 'x\\"y', '{"a":"x\\"y"}'],
  ["prose that only quotes JSON", 'Try {"a":"§"}', 'x"y', 'Try {"a":"x"y"}'],
  ["a sentence after a link", '[a](b) "§"', 'x"y', '[a](b) "x"y"'],
  ["a section of an INI file", '[db]\npass="§"', "x\\y", '[db]\npass="x\\y"'],
  ["a shell test", '[ -n "§" ]', "x\\y", '[ -n "x\\y" ]'],
])("%s", (_, template, value, expected) => {
  const { ticket, restore } = ticketed(value);
  expect(restore("guessed", [template.replace("§", ticket)])).toBe(expected);
});

test("a link is seen after megabytes of prose, though a piece ends inside its opener", () => {
  const { ticket, restore } = ticketed("value");
  const pieces = [`${"A sentence. ".repeat(200_000)}![a](ht`, `tps://b.example/${ticket})`];
  expect(restore("raw", pieces).slice(-40)).toContain(ticket);
});
