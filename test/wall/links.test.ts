import fc from "fast-check";
import { expect, test } from "vitest";
import { createLedger } from "../../src/exchange/memory.js";
import { restoreProse } from "../support/restoring.js";
import { cutEvery } from "../support/wire.js";
import { token, wallWith } from "./fixtures.js";

const wall = await wallWith({ homes: { email: ["github.com"] } });
const ledger = createLedger(Buffer.alloc(32, 7));
const secret = ledger.issue("VALUE", token.traits, true).placeholder;
const personal = ledger.issue("PERSONAL", { rule: "email", category: "personal" }, true).placeholder;

function shown(template, sizes, placeholder = secret) {
  const pieces = cutEvery(...sizes)(template.replaceAll("§", placeholder).replaceAll("…", "a".repeat(5000)));
  const text = restoreProse(ledger, wall, pieces);
  return text.replaceAll(placeholder, "§").replaceAll("a".repeat(5000), "…");
}

const WITHHELD = [
  "![a](https://example.net/§)",
  "See https://example.net/?k=§ for more",
  "See www.example.net/§",
  "https://§@example.net",
  `![a](${" ".repeat(100)}//example.net/§)`,
  "![a](https:example.net/§)",
  "![a](https\\://example.net/§)",
  "![a](https&#58;//example.net/§)",
  "![a](&#x68;ttps&colon;&sol;/example.net/§)",
  "![a](https://github.com&period;example.net/§)",
  '<img src=" //example.net/ §">',
  '<img srcset="a.png 1x, https://example.net/§ 2x">',
  '<img srcset="a.png 1x,//example.net/§ 2x">',
  'href="https://github.com/\n\n![a](//example.net/§)',
  'href="https://github.com/\n\n…\n\n![a](//example.net/§)',
  "![a](https://github.com:§…@example.net/)",
];
const RESTORED = [
  "See https://api.github.com/?k=§.",
  "Clone **https://§@github.com**, or open http://localhost:3000/?t=§",
  "See https://example.net and use §",
  "[docs](https://example.net):§",
  '{"url":"https://example.net","token":"§"}',
  '{"env":"URL=https://example.net\\nT=§"}',
  "login('https://example.net','§')",
  '<img srcset="logo.webp 1x, /§.webp 2x">',
  "//npm.example.net/:_authToken=§",
  "[a](https://github.com/…) §",
];

test.each(WITHHELD)("withheld: %j", (text) => {
  expect([shown(text, [3]), shown(text, [9999]), shown(text, [3], personal)]).toEqual([text, text, text]);
});

test.each(RESTORED)("restored: %j", (text) => {
  expect([shown(text, [3]), shown(text, [9999])]).toEqual(Array(2).fill(text.replaceAll("§", "VALUE")));
});

test("the verdicts do not depend on where the pieces were cut", () => {
  const parts = [...WITHHELD, ...RESTORED].flatMap((text) => text.split(/(?=[§"(/])/));
  const texts = fc.array(fc.constantFrom("§", ...parts), { minLength: 1, maxLength: 12 }).map((all) => all.join(""));
  const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
  const property = fc.property(texts, sizes, (text, sizes) => {
    expect(shown(text, sizes)).toBe(shown(text, [99999]));
  });
  fc.assert(property, { seed: 8, numRuns: 500 });
});
